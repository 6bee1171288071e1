/* SPDX-License-Identifier: MIT */
/* What 'run canny' and 'stream canny' share: their options, and the device that these pick. */
#ifndef CLI_CANNY_OPTIONS_H
#define CLI_CANNY_OPTIONS_H

#include <safedma/canny.h>

#include "cli/job.h"

/* clang-format off */
#define CANNY_OPTIONS(canny) \
	OPTION_OUTPUT(&(canny)->output), \
	OPTION_REAL("--low", &(canny)->low), \
	OPTION_REAL("--high", &(canny)->high), \
	JOB_OPTIONS(&(canny)->job)

#define CANNY_OPTIONS_DEFAULT { .low = 50, .high = 100 }
/* clang-format on */

#define CANNY_HELP                                                                           \
	"  --low N            an edge may go on where the gradient is over N (default 50)\n" \
	"  --high N           an edge may start where it is over N (default 100)\n" JOB_HELP

struct canny_options {
	const char *input;
	const char *output;
	double low;
	double high;
	struct job_options job;
};

/* @rows hold CANNY_OPTIONS(). Returns EXIT_DONE to go on, or EXIT_USAGE. */
__must_check int canny_options_parse(struct canny_options *options, int argc, char **argv,
				     const struct option_row *rows);

/* The caller frees both, on failure too. */
__must_check int canny_device_open(const struct canny_options *options,
				   struct safedma_program **program,
				   struct safedma_device **device);

#endif
