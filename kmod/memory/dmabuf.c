// SPDX-License-Identifier: GPL-2.0-only
/*
 * Regions that are part of a dma-buf.
 *
 * The region holds the buffer's file, so the memory outlasts the process that exported it. Each
 * mapping is an attachment of the card's DMA device, pinned and mapped for as long as it lasts. We
 * attach as a dynamic importer, since only those may be given a peer's memory or be told of a
 * revocation. Such memory has no pages, so only the DMA side of the exporter's table is read, and
 * neither syncing nor copying is possible.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/module.h>

#include "base/range.h"
#include "compat/compat.h"
#include "compat/fences.h"
#include "memory/mapping.h"

MODULE_INFO(import_ns, "DMA_BUF");

static unsigned long dmabuf_kib(const struct dma_buf *dmabuf)
{
	return DIV_ROUND_UP(dmabuf->size, SZ_1K);
}

/*
 * Pinning may move the buffer, which every importer is told of. Once we have a table the buffer
 * cannot move, so the same call then means that the exporter wants it back.
 */
static void dmabuf_invalidate(struct dma_buf_attachment *attachment)
{
	struct safedma_mapping *mapping = attachment->importer_priv;

	dma_resv_assert_held(attachment->dmabuf->resv);
	if (mapping->table)
		safedma_mapping_revoke(mapping);
}

static const struct dma_buf_attach_ops attach_ops = {
	.allow_peer2peer = true,
	.safedma_invalidate_mappings = dmabuf_invalidate,
};

static int exporter_refused(long error, struct safedma_result *result)
{
	if (error == -ENOMEM)
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	if (error == -EINTR || error == -ERESTARTSYS)
		return safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
	/* NVIDIA's exporter gives an errno that user space has no name for. */
	return safedma_fail_with(result, SAFEDMA_CODE_EXPORTER_REFUSED,
				 error == -ENOTSUPP ? EOPNOTSUPP : -error, 0);
}

static int attachment_pin_and_map(struct safedma_mapping *mapping)
{
	struct dma_buf_attachment *attachment = mapping->attachment;
	struct sg_table *table;
	const int ret = dma_buf_pin(attachment);

	if (ret)
		return ret;
	table = dma_buf_map_attachment(attachment, safedma_dma_direction(mapping->directions));
	if (IS_ERR(table)) {
		dma_buf_unpin(attachment);
		return PTR_ERR(table);
	}
	mapping->table = table;
	return 0;
}

/* The exporter maps the whole buffer: its table, and an IOMMU's as for pages. */
static u64 attachment_cost(const struct safedma_mapping *mapping)
{
	const struct sg_table *table = mapping->table;
	u64 cost = (u64)max(table->nents, table->orig_nents) * sizeof(*table->sgl);

	if (mapping->dma->properties & SAFEDMA_CARD_IOMMU)
		cost += 2 * sizeof(u64) * (mapping->region->dmabuf->size >> PAGE_SHIFT) + PAGE_SIZE;
	return cost;
}

/*
 * Makes spans of the entries that the region lies in. Every check of a range's alignment, and the
 * room for a piece's segments, rely on those entries meeting at page boundaries.
 */
static int attachment_index(struct safedma_mapping *mapping, struct safedma_result *result)
{
	const struct safedma_region *region = mapping->region;
	const u64 reach = safedma_dma_reach(mapping->dma);
	struct safedma_span *span = mapping->spans;
	u64 skip = region->dmabuf_offset;
	struct scatterlist *entry;
	unsigned int i;

	for_each_sgtable_dma_sg(mapping->table, entry, i) {
		const dma_addr_t address = sg_dma_address(entry);
		const u64 length = sg_dma_len(entry);
		u64 step;

		if (skip >= length) {
			skip -= length;
			continue;
		}
		step = min(length - skip, region->length - span->offset);
		if (offset_in_page(address + skip) != offset_in_page(region->page_offset + span->offset) ||
		    (span->offset && !PAGE_ALIGNED(address)))
			break;
		if (address + skip + step - 1 > reach)
			return safedma_fail_with(result, SAFEDMA_CODE_DMABUF_OUT_OF_REACH,
						 fls64(address + skip + step - 1), fls64(reach));
		span->address = address + skip;
		span[1].offset = span->offset + step;
		mapping->nr_spans++;
		if ((++span)->offset == region->length)
			return 0;
		skip = 0;
	}
	return safedma_fail_with(result, SAFEDMA_CODE_DMABUF_MISSHAPEN, region->length, span->offset);
}

static int dmabuf_map(struct safedma_mapping *mapping, bool patient, struct safedma_result *result)
{
	struct dma_buf *dmabuf = mapping->region->dmabuf;
	struct dma_buf_attachment *attachment;
	long ret = safedma_dma_check_foreign(mapping->dma, result);

	if (ret)
		return ret;
	attachment = dma_buf_dynamic_attach(dmabuf, mapping->dma->dev, &attach_ops, mapping);
	if (IS_ERR(attachment))
		return exporter_refused(PTR_ERR(attachment), result);
	mapping->attachment = attachment;

	dma_resv_lock(dmabuf->resv, NULL);
	ret = attachment_pin_and_map(mapping);
	dma_resv_unlock(dmabuf->resv);
	/* The exporter may still be clearing the memory, or moving it to where it is pinned. */
	if (!ret)
		ret = safedma_compat_await_exporter(dmabuf->resv);
	if (ret < 0)
		return exporter_refused(ret, result);
	return safedma_mapping_reserve(mapping, mapping->table->nents, attachment_cost(mapping),
				       result) ?:
	       attachment_index(mapping, result);
}

static void dmabuf_unmap(struct safedma_mapping *mapping)
{
	struct dma_buf *dmabuf = mapping->region->dmabuf;

	if (!mapping->attachment)
		return;
	dma_resv_lock(dmabuf->resv, NULL);
	if (mapping->table) {
		dma_buf_unmap_attachment(mapping->attachment, mapping->table,
					 safedma_dma_direction(mapping->directions));
		mapping->table = NULL;
		dma_buf_unpin(mapping->attachment);
	}
	dma_resv_unlock(dmabuf->resv);
	dma_buf_detach(dmabuf, mapping->attachment);
	mapping->attachment = NULL;
}

static void dmabuf_release(struct safedma_region *region)
{
	safedma_account_credit(region->account, SAFEDMA_QUOTA_DMABUF_KIB, dmabuf_kib(region->dmabuf));
	safedma_account_credit(region->account, SAFEDMA_QUOTA_REGIONS, 1);
	dma_buf_put(region->dmabuf);
}

static const struct safedma_region_ops dmabuf_ops = {
	.map = dmabuf_map,
	.unmap = dmabuf_unmap,
	.release = dmabuf_release,
	.revocable = true,
};

/* A card may do no more with the buffer than the descriptor lets its holder do. */
static unsigned int dmabuf_directions(const struct dma_buf *dmabuf)
{
	return (dmabuf->file->f_mode & FMODE_READ ? SAFEDMA_TO_CARD : 0) |
	       (dmabuf->file->f_mode & FMODE_WRITE ? SAFEDMA_FROM_CARD : 0);
}

struct safedma_region *safedma_region_import(int fd, u64 offset, u64 length, unsigned int directions,
					     u64 flags, struct safedma_account *account,
					     struct safedma_result *result)
{
	struct safedma_region *region;
	struct dma_buf *dmabuf;

	if (safedma_check_flags(flags, SAFEDMA_REGION_FLAGS, result) ||
	    safedma_range_check(offset, length, result) ||
	    (flags & SAFEDMA_WHOLE_PAGES && safedma_range_check_whole_pages(offset, length, result)))
		return ERR_PTR(safedma_errno(result));
	dmabuf = dma_buf_get(fd);
	if (IS_ERR(dmabuf))
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_NOT_DMABUF, fd, 0));
	if (safedma_range_check_within(offset, length, dmabuf->size, SAFEDMA_CODE_PAST_DMABUF, result) ||
	    safedma_check_directions(directions, dmabuf_directions(dmabuf), result) ||
	    safedma_account_charge(account, SAFEDMA_QUOTA_REGIONS, 1, result))
		goto out_put;
	/* Any part of it holds all of it. */
	if (safedma_account_charge(account, SAFEDMA_QUOTA_DMABUF_KIB, dmabuf_kib(dmabuf), result))
		goto out_region;
	region = safedma_region_new(&dmabuf_ops, directions, account, result);
	if (IS_ERR(region))
		goto out_kib;
	region->registered = true;
	region->expendable = flags & SAFEDMA_EXPENDABLE;
	region->length = length;
	region->page_offset = offset_in_page(offset);
	region->dmabuf = dmabuf;
	region->dmabuf_offset = offset;
	return region;

out_kib:
	safedma_account_credit(account, SAFEDMA_QUOTA_DMABUF_KIB, dmabuf_kib(dmabuf));
out_region:
	safedma_account_credit(account, SAFEDMA_QUOTA_REGIONS, 1);
out_put:
	dma_buf_put(dmabuf);
	return ERR_PTR(safedma_errno(result));
}
