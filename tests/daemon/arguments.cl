/* SPDX-License-Identifier: MIT */
/* Kernels with each kind of parameter, in both languages. On CUDA their names are mangled. */
#ifdef __OPENCL_VERSION__
#define KERNEL __kernel
#define GLOBAL __global
#else
#define KERNEL __global__
#define GLOBAL
#define get_global_id(axis) (blockIdx.x * blockDim.x + threadIdx.x)
#endif

typedef float real;
typedef struct {
	int count;
	float weight;
} pair;

KERNEL void scale(GLOBAL real *data, real factor, unsigned int count)
{
	if (get_global_id(0) < count)
		data[get_global_id(0)] *= factor;
}

KERNEL void gather(GLOBAL float *out, float one, float4 four, int3 three, pair both, GLOBAL int *maybe)
{
	out[0] = one;
	out[1] = four.x + 10 * four.w;
	out[2] = three.x + 10 * three.z;
	out[3] = both.count * both.weight;
	out[4] = maybe ? *maybe : -1;
}

KERNEL void floor_of(GLOBAL const float *in, GLOBAL int *out)
{
	out[get_global_id(0)] += (int)in[get_global_id(0)];
}
