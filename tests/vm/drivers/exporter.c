// SPDX-License-Identifier: GPL-2.0-only
/*
 * Exports the BAR of QEMU's ivshmem device as a GPU's driver would: in large pages that are not in
 * order, with no struct page, and only to a PCI device whose driver can take a peer's memory.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>

#include "exporter_user.h"

#define IVSHMEM_DEVICE_ID 0x1110
#define NR_PAGES (EXPORTER_BYTES / EXPORTER_PAGE_BYTES)

struct buffer {
	unsigned int flags;
	/* One of the two. */
	struct pci_dev *peer;
	struct page *pages;
	/* Under the reservation lock. */
	bool moved;
	bool revoked;
	atomic_t tables;
};

static DECLARE_WAIT_QUEUE_HEAD(unmapped);

static atomic_t buffers, tables, pins;

static int counter_show(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%d\n", atomic_read(parameter->arg));
}

static const struct kernel_param_ops counter_ops = { .get = counter_show };
module_param_cb(buffers, &counter_ops, &buffers, 0444);
module_param_cb(tables, &counter_ops, &tables, 0444);
module_param_cb(pins, &counter_ops, &pins, 0444);

static void buffer_invalidate(struct dma_buf *dmabuf)
{
#ifdef SAFEDMA_HAVE_INVALIDATE_MAPPINGS
	dma_buf_invalidate_mappings(dmabuf);
#else
	dma_buf_move_notify(dmabuf);
#endif
}

static int buffer_attach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	const struct buffer *buffer = dmabuf->priv;

	if (buffer->flags & EXPORTER_NO_PATH ||
	    (buffer->peer && !(attachment->peer2peer && dev_is_pci(attachment->dev))))
		return -ENOTSUPP;
	return 0;
}

static int buffer_pin(struct dma_buf_attachment *attachment)
{
	struct buffer *buffer = attachment->dmabuf->priv;

	if (!buffer->moved)
		buffer_invalidate(attachment->dmabuf);
	buffer->moved = true;
	atomic_inc(&pins);
	return 0;
}

static void buffer_unpin(struct dma_buf_attachment *attachment)
{
	atomic_dec(&pins);
}

static dma_addr_t page_map(const struct buffer *buffer, struct device *dev, unsigned int index,
			   enum dma_data_direction direction)
{
	const size_t offset = (NR_PAGES - 1 - index) * EXPORTER_PAGE_BYTES;

	if (buffer->peer)
		return dma_map_resource(dev, pci_resource_start(buffer->peer, EXPORTER_BAR) + offset,
					EXPORTER_PAGE_BYTES, direction, DMA_ATTR_SKIP_CPU_SYNC);
	return dma_map_page_attrs(dev, buffer->pages + offset / PAGE_SIZE, 0, EXPORTER_PAGE_BYTES,
				  direction, DMA_ATTR_SKIP_CPU_SYNC);
}

static void table_free(struct dma_buf_attachment *attachment, struct sg_table *table,
		       enum dma_data_direction direction)
{
	const struct buffer *buffer = attachment->dmabuf->priv;
	struct scatterlist *entry;
	unsigned int i;

	for_each_sgtable_dma_sg(table, entry, i) {
		if (buffer->peer)
			dma_unmap_resource(attachment->dev, sg_dma_address(entry),
					   EXPORTER_PAGE_BYTES, direction, DMA_ATTR_SKIP_CPU_SYNC);
		else
			dma_unmap_page_attrs(attachment->dev, sg_dma_address(entry),
					     EXPORTER_PAGE_BYTES, direction, DMA_ATTR_SKIP_CPU_SYNC);
	}
	table->orig_nents = NR_PAGES;
	sg_free_table(table);
	kfree(table);
}

static struct sg_table *buffer_map(struct dma_buf_attachment *attachment,
				   enum dma_data_direction direction)
{
	struct buffer *buffer = attachment->dmabuf->priv;
	struct scatterlist *entry;
	struct sg_table *table;
	unsigned int i;

	if (buffer->revoked)
		return ERR_PTR(-ENODEV);
	table = kzalloc(sizeof(*table), GFP_KERNEL);
	if (!table || sg_alloc_table(table, NR_PAGES, GFP_KERNEL)) {
		kfree(table);
		return ERR_PTR(-ENOMEM);
	}
	table->nents = 0;
	table->orig_nents = 0;
	for_each_sg(table->sgl, entry, NR_PAGES, i) {
		sg_dma_address(entry) = page_map(buffer, attachment->dev, i, direction);
		if (dma_mapping_error(attachment->dev, sg_dma_address(entry))) {
			table_free(attachment, table, direction);
			return ERR_PTR(-ENOMEM);
		}
		sg_dma_len(entry) = EXPORTER_PAGE_BYTES;
		table->nents++;
	}
	if (buffer->flags & EXPORTER_RAGGED)
		sg_dma_len(table->sgl) -= PAGE_SIZE / 2;
	atomic_inc(&buffer->tables);
	atomic_inc(&tables);
	return table;
}

static void buffer_unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
			 enum dma_data_direction direction)
{
	struct buffer *buffer = attachment->dmabuf->priv;

	table_free(attachment, table, direction);
	atomic_dec(&tables);
	atomic_dec(&buffer->tables);
	wake_up_all(&unmapped);
}

static void buffer_free(struct buffer *buffer)
{
	if (buffer->pages)
		__free_pages(buffer->pages, get_order(EXPORTER_BYTES));
	pci_dev_put(buffer->peer);
	kfree(buffer);
}

static void buffer_release(struct dma_buf *dmabuf)
{
	buffer_free(dmabuf->priv);
	atomic_dec(&buffers);
}

#define STATIC_OPS                                                                        \
	.attach = buffer_attach, .map_dma_buf = buffer_map, .unmap_dma_buf = buffer_unmap, \
	.release = buffer_release

static const struct dma_buf_ops static_ops = { STATIC_OPS };
static const struct dma_buf_ops revocable_ops = { STATIC_OPS, .pin = buffer_pin, .unpin = buffer_unpin };

static struct dma_buf *buffer_export(unsigned int flags)
{
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	struct dma_buf *dmabuf = ERR_PTR(-ENODEV);
	DEFINE_DMA_BUF_EXPORT_INFO(info);

	if (!buffer)
		return ERR_PTR(-ENOMEM);
	buffer->flags = flags;
	if (flags & EXPORTER_HOST)
		buffer->pages = alloc_pages(GFP_KERNEL | __GFP_ZERO | __GFP_COMP,
					    get_order(EXPORTER_BYTES));
	else
		buffer->peer = pci_get_device(PCI_VENDOR_ID_REDHAT_QUMRANET, IVSHMEM_DEVICE_ID, NULL);
	info.ops = flags & EXPORTER_REVOCABLE ? &revocable_ops : &static_ops;
	info.size = EXPORTER_BYTES;
	info.flags = flags & EXPORTER_READ_ONLY ? O_RDONLY : O_RDWR;
	info.priv = buffer;
	if (buffer->pages || buffer->peer)
		dmabuf = dma_buf_export(&info);
	if (IS_ERR(dmabuf))
		buffer_free(buffer);
	else
		atomic_inc(&buffers);
	return dmabuf;
}

/* As VFIO does, this waits for as long as the importers take. */
static void buffer_revoke(struct dma_buf *dmabuf, bool for_good)
{
	struct buffer *buffer = dmabuf->priv;

	if (!(buffer->flags & EXPORTER_REVOCABLE))
		return;
	dma_resv_lock(dmabuf->resv, NULL);
	buffer->revoked = true;
	buffer_invalidate(dmabuf);
	dma_resv_unlock(dmabuf->resv);
	wait_event(unmapped, !atomic_read(&buffer->tables));
	dma_resv_lock(dmabuf->resv, NULL);
	buffer->revoked = for_good;
	dma_resv_unlock(dmabuf->resv);
}

static int exporter_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return 0;
}

static long exporter_ioctl(struct file *file, unsigned int number, unsigned long flags)
{
	struct dma_buf *dmabuf = file->private_data;
	int fd;

	if (number == EXPORTER_IOC_RESET && dmabuf) {
		buffer_revoke(dmabuf, false);
		return 0;
	}
	if (number != EXPORTER_IOC_EXPORT || dmabuf)
		return -ENOTTY;
	dmabuf = buffer_export(flags);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	file->private_data = dmabuf;
	get_dma_buf(dmabuf);
	fd = dma_buf_fd(dmabuf, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(dmabuf);
	return fd;
}

static int exporter_release(struct inode *inode, struct file *file)
{
	if (file->private_data) {
		buffer_revoke(file->private_data, true);
		dma_buf_put(file->private_data);
	}
	return 0;
}

static const struct file_operations exporter_operations = {
	.owner = THIS_MODULE,
	.open = exporter_open,
	.unlocked_ioctl = exporter_ioctl,
	.release = exporter_release,
};

static struct miscdevice exporter_node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = EXPORTER_NODE_NAME,
	.fops = &exporter_operations,
};
module_misc_device(exporter_node);

MODULE_DESCRIPTION("Exports a peer's BAR as a dma-buf, for tests");
MODULE_INFO(import_ns, "DMA_BUF");
MODULE_LICENSE("GPL");
