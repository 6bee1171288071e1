/* SPDX-License-Identifier: MIT */
/*
 * What tests can set and count in the XDMA model. Each knob is a 32-bit register in the user BAR,
 * at four times its number from the start of its page. Counters can be written, and wrap.
 */
#ifndef XDMA_KNOBS_H
#define XDMA_KNOBS_H

#define XDMA_SCRATCH_BYTES 0x1000
#define XDMA_CARD_KNOBS 0x10000
#define XDMA_ENGINE_KNOBS(c2h, channel) (0x11000 + 0x400 * (c2h) + 0x100 * (channel))

#define XDMA_MEMORY_BYTES (256 << 20)
/* The bypass BAR shows the start of the card's memory. */
#define XDMA_BYPASS_BYTES (1 << 20)
/* A looped-back stream holds this much before it pushes back. */
#define XDMA_LOOP_BYTES (128 << 10)
#define XDMA_UNLIMITED 0xffffffffu

enum xdma_card_knob {
	/* The sixteen user interrupt lines, which stay as they are set. */
	XDMA_USER_LINES,
	/* Raises these lines until an MSI-X message is sent or the host reads the requests. */
	XDMA_USER_PULSES,
	/* So many of the coming MSI or MSI-X messages are not sent. */
	XDMA_LOSE_MESSAGES,
	/* While set, the control BAR reads as all ones and ignores writes. The engines go on. */
	XDMA_DEAF,
	/* Loads XDMA_DESIGN() as a new bitstream, which also wipes the configuration space. */
	XDMA_LOAD_DESIGN,

	/* A reset leaves the knobs from here on as they are. */
	XDMA_LATENCY_NS, /* From a cause, such as Run, to an engine's first move */
	XDMA_MISUSES, /* The bits of enum xdma_misuse that have been seen */
	XDMA_REFUSED_ACCESSES, /* To the host, as an IOMMU refuses a stray one */
	XDMA_RESETS,
	XDMA_UNMUTED_RESETS, /* Those that found an interrupt enabled */
	XDMA_CONTROL_READS,
	XDMA_CONTROL_WRITES,
	XDMA_CARD_KNOB_COUNT,
};

#define XDMA_DESIGN(h2c, c2h, stream) ((h2c) | (c2h) << 4 | (stream) << 8)

enum xdma_engine_knob {
	/* The bytes that may still move. At 0 the engine hangs; XDMA_UNLIMITED lets it go. */
	XDMA_STALL_AFTER,
	/* Error bits of the status register, which strike once, after so many more descriptors. */
	XDMA_FAULT,
	XDMA_FAULT_AFTER,
	/* H2C stream: while set, the data is thrown away instead of being looped back. */
	XDMA_DISCARD,
	/*
	 * C2H stream: a write to XDMA_SEND_PACKETS queues that many packets, or XDMA_UNLIMITED, of
	 * XDMA_PACKET_BYTES each. XDMA_SEND_UNENDED does so without marking their ends. Writing 0 to
	 * either drops all that waits. The bytes are those of the little-endian 32-bit numbers
	 * 0, 1, 2..., from the offset XDMA_PATTERN_OFFSET, which advances as they are delivered.
	 */
	XDMA_PACKET_BYTES,
	XDMA_SEND_PACKETS,
	XDMA_SEND_UNENDED,
	XDMA_PATTERN_OFFSET,

	/* A reset leaves the knobs from here on as they are. */
	XDMA_BYTES_PER_SECOND, /* 0 takes no time */
	XDMA_FETCHED_DESCRIPTORS,
	XDMA_COMPLETED_DESCRIPTORS,
	XDMA_STARTS,
	XDMA_STOPS,
	XDMA_MOVED_BYTES,
	XDMA_ENDED_PACKETS,
	XDMA_INTERRUPTS,
	XDMA_STARVATIONS, /* C2H stream: the times that data began to wait for a descriptor */
	XDMA_SHORT_BEATS, /* H2C stream: descriptors that left a gap inside a packet */
	XDMA_ENGINE_KNOB_COUNT,
};

/* What the core's guide forbids or leaves open. A driver should do none of it. */
enum xdma_misuse {
	XDMA_MISUSE_RUN_WHILE_BUSY = 1 << 0,
	XDMA_MISUSE_UNALIGNED_DESCRIPTOR = 1 << 1,
	XDMA_MISUSE_BLOCK_CROSSES_PAGE = 1 << 2,
	XDMA_MISUSE_STOP_INSIDE_BLOCK = 1 << 3,
	XDMA_MISUSE_TOO_MANY_CREDITS = 1 << 4,
	XDMA_MISUSE_LENGTH = 1 << 5, /* Zero, over 28 bits, or no multiple of 64 on a C2H stream */
	XDMA_MISUSE_ALIGNMENT = 1 << 6,
	XDMA_MISUSE_MAGIC = 1 << 7,
};

#endif
