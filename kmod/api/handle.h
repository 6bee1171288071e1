/* SPDX-License-Identifier: GPL-2.0-only */
/* The ioctls that give a session's regions and mappings their ids. */
#ifndef SAFEDMA_HANDLE_H
#define SAFEDMA_HANDLE_H

#include "api/ioctl.h"

int __must_check safedma_handle_create_region(struct safedma_call *call);
int __must_check safedma_handle_release_region(struct safedma_call *call);
int __must_check safedma_handle_create_mapping(struct safedma_call *call);
int __must_check safedma_handle_release_mapping(struct safedma_call *call);

#endif
