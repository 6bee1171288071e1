// SPDX-License-Identifier: MIT
#include "portable.h"

/* Each work-item adds four floats: wide accesses fill the link when the buffers are the host's. */
KERNEL void vadd(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *sum, u64 count)
{
	u64 quad = get_global_id(0);

	if (quad < count / 4) {
		float4 x = ((GLOBAL const float4 *)a)[quad];
		float4 y = ((GLOBAL const float4 *)b)[quad];

		x.x += y.x;
		x.y += y.y;
		x.z += y.z;
		x.w += y.w;
		((GLOBAL float4 *)sum)[quad] = x;
		return;
	}
	for (u64 i = quad * 4; i < count; i++)
		sum[i] = a[i] + b[i];
}
