/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* What programs see of sim: its layout, and the ioctls of its library-tier node. For tests only. */
#ifndef SIM_USER_H
#define SIM_USER_H

#include <linux/safedma.h>

enum sim_channel {
	SIM_CHANNEL_DMA0,
	SIM_CHANNEL_DMA1,
	SIM_CHANNEL_DMA2,
	SIM_CHANNEL_DMA3,
	SIM_CHANNEL_ALIGNED,
	SIM_CHANNEL_FIXED,
	SIM_CHANNEL_SOURCE,
	SIM_CHANNEL_SINK,
	SIM_CHANNEL_LIBRARY,
	SIM_NR_CHANNELS
};

enum sim_window {
	SIM_WINDOW_MEMORY,
	SIM_WINDOW_ROM,
	SIM_NR_WINDOWS
};

#define SIM_WORD_BYTES	4
#define SIM_ROM_BYTES	4095
#define SIM_ROM_PERIOD	251

#define SIM_NODE_NAME	"safedma-sim"

/**
 * struct sim_ioc - the argument of every ioctl
 * @address: SIM_IOC_MAP: the first byte. SIM_IOC_BEGIN: the offset into the mapping.
 * @length: bytes
 * @card_offset: into the memory window
 * @directions: SAFEDMA_TO_CARD, SAFEDMA_FROM_CARD or, for a mapping, both
 * @timeout_ms: how long SIM_IOC_END waits before it cancels
 * @result: out: why the call failed
 */
struct sim_ioc {
	__aligned_u64 address;
	__aligned_u64 length;
	__aligned_u64 card_offset;
	__u32 directions;
	__u32 timeout_ms;
	struct safedma_result result;
};

/* An open file has one mapping and one piece at a time. SIM_IOC_BEGIN returns its length. */
#define SIM_IOC_MAP	_IOWR(SAFEDMA_IOC_TYPE, 0xf0, struct sim_ioc)
#define SIM_IOC_UNMAP	_IOWR(SAFEDMA_IOC_TYPE, 0xf1, struct sim_ioc)
#define SIM_IOC_BEGIN	_IOWR(SAFEDMA_IOC_TYPE, 0xf2, struct sim_ioc)
#define SIM_IOC_END	_IOWR(SAFEDMA_IOC_TYPE, 0xf3, struct sim_ioc)
#define SIM_IOC_CANCEL	_IOWR(SAFEDMA_IOC_TYPE, 0xf4, struct sim_ioc)

#endif
