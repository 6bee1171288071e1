/* SPDX-License-Identifier: MIT */
/*
 * The kernels that the library brings with it, for CUDA and OpenCL alike.
 *
 * For each, safedma_NAME_program() makes a program, which the caller frees. It serves to open a
 * device that can run it, and to compile with progress and a deadline. safedma_NAME_new() readies
 * the kernels on a device; give it that program, or NULL to have it load one. Free what it makes
 * before closing the device.
 */
#ifndef SAFEDMA_BUILTIN_H
#define SAFEDMA_BUILTIN_H

#include <safedma/canny.h>
#include <safedma/ntt.h>
#include <safedma/vadd.h>

#endif
