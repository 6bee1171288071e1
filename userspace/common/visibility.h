/* SPDX-License-Identifier: MIT */
/* The variables with which a scheduler or a user tells GPU drivers which devices to show. */
#ifndef COMMON_VISIBILITY_H
#define COMMON_VISIBILITY_H

#include <stdbool.h>

#include "common/util.h"

/* "NAME=value" for each one that is set, each with its NUL, and then zeroes. */
struct visibility {
	char settings[2048];
};

__must_check int visibility_read(struct visibility *visibility);

/* Gives this process those settings in place of its own. Other names are passed over. */
__must_check int visibility_apply(const struct visibility *visibility);

static inline bool visibility_is_set(const struct visibility *visibility)
{
	return visibility->settings[0];
}

/* Whether this process's control group denies it a GPU. Drivers number only the others. */
bool visibility_is_confined(void);

#endif
