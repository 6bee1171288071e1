// SPDX-License-Identifier: MIT
/*
 * The thread of one queue. It issues jobs to the back end as they come, places a marker behind
 * each run of them, and retires the run when the device reaches the marker. Queues wait for each
 * other here and not on the device, since a job behind a failed one must not run.
 */
#include <inttypes.h>
#include <sys/eventfd.h>

#include "common/team.h"
#include "worker/worker.h"

#define MAX_MARKS 64
/* The longest run, so that a busy queue still frees slots. */
#define RUN_JOBS (QUEUE_SLOTS / 2)
#define CACHE_LINE_BYTES 64
/* A launch with a handful of arguments. */
#define PREFETCH_BYTES 256

struct mark {
	/* Made when first needed. */
	struct backend_marker *plain, *start, *end;
	/* The run's last job, and the one that is timed, or 0. */
	uint64_t last;
	uint64_t timed;
};

struct runner {
	struct worker *worker;
	unsigned int index;
	struct shared_queue *shared;
	struct backend_queue *queue;
	uint64_t spin_ns;

	/* Jobs seen in the queue, taken from it, covered by a mark, and reported. */
	uint64_t seen;
	uint64_t issued;
	uint64_t marked;
	uint64_t retired;
	/* Some job since the last mark went to the device. */
	bool device_busy;
	uint64_t epochs[QUEUE_SLOTS];
	uint64_t failed_epoch;

	struct mark marks[MAX_MARKS];
	uint64_t oldest_mark;
	uint64_t next_mark;

	/* Job issued + 1, once it has been copied out of its slot. */
	bool has_command;
	struct command command;
};

static struct runner *runners[SAFEDMA_MAX_QUEUES];
/* A bit for each queue that is held up by another. */
static _Atomic unsigned int awaiting;
/* Each queue's latest failure, for the jobs that waited on it. */
static struct error_record failures[SAFEDMA_MAX_QUEUES];
static pthread_mutex_t failures_lock = PTHREAD_MUTEX_INITIALIZER;

static void runner_announce(struct runner *runner)
{
	struct worker *worker = runner->worker;
	struct shared_queue *shared = runner->shared;
	uint64_t wake_at;
	unsigned int waiters;

	atomic_store(&shared->completed, runner->retired);
	wake_at = atomic_load(&shared->wake_at);
	if (wake_at && wake_at <= runner->retired)
		eventfd_write(worker->wake_fd, 1);
	if (atomic_load(&worker->shared->notify))
		eventfd_write(worker->notify_fd, 1);
	waiters = atomic_load(&awaiting);
	for (unsigned int i = 0; waiters >> i; i++) {
		if (waiters >> i & 1)
			shared_queue_wake(&worker->shared->queues[i]);
	}
}

/* Reports the jobs up to @last, which have failed with this thread's error if @status says so. */
static void runner_retire(struct runner *runner, uint64_t last, int status)
{
	if (status && backend_device_lost(runner->worker->device))
		worker_die();
	while (runner->retired < last) {
		size_t slot = ++runner->retired % QUEUE_SLOTS;

		if (status && runner->epochs[slot] > runner->failed_epoch) {
			runner->failed_epoch = runner->epochs[slot];
			error_save(&runner->shared->error);
			pthread_mutex_lock(&failures_lock);
			error_save(&failures[runner->index]);
			pthread_mutex_unlock(&failures_lock);
		}
		if (runner->epochs[slot] <= runner->failed_epoch)
			atomic_store(&runner->shared->failed[slot], runner->retired);
	}
	runner_announce(runner);
}

static bool runner_has_marks(const struct runner *runner)
{
	return runner->oldest_mark != runner->next_mark;
}

/* Retires the oldest run if the device has finished it. */
static bool runner_reap(struct runner *runner, bool wait)
{
	struct mark *mark = &runner->marks[runner->oldest_mark % MAX_MARKS];
	struct backend_marker *marker = mark->timed ? mark->end : mark->plain;
	int ret = wait ? backend_marker_wait(marker) : backend_marker_poll(marker);
	uint64_t ns = 0;

	if (!ret && !wait)
		return false;
	if (ret >= 0 && mark->timed) {
		ret = backend_marker_elapsed(mark->start, mark->end, &ns);
		atomic_store(&runner->shared->device_ns[mark->timed % QUEUE_SLOTS], ns);
	}
	runner->oldest_mark++;
	runner_retire(runner, mark->last, MIN(ret, 0));
	return true;
}

static int runner_place(struct runner *runner, struct backend_marker **marker, unsigned int flags)
{
	int ret = *marker ? 0 : backend_marker_create(runner->worker->device, flags, marker);

	return ret ?: backend_queue_mark(runner->queue, *marker);
}

static struct mark *runner_next_mark(struct runner *runner)
{
	if (runner->next_mark - runner->oldest_mark == MAX_MARKS)
		runner_reap(runner, true);
	return &runner->marks[runner->next_mark % MAX_MARKS];
}

/* Closes the run of jobs issued so far. Its last one is timed if @timed. */
static void runner_mark(struct runner *runner, bool timed)
{
	struct mark *mark;

	if (runner->marked == runner->issued)
		return;
	runner->marked = runner->issued;
	if (!runner->device_busy) {
		if (runner_has_marks(runner))
			runner->marks[(runner->next_mark - 1) % MAX_MARKS].last = runner->issued;
		else
			runner_retire(runner, runner->issued, 0);
		return;
	}
	mark = runner_next_mark(runner);
	/* With no marker there is no telling when the device has let go of the client's memory. */
	if (timed ? runner_place(runner, &mark->end, BACKEND_MARKER_TIMED) :
		    runner_place(runner, &mark->plain, 0))
		worker_die();
	mark->last = runner->issued;
	mark->timed = timed ? runner->issued : 0;
	runner->next_mark++;
	runner->device_busy = false;
}

/* Fails the job in hand with this thread's error, after all before it have been reported. */
static void runner_fail(struct runner *runner)
{
	struct error_record error;

	if (backend_device_lost(runner->worker->device))
		worker_die();
	error_save(&error);
	runner_mark(runner, false);
	while (runner_has_marks(runner))
		runner_reap(runner, true);
	runner->marked = ++runner->issued;
	runner_retire(runner, runner->issued, error_restore(&error));
}

static const struct command *runner_slot(const struct runner *runner, uint64_t job)
{
	return &runner->worker->shared->slots[runner->index][job % QUEUE_SLOTS].command;
}

static bool runner_fetch(struct runner *runner)
{
	uint64_t job = runner->issued + 1;

	if (runner->seen < job)
		runner->seen = atomic_load(&runner->shared->submitted);
	if (runner->seen == runner->issued)
		return false;
	if (runner->seen < job || runner->seen - runner->retired > QUEUE_SLOTS) {
		protocol_error("a queue counts %" PRIu64 " jobs after %" PRIu64, runner->seen,
			       runner->issued);
		worker_die();
	}
	if (command_parse(&runner->command, runner_slot(runner, job)))
		worker_die();
	runner->epochs[job % QUEUE_SLOTS] = runner->command.epoch;

	/* The next job lies in the client's cache, and can travel while the driver takes this one. */
	for (size_t at = 0; runner->seen > job && at < PREFETCH_BYTES; at += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)runner_slot(runner, job + 1) + at);
	return true;
}

static enum gate_state runner_gate(const struct runner *runner)
{
	return atomic_load(&runner->shared->gates[(runner->issued + 1) % QUEUE_SLOTS]);
}

static bool runner_may_issue(struct runner *runner)
{
	const struct command *command = &runner->command;

	if (!runner->has_command)
		runner->has_command = runner_fetch(runner);
	if (!runner->has_command || command->epoch <= runner->failed_epoch)
		return runner->has_command;
	if (command->type == COMMAND_AWAIT)
		return atomic_load(
			       &runner->worker->shared->queues[command->await.queue].completed) >=
		       command->await.job;
	return command->type != COMMAND_GATE || runner_gate(runner) != GATE_CLOSED;
}

static int check_awaited(const struct worker *worker, const struct command_await *await)
{
	const struct shared_queue *other = &worker->shared->queues[await->queue];

	/* A later failure in the same slot hides the job's own outcome, so that counts too. */
	if (atomic_load(&other->failed[await->job % QUEUE_SLOTS]) < await->job)
		return 0;
	pthread_mutex_lock(&failures_lock);
	error_restore(&failures[await->queue]);
	pthread_mutex_unlock(&failures_lock);
	return error_dependency("one before it");
}

static int runner_execute(struct runner *runner, bool *timed)
{
	const struct command *command = &runner->command;
	int ret = 0;

	if (command->epoch <= runner->failed_epoch || command->type == COMMAND_NOTHING)
		return 0;
	if (command->type == COMMAND_AWAIT)
		return check_awaited(runner->worker, &command->await);
	/* The library knows why, and puts that in this error's place. */
	if (command->type == COMMAND_GATE)
		return runner_gate(runner) == GATE_OPEN ? 0 : error_set(ECANCELED, "a gate failed");

	if (command->type == COMMAND_CHAIN)
		return chain_run(runner->worker, command->chain);

	*timed = command->flags & COMMAND_TIMED;
	if (*timed)
		ret = runner_place(runner, &runner_next_mark(runner)->start, BACKEND_MARKER_TIMED);
	runner->device_busy = true;
	return ret ?: issue_command(runner->worker, runner->queue, command);
}

/* Issues one run of jobs, if there are any. */
static bool runner_issue(struct runner *runner)
{
	unsigned int count = 0;
	bool timed = false;

	while (count < RUN_JOBS && runner_may_issue(runner)) {
		count++;
		runner->has_command = false;
		if (runner_execute(runner, &timed)) {
			runner_fail(runner);
			break;
		}
		runner->issued++;
		if (timed || runner->command.flags & COMMAND_REPORT)
			break;
	}
	runner_mark(runner, timed);
	return count;
}

static void runner_sleep(struct runner *runner)
{
	unsigned int bit = runner->has_command ? 1U << runner->index : 0;

	atomic_fetch_or(&awaiting, bit);
	atomic_store(&runner->shared->asleep, 1);
	/* A job that has only now been fetched may wait for another queue, with no bit set. */
	if (!runner_may_issue(runner) && runner->has_command == (bit != 0))
		shared_queue_sleep(runner->shared);
	atomic_store(&runner->shared->asleep, 0);
	atomic_fetch_and(&awaiting, ~bit);
}

static void *runner_run(void *context)
{
	struct runner *runner = context;
	uint64_t idle_since = 0;

	for (;;) {
		bool busy = runner_issue(runner);

		while (runner_has_marks(runner) && runner_reap(runner, false))
			busy = true;
		if (busy) {
			idle_since = 0;
		} else if (!idle_since && runner->spin_ns) {
			idle_since = monotonic_ns();
		} else if (monotonic_ns() - idle_since < runner->spin_ns) {
			cpu_relax();
		} else if (runner_has_marks(runner)) {
			runner_reap(runner, true);
			idle_since = 0;
		} else {
			runner_sleep(runner);
			idle_since = 0;
		}
	}
	return NULL;
}

int runner_start(struct worker *worker, unsigned int index)
{
	struct runner *runner;
	pthread_t thread;
	int ret;

	if (runners[index])
		return protocol_error("queue %u was started twice", index);
	runner = calloc(1, sizeof(*runner));
	if (!runner)
		return error_no_memory();
	runner->worker = worker;
	runner->index = index;
	runner->shared = &worker->shared->queues[index];
	runner->spin_ns =
		spin_budget_ns(backend_device_info(worker->device)->kind == BACKEND_DEVICE_CPU);
	ret = backend_queue_create(worker->device, &runner->queue);
	if (!ret)
		ret = thread_start(&thread, runner_run, runner);
	if (ret) {
		backend_queue_free(runner->queue);
		free(runner);
		return ret;
	}
	runners[index] = runner;
	return 0;
}
