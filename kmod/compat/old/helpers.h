/* SPDX-License-Identifier: GPL-2.0-only */
/* Small helpers that came between Linux 5.11 and 5.15. */
#ifndef SAFEDMA_COMPAT_OLD_HELPERS_H
#define SAFEDMA_COMPAT_OLD_HELPERS_H

#include <linux/highmem.h>
#include <linux/iommu.h>
#include <linux/magic.h>
#include <linux/pci.h>
#include <linux/rbtree.h>

#ifndef SECRETMEM_MAGIC
#define SECRETMEM_MAGIC 0x5345434d
#endif

#ifndef upper_16_bits
#define upper_16_bits(value) ((u16)((value) >> 16))
#define lower_16_bits(value) ((u16)((value) & 0xffff))
#endif

#define iommu_is_dma_domain(domain) ((domain)->type & __IOMMU_DOMAIN_DMA_API)

#ifdef CONFIG_HIGHMEM
#error "On a 32-bit machine with high memory, safedma needs Linux 5.15 or later."
#endif

#undef kunmap_local
#define kmap_local_page(page) page_address(page)
#define kunmap_local(address) ((void)(address))
#define memset_page(page, offset, value, length) memset(page_address(page) + (offset), value, length)

#define vma_lookup safedma_old_vma_lookup
static inline struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long address)
{
	return find_vma_intersection(mm, address, address + 1);
}

#define pci_dev_trylock safedma_old_pci_dev_trylock
static inline bool pci_dev_trylock(struct pci_dev *pci)
{
	if (!device_trylock(&pci->dev))
		return false;
	if (pci_cfg_access_trylock(pci))
		return true;
	device_unlock(&pci->dev);
	return false;
}

#define pci_dev_unlock safedma_old_pci_dev_unlock
static inline void pci_dev_unlock(struct pci_dev *pci)
{
	pci_cfg_access_unlock(pci);
	device_unlock(&pci->dev);
}

#ifndef rb_for_each
typedef bool safedma_old_rb_less(struct rb_node *, const struct rb_node *);
typedef int safedma_old_rb_compare(const void *, const struct rb_node *);

static inline void rb_add(struct rb_node *node, struct rb_root *tree, safedma_old_rb_less *less)
{
	struct rb_node *parent = NULL, **place = &tree->rb_node;

	for (; *place; place = less(node, parent) ? &parent->rb_left : &parent->rb_right)
		parent = *place;
	rb_link_node(node, parent, place);
	rb_insert_color(node, tree);
}

/* The first node that is not below @key. */
static inline struct rb_node *safedma_old_rb_seek(const void *key, const struct rb_root *tree,
						  safedma_old_rb_compare *compare)
{
	struct rb_node *found = NULL, *node = tree->rb_node;

	while (node) {
		if (compare(key, node) > 0) {
			node = node->rb_right;
		} else {
			found = node;
			node = node->rb_left;
		}
	}
	return found;
}

#define rb_for_each(node, key, tree, compare)                                                \
	for ((node) = safedma_old_rb_seek(key, tree, compare); (node) && !compare(key, node); \
	     (node) = rb_next(node))
#endif

#endif
