// SPDX-License-Identifier: GPL-2.0-only
/* From 6.2 on, a class's devnode() takes a const device. */
#include <linux/device.h>

static_assert(__same_type(((struct class *)NULL)->devnode,
			  (char *(*)(const struct device *, umode_t *))NULL));
