/* SPDX-License-Identifier: GPL-2.0-only */
/* A device has a field for its coherence only where some devices may lack that. */
#ifndef SAFEDMA_COMPAT_OLD_COHERENCE_H
#define SAFEDMA_COMPAT_OLD_COHERENCE_H

#if defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_DEVICE) || defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_CPU) || \
	defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_CPU_ALL)
#define dev_assign_dma_coherent(dev, coherent) ((dev)->dma_coherent = (coherent))
#else
#define dev_assign_dma_coherent(dev, coherent) ((void)(dev), (void)(coherent))
#endif

#endif
