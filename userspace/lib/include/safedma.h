/* SPDX-License-Identifier: MIT */
/*
 * libsafedma: pinned DMA for cards, and compute kernels on CUDA and OpenCL devices.
 *
 * libsafedma(7) has the rules for errors, struct sizes, lifetimes, threads and fork(). Each call
 * has a page in section 3, which tells how it fails.
 */
#ifndef SAFEDMA_H
#define SAFEDMA_H

#include <safedma/builtin.h>
#include <safedma/card.h>
#include <safedma/compute.h>
#include <safedma/cuda.h>
#include <safedma/error.h>
#include <safedma/stream.h>
#include <safedma/version.h>

#endif
