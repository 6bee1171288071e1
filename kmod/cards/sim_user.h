/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* What programs see of sim: its layout, the ioctls of its own node, and its record. For tests only. */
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
 * @address: SIM_IOC_MAP: the first byte. Otherwise the offset into the mapping.
 * @length: bytes
 * @card_offset: into the memory window
 * @directions: SAFEDMA_TO_CARD, SAFEDMA_FROM_CARD or, for a mapping, both
 * @timeout_ms: how long SIM_IOC_END and SIM_IOC_MOVE wait before they cancel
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
/* A whole transfer on the mapping, through safedma_move(). It returns the bytes moved. */
#define SIM_IOC_MOVE	_IOWR(SAFEDMA_IOC_TYPE, 0xf5, struct sim_ioc)
/* SIM_IOC_MAP for the dma-buf whose descriptor is @card_offset. @address is an offset into it. */
#define SIM_IOC_MAP_DMABUF _IOWR(SAFEDMA_IOC_TYPE, 0xf6, struct sim_ioc)

/* read() takes entries from this file, and gives EOVERFLOW if one has found no room. */
#define SIM_RECORD_PATH	"/sys/kernel/debug/safedma_sim/record"

enum sim_entry_type {
	/* The card has finished with a piece, and is about to say so. */
	SIM_ENTRY_PIECE,
	/* A packet has ended with the piece before this entry. */
	SIM_ENTRY_PACKET,
	/* A stream's clock ticked, and found no piece. */
	SIM_ENTRY_LOST,
	SIM_ENTRY_STOP,
	SIM_ENTRY_RESET,
};

/**
 * struct sim_entry - something that the card saw
 * @time_ns: by CLOCK_MONOTONIC
 * @offset: of a piece: its card offset, or on a stream its place in its packet
 * @length: the bytes that moved; for a stop, those of the half packet that it dropped
 * @checksum: the CRC-32 of the bytes that moved, as zlib computes it
 * @number: on the source, the frame's number
 * @packet: the SAFEDMA_PACKET_ flag that the source reported; ENDED if the sink saw a packet end
 * @type: enum sim_entry_type
 * @channel: enum sim_channel; SIM_NR_CHANNELS for a reset
 * @failed: the card reported an error for this piece, or too many bytes
 * @halved: it reported half of them
 */
struct sim_entry {
	__aligned_u64 time_ns;
	__aligned_u64 offset;
	__aligned_u64 length;
	__u32 checksum;
	__u32 number;
	__u32 packet;
	__u8 type;
	__u8 channel;
	__u8 failed;
	__u8 halved;
};

#endif
