// SPDX-License-Identifier: MIT
/* The smallest jobs, for safedma bench. */
#include "portable.h"

KERNEL void empty(void)
{
}

KERNEL void tally(GLOBAL u32 *count)
{
	if (get_global_id(0) == 0)
		++*count;
}

KERNEL void advance(GLOBAL const u32 *in, GLOBAL u32 *out)
{
	out[get_global_id(0)] = in[get_global_id(0)] + 1;
}

/* Another client's work, which takes as long as it is told to. */
KERNEL void linger(GLOBAL volatile u32 *word, u32 rounds)
{
	u32 value = *word;

	while (rounds--)
		value = (value ^ value >> 7) * 2654435761u + 1;
	*word = value;
}

#if IS_CUDA

/* About a second of reads across the link, so that a lost host cannot hold the GPU. */
#define GATE_READS (1 << 20)

/* These two stand around work that is queued ahead. The host counts in words[0], and they in [32]. */
KERNEL void gate_await(volatile u32 *words, u32 *count)
{
	u32 passed = *count;

	for (u32 i = 0; i < GATE_READS && words[0] == passed; i++)
		;
	*count = passed + 1;
}

KERNEL void gate_answer(volatile u32 *words, const u32 *count)
{
	words[32] = *count;
}

#endif
