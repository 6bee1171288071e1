/* SPDX-License-Identifier: GPL-2.0-only */
/* Before Linux 6.1, a sleeping task lets the system suspend by a flag, and freezes once it wakes. */
#ifndef SAFEDMA_COMPAT_OLD_FREEZER_H
#define SAFEDMA_COMPAT_OLD_FREEZER_H

#include <linux/completion.h>
#include <linux/freezer.h>
#include <linux/wait_bit.h>

/* No state of such a kernel has this bit. Only the waits below heed it. */
#define TASK_FREEZABLE 0x2000
#define TASK_FREEZABLE_UNSAFE TASK_FREEZABLE

#define safedma_old_state(state) ((state) & ~TASK_FREEZABLE)

static inline void safedma_old_sleep_begin(unsigned int state)
{
	if (state & TASK_FREEZABLE)
		freezer_do_not_count();
}

static inline long safedma_old_sleep_end(unsigned int state, long outcome)
{
	if (state & TASK_FREEZABLE)
		freezer_count_unsafe();
	return outcome;
}

#define safedma_old_sleep(state, wait) \
	(safedma_old_sleep_begin(state), safedma_old_sleep_end(state, wait))

#define wait_event_state(queue, condition, state)                            \
	((int)___wait_event(queue, condition, safedma_old_state(state), 0, 0, \
			    safedma_old_sleep(state, schedule_timeout(MAX_SCHEDULE_TIMEOUT))))

#define wait_on_bit_lock(word, bit, state) \
	safedma_old_sleep(state, wait_on_bit_lock(word, bit, safedma_old_state(state)))

#define wait_on_bit_timeout(word, bit, state, timeout) \
	safedma_old_sleep(state, wait_on_bit_timeout(word, bit, safedma_old_state(state), timeout))

static inline int wait_for_completion_state(struct completion *completion, unsigned int state)
{
	if (state & TASK_INTERRUPTIBLE)
		return safedma_old_sleep(state, wait_for_completion_interruptible(completion));
	if (state & TASK_WAKEKILL)
		return safedma_old_sleep(state, wait_for_completion_killable(completion));
	return safedma_old_sleep(state, (wait_for_completion(completion), 0));
}

#endif
