/* SPDX-License-Identifier: MIT */
/*
 * The scalar field of BLS12-381, in eight 32-bit limbs. Every input and result is below the
 * modulus r. As r < 2^255, the sum of two elements never carries out.
 */
#ifndef KERNELS_FIELD_H
#define KERNELS_FIELD_H

#include "chain.h"

#define LIMBS 8
#define FIELD_PARTS 4

struct field {
	u32 limb[LIMBS];
};

CONSTANT_ARRAY u32 field_modulus[LIMBS] = {
	0x00000001, 0xffffffff, 0xfffe5bfe, 0x53bda402,
	0x09a1d805, 0x3339d808, 0x299d7d48, 0x73eda753,
};

/* 1, and 7^((r - 1) / 2^32), which has order 2^32. Both are in Montgomery form: times 2^256. */
CONSTANT_ARRAY u32 field_one[LIMBS] = {
	0xfffffffe, 0x00000001, 0x00034802, 0x5884b7fa,
	0xecbc4ff5, 0x998c4fef, 0xacc5056f, 0x1824b159,
};
CONSTANT_ARRAY u32 field_root[LIMBS] = {
	0x5f0e466a, 0xb9b58d8c, 0x1819d7ec, 0x5b1b4c80,
	0x52a31e64, 0x0af53ae3, 0x19e9b27b, 0x5bf3adda,
};

/* The coset's shift, 7, and its inverse, in that form too. */
CONSTANT_ARRAY u32 field_shifts[2][LIMBS] = {
	{ 0xfffffff1, 0x0000000e, 0x00189c0f, 0x17e363d3, 0x6f8457b0, 0xff9c5787, 0x8fc5a8c4,
	  0x35133220 },
	{ 0xdb6db6dc, 0xdb6db6da, 0xdb6cc6da, 0xe6b5824a, 0x05810db9, 0xf8b356e0, 0x60ec4796,
	  0x66d0f1e6 },
};

/* 2^(64k + 96) mod r: see field_multiply_parts(). */
CONSTANT_ARRAY u32 field_part_scales[FIELD_PARTS][LIMBS] = {
	{ 0, 0, 0, 1, 0, 0, 0, 0 },
	{ 0, 0, 0, 0, 0, 1, 0, 0 },
	{ 0, 0, 0, 0, 0, 0, 0, 1 },
	{ 0xcaaf6b13, 0x355094ea, 0x69a568ef, 0xf6b10cb3, 0x40cc3869, 0xe2c926a6, 0xed269aad,
	  0x736a6d3b },
};

#define FIELD_OF(limbs)                                                                       \
	{                                                                                     \
		{                                                                             \
			limbs[0], limbs[1], limbs[2], limbs[3], limbs[4], limbs[5], limbs[6], \
				limbs[7]                                                      \
		}                                                                             \
	}

/* Returns all ones if a < b, and otherwise 0. */
FUNCTION u32 field_subtract_limbs(struct field *difference, struct field a, struct field b)
{
	struct chain chain = CHAIN_START;

#pragma unroll
	for (int i = 0; i < LIMBS; i++)
		difference->limb[i] = chain_subtract(&chain, a.limb[i], b.limb[i]);
	return chain_subtract(&chain, 0, 0);
}

FUNCTION struct field field_add_limbs(struct field a, struct field b)
{
	struct chain chain = CHAIN_START;

#pragma unroll
	for (int i = 0; i < LIMBS; i++)
		a.limb[i] = chain_add(&chain, a.limb[i], b.limb[i]);
	return a;
}

/* Takes any 256 bits. */
FUNCTION bool field_is_valid(struct field a)
{
	struct field modulus = FIELD_OF(field_modulus);

	return field_subtract_limbs(&a, a, modulus);
}

/* Takes a < 2r. */
FUNCTION struct field field_reduce(struct field a)
{
	struct field modulus = FIELD_OF(field_modulus), less;
	u32 was_below = field_subtract_limbs(&less, a, modulus);

#pragma unroll
	for (int i = 0; i < LIMBS; i++)
		a.limb[i] = was_below ? a.limb[i] : less.limb[i];
	return a;
}

FUNCTION struct field field_add(struct field a, struct field b)
{
	return field_reduce(field_add_limbs(a, b));
}

FUNCTION struct field field_subtract(struct field a, struct field b)
{
	u32 wrapped = field_subtract_limbs(&a, a, b);

#pragma unroll
	for (int i = 0; i < LIMBS; i++)
		b.limb[i] = field_modulus[i] & wrapped;
	return field_add_limbs(a, b);
}

/*
 * A sum of products, as even + 2^32 * odd, so that each 64-bit product lands on an aligned pair of
 * limbs: one instruction on a GPU. Only a wide sum may pass 2^288, and uses the ninth limbs.
 */
struct sum {
	u32 even[LIMBS + 1];
	u32 odd[LIMBS + 1];
	/* What the second limb is still owed, which the next chain along odd takes up. */
	struct chain owed;
	/* Known at compile time. */
	bool wide;
};

/* Adds @factor times limbs @first, @first + 2 and so on of @a. Those products do not overlap. */
FUNCTION void sum_add_products(struct sum *sum, struct chain chain, struct field a, int first,
			       u32 factor)
{
	u32 *limbs = first % 2 ? sum->odd : sum->even;

#pragma unroll
	for (int i = first; i < LIMBS; i += 2)
		chain_add_product(&chain, &limbs[i & ~1], &limbs[i | 1], a.limb[i], factor);
	if (sum->wide)
		limbs[LIMBS] = chain_add(&chain, limbs[LIMBS], 0);
	else if (first % 2 == 0)
		sum->odd[LIMBS - 1] = chain_add(&chain, sum->odd[LIMBS - 1], 0);
}

FUNCTION void sum_add_row(struct sum *sum, struct field a, u32 factor)
{
	struct chain fresh = CHAIN_START;

	sum_add_products(sum, sum->owed, a, 1, factor);
	sum->owed = fresh;
	sum_add_products(sum, fresh, a, 0, factor);
}

/*
 * One step of Montgomery's reduction: adds q * (2^256 - r), where q is the lowest limb, and divides
 * by 2^32. The lowest 64 bits of 2^256 - r are 2^32 - 1, so they only move q up one place, and
 * need no product. Returns q.
 */
FUNCTION u32 sum_reduce(struct sum *sum)
{
	struct field complement = FIELD_OF(~field_modulus);
	struct chain even = CHAIN_START, fresh = CHAIN_START;
	u32 q = sum->even[0];
	struct sum spent;

	sum_add_products(sum, sum->owed, complement, 3, q);
	sum->even[1] = chain_add(&even, sum->even[1], q);
	sum_add_products(sum, even, complement, 2, q);
	spent = *sum;
#pragma unroll
	for (int i = 0; i <= LIMBS; i++) {
		sum->even[i] = spent.odd[i];
		sum->odd[i] = i + 2 <= LIMBS ? spent.even[(i + 2) % (LIMBS + 1)] : 0;
	}
	sum->owed = fresh;
	sum->even[0] = chain_add(&sum->owed, sum->even[0], spent.even[1]);
	return q;
}

/* The reduction added q * 2^256 too many. Without that, the result lies between -r and r. */
FUNCTION struct field sum_finish(struct sum *sum, struct field q)
{
	struct field a = FIELD_OF(sum->even);

#pragma unroll
	for (int i = 1; i < LIMBS; i++)
		a.limb[i] = chain_add(&sum->owed, a.limb[i], sum->odd[i - 1]);
	return field_subtract(a, q);
}

/* a * b / 2^256. */
FUNCTION struct field field_multiply(struct field a, struct field b)
{
	struct sum sum = { { 0 }, { 0 }, CHAIN_START, false };
	struct field q;

#pragma unroll
	for (int i = 0; i < LIMBS; i++) {
		sum_add_row(&sum, a, b.limb[i]);
		q.limb[i] = sum_reduce(&sum);
	}
	return sum_finish(&sum, q);
}

/*
 * a * w, where part k of w is w * 2^(64k + 96) mod r. Each quarter of a has its own part, so the sum
 * is short, and three steps reduce it: 82 products, where field_multiply() takes 112.
 */
FUNCTION struct field field_multiply_parts(struct field a, const struct field *parts)
{
	struct sum sum = { { 0 }, { 0 }, CHAIN_START, true };
	struct field q = { { 0 } };

#pragma unroll
	for (int i = 0; i < 2; i++) {
#pragma unroll
		for (int k = 0; k < FIELD_PARTS; k++)
			sum_add_row(&sum, parts[k], a.limb[2 * k + i]);
		q.limb[LIMBS - 3 + i] = sum_reduce(&sum);
	}
	/* With no row before it, the last step's chain would start above what is owed. */
	sum.odd[0] = chain_add(&sum.owed, sum.odd[0], 0);
	sum.odd[1] = chain_add(&sum.owed, sum.odd[1], 0);
	q.limb[LIMBS - 1] = sum_reduce(&sum);
	return sum_finish(&sum, q);
}

/* a / 2^bits, for bits < 32: adds the multiple of r that makes the division exact. */
FUNCTION struct field field_halve(struct field a, u32 bits)
{
	u32 factor = -a.limb[0] & ((1U << bits) - 1);
	u64 sum = (u64)a.limb[0] + factor;

#pragma unroll
	for (int i = 1; i < LIMBS; i++) {
		u32 lower = (u32)sum;

		sum = (sum >> 32) + a.limb[i] + (u64)factor * field_modulus[i];
		a.limb[i - 1] = (u32)((sum << 32 | lower) >> bits);
	}
	a.limb[LIMBS - 1] = (u32)(sum >> bits);
	return a;
}

#endif
