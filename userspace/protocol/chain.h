/* SPDX-License-Identifier: MIT */
/*
 * A stream's chain, in a shared buffer. One COMMAND_CHAIN job serves it for the stream's whole
 * life, so that a slot costs the library only the few words of a struct chain_job.
 *
 * Slots count from 1, and slot n lies in jobs[n % CHAIN_JOBS]. The two sides sleep and wake each
 * other as they do for a queue, with the futex of the job's queue and the device's eventfd.
 */
#ifndef PROTOCOL_CHAIN_H
#define PROTOCOL_CHAIN_H

#include <safedma/stream.h>

#include "protocol/queues.h"

#define CHAIN_JOBS 256
/* A slot each on its way up, in the kernels and on its way down, and one to spare. */
#define CHAIN_STAGES 4

enum chain_side_index {
	CHAIN_IN,
	CHAIN_OUT,
	CHAIN_SIDES
};

/* In a step, an offset into @buffer is one into the slot. The two sides may be the same. */
struct chain_side {
	uint32_t buffer;
	/* If slots are copied: a resident buffer with room for plan.stages of them. */
	uint32_t stage_buffer;
	uint64_t slot_bytes;
	uint64_t stride;
};

struct chain_plan {
	struct chain_side sides[CHAIN_SIDES];
	uint32_t slots;
	/* 0 where the steps work on the slots in place. */
	uint32_t stages;
	uint32_t queue;
	uint32_t step_count;
	/* If a card fills the slots in the device's memory: their buffer, and their stride, or 0. */
	uint32_t inlet_buffer;
	uint32_t inlet_stride;
};

struct chain_step {
	/* A bit for each scalar argument that is the slot's length, and for each that is its sequence. */
	uint64_t bytes_arguments;
	uint64_t sequence_arguments;
	struct command command;
};

struct chain_job {
	uint32_t slots[CHAIN_SIDES];
	uint32_t bytes[CHAIN_SIDES];
	uint64_t sequence;
};

enum chain_state {
	CHAIN_STARTING,
	CHAIN_RUNNING,
	/* The job is about to end. Its outcome is the chain's. */
	CHAIN_ENDED,
};

struct shared_chain {
	/* The library writes these. */
	_Atomic uint64_t submitted __own_cache_line;
	_Atomic uint32_t closing;
	/* The slot whose end is to wake the library, or 0. The worker clears it as it does so. */
	_Atomic uint64_t wake_at __own_cache_line;
	struct chain_job jobs[CHAIN_JOBS] __own_cache_line;

	/* The worker writes these. */
	_Atomic uint64_t completed __own_cache_line;
	_Atomic uint32_t state; /* enum chain_state */
	_Atomic uint32_t uses_graphs;

	/* The device itself may write the low half of a slot's number here, before the worker knows. */
	_Atomic uint32_t signalled __own_cache_line;

	struct chain_plan plan __own_cache_line;
	struct chain_step steps[];
};

#endif
