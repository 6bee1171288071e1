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
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "../sim_user.h"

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
	struct safedma_piece piece;
	struct safedma_segment segments[];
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

	struct mutex lock;	/* guards what follows, and is held while data moves */
	struct list_head commands;
	unsigned int nr_commands;
	ktime_t started;	/* when the first command came to the front */
	struct sim_clock clock;
};

struct sim {
	struct device *dev;
	struct workqueue_struct *workqueue;
	struct sim_engine engines[SIM_NR_CHANNELS];
	struct xarray memory;
	atomic64_t counters[SIM_NR_COUNTERS];

	struct mutex ghosts_lock;	/* guards ghosts; taken inside an engine's lock */
	struct list_head ghosts;
	struct delayed_work ghosts_work;

	struct miscdevice node;
	wait_queue_head_t node_wait;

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

extern const struct safedma_channel_config sim_channels[SIM_NR_CHANNELS];
extern const struct safedma_window_config sim_windows[SIM_NR_WINDOWS];

bool sim_fault_is_set(enum sim_fault fault);

const char *sim_layout_find_violation(const struct sim *sim, const struct safedma_piece *piece);

int sim_bus_walk(struct sim *sim, const struct safedma_piece *piece, u32 length,
		 sim_visit_fn *visit, void *context);
bool sim_bus_find_tail(struct sim *sim, const struct safedma_piece *piece, u32 length,
		       struct sim_span *tail);
void sim_bus_interrupt(struct sim *sim, u64 ticket, int error, size_t bytes);
void sim_bus_report_lost(struct sim *sim, unsigned int channel);

void sim_memory_uninit(struct sim *sim);
long sim_memory_move(struct sim *sim, const struct safedma_piece *piece);

bool sim_frames_ended(const struct sim_engine *engine);
s64 sim_frames_tick(struct sim_engine *engine, bool has_piece);
long sim_frames_send(struct sim_engine *engine, const struct safedma_piece *piece);
long sim_frames_receive(struct sim_engine *engine, const struct safedma_piece *piece);

void sim_engine_init(struct sim *sim, unsigned int channel);
void sim_engine_uninit(struct sim_engine *engine);
int sim_engine_submit(void *data, const struct safedma_piece *piece);
void sim_engine_forget(struct sim_engine *engine);
void sim_engine_halt(struct sim_engine *engine, bool lie);

void sim_ghosts_init(struct sim *sim);
void sim_ghosts_uninit(struct sim *sim);
void sim_ghosts_clear(struct sim *sim);
void sim_ghosts_add_writer(struct sim *sim, const struct safedma_piece *piece, u32 length);
void sim_ghosts_add_completion(struct sim *sim, const struct safedma_piece *piece);

int devm_sim_node_register(struct sim *sim);
void sim_node_settle(struct sim *sim, u64 ticket, long outcome);
void sim_node_wake_all(struct sim *sim);

#endif
