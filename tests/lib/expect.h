/* SPDX-License-Identifier: MIT */
/* Assertions about the library's calls, and about what must happen in time. */
#ifndef TESTS_EXPECT_H
#define TESTS_EXPECT_H

#include <errno.h>
#include <string.h>

#include <safedma.h>

#include "common/util.h"
#include "lib/test.h"

/* Bounds a wait for something that must happen, however busy the host is. */
#define PATIENCE_NS (60 * NS_PER_S)

#define assert_eventually(condition)                               \
	do {                                                       \
		uint64_t give_up_ = monotonic_ns() + PATIENCE_NS;  \
                                                                   \
		while (!(condition)) {                             \
			if (monotonic_ns() > give_up_)             \
				fail_msg("never: %s", #condition); \
			usleep(5000);                              \
		}                                                  \
	} while (0)

/* A library call succeeds, or its message is shown. */
#define assert_succeeds(call)                                               \
	do {                                                                \
		if ((call) < 0)                                             \
			fail_msg("%s: %s", #call, safedma_error_message()); \
	} while (0)

#define assert_fails(call, errnum, code)                                                           \
	do {                                                                                       \
		int got_ = (call);                                                                 \
                                                                                                   \
		if (got_ != -(errnum) || safedma_error_code() != (code))                           \
			fail_msg("%s gave %d with code %u: %s", #call, got_, safedma_error_code(), \
				 safedma_error_message());                                         \
	} while (0)

/* In the message or in the remedy. */
#define assert_error_has(text)                                                        \
	do {                                                                          \
		if (!strstr(safedma_error_message(), text) &&                         \
		    !strstr(safedma_error_remedy(), text))                            \
			fail_msg("no '%s' in: %s; %s", text, safedma_error_message(), \
				 safedma_error_remedy());                             \
	} while (0)

#endif
