/* SPDX-License-Identifier: MIT */
/* Runs a compiler unless the cache has its result. No fault of the cache fails a build. */
#ifndef WORKER_BACKEND_COMPILE_H
#define WORKER_BACKEND_COMPILE_H

#include "worker/backend/cache.h"
#include "worker/backend/ops.h"

struct compile_step {
	struct backend_program *program;
	const struct backend_build *build;
	struct cache_key_input input;
	/* Compiles and loads. @key is NULL when there is none. The binary may be left out. */
	int (*compile)(const struct compile_step *step, const struct cache_key *key,
		       struct cache_entry *entry);
	/* Loads what an earlier compile made. */
	int (*load)(const struct compile_step *step, const struct cache_entry *entry);
	const struct backend_form *form;
};

/* Sets the program's log, and what its info says of the cache. */
__must_check int compile_step_run(const struct compile_step *step);

#endif
