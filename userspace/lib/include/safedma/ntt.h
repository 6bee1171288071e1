/* SPDX-License-Identifier: MIT */
/*
 * The number-theoretic transform over the scalar field of BLS12-381, whose modulus is
 * r = 0x73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001:
 *
 *	out[i] = the sum of in[j] * w^(i * j), where w = 7^((r - 1) / count)
 *
 * An element is little-endian and below r. The transform is linear, so the same call takes plain
 * elements to plain ones, and those in Montgomery form to Montgomery form.
 */
#ifndef SAFEDMA_NTT_H
#define SAFEDMA_NTT_H

#include <safedma/compute.h>

SAFEDMA_BEGIN_DECLS

#define SAFEDMA_NTT_ELEMENT_BYTES 32
#define SAFEDMA_NTT_MAX_COUNT (1 << 26)
/* The elements of all the transforms in one batch. */
#define SAFEDMA_NTT_MAX_BATCH_ELEMENTS (1U << 31)

/*
 * The roots and the device's memory for one count: 64 bytes an element, up to 3.4 MB more, and
 * what a batch adds. Use it for any number of transforms, but on one queue at a time.
 */
struct safedma_ntt;

/* Refuses what safedma_ntt_new() would refuse, with no need of a device. */
SAFEDMA_MUST_CHECK int safedma_ntt_check_count(uint64_t count);

SAFEDMA_MUST_CHECK int safedma_ntt_program(struct safedma_program **program);

/* @count is a power of two. This computes the roots on the device's own queue, and waits for it. */
SAFEDMA_MUST_CHECK int safedma_ntt_new(struct safedma_device *device,
				       struct safedma_program *program, uint64_t count,
				       struct safedma_ntt **ntt);
void safedma_ntt_free(struct safedma_ntt *ntt);

enum safedma_ntt_flags {
	/* Uses 1 / w, and divides by the count. */
	SAFEDMA_NTT_INVERSE = 1 << 0,
	/* Multiplies in[j] by 7^j first. The inverse divides out[j] by 7^j last, and so undoes it. */
	SAFEDMA_NTT_COSET = 1 << 1,
};

struct safedma_ntt_transform {
	uint32_t size;
	uint32_t flags; /* enum safedma_ntt_flags */
	/* Buffers of any kind. @out may be @in. */
	struct safedma_buffer *in;
	struct safedma_buffer *out;
	/* In bytes, and multiples of an element's size. */
	uint64_t in_offset;
	uint64_t out_offset;
	/*
	 * How many transforms lie one after another in @in, and in @out; 0 is the same as 1. The two
	 * ranges of several must be the same or must not overlap.
	 */
	uint64_t batch;
};

/*
 * Queues a transform, or a batch. In two cases the call waits as safedma_ntt_wait() does. If the
 * device cannot write @transform->out in place, as with a staged buffer, it waits before it queues
 * the copy. A batch of over 2^17 elements in all, from or to a shared buffer, borrows two of the
 * device's queues to overlap its copies, and is finished when the call returns.
 */
SAFEDMA_MUST_CHECK int safedma_queue_ntt(struct safedma_queue *queue, struct safedma_ntt *ntt,
					 const struct safedma_ntt_transform *transform,
					 struct safedma_job **job);

/*
 * safedma_queue_wait(), and then the outcome of the device's check of the elements. A transform
 * with a bad element writes no output, nor do later ones until this call has reported it. Those
 * before it in a batch are complete. The element's index counts from the start of its batch.
 */
SAFEDMA_MUST_CHECK int safedma_ntt_wait(struct safedma_ntt *ntt, struct safedma_queue *queue,
					uint64_t timeout_ns);

SAFEDMA_END_DECLS

#endif
