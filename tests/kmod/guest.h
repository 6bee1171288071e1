/* SPDX-License-Identifier: MIT */
/* The guest's switches and gauges. Unless a helper returns an errno, it fails the test itself. */
#ifndef TESTS_GUEST_H
#define TESTS_GUEST_H

#include <stdbool.h>

#include "lib/expect.h"

/* Files such as those in sysfs, named by a format. Writing returns 0 or a negative errno. */
__must_check __printf(2, 3) int guest_try_write(const char *text, const char *path, ...);
#define guest_write(text, ...) assert_int_equal(guest_try_write(text, __VA_ARGS__), 0)
/* The first line. It lasts until this thread's next read. */
__printf(1, 2) const char *guest_read(const char *path, ...);
#define guest_read_number(...) strtoull(guest_read(__VA_ARGS__), NULL, 0)

#define guest_set(module, parameter, text) \
	guest_write(text, "/sys/module/%s/parameters/%s", module, parameter)
#define sim_set(parameter, text) guest_set("safedma_sim", parameter, text)
#define sim_counter(name) guest_read_number("/sys/devices/platform/safedma-sim.0/%s", name)

/* Puts safedma's own parameters back as they were when the program started. */
void guest_restore_parameters(void);

/* Runs a shell command, and returns its exit status. */
__must_check int guest_run(const char *command);

/* Whether the guest runs a Linux before that one. */
bool guest_is_older_than(unsigned int major, unsigned int minor);

bool guest_is_arm64(void);

/* PREEMPT_RT has none. */
bool guest_has_transparent_huge_pages(void);

/* By the kernel's own count, not the module's. */
uint64_t guest_pinned_pages(void);

/* Whether this is the debug kernel, whose DMA API checks its callers. */
bool guest_has_dma_checker(void);

/* Whether a PCI device has the file reset_method, through which a test can take its resets away. */
bool guest_can_choose_resets(void);
void guest_restore_resets(const char *device);

#endif
