/* SPDX-License-Identifier: MIT */
/*
 * Arithmetic on 32-bit limbs, with a carry that runs from one step to the next. On NVIDIA's GPUs
 * the carry is the processor's flag, so a chain must end before the next one starts.
 */
#ifndef KERNELS_CHAIN_H
#define KERNELS_CHAIN_H

#include "portable.h"

struct chain {
	u32 carry;
	/* Known at compile time, once loops are unrolled. */
	bool started;
};

#define CHAIN_START      \
	{                \
		0, false \
	}

#if IS_CUDA || defined(__NV_CL_C_VERSION)

FUNCTION u32 chain_add(struct chain *chain, u32 a, u32 b)
{
	if (chain->started)
		asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
	else
		asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
	chain->started = true;
	return a;
}

FUNCTION u32 chain_subtract(struct chain *chain, u32 a, u32 b)
{
	if (chain->started)
		asm volatile("subc.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
	else
		asm volatile("sub.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
	chain->started = true;
	return a;
}

FUNCTION void chain_add_product(struct chain *chain, u32 *low, u32 *high, u32 a, u32 b)
{
	if (chain->started)
		asm volatile("madc.lo.cc.u32 %0, %1, %2, %0;" : "+r"(*low) : "r"(a), "r"(b));
	else
		asm volatile("mad.lo.cc.u32 %0, %1, %2, %0;" : "+r"(*low) : "r"(a), "r"(b));
	asm volatile("madc.hi.cc.u32 %0, %1, %2, %0;" : "+r"(*high) : "r"(a), "r"(b));
	chain->started = true;
}

#else

FUNCTION u32 chain_add(struct chain *chain, u32 a, u32 b)
{
	u64 sum = (u64)a + b + chain->carry;

	chain->carry = (u32)(sum >> 32);
	return (u32)sum;
}

FUNCTION u32 chain_subtract(struct chain *chain, u32 a, u32 b)
{
	u64 difference = (u64)a - b - chain->carry;

	chain->carry = (u32)(difference >> 63);
	return (u32)difference;
}

FUNCTION void chain_add_product(struct chain *chain, u32 *low, u32 *high, u32 a, u32 b)
{
	u64 sum = (u64)a * b + *low + chain->carry;

	*low = (u32)sum;
	chain->carry = (u32)(sum >> 32);
	*high = chain_add(chain, *high, 0);
}

#endif

#endif
