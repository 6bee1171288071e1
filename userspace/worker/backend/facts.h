/* SPDX-License-Identifier: MIT */
/*
 * What a compile has shown and its binary will not tell, such as the types of parameters. Facts are
 * lines of text, "KIND:SUBJECT<tab>VALUE", so that the cache can keep them behind the log.
 */
#ifndef WORKER_BACKEND_FACTS_H
#define WORKER_BACKEND_FACTS_H

#include "worker/backend/ops.h"

__must_check int facts_add(struct backend_program *program, const char *kind, const char *subject,
			   const char *value);

/* Adds lines that another program had. */
__must_check int facts_add_lines(struct backend_program *program, const char *lines);

/* Returns the value, which a newline ends, or NULL. */
const char *facts_find(const struct backend_program *program, const char *kind,
		       const char *subject);

#endif
