/* SPDX-License-Identifier: MIT */
/*
 * The job queues that the library and its worker share, and that the supervisor reads for
 * deadlines and status. The library can write all of it, so the others mask every index.
 *
 * Jobs count from 1 on each queue, and job n lies in slot n % QUEUE_SLOTS. A sleeper first says
 * that it sleeps and then looks once more; a waker first publishes and then looks for a sleeper.
 * Both are sequentially consistent, so one of them sees the other.
 */
#ifndef PROTOCOL_QUEUES_H
#define PROTOCOL_QUEUES_H

#include <stdatomic.h>

#include "protocol/command.h"

#define QUEUE_SLOTS 256

/* Two lines, since CPUs fetch them in pairs. */
#define __own_cache_line __attribute__((aligned(128)))

struct shared_deadline {
	/* CLOCK_MONOTONIC; 0 for none. */
	_Atomic uint64_t at_ns;
	_Atomic uint64_t timeout_ns;
};

enum gate_state {
	GATE_CLOSED,
	GATE_OPEN,
	GATE_FAILED,
};

struct shared_queue {
	/* The library writes these. */
	_Atomic uint64_t submitted __own_cache_line;
	/* The job whose end is to wake the library; 0 while it is awake. */
	_Atomic uint64_t wake_at __own_cache_line;
	struct shared_deadline deadlines[QUEUE_SLOTS] __own_cache_line;
	_Atomic uint32_t gates[QUEUE_SLOTS]; /* enum gate_state */

	/* The worker writes these. */
	_Atomic uint64_t completed __own_cache_line;
	/* A futex: 1 while the queue's thread sleeps. */
	_Atomic uint32_t asleep __own_cache_line;
	/* The last job that failed in each slot, so that success writes nothing. */
	_Atomic uint64_t failed[QUEUE_SLOTS] __own_cache_line;
	_Atomic uint64_t device_ns[QUEUE_SLOTS];
	/* The first failure of an epoch. The next epoch starts only once the library has read it. */
	struct error_record error;
};

struct shared_slot {
	struct command command __own_cache_line;
};

struct shared_queues {
	/* The supervisor has written the worker's end to the tether. */
	_Atomic uint32_t lost;
	/* The application polls, so the worker signals every report. */
	_Atomic uint32_t notify;
	/* When the supervisor will next look at the deadlines. An earlier one needs a WATCH. */
	_Atomic uint64_t watch_ns;
	struct shared_deadline compile_deadline;
	/* From version 2, by the supervisor: the worker's id, and the other workers on its hardware. */
	_Atomic uint64_t worker_id;
	_Atomic uint32_t neighbours;
	_Atomic uint64_t staged_bytes __own_cache_line;
	struct shared_queue queues[SAFEDMA_MAX_QUEUES];
	struct shared_slot slots[SAFEDMA_MAX_QUEUES][QUEUE_SLOTS];
};

__must_check int shared_queues_map(int fd, struct shared_queues **queues);
void shared_queues_unmap(struct shared_queues *queues);

/* Sleeps unless @asleep has been cleared since the caller set it. */
void shared_queue_sleep(struct shared_queue *queue);
void shared_queue_wake(struct shared_queue *queue);

/* How long to look for news before sleeping. Spinning pays only where it takes nobody's CPU. */
uint64_t spin_budget_ns(bool device_is_cpu);

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

#endif
