/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * sim, a card made of software. Its hardware (struct sim) lasts as long as the module, as a real
 * card outlasts its driver, and reaches host memory only through the DMA addresses that it gets.
 */
#ifndef SIM_H
#define SIM_H

#include <linux/atomic.h>
#include <linux/ktime.h>
#include <linux/list.h>
#include <linux/miscdevice.h>
#include <linux/mutex.h>
#include <linux/safedma.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "../sim_user.h"
#include "release.h"

enum sim_fault {
	SIM_NEVER_COMPLETES,
	SIM_COMPLETES_LATE,
	SIM_COMPLETES_TWICE,
	SIM_COMPLETES_SHORT,
	SIM_COMPLETES_WITH_ERROR,
	SIM_TOO_MANY_BYTES,
	SIM_CORRUPTS_DATA,
	SIM_WRITES_PAST_END,
	SIM_WRITES_AFTER_COMPLETION,
	SIM_SUBMIT_FAILS,
	SIM_STOP_FAILS,
	SIM_STOP_LIES,
	SIM_RESET_FAILS,
	SIM_FUNCTION_RESET_FAILS,
	SIM_RESTORE_FAILS,
	SIM_VANISHES,
	SIM_CANNOT_ABORT,
};

enum sim_counter {
	SIM_SOURCE_FRAMES,
	SIM_SOURCE_LOST,
	SIM_SINK_FRAMES,
	SIM_SINK_BAD,
	SIM_SINK_LOST,
	SIM_VIOLATIONS,
	SIM_NR_COUNTERS
};

/* The card's own copy of a piece. Its ticket is 0 once the driver has forgotten it. */
struct sim_command {
	struct list_head link;
	u64 serial;		/* its place among all the pieces that the card has been given */
	bool queued;		/* by safedma, which must then keep to the queue's depth */
	struct sim_entry done;	/* what has become of it so far */
	struct safedma_piece piece;
	struct safedma_segment segments[];
};

/* The packet that a stream is sending or receiving. None is under way while @position is 0. */
struct sim_packet {
	u64 position;
	u32 checksum;

	/* The frame that it holds, or on the sink should hold. */
	u32 number;
	u32 width;
	u32 bytes;
	bool differs;
};

struct sim_clock {
	bool running;
	ktime_t due;
	u64 ticks;
};

struct sim_engine {
	struct sim *sim;
	unsigned int channel;
	struct delayed_work work;
	bool unrung;		/* it has been given a first command, and not been told */

	struct mutex lock;	/* guards what follows, and is held while data moves */
	struct list_head commands;
	unsigned int nr_commands;
	unsigned int nr_queued;
	ktime_t started;	/* when the first command came to the front */
	struct sim_clock clock;
	struct sim_packet packet;
};

struct sim {
	struct device *dev;
	struct workqueue_struct *workqueue;
	struct safedma_channel_config channels[SIM_NR_CHANNELS];	/* as last registered */
	struct sim_engine engines[SIM_NR_CHANNELS];
	struct xarray memory;
	atomic64_t counters[SIM_NR_COUNTERS];

	struct mutex ghosts_lock;	/* guards ghosts; taken inside an engine's lock */
	struct list_head ghosts;
	struct delayed_work ghosts_work;

	struct dentry *debugfs;
	spinlock_t record_lock;	/* guards writing to the record, and closing it */
	struct sim_record *record;

	struct miscdevice node;

	spinlock_t driver_lock;	/* guards what follows; the innermost lock */
	struct safedma_card *card;	/* NULL while no driver listens */
	struct list_head node_files;
};

/* Part of one page of host memory. */
struct sim_span {
	struct page *page;
	unsigned int offset;
	unsigned int length;
};

/* Handles @length bytes at @host, which lie @position bytes into the piece. */
typedef int sim_visit_fn(void *context, const struct safedma_piece *piece, u8 *host, u32 position,
			 u32 length);

extern const struct safedma_window_config sim_windows[SIM_NR_WINDOWS];

u64 sim_fault_count_piece(void);
unsigned long sim_faults_of(u64 serial, u32 length);
bool sim_fault_is_set(enum sim_fault fault);

void sim_layout_describe(struct sim *sim);
const char *sim_layout_find_violation(const struct sim *sim, const struct safedma_piece *piece);

int sim_bus_walk(struct sim *sim, const struct safedma_piece *piece, u32 start, u32 end,
		 sim_visit_fn *visit, void *context);
bool sim_bus_find_tail(struct sim *sim, const struct safedma_piece *piece, u32 length,
		       struct sim_span *tail);
void sim_bus_interrupt(struct sim *sim, u64 ticket, int error, size_t bytes, unsigned int packet);
void sim_bus_report_lost(struct sim *sim, unsigned int channel);
bool sim_bus_park(struct sim *sim, u64 ticket);

void sim_memory_wipe(struct sim *sim);
int sim_memory_move(struct sim *sim, struct sim_command *command);

void sim_record_init(struct sim *sim);
void sim_record_uninit(struct sim *sim);
void sim_record_add(struct sim *sim, struct sim_entry *entry);
u32 sim_record_checksum(struct sim *sim, const struct safedma_piece *piece, u32 length,
			u32 checksum);

static inline bool sim_record_is_open(const struct sim *sim)
{
	return READ_ONCE(sim->record);
}

bool sim_frames_ended(const struct sim_engine *engine);
s64 sim_frames_tick(struct sim_engine *engine, bool has_piece);
int sim_frames_send(struct sim_engine *engine, struct sim_command *command, unsigned long faults);
int sim_frames_receive(struct sim_engine *engine, struct sim_command *command,
		       unsigned long faults);
void sim_frames_record(struct sim_engine *engine, const struct sim_command *command);

void sim_engine_init(struct sim *sim, unsigned int channel);
void sim_engine_uninit(struct sim_engine *engine);
int sim_engine_start(struct sim *sim, const struct safedma_piece *piece, bool queued);
void sim_engine_doorbell(void *sim, unsigned int channel);
int sim_engine_submit(void *sim, const struct safedma_piece *piece);
void sim_engine_forget(struct sim_engine *engine);
void sim_engine_halt(struct sim_engine *engine);
void sim_engine_stop(struct sim_engine *engine);
int sim_engine_park(struct sim_engine *engine);

void sim_ghosts_init(struct sim *sim);
void sim_ghosts_uninit(struct sim *sim);
void sim_ghosts_clear(struct sim *sim);
void sim_ghosts_add_writer(struct sim *sim, const struct safedma_piece *piece, u32 length);
void sim_ghosts_add_completion(struct sim *sim, const struct safedma_piece *piece);

int devm_sim_node_register(struct sim *sim);
void sim_node_settle(struct sim *sim, u64 ticket, long outcome);
void sim_node_wake_all(struct sim *sim);

#endif
