/* SPDX-License-Identifier: GPL-2.0-only */
/* What /sys/class/safedma shows. */
#ifndef SAFEDMA_SYSFS_H
#define SAFEDMA_SYSFS_H

#include <linux/sysfs.h>

extern const struct attribute_group *safedma_card_groups[];
extern const struct attribute_group *safedma_control_groups[];

#endif
