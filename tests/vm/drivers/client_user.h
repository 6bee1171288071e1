/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The node of a driver that claims its own channels. Each ioctl is one call into safedma. */
#ifndef CLIENT_USER_H
#define CLIENT_USER_H

#include <linux/safedma.h>

#define CLIENT_NAME		"safedma_client_test"
#define CLIENT_MEMORY_BYTES	(8 << 20)
#define CLIENT_PIECE_BYTES	(64 << 10)
#define CLIENT_DEPTH		2
#define CLIENT_CONGRUENCE	64
#define CLIENT_SLOTS		8
#define CLIENT_LOG_PIECES	128

enum client_channel {
	CLIENT_CHANNEL_ADDRESSED,
	CLIENT_CHANNEL_CONGRUENT,
	CLIENT_CHANNEL_STREAM,
	CLIENT_NR_CHANNELS
};

/* The SAFEDMA_IO_ flags, which user space does not otherwise see. */
#define CLIENT_FIXED		1
#define CLIENT_INTERRUPTIBLE	2
#define CLIENT_ATOMIC		4
#define CLIENT_MORE		8

/* As struct safedma_io, with @nr_vectors iovecs at @address, or else the file's mapping. */
struct client_call {
	__aligned_u64 address;
	__aligned_u64 offset;
	__aligned_u64 length;
	__aligned_u64 card_offset;
	__u32 nr_vectors;
	__u32 slot;
	__u32 direction;
	__u32 flags;
	__u32 aperture;
	__u32 timeout_ms;

	struct safedma_result result;
	__aligned_u64 bytes;
	__aligned_u64 time_ns;
	__u32 packet;
	__u32 done_calls;
};

struct client_log {
	__u32 count;
	struct client_piece {
		__u32 card_offset;
		__u32 length;
		/* The slot of its transfer. */
		__u8 hint;
		__u8 fixed;
		__u8 last;
	} pieces[CLIENT_LOG_PIECES];
};

/* An open file has one claim and one mapping, and serves one thread. */
enum client_command {
	/* Of channel @slot. */
	CLIENT_CLAIM = 0xc100,
	CLIENT_RELEASE,
	/* @length bytes at @address; or with no address, of the kernel's own. */
	CLIENT_MAP,
	/* Copies the first @length bytes of the kernel's own to @address. */
	CLIENT_PEEK,
	CLIENT_RUN,
	CLIENT_SUBMIT,
	CLIENT_CANCEL,
	/* For the done() of @slot. */
	CLIENT_WAIT,
	/* While @flags is not 0, the card completes nothing. */
	CLIENT_HOLD,
	/* The card fails its @slot-th piece from now. */
	CLIENT_FAIL,
	/* Copies a struct client_log to @address, and empties the card's. */
	CLIENT_LOG,
};

#endif
