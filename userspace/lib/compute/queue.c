// SPDX-License-Identifier: MIT
#include "lib/compute/queue.h"

#include <safedma/transfer.h>
#include <sched.h>
#include <string.h>
#include <sys/eventfd.h>

#include "common/sized.h"
#include "lib/compute/buffer.h"
#include "lib/compute/gate.h"
#include "lib/compute/kernel.h"
#include "lib/compute/output.h"
#include "lib/compute/tether.h"

/* A full queue takes jobs again once this many have ended, so that each does not cost a wake-up. */
#define QUEUE_REFILL (QUEUE_SLOTS / 4)
/* A wait goes on looking, but gives way to others, until waking up would add next to nothing. */
#define YIELD_SPINS 50
/* Pauses between looks at the clock, each of which slows a worker that shares the core. */
#define SPIN_PAUSES 16

static struct shared_queue *queue_shared(const struct safedma_queue *queue)
{
	return &queue->device->tether.shared->queues[queue->index];
}

void queue_init(struct safedma_queue *queue, struct safedma_device *device, unsigned int index)
{
	queue->device = device;
	queue->index = index;
	queue->in_use = !index;
	queue->epoch = 1;
}

/* Leaves the thread's own error as it was: the call that collects a job may well succeed. */
static void error_of_dependent(struct error_record *error, const struct error_record *cause)
{
	struct error_record own;

	error_save(&own);
	error_restore(cause);
	error_dependency("one before it");
	error_save(error);
	error_restore(&own);
}

static void job_fail(struct safedma_job *job, const struct error_record *cause, bool is_own)
{
	if (!job)
		return;
	job->done = job->failed = true;
	job->error = malloc(sizeof(*job->error));
	if (job->error && is_own)
		*job->error = *cause;
	else if (job->error)
		error_of_dependent(job->error, cause);
}

/* Returns whether this is the first failure of its epoch. */
static bool queue_note_failure(struct safedma_queue *queue, uint64_t epoch,
			       const struct error_record *cause)
{
	if (queue->failed_epoch >= epoch)
		return false;
	queue->failed_epoch = epoch;
	queue->failure = *cause;
	queue->failure.message[sizeof(cause->message) - 1] = '\0';
	return true;
}

static void pending_clear(const struct safedma_queue *queue, struct pending_job *pending)
{
	gate_free(pending->gate, session_is_inherited(queue->device->session));
	*pending = (struct pending_job){ 0 };
}

static void queue_collect_one(struct safedma_queue *queue, struct shared_queue *shared)
{
	uint64_t number = ++queue->collected;
	size_t slot = number % QUEUE_SLOTS;
	struct pending_job *pending = &queue->pending[slot];

	if (atomic_load_explicit(&shared->failed[slot], memory_order_relaxed) == number) {
		bool first = queue_note_failure(queue, pending->epoch,
						gate_failure(pending->gate) ?: &shared->error);

		job_fail(pending->handle, &queue->failure, first);
	} else if (pending->handle) {
		pending->handle->done = true;
		if (queue->flags & SAFEDMA_QUEUE_TIMED)
			pending->handle->device_ns = atomic_load(&shared->device_ns[slot]);
	}
	pending_clear(queue, pending);
}

static void queue_collect(struct safedma_queue *queue)
{
	struct shared_queue *shared = queue_shared(queue);
	uint64_t completed = atomic_load(&shared->completed);

	while (queue->collected < MIN(completed, queue->submitted))
		queue_collect_one(queue, shared);
}

void queue_abandon(struct safedma_queue *queue, const struct error_record *cause)
{
	queue_collect(queue);
	for (uint64_t number = queue->collected + 1; number <= queue->submitted; number++) {
		struct pending_job *pending = &queue->pending[number % QUEUE_SLOTS];

		queue_note_failure(queue, pending->epoch, cause);
		job_fail(pending->handle, cause, true);
	}
	queue_forget(queue);
}

void queue_forget(struct safedma_queue *queue)
{
	while (queue->collected < queue->submitted)
		pending_clear(queue, &queue->pending[++queue->collected % QUEUE_SLOTS]);
	queue->submitted = queue->collected = 0;
}

static bool queue_spin(const struct safedma_queue *queue, uint64_t number, uint64_t until_ns)
{
	const struct shared_queue *shared = queue_shared(queue);
	uint64_t start = monotonic_ns(), spin_ns = queue->device->spin_ns;

	until_ns = MIN(until_ns, start + YIELD_SPINS * spin_ns);
	while (atomic_load(&shared->completed) < number) {
		uint64_t now = monotonic_ns();

		if (now >= until_ns)
			return false;
		if (now - start >= spin_ns)
			sched_yield();
		for (int i = 0; i < SPIN_PAUSES && atomic_load(&shared->completed) < number; i++)
			cpu_relax();
	}
	return true;
}

static int queue_sleep(struct safedma_queue *queue, uint64_t number, uint64_t until_ns)
{
	struct safedma_device *device = queue->device;
	struct shared_queue *shared = queue_shared(queue);
	eventfd_t count;
	int ret = 0;

	atomic_store(&shared->wake_at, number);
	while (!ret && atomic_load(&shared->completed) < number) {
		ret = tether_wait(device, device->wake_fd, until_ns);
		if (!ret)
			eventfd_read(device->wake_fd, &count);
	}
	if (device->tether.shared)
		atomic_store(&shared->wake_at, 0);
	if (!ret && number == queue->submitted)
		output_forward(device);
	return ret;
}

bool queue_reach(struct safedma_queue *queue, uint64_t number, uint64_t until_ns)
{
	if (queue->collected >= number)
		return true;
	if (!queue_spin(queue, number, until_ns) &&
	    queue_sleep(queue, number, until_ns) == -EAGAIN && queue->device->tether.shared)
		return false;
	if (queue->device->tether.shared)
		queue_collect(queue);
	return true;
}

void submission_init(struct submission *submission, enum command_type type)
{
	submission->kernel = NULL;
	submission->use_count = 0;
	memset(&submission->command, 0, COMMAND_BASE_SIZE);
	submission->command.type = type;
	submission->command.size = COMMAND_BASE_SIZE;
}

void submission_use(struct submission *submission, struct safedma_buffer *buffer, uint32_t *handle)
{
	submission->uses[submission->use_count].buffer = buffer;
	submission->uses[submission->use_count++].handle = handle;
}

static int queue_start(struct safedma_queue *queue)
{
	struct message message = { .type = MESSAGE_QUEUE_START, .number = queue->index };
	int ret = tether_call(queue->device, &message, MESSAGE_DONE);

	if (!ret)
		queue->generation = queue->device->tether.generation;
	return ret;
}

/* The caller has seen to a worker. */
static int submission_resolve(struct submission *submission, struct safedma_queue *queue)
{
	int ret = tether_is_current(queue->device, queue->generation) ? 0 : queue_start(queue);

	for (unsigned int i = 0; !ret && i < submission->use_count; i++) {
		ret = buffer_prepare(submission->uses[i].buffer);
		*submission->uses[i].handle = submission->uses[i].buffer->handle;
	}
	if (!ret && submission->kernel) {
		ret = kernel_prepare(submission->kernel);
		submission->command.launch.kernel = submission->kernel->handle;
	}
	return ret;
}

static void queue_publish(struct safedma_queue *queue, struct submission *submission,
			  struct safedma_job *job)
{
	struct shared_queue *shared = queue_shared(queue);
	struct command *command = &submission->command;
	uint64_t number = ++queue->submitted;
	size_t slot = number % QUEUE_SLOTS;
	uint64_t deadline_ns = deadline_publish(&shared->deadlines[slot], queue->timeout_ns);

	command->epoch = queue->epoch;
	if (job || deadline_ns)
		command->flags |= COMMAND_REPORT;
	if (job && queue->flags & SAFEDMA_QUEUE_TIMED)
		command->flags |= COMMAND_TIMED;
	if (job)
		job->number = number;
	queue->pending[slot] = (struct pending_job){ .epoch = queue->epoch, .handle = job };
	for (unsigned int i = 0; i < submission->use_count; i++)
		submission->uses[i].buffer->last_use[queue->index] = number;

	memcpy(&queue->device->tether.shared->slots[queue->index][slot], command, command->size);
	atomic_store(&shared->submitted, number);
	shared_queue_wake(shared);
	tether_watch(queue->device, deadline_ns);
}

/* Leaves a free slot in a live worker, unless the queue has failed. */
static int queue_make_room(struct safedma_queue *queue)
{
	struct safedma_device *device = queue->device;
	int ret = session_check_owner(device->session);

	if (ret)
		return ret;
	tether_refresh(device);
	if (queue->submitted - queue->collected == QUEUE_SLOTS && !queue_has_failed(queue))
		queue_reach(queue, queue->collected + QUEUE_REFILL, SAFEDMA_FOREVER);
	return device->tether.shared || queue_has_failed(queue) ? 0 : tether_ensure(device);
}

static int queue_append(struct safedma_queue *queue, struct submission *submission,
			struct safedma_job **out)
{
	int ret = queue_has_failed(queue) ? 0 : submission_resolve(submission, queue);
	struct safedma_job *job = NULL;

	if (ret)
		return ret;
	if (queue->recorder)
		return queue->recorder->record(queue->recorder, submission, out);
	if (out) {
		job = malloc(sizeof(*job));
		if (!job)
			return error_no_memory();
		*job = (struct safedma_job){ .queue = queue, .epoch = queue->epoch };
		LIST_INSERT_HEAD(&queue->device->jobs, job, link);
		*out = job;
	}
	if (queue_has_failed(queue))
		job_fail(job, &queue->failure, false);
	else
		queue_publish(queue, submission, job);
	return 0;
}

int queue_submit(struct safedma_queue *queue, struct submission *submission,
		 struct safedma_job **job)
{
	return queue_make_room(queue) ?: queue_append(queue, submission, job);
}

int queue_submit_nothing(struct safedma_queue *queue, struct safedma_job **job)
{
	struct submission submission;

	submission_init(&submission, COMMAND_NOTHING);
	return queue_submit(queue, &submission, job);
}

struct safedma_queue *safedma_device_queue(struct safedma_device *device)
{
	return &device->queues[0];
}

int safedma_queue_new(struct safedma_device *device, uint64_t flags, struct safedma_queue **out)
{
	int ret = session_check_owner(device->session);

	*out = NULL;
	ret = ret ?: sized_check_flags(flags, SAFEDMA_QUEUE_TIMED, "queue");
	if (ret)
		return ret;
	for (struct safedma_queue *queue = device->queues;
	     queue < device->queues + SAFEDMA_MAX_QUEUES; queue++) {
		if (queue->in_use)
			continue;
		queue->in_use = true;
		queue->flags = flags;
		queue->timeout_ns = 0;
		*out = queue;
		return 0;
	}
	error_set(EMFILE, "an open device has at most %d queues", SAFEDMA_MAX_QUEUES);
	return error_remedy("free one, or open the device a second time");
}

void safedma_queue_free(struct safedma_queue *queue)
{
	if (!queue || !queue->index || session_is_inherited(queue->device->session))
		return;
	queue_reach(queue, queue->submitted, SAFEDMA_FOREVER);
	queue->epoch++;
	queue->in_use = false;
}

void safedma_queue_set_timeout(struct safedma_queue *queue, uint64_t timeout_ns)
{
	queue->timeout_ns = timeout_ns;
}

static const struct error_record *job_error(const struct safedma_job *job)
{
	return job->error ?: &job->queue->failure;
}

int safedma_queue_after(struct safedma_queue *queue, struct safedma_job *job)
{
	struct submission submission;
	struct error_record error;
	int ret;

	if (job->queue->device != queue->device) {
		error_set(EINVAL, "a queue cannot wait for a job of another open device");
		return error_remedy("wait for that job with safedma_job_wait()");
	}
	/* Making room may end the job, or its worker. */
	ret = queue_make_room(queue);
	if (ret || (job->done && !job->failed))
		return ret;
	if (!job->done) {
		submission_init(&submission, COMMAND_AWAIT);
		submission.command.await = (struct command_await){ job->queue->index, job->number };
		return queue_append(queue, &submission, NULL);
	}
	/* The failure takes its place in the queue's order. */
	queue_reach(queue, queue->submitted, SAFEDMA_FOREVER);
	error_of_dependent(&error, job_error(job));
	queue_note_failure(queue, queue->epoch, &error);
	return 0;
}

int safedma_queue_after_transfer(struct safedma_queue *queue, struct safedma_transfer *transfer)
{
	struct submission submission;
	struct gate *gate;
	int ret = queue_make_room(queue);

	if (ret || queue_has_failed(queue) || !safedma_transfer_wait(transfer, 0))
		return ret;
	gate = gate_new(transfer);
	if (!gate)
		return error_no_memory();
	submission_init(&submission, COMMAND_GATE);
	ret = queue_append(queue, &submission, NULL);
	if (ret) {
		gate_free(gate, false);
		return ret;
	}
	queue->pending[queue->submitted % QUEUE_SLOTS].gate = gate;
	gate_start(gate, queue_shared(queue), queue->submitted % QUEUE_SLOTS);
	return 0;
}

static int error_still_running(const struct safedma_device *device)
{
	error_set(EAGAIN, "jobs are still running on %s", device->info.name);
	return error_remedy("wait again");
}

int safedma_queue_wait(struct safedma_queue *queue, uint64_t timeout_ns)
{
	int ret = session_check_owner(queue->device->session);

	if (ret)
		return ret;
	if (!queue_reach(queue, queue->submitted, deadline_after(timeout_ns)))
		return error_still_running(queue->device);
	if (!queue_has_failed(queue))
		return 0;
	queue->epoch++;
	return error_restore(&queue->failure);
}

int safedma_job_wait(struct safedma_job *job, uint64_t timeout_ns)
{
	struct safedma_queue *queue = job->queue;
	int ret = session_check_owner(queue->device->session);

	if (ret)
		return ret;
	if (!job->done && !queue_reach(queue, job->number, deadline_after(timeout_ns)))
		return error_still_running(queue->device);
	if (!job->failed)
		return 0;
	if (job->epoch == queue->epoch)
		queue->epoch++;
	return error_restore(job_error(job));
}

uint64_t safedma_job_device_ns(const struct safedma_job *job)
{
	return job->device_ns;
}

void safedma_job_free(struct safedma_job *job)
{
	if (!job)
		return;
	if (!job->done)
		job->queue->pending[job->number % QUEUE_SLOTS].handle = NULL;
	LIST_REMOVE(job, link);
	free(job->error);
	free(job);
}

void jobs_free_all(struct safedma_device *device)
{
	struct safedma_job *job, *next;

	for (job = LIST_FIRST(&device->jobs); job; job = next) {
		next = LIST_NEXT(job, link);
		free(job->error);
		free(job);
	}
}
