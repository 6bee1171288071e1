/* SPDX-License-Identifier: MIT */
/* Has the drivers probed again when udev tells of hardware that may be a device. */
#ifndef DAEMON_HOTPLUG_H
#define DAEMON_HOTPLUG_H

#include "common/util.h"

__must_check int hotplug_start(void);
void hotplug_stop(void);

#endif
