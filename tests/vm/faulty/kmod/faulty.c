// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for safedma.ko in the rig's own tests, and commits the fault that it is asked for. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>

#define LEAKED_OBJECTS 64

static bool warn_at_exit;

static int faulty_leak_pin(void)
{
	unsigned long address = current->mm->arg_start & PAGE_MASK;
	struct page *page;

	return pin_user_pages_fast(address, 1, FOLL_WRITE, &page) == 1 ? 0 : -EFAULT;
}

/* Many objects, since a stale pointer on some stack can hide one. */
static int faulty_leak_memory(void)
{
	int i;

	for (i = 0; i < LEAKED_OBJECTS; i++) {
		if (!kstrdup("leaked on purpose", GFP_KERNEL))
			return -ENOMEM;
	}
	return 0;
}

static int faulty_commit(const char *fault, const struct kernel_param *parameter)
{
	if (sysfs_streq(fault, "leak-pin"))
		return faulty_leak_pin();
	if (sysfs_streq(fault, "leak-memory"))
		return faulty_leak_memory();

	if (sysfs_streq(fault, "warn"))
		WARN(1, "asked to warn\n");
	else if (sysfs_streq(fault, "warn-at-exit"))
		warn_at_exit = true;
	else if (sysfs_streq(fault, "stay-loaded"))
		__module_get(THIS_MODULE);
	else
		return -EINVAL;
	return 0;
}

static const struct kernel_param_ops faulty_ops = { .set = faulty_commit };
module_param_cb(fault, &faulty_ops, NULL, 0200);

static void __exit faulty_exit(void)
{
	WARN(warn_at_exit, "asked to warn at exit\n");
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Planted faults for the guest rig's tests");
MODULE_LICENSE("GPL");
