// SPDX-License-Identifier: MIT
#include "daemon/workers/tether.h"

#include <poll.h>
#include <stdio.h>

#include "daemon/clients/event.h"
#include "daemon/devices/view.h"
#include "protocol/launch.h"
#include "protocol/memfd.h"

#define NEVER UINT64_MAX
/* Until a worker has gone, its kernel may still write to the client's shared buffers. */
#define VERDICT_DELAY_NS (300 * NS_PER_MS)

static void (*on_loss)(const struct worker *worker);

struct due {
	uint64_t at_ns;
	uint64_t timeout_ns;
	const char *what;
};

void tethers_init(void (*lost)(const struct worker *worker))
{
	on_loss = lost;
}

void tether_lose(struct worker *worker, enum safedma_daemon_event_type event)
{
	error_save(&worker->verdict);
	event_failure(event, worker->device->name, worker->client);
	counters_add(&worker->device->counters, COUNTER_WORKERS_LOST, 1);
	worker_end(worker);
	loop_arm_timer(worker->timer, monotonic_ns() + VERDICT_DELAY_NS);
	on_loss(worker);
}

static void due_consider(struct due *due, const struct shared_deadline *deadline, const char *what)
{
	uint64_t at_ns = atomic_load(&deadline->at_ns);

	if (at_ns && at_ns < due->at_ns)
		*due = (struct due){ at_ns, atomic_load(&deadline->timeout_ns), what };
}

static struct due earliest_deadline(const struct shared_queues *shared)
{
	struct due due = { .at_ns = NEVER };

	due_consider(&due, &shared->compile_deadline, "a compile");
	for (size_t i = 0; i < SAFEDMA_MAX_QUEUES; i++) {
		const struct shared_queue *queue = &shared->queues[i];
		uint64_t completed = atomic_load(&queue->completed);
		uint64_t count = atomic_load(&queue->submitted) - completed;

		for (uint64_t k = 1; k <= MIN(count, QUEUE_SLOTS); k++)
			due_consider(&due, &queue->deadlines[(completed + k) % QUEUE_SLOTS],
				     "a job");
	}
	return due;
}

static void tether_check_deadlines(struct worker *worker)
{
	uint64_t now = monotonic_ns();
	struct due due;

	/* From here on the library sends a WATCH for any deadline that the scan may miss. */
	atomic_store(&worker->shared->watch_ns, NEVER);
	due = earliest_deadline(worker->shared);
	if (due.at_ns == NEVER)
		return;
	if (due.at_ns > now) {
		atomic_store(&worker->shared->watch_ns, due.at_ns);
		loop_arm_timer(worker->timer, due.at_ns);
		return;
	}
	error_set(ETIMEDOUT, "%s on %s missed its deadline of %g s, so its worker was ended",
		  due.what, worker->device->name, (double)due.timeout_ns / NS_PER_S);
	error_remedy("allow more time (--timeout), or give it less to do");
	error_figures(SAFEDMA_CODE_JOB_DEADLINE, 0, due.timeout_ns);
	counters_add(&worker->device->counters, COUNTER_DEADLINES_MISSED, 1);
	tether_lose(worker, SAFEDMA_DAEMON_EVENT_DEADLINE);
}

static int on_timer(__maybe_unused sd_event_source *source, __maybe_unused uint64_t usec,
		    void *context)
{
	struct worker *worker = context;

	if (worker->state == SAFEDMA_WORKER_SERVING)
		tether_check_deadlines(worker);
	else
		tether_close(worker);
	return 0;
}

static int on_message(__maybe_unused sd_event_source *source, int fd,
		      __maybe_unused uint32_t events, void *context)
{
	struct worker *worker = context;
	struct message message;
	int ret = wire_receive(fd, &message, WIRE_NO_WAIT | WIRE_NO_FDS);

	if (ret == -EAGAIN)
		return 0;
	if (ret || message.type != MESSAGE_WATCH) {
		worker_end(worker);
		tether_close(worker);
	} else if (worker->state == SAFEDMA_WORKER_SERVING) {
		tether_check_deadlines(worker);
	}
	return 0;
}

/* Leaves the client's and the worker's descriptors in their messages. */
static int tether_open(struct worker *worker, struct message *grant, struct message *serve)
{
	int *queues = &grant->fds[GRANT_FD_QUEUES], pair[2];
	int ret = wire_pair(pair);

	if (ret)
		return ret;
	grant->fds[GRANT_FD_WORKER] = pair[0];
	serve->fds[SERVE_FD_CLIENT] = pair[1];
	ret = wire_pair(pair);
	if (ret)
		return ret;
	grant->fds[GRANT_FD_TETHER] = pair[0];
	worker->tether = pair[1];
	ret = memfd_new_shared("safedma-queues", sizeof(*worker->shared), queues);
	if (!ret)
		ret = shared_queues_map(*queues, &worker->shared);
	if (ret)
		return ret;
	serve->fds[SERVE_FD_QUEUES] = *queues;
	atomic_store(&worker->shared->watch_ns, NEVER);
	return loop_add_timer(&worker->timer, on_timer, worker) ?:
		       loop_watch(&worker->tether_messages, worker->tether, PRIORITY_REQUEST,
				  on_message, worker);
}

int tether_grant(struct worker *worker, struct client *client, const char *passed_over)
{
	struct message grant = { .type = MESSAGE_GRANT,
				 .fds = { -1, -1, -1 },
				 .fd_count = GRANT_FD_COUNT,
				 .grant = { .index = worker->device->index } };
	struct message serve = { .type = MESSAGE_SERVE,
				 .fds = { -1, -1 },
				 .fd_count = SERVE_FD_COUNT };
	int ret = tether_open(worker, &grant, &serve);

	if (ret) {
		worker_end(worker);
		tether_close(worker);
	} else {
		worker->state = SAFEDMA_WORKER_SERVING;
		atomic_store(&worker->shared->worker_id, worker->id);
		workers_tell_neighbours(worker->device);
		launch_limits_init(&grant.grant.limits, &worker->device->info);
		view_describe(client->view, worker->device, &grant.grant.info);
		TEXT_COPY(grant.grant.passed_over, passed_over);
		process_send(worker->process, &serve);
		client_reply(client, &grant);
		event_note(SAFEDMA_DAEMON_EVENT_WORKER_STARTED, worker->device->name, client,
			   "the client has a worker, process %d", process_pid(worker->process));
	}
	fd_close(&serve.fds[SERVE_FD_CLIENT]);
	wire_release(&grant);
	return ret;
}

bool tether_is_given_up(const struct worker *worker)
{
	struct pollfd tether = { .fd = worker->tether, .events = POLLRDHUP };

	return poll(&tether, 1, 0) > 0;
}

void tethers_sweep(void)
{
	struct worker *worker;

	TAILQ_FOREACH(worker, &workers, link) {
		if (worker->state != SAFEDMA_WORKER_SERVING || !tether_is_given_up(worker))
			continue;
		worker_end(worker);
		tether_close(worker);
	}
}

void tethers_release_client(const struct client *client)
{
	struct worker *worker;

	TAILQ_FOREACH(worker, &workers, link) {
		if (worker->client != client)
			continue;
		worker_end(worker);
		tether_close(worker);
	}
}

/* The client can write the figure, so one that has fallen is passed over. */
static void count_rise(struct worker *worker, enum counter counter, uint64_t *counted,
		       uint64_t figure)
{
	if (figure <= *counted)
		return;
	counters_add(&worker->device->counters, counter, figure - *counted);
	*counted = figure;
}

uint64_t tether_count(struct worker *worker)
{
	uint64_t done = 0, unfinished = 0;

	if (!worker->shared)
		return 0;
	for (size_t i = 0; i < SAFEDMA_MAX_QUEUES; i++) {
		uint64_t completed = atomic_load(&worker->shared->queues[i].completed);

		done += completed;
		unfinished += atomic_load(&worker->shared->queues[i].submitted) - completed;
	}
	count_rise(worker, COUNTER_JOBS_DONE, &worker->jobs_counted, done);
	count_rise(worker, COUNTER_STAGED_BYTES, &worker->staged_counted,
		   atomic_load(&worker->shared->staged_bytes));
	return unfinished;
}

void tether_close(struct worker *worker)
{
	const struct message verdict = { .type = MESSAGE_ERROR, .error = worker->verdict };

	tether_count(worker);
	if (worker->tether >= 0 && worker->verdict.errnum)
		wire_send(worker->tether, &verdict, WIRE_NO_WAIT);
	if (worker->shared)
		atomic_store(&worker->shared->lost, 1);
	loop_remove(&worker->tether_messages);
	loop_remove(&worker->timer);
	fd_close(&worker->tether);
	shared_queues_unmap(worker->shared);
	worker->shared = NULL;
}
