/* SPDX-License-Identifier: GPL-2.0-only */
/* Refuses what CONFIG_DMA_API_DEBUG would WARN about. Other kernels get none of this code. */
#ifndef SAFEDMA_CHECKER_H
#define SAFEDMA_CHECKER_H

#include <linux/dma-direction.h>
#include <linux/scatterlist.h>

#include "base/result.h"

#ifdef CONFIG_DMA_API_DEBUG
/* Counts all of @entries, or none. Call it before they are mapped, and the other afterwards. */
int __must_check safedma_checker_admit(struct scatterlist *entries, unsigned int count,
				       enum dma_data_direction direction,
				       struct safedma_result *result);
void safedma_checker_forget(struct scatterlist *entries, unsigned int count,
			    enum dma_data_direction direction);

void safedma_checker_uninit(void);
#else
static inline int safedma_checker_admit(struct scatterlist *entries, unsigned int count,
					enum dma_data_direction direction,
					struct safedma_result *result)
{
	return 0;
}

static inline void safedma_checker_forget(struct scatterlist *entries, unsigned int count,
					  enum dma_data_direction direction)
{
}

static inline void safedma_checker_uninit(void)
{
}
#endif

#endif
