/* SPDX-License-Identifier: MIT */
/*
 * Lets one source be both OpenCL C 1.2 and CUDA. Kernels use OpenCL's names for work-items, and
 * these macros where the languages differ. IS_CUDA guards what only CUDA can do faster.
 */
#ifndef KERNELS_PORTABLE_H
#define KERNELS_PORTABLE_H

#ifdef __OPENCL_VERSION__

#define IS_CUDA 0
#define KERNEL __kernel
/* A kernel that is only ever launched in groups of this size. */
#define KERNEL_GROUP(x, y, z) __kernel __attribute__((reqd_work_group_size(x, y, z)))
#define FUNCTION static inline
/* What a pointer points into. */
#define GLOBAL __global
#define LOCAL __local
/* Declares an array that a work-group shares, or a table at file scope. */
#define LOCAL_ARRAY __local
#define CONSTANT_ARRAY __constant
#define RESTRICT restrict

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;

#define local_barrier() barrier(CLK_LOCAL_MEM_FENCE)
/* Also shows the group's stores in global memory to all of the group. */
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#else

#define IS_CUDA 1
#define KERNEL extern "C" __global__
#define KERNEL_GROUP(x, y, z) extern "C" __global__ __launch_bounds__((x) * (y) * (z))
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY __shared__
#define CONSTANT_ARRAY static __constant__
#define RESTRICT __restrict__

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#define local_barrier() __syncthreads()
#define group_barrier() __syncthreads()

#define AXIS(vector, axis) ((u64)((axis) == 0 ? (vector).x : (axis) == 1 ? (vector).y : (vector).z))
#define get_local_id(axis) AXIS(threadIdx, axis)
#define get_local_size(axis) AXIS(blockDim, axis)
#define get_group_id(axis) AXIS(blockIdx, axis)
#define get_num_groups(axis) AXIS(gridDim, axis)
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))

#define clz __clz
#define atomic_add atomicAdd
#define atomic_or atomicOr
#define atomic_min atomicMin
#define atomic_max atomicMax
#define atomic_cmpxchg atomicCAS

#endif

#endif
