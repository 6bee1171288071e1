// SPDX-License-Identifier: GPL-2.0-only
/* Every header that a probe uses. */
#include <linux/device.h>
#include <linux/mm.h>
#include <linux/module.h>
