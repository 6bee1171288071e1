/* SPDX-License-Identifier: GPL-2.0-only */
/* The XDMA core's registers and descriptors, from its product guide, PG195. */
#ifndef XDMA_HARDWARE_H
#define XDMA_HARDWARE_H

#include <linux/bits.h>
#include <linux/types.h>

#define XDMA_CHANNELS_EACH_WAY		4
#define XDMA_USER_INTERRUPTS		16
#define XDMA_CONTROL_BAR_BYTES		0x8000
/* The widest data path. Only a packet's last descriptor may end within a beat. */
#define XDMA_BEAT_BYTES			64

/* The control BAR is made of blocks, each of which starts with its identifier. */
enum xdma_block {
	XDMA_BLOCK_H2C,
	XDMA_BLOCK_C2H,
	XDMA_BLOCK_IRQ,
	XDMA_BLOCK_CONFIG,
};

#define XDMA_BLOCK(block, channel)	((block) << 12 | (channel) << 8)
#define XDMA_ID(block, channel)		(0x1fc00000 | (block) << 16 | (channel) << 8)
#define  XDMA_ID_MASK			0xffff0f00
#define  XDMA_ID_STREAM			BIT(15)

/* Added to a control or enable register's offset, these change only the bits that are written. */
#define XDMA_SET			4
#define XDMA_CLEAR			8

/* From a channel's block. An event must be enabled in XDMA_CONTROL to show in XDMA_STATUS. */
#define XDMA_CONTROL			0x04
#define  XDMA_RUN			BIT(0)
#define  XDMA_FIXED_ADDRESS		BIT(25)
#define XDMA_STATUS			0x40
#define  XDMA_BUSY			BIT(0)
#define  XDMA_EVENT_STOPPED		BIT(1)
#define  XDMA_EVENT_COMPLETED		BIT(2)
#define  XDMA_EVENT_IDLE		BIT(6)
#define  XDMA_EVENT_ERRORS		(GENMASK(4, 3) | GENMASK(13, 9) | GENMASK(23, 19))
#define  XDMA_EVENT_WRITE_ERRORS	GENMASK(18, 14)
#define XDMA_STATUS_AND_CLEAR		0x44
#define XDMA_COMPLETED			0x48
#define XDMA_ALIGNMENTS			0x4c
#define  XDMA_ADDRESS_ALIGNMENT		GENMASK(23, 16)
#define  XDMA_LENGTH_ALIGNMENT		GENMASK(15, 8)
#define XDMA_EVENT_INTERRUPTS		0x90
#define XDMA_MONITOR			0xc0
#define  XDMA_MONITOR_RUN		BIT(0)
#define  XDMA_MONITOR_CLEAR		BIT(1)
#define  XDMA_MONITOR_WITH_ENGINE	BIT(2)
#define XDMA_MONITOR_COUNTERS		0xc4
#define  XDMA_COUNTER_MASK		GENMASK_ULL(41, 0)
#define XDMA_FIRST_DESCRIPTOR		0x4080
#define XDMA_FIRST_ADJACENT		0x4088
#define XDMA_CREDITS			0x408c
#define  XDMA_MAX_CREDITS		1023

/* From the start of the control BAR. */
#define XDMA_USER_ENABLE		0x2004
#define XDMA_ENGINE_ENABLE		0x2010
#define XDMA_USER_REQUESTS		0x2040
#define XDMA_ENGINE_REQUESTS		0x2044
#define XDMA_USER_VECTORS		0x2080
#define XDMA_ENGINE_VECTORS		0x20a0
#define XDMA_CREDIT_MODE		0x6020

struct xdma_descriptor {
	__le32 control;
	__le32 bytes;
	__le64 source;
	__le64 destination;
	__le64 next;
};

#define XDMA_DESCRIPTOR_MAGIC		0xad4b0000
/* How many descriptors lie directly behind the next one, to be fetched with it. */
#define XDMA_DESCRIPTOR_ADJACENT	GENMASK(13, 8)
#define XDMA_DESCRIPTOR_ENDS_PACKET	BIT(4)
#define XDMA_DESCRIPTOR_INTERRUPTS	BIT(1)
#define XDMA_DESCRIPTOR_STOPS		BIT(0)
#define XDMA_DESCRIPTOR_MAX_BYTES	GENMASK(27, 0)
#define XDMA_DESCRIPTORS_PER_FETCH	64

/* What a C2H stream writes to a finished descriptor's source address. */
struct xdma_receipt {
	__le32 status;
	__le32 bytes;
	__le32 padding[6];
};

#define XDMA_RECEIPT_MAGIC		0x52b4
#define XDMA_RECEIPT_ENDS_PACKET	BIT(0)

/* The debug bridge, which a design that has one puts at this offset of the user BAR. */
#define XDMA_JTAG_BITS			0x40000
#define XDMA_JTAG_TMS			0x40004
#define XDMA_JTAG_TDI			0x40008
#define XDMA_JTAG_TDO			0x4000c
#define XDMA_JTAG_SHIFT			0x40010

#endif
