/* SPDX-License-Identifier: MIT */
/* The daemon refuses work while it is nearly out of descriptors, so that no step fails halfway. */
#ifndef DAEMON_DESCRIPTORS_H
#define DAEMON_DESCRIPTORS_H

#include "common/util.h"

/* Whether there are enough left for any one request. */
__must_check int descriptors_check(void);

/* The error for having too few, by EMFILE or ENFILE. */
int descriptors_refuse(int errnum);

#endif
