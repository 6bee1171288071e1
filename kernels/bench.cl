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
