/* SPDX-License-Identifier: MIT */
/* What ntt.cl and the library's code that launches it must agree on. */
#ifndef KERNELS_NTT_LAYOUT_H
#define KERNELS_NTT_LAYOUT_H

#define NTT_GROUP 128
/* A work-group holds at most 2^10 elements: 32 KiB, which every OpenCL 1.2 device has. */
#define NTT_MAX_TILE_BITS 10

/*
 * The table of factors holds the fine roots, the butterflies' roots for both directions in four
 * parts each, and as many of the coarse roots as a length needs. The powers of the coset's shift
 * follow: each beside its inverse, first the low ones and then every 2^NTT_SHIFT_BITS-th.
 */
#define NTT_FINE_BITS 10
#define NTT_COARSE_BITS 16
#define NTT_SHIFT_BITS 13
#define NTT_PARTS_START (1 << NTT_FINE_BITS)
#define NTT_COARSE_START (NTT_PARTS_START + (4 << NTT_MAX_TILE_BITS))
#define NTT_SHIFTS_START(size_bits) \
	(NTT_COARSE_START + (1U << ((size_bits) < NTT_COARSE_BITS ? (size_bits) : NTT_COARSE_BITS)))
#define NTT_FACTORS(size_bits)            \
	(NTT_SHIFTS_START(size_bits) +    \
	 ((size_bits) <= NTT_SHIFT_BITS ? \
		  2U << (size_bits) :     \
		  (2U << NTT_SHIFT_BITS) + (2U << (size_bits) >> NTT_SHIFT_BITS)))

#define NTT_PASS_FIRST 1
#define NTT_PASS_LAST 2
#define NTT_PASS_INVERSE 4
#define NTT_PASS_COSET 8

/* One launch, over one transform or several that follow each other. */
struct ntt_pass {
	unsigned int size_bits;
	/* The product of the earlier passes' radices, and this one's radix. */
	unsigned int done_bits;
	unsigned int radix_bits;
	/* The columns of a tile. */
	unsigned int column_bits;
	unsigned int flags;
	/* The index of its first element in the caller's batch. */
	unsigned int first;
	/* Always 0. */
	unsigned int zero;
};

/* In place of the index of an element that is out of range. */
#define NTT_ALL_VALID 0xffffffffU

struct ntt_check {
	/* Only transforms that end before this index may be written. */
	unsigned int limit;
	/* The first bad element, which stands until the host has reported it. */
	unsigned int verdict;
};

#endif
