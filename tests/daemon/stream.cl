// SPDX-License-Identifier: MIT
#include "portable.h"

KERNEL void add(GLOBAL const u32 *a, GLOBAL const u32 *b, GLOBAL u32 *sum)
{
	sum[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
}

KERNEL void stamp(GLOBAL const u32 *in, GLOBAL u32 *out, u32 bytes, u64 sequence)
{
	out[get_global_id(0)] = in[get_global_id(0)] + bytes + (u32)sequence;
}

KERNEL void fault_at(GLOBAL u32 *slot, u64 sequence, u64 fatal, u64 address)
{
	if (sequence == fatal)
		*(GLOBAL volatile u32 *)address = slot[0];
}
