/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A QEMU device that behaves as AMD's XDMA core does, by its guide (PG195). Where the guide leaves
 * a choice, the model takes the one that is hardest on a driver. All runs under QEMU's big lock.
 */
#ifndef XDMA_CARD_H
#define XDMA_CARD_H

#include "qemu/osdep.h"

#include "hw/pci/pci.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"

#include "knobs.h"

#define MAX_CHANNELS 4
#define MAX_ENGINES (2 * MAX_CHANNELS)
#define USER_INTERRUPTS 16
#define VECTORS 32
/* The width of the data path. */
#define BEAT_BYTES 64
#define PREFETCH_DEPTH 512

/* The bits of a channel's control register. Bits 1 to 23 enable those of its status register. */
#define CONTROL_RUN BIT(0)
#define CONTROL_FIXED_ADDRESS BIT(25)
#define CONTROL_POLL_WRITE_BACK BIT(26)
#define CONTROL_NO_STREAM_WRITE_BACK BIT(27)

#define STATUS_BUSY BIT(0)
#define STATUS_STOPPED BIT(1)
#define STATUS_COMPLETED BIT(2)
#define STATUS_MISALIGNED BIT(3)
#define STATUS_BAD_MAGIC BIT(4)
#define STATUS_BAD_LENGTH BIT(5)
#define STATUS_IDLE BIT(6)
#define STATUS_READ_ERROR BIT(9)
#define STATUS_WRITE_ERROR BIT(14)
#define STATUS_FETCH_ERROR BIT(19)
#define STATUS_DATA_ERRORS MAKE_64BIT_MASK(9, 10)
#define STATUS_ERRORS (MAKE_64BIT_MASK(3, 3) | MAKE_64BIT_MASK(9, 15))
#define STATUS_EVENTS (STATUS_STOPPED | STATUS_COMPLETED | STATUS_IDLE | STATUS_ERRORS)

#define DESCRIPTOR_STOP BIT(0)
#define DESCRIPTOR_COMPLETED BIT(1)
#define DESCRIPTOR_END_OF_PACKET BIT(4)

struct descriptor {
	uint32_t flags, bytes;
	uint64_t source, destination;
	/* What the engine reports when it comes to a descriptor that could not be fetched. */
	uint32_t error;
};

struct fetcher {
	uint64_t first, next;
	uint32_t first_adjacent, adjacent, credits;
	bool active;
	struct descriptor queue[PREFETCH_DEPTH];
	unsigned int head, count;
};

struct monitor {
	uint32_t control;
	bool counting;
	int64_t since_ns;
	uint64_t past_ns, bytes;
};

/* What waits for a C2H stream. */
struct stream {
	GQueue segments;
	uint32_t looped_bytes;
};

struct engine {
	struct card *card;
	bool c2h;
	unsigned int channel;
	QEMUTimer *timer;
	struct stream stream;
	uint32_t knobs[XDMA_ENGINE_KNOB_COUNT];

	struct engine_state {
		uint32_t control, status, interrupt_mask, completed;
		uint64_t write_back;
		struct fetcher fetcher;
		struct monitor monitor;
		/* The descriptor in hand, which only its end or a reset takes from the engine. */
		struct descriptor current;
		uint32_t moved;
		bool holding, packet_ended, from_earlier_run, starved;
		int64_t paid_until_ns;
	} state;
};

struct card {
	PCIDevice pci;
	MemoryRegion user_bar, control_bar, bypass_bar, memory;
	QEMUBH *load_design;

	struct design {
		uint8_t channels[2], alignment;
		bool stream, msix, msi, flr, user_bar, bypass_bar, wide_bars;
		uint32_t bytes_per_second;
	} design;

	struct engine engines[MAX_ENGINES];
	uint32_t knobs[XDMA_CARD_KNOB_COUNT];

	struct card_state {
		uint32_t halted, credit_mode;
		struct interrupt_group {
			uint32_t enabled, signalled, vectors[USER_INTERRUPTS / 4];
		} user, channel;
		uint32_t jtag[5];
		uint8_t scratch[XDMA_SCRATCH_BYTES];
	} state;
};

static inline struct engine *card_engine(struct card *card, bool c2h, unsigned int channel)
{
	return &card->engines[c2h * MAX_CHANNELS + channel];
}

static inline bool engine_exists(const struct engine *engine)
{
	return engine->channel < engine->card->design.channels[engine->c2h];
}

/* Its place in the registers that all fetchers share. */
static inline uint32_t engine_fetch_bit(const struct engine *engine)
{
	return BIT(16 * engine->c2h + engine->channel);
}

static inline void card_note_misuse(struct card *card, enum xdma_misuse misuse)
{
	card->knobs[XDMA_MISUSES] |= misuse;
}

/* device.c */
bool card_read_host(struct card *card, uint64_t address, void *data, size_t bytes);
void card_write_host(struct card *card, uint64_t address, const void *data, size_t bytes);
void card_wake_engines(struct card *card);

/* control_bar.c and user_bar.c */
extern const MemoryRegionOps control_bar_ops, user_bar_ops;

/* engine.c */
void engine_tick(void *opaque);
void engine_wake(struct engine *engine);
void engine_reset(struct engine *engine);
void engine_set_control(struct engine *engine, uint32_t control);
bool engine_is_busy(const struct engine *engine);

/* fetcher.c */
void fetcher_start(struct fetcher *fetcher);
void fetcher_stop(struct fetcher *fetcher);
void fetcher_add_credits(struct engine *engine, uint32_t credits);
void fetcher_fill(struct engine *engine);
bool fetcher_take(struct fetcher *fetcher, struct descriptor *descriptor);

/* mover.c. Moves up to `limit` bytes of the current descriptor, and returns any error bits. */
uint32_t mover_move(struct engine *engine, uint32_t limit, uint32_t *moved);

/* stream.c */
void stream_loop_back(struct stream *stream, const void *data, uint32_t bytes, bool ends);
void stream_generate(struct stream *stream, uint32_t bytes, uint32_t packets, bool ends);
uint32_t stream_take(struct engine *engine, uint8_t *data, uint32_t limit, bool *ended);
void stream_clear(struct stream *stream);

/* interrupts.c */
uint32_t interrupts_pending_channels(struct card *card);
uint32_t interrupts_pending_users(const struct card *card);
void interrupts_update(struct card *card);

/* monitor.c */
void monitor_set_control(struct monitor *monitor, uint32_t control);
void monitor_engine_started(struct monitor *monitor);
void monitor_list_ended(struct monitor *monitor);
uint64_t monitor_cycles(const struct monitor *monitor);

#endif
