// SPDX-License-Identifier: MIT
__kernel void add(__global const uint *a, __global const uint *b, __global uint *sum)
{
	sum[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
}

__kernel void stamp(__global const uint *in, __global uint *out, uint bytes, ulong sequence)
{
	out[get_global_id(0)] = in[get_global_id(0)] + bytes + (uint)sequence;
}

__kernel void fault_at(__global uint *slot, ulong sequence, ulong fatal, ulong address)
{
	if (sequence == fatal)
		*(__global volatile uint *)address = slot[0];
}
