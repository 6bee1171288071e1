/* SPDX-License-Identifier: MIT */
/* The steps of a chain, issued for one slot: as a graph where one fits, or else one by one. */
#ifndef WORKER_STEPS_H
#define WORKER_STEPS_H

#include "protocol/chain.h"
#include "worker/worker.h"

struct steps;

/* It leaves *@steps to be freed, on failure too. @plan must outlive them. */
__must_check int steps_new(const struct worker *worker, struct backend_queue *queue,
			   const struct chain_plan *plan, const struct chain_step *given,
			   struct steps **steps);
void steps_free(struct steps *steps);

bool steps_use_graphs(const struct steps *steps);

/* Queues them for @job, the chain's slot of that @number. */
__must_check int steps_issue(struct steps *steps, const struct chain_job *job, uint64_t number);

/* Makes ready for such a job, without running anything. Call it while there is time to spare. */
void steps_expect(struct steps *steps, const struct chain_job *job, uint64_t number);

#endif
