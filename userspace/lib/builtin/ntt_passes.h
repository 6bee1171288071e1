/* SPDX-License-Identifier: MIT */
/* The NTT's kernels, and the device's memory that they use. */
#ifndef LIB_BUILTIN_NTT_PASSES_H
#define LIB_BUILTIN_NTT_PASSES_H

#include <safedma/ntt.h>

#include "lib/builtin/load.h"

extern const struct builtin_program builtin_program_ntt;

enum ntt_kernel {
	NTT_KERNEL_FACTORS,
	NTT_KERNEL_PASS,
	NTT_KERNELS
};

struct ntt_passes {
	uint32_t size_bits;
	struct safedma_device *device;
	struct safedma_device_info info;
	bool may_double_groups;
	struct safedma_kernel *kernels[NTT_KERNELS];
	struct safedma_buffer *factors;
	struct safedma_buffer *scratch[2];
	/* A struct ntt_check, and the host's copy of its verdict. */
	struct safedma_buffer *check;
	struct safedma_buffer *verdict;
};

struct ntt_place {
	struct safedma_buffer *buffer;
	uint64_t offset;
	enum safedma_buffer_kind kind;
	/* The kernels can work on it as it is. */
	bool reachable;
};

/* Transforms that follow each other: a batch, or as much of one as goes through the passes at once. */
struct ntt_chunk {
	struct ntt_place in;
	struct ntt_place out;
	uint32_t flags; /* enum safedma_ntt_flags */
	/* In elements, of which @first counts from the start of the batch. */
	uint64_t first;
	uint64_t count;
};

/* Waits for the device's own queue. Call ntt_passes_uninit() even if it fails. */
__must_check int ntt_passes_init(struct ntt_passes *passes, struct safedma_device *device,
				 struct safedma_program *program, uint32_t size_bits);
void ntt_passes_uninit(struct ntt_passes *passes);

/* Replaces *@buffer, which may be NULL, unless it is a resident one of at least @count elements. */
__must_check int ntt_passes_grow(const struct ntt_passes *passes, struct safedma_buffer **buffer,
				 uint64_t count);

/*
 * An input that is not reachable is copied first. For such an output, @chunk->out is changed to the
 * place where the result will lie.
 */
__must_check int ntt_passes_queue(struct ntt_passes *passes, struct safedma_queue *queue,
				  struct ntt_chunk *chunk, struct safedma_job **job);

/* Once the queue has been waited for: the index of the first bad element, or UINT32_MAX. */
uint32_t ntt_passes_verdict(const struct ntt_passes *passes);
__must_check int ntt_passes_clear_verdict(struct ntt_passes *passes, struct safedma_queue *queue);

#endif
