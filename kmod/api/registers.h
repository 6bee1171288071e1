/* SPDX-License-Identifier: GPL-2.0-only */
/* What programs reach of a card besides its DMA: register windows and user interrupts. */
#ifndef SAFEDMA_REGISTERS_H
#define SAFEDMA_REGISTERS_H

#include <linux/rwsem.h>
#include <linux/safedma.h>
#include <linux/wait.h>

#define SAFEDMA_MAX_REGISTER_WINDOWS 16
#define SAFEDMA_MAX_INTERRUPTS 2048

struct safedma_register_window {
	phys_addr_t address;
	u64 size;
	unsigned int properties;
	/* It may be used only while the card is ready. */
	void __iomem *memory;
	char name[SAFEDMA_NAME_SIZE];
};

struct safedma_interrupt_line {
	atomic64_t raised;
	wait_queue_head_t wait;
};

struct safedma_registers {
	unsigned int nr_windows;
	unsigned int nr_lines;
	struct safedma_register_window *windows;
	struct safedma_interrupt_line *lines;
	void (*unmask)(void *driver_data, unsigned int line);

	/* Read: held around each access to a card that is ready. Write: guards the views too. */
	struct rw_semaphore gate;
	struct list_head views;
};

/* Returns what is wrong with a driver's description, or NULL. */
const char *safedma_registers_objection(const struct safedma_card_config *config);

/* From a valid @config. Uninit it in any case. */
int __must_check safedma_registers_init(struct safedma_registers *registers, struct device *dev,
					const struct safedma_card_config *config);
void safedma_registers_uninit(struct safedma_registers *registers);

/* After each change of the card's state. Unless that is ready, no access runs on return. */
void safedma_registers_follow_state(struct safedma_card *card);

/* Whether an mmap() of the card's node at @page lies among the register windows, and maps it. */
bool safedma_registers_own_page(unsigned long page);
int safedma_registers_mmap_node(struct safedma_card *card, struct vm_area_struct *vma);

#endif
