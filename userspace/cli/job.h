/* SPDX-License-Identifier: MIT */
/* What the commands that run jobs share: their options, and the way to a device that is ready. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include <safedma/compute.h>

#include "cli/options.h"

#define JOB_OPTIONS(job) \
	OPTION_TEXT("--device", &(job)->device), OPTION_SECONDS("--timeout", &(job)->timeout_ns)

#define JOB_HELP                                                                               \
	"  --device NAME      as 'safedma devices' lists it; by default the best that works\n" \
	"  --timeout SECONDS  stop the compile, or any one job, that takes longer\n"

struct job_options {
	const char *device;
	/* 0 for none. Give it to each queue of the command's own. */
	uint64_t timeout_ns;
};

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
