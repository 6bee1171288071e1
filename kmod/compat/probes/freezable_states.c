// SPDX-License-Identifier: GPL-2.0-only
/* From 6.1 on, a task says in its state that it may be frozen while it sleeps. */
#include <linux/completion.h>

void *const probe = wait_for_completion_state;
