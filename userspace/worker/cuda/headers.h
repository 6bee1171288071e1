/* SPDX-License-Identifier: MIT */
/* Standard headers for NVRTC. Kernels written for nvcc include them, and NVRTC has none. */
#ifndef WORKER_CUDA_HEADERS_H
#define WORKER_CUDA_HEADERS_H

struct cuda_header {
	const char *name;
	const char *text;
};

/* The last has no name. */
extern const struct cuda_header cuda_headers[];

#endif
