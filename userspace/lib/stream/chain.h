/* SPDX-License-Identifier: MIT */
/* The library's half of a chain: it records the steps, and then trades slots with the worker. */
#ifndef LIB_STREAM_CHAIN_H
#define LIB_STREAM_CHAIN_H

#include <poll.h>

#include "lib/compute/queue.h"
#include "lib/stream/pool.h"
#include "protocol/chain.h"

/* Descriptors that a sleeper watches for the chain. */
#define CHAIN_WATCHES 2

struct owned_buffer {
	SLIST_ENTRY(owned_buffer) link;
	struct safedma_buffer *buffer;
};

struct chain {
	struct safedma_device *device;
	/* The worker that knows the steps' handles. */
	uint64_t generation;
	struct pool *pools[CHAIN_SIDES];
	uint64_t out_slot_bytes;
	/* Of the card that takes the results, or 0. */
	uint32_t sink_alignment;
	uint64_t timeout_ns;
	uint64_t spin_ns;
	bool wants_copies;
	bool is_reserved;
	SLIST_HEAD(, owned_buffer) buffers;
	/* The input slots in the device's memory, if a card fills them there. */
	struct safedma_buffer *inlet;
	uint32_t inlet_stride;

	/* record.c's. The queue records until it is given the chain's own job. */
	struct safedma_queue *queue;
	struct queue_recorder recorder;
	struct safedma_buffer stand_ins[CHAIN_SIDES];
	struct chain_step *steps;
	uint32_t step_count;
	bool is_sealed;

	/* From the start on. */
	struct shared_chain *shared;
	struct safedma_job *job;
	bool is_in_place;
	/* The slots of the results that the worker owes, in order. */
	struct slot_list running;
	uint64_t submitted;
	uint64_t collected;
	/* When the oldest of them is late; 0 for never. */
	uint64_t due_ns;
	bool supervisor_spoke;
	bool has_failed;
};

/* It leaves *@chain to be freed, on failure too. @out stays empty unless a step uses it. */
__must_check int chain_new(const struct safedma_stream_options *options, struct pool *in,
			   struct pool *out, struct chain **chain);

/* Waits for the slots that the device has begun. */
void chain_free(struct chain *chain);

/* A buffer that lasts as long as the chain. */
__must_check int chain_add_buffer(struct chain *chain, bool shared, uint64_t bytes,
				  struct safedma_buffer **buffer);

/* Whether that pool is better used where it lies than copied. */
bool chain_reads_in_place(const struct chain *chain, const struct pool *pool);

/* Fails, with the cause, if the chain's worker has been lost. */
__must_check int chain_check_worker(struct chain *chain);

/* record.c */
void chain_start_recording(struct chain *chain);

/* Returns once the worker is ready for the first slot. */
__must_check int chain_start(struct chain *chain);

/* Returns 1 if slots moved, 0 if none did, or the chain's failure, after which it is idle. */
__must_check int chain_move(struct chain *chain, struct slot_list *arrived,
			    struct slot_list *finished);

/* Forgets the slots that a failed chain will never finish, and returns their count. */
uint32_t chain_drop(struct chain *chain, struct slot_list *arrived);

static inline bool chain_is_running(const struct chain *chain)
{
	return chain->collected < chain->submitted;
}

/* A moment's spin, which ends early at news after slot @seen. It needs no lock. */
void chain_pause(const struct chain *chain, uint64_t seen);

/* Returns false if there is news already. */
bool chain_before_sleep(struct chain *chain, struct pollfd watches[CHAIN_WATCHES],
			uint64_t *deadline);
void chain_after_sleep(struct chain *chain, const struct pollfd watches[CHAIN_WATCHES]);

/* Passes on what the device's driver has printed. */
void chain_forward_output(const struct chain *chain);

void chain_describe(const struct chain *chain, struct safedma_stream_info *info);

#endif
