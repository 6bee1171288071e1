// SPDX-License-Identifier: MIT
/* A user's kernels, for test_launch.sh, in both languages. */
#include "portable.h"

#ifndef BIAS
#define BIAS 0
#endif

KERNEL void scale(GLOBAL const float *in, GLOBAL float *out, float factor, u32 count)
{
	u64 i = get_global_id(0);

	if (i < count)
		out[i] = in[i] * factor + BIAS;
}

KERNEL void ramp(GLOBAL const u32 *in, GLOBAL u32 *out, u32 period)
{
	u64 i = get_global_id(0);

	out[i] = in[i] + (u32)(i % period);
}

KERNEL void place(GLOBAL u32 *data)
{
	u32 x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);

	data[(z * get_global_size(1) + y) * get_global_size(0) + x] += x + 100 * y + 10000 * z;
}

KERNEL void scalars(GLOBAL u64 *out, u8 a, short b, int c, u64 d, float e)
{
	out[0] = a;
	out[1] = b;
	out[2] = c;
	out[3] = d;
	out[4] = (u64)(e * 4);
}

#if IS_CUDA
KERNEL void reverse(u32 *data)
{
	extern __shared__ u32 scratch[];
#else
KERNEL void reverse(GLOBAL u32 *data, LOCAL u32 *scratch)
{
#endif
	scratch[get_local_id(0)] = data[get_global_id(0)];
	local_barrier();
	data[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}

KERNEL_GROUP(64, 1, 1) void group_size(GLOBAL u32 *out)
{
	out[get_global_id(0)] = get_local_size(0);
}

KERNEL void slow(GLOBAL u32 *out, u32 rounds)
{
	u32 state = 1;

	for (u32 i = 0; i < rounds; i++)
		state = state * state + i;
	*out = state;
}
