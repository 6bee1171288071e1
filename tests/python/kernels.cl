// SPDX-License-Identifier: MIT
struct pair {
	int whole;
	float part;
};

__kernel void scale(__global float *data, float factor)
{
	data[get_global_id(0)] *= factor;
}

__kernel void add(__global const float *a, __global const float *b, __global float *sum)
{
	sum[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
}

__kernel void mix_all(__global float *out, uchar small, float2 vector, struct pair pair,
		      __global int *absent, __local int *room)
{
	out[0] = small + vector.y + pair.whole + pair.part + OFFSET + (absent ? 1000 : 0);
	printf("small is %d\n", small);
}

__kernel void total(__global float *slot, __global float *sum, ulong sequence)
{
	*slot = *sum += *slot * sequence;
}

__kernel void await_word(volatile __global int *word)
{
	while (!*word)
		;
}
