/* SPDX-License-Identifier: MIT */
#ifndef LIB_COMPUTE_KERNEL_H
#define LIB_COMPUTE_KERNEL_H

#include "lib/compute/objects.h"

/* Makes the kernel known to the present worker, compiling its program again if need be. */
__must_check int kernel_prepare(struct safedma_kernel *kernel);

/* And what the device has compiled. */
void kernels_free_all(struct safedma_device *device);

#endif
