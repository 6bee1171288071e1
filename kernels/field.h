/* SPDX-License-Identifier: MIT */
/*
 * The scalar field of BLS12-381, in eight 32-bit limbs. Every input and result is below the
 * modulus r. As r < 2^255, the sum of two elements never carries out.
 */
#ifndef KERNELS_FIELD_H
#define KERNELS_FIELD_H

#include "chain.h"

#define LIMBS 8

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
 * As r = 1 modulo 2^32, adding this multiple of r clears the lowest limb. Given a plain minus sign,
 * NVIDIA's assembler folds it into each product, which then takes two instructions.
 */
FUNCTION u32 field_clearing_factor(struct field a)
{
	struct chain chain = CHAIN_START;

	return chain_subtract(&chain, 0, a.limb[0]);
}

/* Adds @factor times every second limb of @a, from @first on. Those products do not overlap. */
FUNCTION void field_add_products(struct chain *chain, struct field *sum, struct field a, int first,
				 u32 factor)
{
#pragma unroll
	for (int i = 0; i < LIMBS; i += 2)
		chain_add_product(chain, &sum->limb[i], &sum->limb[i + 1], a.limb[first + i],
				  factor);
}

/* Adds a * factor, and what @chain carries into the second limb, to even + 2^32 * odd. */
FUNCTION void field_add_row(struct chain chain, struct field *even, struct field *odd,
			    struct field a, u32 factor)
{
	struct chain second = CHAIN_START;

	field_add_products(&chain, odd, a, 1, factor);
	field_add_products(&second, even, a, 0, factor);
	odd->limb[LIMBS - 1] = chain_add(&second, odd->limb[LIMBS - 1], 0);
}

/*
 * a * b / 2^256, by Montgomery's method. The running sum is even + 2^32 * odd, so that each 64-bit
 * product lands on an aligned pair of limbs: one instruction on a GPU. The sum stays below 2^33 r,
 * so nothing carries out of odd.
 */
FUNCTION struct field field_multiply(struct field a, struct field b)
{
	struct field modulus = FIELD_OF(field_modulus), even = { { 0 } }, odd = { { 0 } };

#pragma unroll
	for (int i = 0; i < LIMBS; i++) {
		struct chain chain = CHAIN_START, fresh = CHAIN_START;
		struct field spent = even;

		/* Drop the lowest limb, which is zero. That makes the two halves change places. */
		even = odd;
		even.limb[0] = chain_add(&chain, even.limb[0], spent.limb[1]);
#pragma unroll
		for (int j = 0; j < LIMBS; j++)
			odd.limb[j] = j + 2 < LIMBS ? spent.limb[(j + 2) % LIMBS] : 0;

		field_add_row(chain, &even, &odd, a, b.limb[i]);
		field_add_row(fresh, &even, &odd, modulus, field_clearing_factor(even));
	}
#pragma unroll
	for (int j = 0; j < LIMBS; j++)
		even.limb[j] = j + 1 < LIMBS ? even.limb[(j + 1) % LIMBS] : 0;
	return field_reduce(field_add_limbs(even, odd));
}

/* a / 2^bits, for bits < 32: adds the multiple of r that makes the division exact. */
FUNCTION struct field field_halve(struct field a, u32 bits)
{
	u32 factor = field_clearing_factor(a) & ((1U << bits) - 1);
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
