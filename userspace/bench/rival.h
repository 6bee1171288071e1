/* SPDX-License-Identifier: MIT */
/* Another client, which keeps trying to run kernels of a millisecond on a device. */
#ifndef BENCH_RIVAL_H
#define BENCH_RIVAL_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/error.h"

struct rival {
	const char *socket;
	const char *device;

	pthread_t thread;
	bool is_started;
	atomic_bool must_stop;
	/* How often it was refused, and how many kernels it has run. */
	atomic_uint refusals;
	atomic_uint kernels;
	atomic_bool has_failed;
	struct error_record failure;
};

/* Returns once it has been refused, or is running its kernels. */
__must_check int rival_start(struct rival *rival);

/* Returns its failure, if it had one. A refusal is none. */
__must_check int rival_stop(struct rival *rival);

#endif
