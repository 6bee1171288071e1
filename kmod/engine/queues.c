// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "engine/queues.h"

static void queues_free(struct kref *refs)
{
	struct safedma_queues *queues = container_of(refs, struct safedma_queues, refs);

	vfree(queues->shared);
	safedma_account_credit(queues->account, SAFEDMA_QUOTA_KERNEL_KIB, queues->bytes / SZ_1K);
	kfree(queues);
}

void safedma_queues_put(struct safedma_queues *queues)
{
	kref_put(&queues->refs, queues_free);
}

struct safedma_queues *safedma_queues_new(unsigned int slots, struct safedma_account *account,
					  struct safedma_result *result)
{
	struct safedma_queues *queues = kzalloc(sizeof(*queues), GFP_KERNEL_ACCOUNT);

	if (!queues)
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
	queues->mask = roundup_pow_of_two(slots) - 1;
	queues->bytes = PAGE_ALIGN(struct_size(queues->shared, entries, 2 * (queues->mask + 1)));
	if (safedma_account_charge(account, SAFEDMA_QUOTA_KERNEL_KIB, queues->bytes / SZ_1K, result)) {
		kfree(queues);
		return ERR_PTR(safedma_errno(result));
	}
	kref_init(&queues->refs);
	queues->account = account;
	queues->shared = vmalloc_user(queues->bytes);
	if (!queues->shared) {
		safedma_queues_put(queues);
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
	}
	queues->shared->mask = queues->mask;
	return queues;
}

static void queues_vma_open(struct vm_area_struct *vma)
{
	kref_get(&((struct safedma_queues *)vma->vm_private_data)->refs);
}

static void queues_vma_close(struct vm_area_struct *vma)
{
	safedma_queues_put(vma->vm_private_data);
}

static const struct vm_operations_struct queues_vma_operations = {
	.open = queues_vma_open,
	.close = queues_vma_close,
};

int safedma_queues_mmap(struct safedma_queues *queues, struct vm_area_struct *vma)
{
	const int ret =
		vma->vm_flags & VM_SHARED ? remap_vmalloc_range(vma, queues->shared, 0) : -EINVAL;

	if (ret)
		return ret;
	vma->vm_private_data = queues;
	vma->vm_ops = &queues_vma_operations;
	queues_vma_open(vma);
	return 0;
}
