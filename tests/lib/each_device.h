/* SPDX-License-Identifier: MIT */
/* Runs a group of tests once for each device that works. Their state is the open device. */
#ifndef TESTS_EACH_DEVICE_H
#define TESTS_EACH_DEVICE_H

#include "common/util.h"
#include "lib/test.h"

/* Returns an exit status. Finding no device is a failure. */
int each_device_run(const struct CMUnitTest *tests, size_t count);

#endif
