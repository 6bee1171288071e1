// SPDX-License-Identifier: GPL-2.0-only
/*
 * Register windows. To touch a card that is being reset, is asleep or belongs to another driver can
 * hang the machine, so it is reached only while it is ready.
 *
 * Every access, and every page fault that maps a page, looks at the card's state with the gate held
 * for reading. A change of state then takes the gate for writing and unmaps all pages, before the
 * ladder touches the card. So whoever saw it ready has finished by then, and nobody else will.
 */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/security.h>

#include "api/ioctl.h"
#include "compat/compat.h"

/* On the card's node, window N starts at (N + 1) << 36. That also suits a 32-bit mmap2(). */
#define WINDOW_SHIFT 36
#define WINDOW_PAGE_SHIFT (WINDOW_SHIFT - PAGE_SHIFT)
/* A fault holds mmap_lock, so it waits for a paused card only so long, and is then made again. */
#define FAULT_PATIENCE (HZ / 20)

/* One mmap(), and the areas that forks and splits have made of it. Each keeps the file open. */
struct view {
	struct kref refs;
	struct list_head node;
	struct safedma_card *card;
	struct address_space *file_pages;
	pgoff_t file_page;
	unsigned long pages;
	unsigned long pfn;
};

const char *safedma_registers_objection(const struct safedma_card_config *config)
{
	if (config->nr_registers > SAFEDMA_MAX_REGISTER_WINDOWS ||
	    (config->nr_registers && !config->registers))
		return "the register windows are missing, or number over 16";
	if (config->nr_interrupts > SAFEDMA_MAX_INTERRUPTS)
		return "there are over 2048 user interrupts";
	for (unsigned int i = 0; i < config->nr_registers; i++) {
		const struct safedma_registers_config *window = &config->registers[i];

		if (!window->size || window->size > BIT_ULL(WINDOW_SHIFT) ||
		    !IS_ALIGNED(window->address | window->size, sizeof(u32)))
			return "a register window is empty, over 64 GiB, or not aligned to 4 bytes";
		if (window->properties & ~SAFEDMA_REGISTERS_PRIVILEGED)
			return "a register window has unknown properties";
	}
	return NULL;
}

int safedma_registers_init(struct safedma_registers *registers, struct device *dev,
			   const struct safedma_card_config *config)
{
	init_rwsem(&registers->gate);
	INIT_LIST_HEAD(&registers->views);
	registers->unmask = config->unmask;
	registers->windows = kcalloc(config->nr_registers, sizeof(*registers->windows), GFP_KERNEL);
	registers->lines = kvcalloc(config->nr_interrupts, sizeof(*registers->lines), GFP_KERNEL);
	if (!registers->windows || !registers->lines)
		return -ENOMEM;
	for (; registers->nr_lines < config->nr_interrupts; registers->nr_lines++)
		init_waitqueue_head(&registers->lines[registers->nr_lines].wait);
	for (; registers->nr_windows < config->nr_registers; registers->nr_windows++) {
		const struct safedma_registers_config *given = &config->registers[registers->nr_windows];
		struct safedma_register_window *window = &registers->windows[registers->nr_windows];

		window->address = given->address;
		window->size = given->size;
		window->properties = given->properties;
		strscpy(window->name, given->name ?: "", sizeof(window->name));
		/* It is taken before the card's registration, so it goes after the card's withdrawal. */
		window->memory = devm_ioremap(dev, given->address, given->size);
		if (!window->memory)
			return -ENOMEM;
	}
	return 0;
}

void safedma_registers_uninit(struct safedma_registers *registers)
{
	kfree(registers->windows);
	kvfree(registers->lines);
}

static bool card_ready(const struct safedma_card *card)
{
	return READ_ONCE(card->state) == SAFEDMA_STATE_READY;
}

static bool card_paused(const struct safedma_card *card)
{
	return safedma_card_rule(card)->shown == SAFEDMA_CARD_PAUSED;
}

void safedma_registers_follow_state(struct safedma_card *card)
{
	struct safedma_registers *registers = safedma_registers_of(card);
	const struct view *view;

	if (card_ready(card))
		return;
	down_write(&registers->gate);
	list_for_each_entry(view, &registers->views, node)
		unmap_mapping_range(view->file_pages, (loff_t)view->file_page << PAGE_SHIFT,
				    (loff_t)view->pages << PAGE_SHIFT, true);
	up_write(&registers->gate);
	for (unsigned int i = 0; i < registers->nr_lines; i++)
		wake_up_all(&registers->lines[i].wait);
}

static const struct safedma_register_window *window_find(struct safedma_card *card,
							 unsigned int index,
							 struct safedma_result *result)
{
	const struct safedma_registers *registers = safedma_registers_of(card);

	if (index >= registers->nr_windows)
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_NO_REGISTERS, index,
						 registers->nr_windows));
	return &registers->windows[array_index_nospec(index, registers->nr_windows)];
}

/* Whoever can program a DMA engine can reach all memory, so that is never given unasked. */
static bool window_writable(const struct safedma_register_window *window, bool asked)
{
	if (!(window->properties & SAFEDMA_REGISTERS_PRIVILEGED))
		return true;
	return asked && capable(CAP_SYS_RAWIO) && !security_locked_down(LOCKDOWN_PCI_ACCESS);
}

/* A page must show nothing but the window. */
static bool window_mappable(const struct safedma_register_window *window)
{
	return PAGE_ALIGNED(window->address) && PAGE_ALIGNED(window->size);
}

/* On success the gate is held for reading. */
static int gate_enter(struct safedma_card *card, struct safedma_result *result)
{
	struct rw_semaphore *gate = &safedma_registers_of(card)->gate;

	for (;;) {
		down_read(gate);
		if (card_ready(card))
			return 0;
		up_read(gate);
		if (safedma_card_check(card, result))
			return safedma_errno(result);
		if (wait_event_state(card->changed, !card_paused(card), SAFEDMA_INTERRUPTIBLE))
			return safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
	}
}

static int register_access(struct safedma_card *card, unsigned int index, u64 offset, u32 *value,
			   bool writes, struct safedma_result *result)
{
	const struct safedma_register_window *window = window_find(card, index, result);
	int ret;

	if (IS_ERR(window))
		return PTR_ERR(window);
	if (!IS_ALIGNED(offset, sizeof(*value)))
		return safedma_fail_with(result, SAFEDMA_CODE_REGISTER_ALIGNMENT, offset,
					 sizeof(*value));
	if (offset >= window->size)
		return safedma_fail_with(result, SAFEDMA_CODE_PAST_REGISTERS, offset, window->size);
	if (writes && !window_writable(window, true))
		return safedma_fail_with(result, SAFEDMA_CODE_REGISTERS_PRIVILEGED, index, 0);
	ret = gate_enter(card, result);
	if (ret)
		return ret;
	if (writes)
		writel(*value, window->memory + offset);
	else
		*value = readl(window->memory + offset);
	up_read(&safedma_registers_of(card)->gate);
	return 0;
}

int safedma_registers_read(struct safedma_card *card, unsigned int window, u64 offset, u32 *value)
{
	return register_access(card, window, offset, value, false, &(struct safedma_result){});
}

int safedma_registers_write(struct safedma_card *card, unsigned int window, u64 offset, u32 value)
{
	return register_access(card, window, offset, &value, true, &(struct safedma_result){});
}

static vm_fault_t view_fault(struct vm_fault *fault)
{
	const struct view *view = fault->vma->vm_private_data;
	struct safedma_card *card = view->card;
	struct rw_semaphore *gate = &safedma_registers_of(card)->gate;
	vm_fault_t ret = 0;

	down_read(gate);
	if (card_ready(card))
		ret = vmf_insert_pfn(fault->vma, fault->address,
				     view->pfn + fault->pgoff - view->file_page);
	up_read(gate);
	if (ret)
		return ret;
	if (safedma_card_rule(card)->refusal ||
	    wait_event_killable_timeout(card->changed, !card_paused(card), FAULT_PATIENCE) < 0)
		return VM_FAULT_SIGBUS;
	return VM_FAULT_NOPAGE;
}

static void view_open(struct vm_area_struct *vma)
{
	struct view *view = vma->vm_private_data;

	kref_get(&view->refs);
}

static void view_free(struct kref *refs)
{
	struct view *view = container_of(refs, struct view, refs);
	struct rw_semaphore *gate = &safedma_registers_of(view->card)->gate;

	down_write(gate);
	list_del(&view->node);
	up_write(gate);
	safedma_card_put(view->card);
	kfree(view);
}

static void view_close(struct vm_area_struct *vma)
{
	struct view *view = vma->vm_private_data;

	kref_put(&view->refs, view_free);
}

static const struct vm_operations_struct view_operations = {
	.open = view_open,
	.close = view_close,
	.fault = view_fault,
};

int safedma_registers_mmap(struct safedma_card *card, unsigned int index, unsigned long page,
			   struct vm_area_struct *vma)
{
	struct safedma_registers *registers = safedma_registers_of(card);
	struct safedma_result result;
	const struct safedma_register_window *window = window_find(card, index, &result);
	struct view *view;
	bool writable;

	if (IS_ERR(window) || safedma_card_check(card, &result))
		return safedma_errno(&result);
	if (!window_mappable(window) || !(vma->vm_flags & VM_MAYSHARE) ||
	    page >= PHYS_PFN(window->size) || vma_pages(vma) > PHYS_PFN(window->size) - page)
		return -EINVAL;
	writable = window_writable(window, vma->vm_flags & VM_WRITE);
	if (vma->vm_flags & VM_WRITE && !writable)
		return -EPERM;
	view = kmalloc(sizeof(*view), GFP_KERNEL_ACCOUNT);
	if (!view)
		return -ENOMEM;
	*view = (struct view){
		.refs = KREF_INIT(1),
		.card = safedma_card_get(card),
		.file_pages = vma->vm_file->f_mapping,
		.file_page = vma->vm_pgoff,
		.pages = vma_pages(vma),
		.pfn = PHYS_PFN(window->address) + page,
	};
	safedma_compat_vma_change(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP,
				  writable ? 0 : VM_MAYWRITE);
	vma->vm_page_prot = pgprot_decrypted(pgprot_noncached(vma->vm_page_prot));
	vma->vm_private_data = view;
	vma->vm_ops = &view_operations;
	down_write(&registers->gate);
	list_add(&view->node, &registers->views);
	up_write(&registers->gate);
	return 0;
}

bool safedma_registers_own_page(unsigned long page)
{
	return page >> WINDOW_PAGE_SHIFT;
}

int safedma_registers_mmap_node(struct safedma_card *card, struct vm_area_struct *vma)
{
	const unsigned long index = (vma->vm_pgoff >> WINDOW_PAGE_SHIFT) - 1;

	return safedma_registers_mmap(card, min_t(unsigned long, index, UINT_MAX),
				      vma->vm_pgoff & (BIT(WINDOW_PAGE_SHIFT) - 1), vma);
}

int safedma_registers_ioctl_info(struct safedma_call *call)
{
	struct safedma_ioc_registers_info *args = &call->args.registers_info;
	const struct safedma_register_window *window =
		window_find(call->client->card, args->window, call->result);

	if (IS_ERR(window))
		return PTR_ERR(window);
	args->properties = window->properties;
	args->size = window->size;
	args->mmap_offset = window_mappable(window) ? (args->window + 1ULL) << WINDOW_SHIFT : 0;
	strscpy_pad(args->name, window->name, sizeof(args->name));
	return 0;
}

int safedma_registers_ioctl_read(struct safedma_call *call)
{
	struct safedma_ioc_register *args = &call->args.register_access;

	return register_access(call->client->card, args->window, args->offset, &args->value, false,
			       call->result);
}

int safedma_registers_ioctl_write(struct safedma_call *call)
{
	struct safedma_ioc_register *args = &call->args.register_access;

	return register_access(call->client->card, args->window, args->offset, &args->value, true,
			       call->result);
}
