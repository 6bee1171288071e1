// SPDX-License-Identifier: GPL-2.0-only
/* From 5.13 on, neighbouring pages can be unpinned together. */
#include <linux/mm.h>

void *const probe = unpin_user_page_range_dirty_lock;
