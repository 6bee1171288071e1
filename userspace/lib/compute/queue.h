/* SPDX-License-Identifier: MIT */
#ifndef LIB_COMPUTE_QUEUE_H
#define LIB_COMPUTE_QUEUE_H

#include "lib/compute/objects.h"

/* A command whose handles are still to be filled in, since the worker may be a new one. */
struct submission {
	struct safedma_kernel *kernel;
	struct {
		struct safedma_buffer *buffer;
		uint32_t *handle;
	} uses[SAFEDMA_MAX_ARGS];
	unsigned int use_count;
	struct command command;
};

struct queue_recorder {
	/* The submission's handles have been filled in. */
	int (*record)(struct queue_recorder *recorder, const struct submission *submission,
		      bool wants_handle);
};

/* Clears only what is needed: the whole is several pages. */
void submission_init(struct submission *submission, enum command_type type);
void submission_use(struct submission *submission, struct safedma_buffer *buffer, uint32_t *handle);

void queue_init(struct safedma_queue *queue, struct safedma_device *device, unsigned int index);

/* Returns 0 too where the job is cancelled at once, behind a failure that is still unreported. */
__must_check int queue_submit(struct safedma_queue *queue, struct submission *submission,
			      struct safedma_job **job);
__must_check int queue_submit_nothing(struct safedma_queue *queue, struct safedma_job **job);

/* Waits for job @number to end, in any way. False if @until_ns came first. */
bool queue_reach(struct safedma_queue *queue, uint64_t number, uint64_t until_ns);

/* Whether a failure is cancelling the queue's jobs. */
static inline bool queue_has_failed(const struct safedma_queue *queue)
{
	return queue->failed_epoch == queue->epoch;
}

/* The worker is lost: fails what it had not finished. */
void queue_abandon(struct safedma_queue *queue, const struct error_record *cause);

/* The device is closing: lets go of what its jobs hold. */
void queue_forget(struct safedma_queue *queue);

void jobs_free_all(struct safedma_device *device);

#endif
