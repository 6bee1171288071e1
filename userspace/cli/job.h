/* SPDX-License-Identifier: MIT */
/* What the commands that run jobs share: their options, and the way to a device that is ready. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include <getopt.h>
#include <safedma/compute.h>

#include "common/util.h"

/* Above a command's own answers from getopt_long(). */
enum job_option {
	JOB_OPTION_DEVICE = 0x1000,
	JOB_OPTION_TIMEOUT,
};

/* clang-format off */
#define JOB_LONG_OPTIONS \
	{ "device", required_argument, NULL, JOB_OPTION_DEVICE }, \
	{ "timeout", required_argument, NULL, JOB_OPTION_TIMEOUT }
/* clang-format on */

#define JOB_HELP                                                                               \
	"  --device NAME      as 'safedma devices' lists it; by default the best that works\n" \
	"  --timeout SECONDS  stop the compile, or any one job, that takes longer\n"

struct job_options {
	const char *device;
	/* 0 for none. Give it to each queue of the command's own. */
	uint64_t timeout_ns;
};

/*
 * For the default case of a getopt_long() switch: takes a job option, and reports any other answer
 * as wrong usage. Returns EXIT_DONE to go on, or EXIT_USAGE.
 */
__must_check int job_option_take(struct job_options *options, int answer, char *const *argv);

/*
 * Opens a device that can run @program and compiles that, with progress and a note on stderr for
 * each slow path. The device's queue has the timeout. safedma_device_close() ends it all.
 */
__must_check int job_device_open(const struct job_options *options, struct safedma_program *program,
				 struct safedma_device **device);

/* The same within a session, for several devices. @report may be NULL. */
__must_check int job_device_open_in(struct safedma_session *session,
				    const struct job_options *options,
				    struct safedma_program *program, struct safedma_device **device,
				    struct safedma_compile_report *report);

/* safedma_buffer_new_shared(), with one note if the driver must stage such buffers. */
__must_check int job_buffer_new_shared(struct safedma_device *device, uint64_t bytes,
				       struct safedma_buffer **buffer);

#endif
