// SPDX-License-Identifier: MIT
#include "daemon/workers/supervisor.h"

#include "daemon/base/log.h"
#include "daemon/clients/event.h"
#include "daemon/devices/pairing.h"
#include "daemon/system/cache.h"
#include "daemon/workers/account.h"
#include "daemon/workers/tether.h"

/* A spare has nothing left to do, so it gets less time than a driver that is starting. */
#define WAKE_TIMEOUT_NS NS_PER_S

static void worker_free(struct worker *worker)
{
	tether_close(worker);
	worker_drop_charges(worker);
	TAILQ_REMOVE(&workers, worker, link);
	free(worker);
}

static bool device_has_other_worker(const struct worker *own)
{
	const struct worker *worker;

	TAILQ_FOREACH(worker, &workers, link) {
		if (worker != own && worker_runs_on(worker, own->device))
			return true;
	}
	return false;
}

/*
 * A worker opens a device by its place in the driver's list, which shifts when one comes or leaves.
 * So a failure counts only if that list is newer than the request.
 */
static bool list_may_be_stale(const struct worker *worker)
{
	return !worker->client ||
	       worker->device->driver->probed_ns < worker->client->request.started_ns;
}

/* Not every reason is the device's fault. */
static void worker_fail_first_start(struct worker *worker)
{
	struct device *device = worker->device;
	int status = error_context("%s cannot be used", device->name);
	bool lacks_rights =
		worker->credentials.uid != credentials_own()->uid &&
		(status == -EACCES || status == -EPERM || status == -ENOENT || status == -ENODEV);
	bool look_again = status != -EBUSY && status != -ENOMEM && status != -ETIMEDOUT &&
			  list_may_be_stale(worker);
	bool try_again = look_again && worker->client;

	if (status == -EBUSY) {
		/* An FPGA says that it allows one process only by refusing the second. */
		try_again = !device_is_exclusive(device) && device_has_other_worker(worker);
		device->info.flags |= BACKEND_DEVICE_EXCLUSIVE;
	} else if (status != -ENOMEM && !lacks_rights && !try_again) {
		device_mark_broken(device);
		pairings_refresh_soon();
	}
	if (worker->client && !try_again)
		request_note_failure(worker->client, device->index);
	worker_end(worker);
	if (look_again)
		driver_probe(device->driver);
}

/* With the reason as this thread's error. */
static void worker_fail_start(struct worker *worker)
{
	if (!worker->is_waking) {
		worker_fail_first_start(worker);
		return;
	}
	error_set(EIO, "a spare worker on %s no longer worked, and is replaced: %s",
		  worker->device->name, safedma_error_message());
	log_error();
	worker_end(worker);
}

static void worker_finish_start(struct worker *worker, const struct backend_device_info *opened)
{
	if (!device_is(worker->device, opened)) {
		error_set(ENXIO, "its driver now has %s in its place", opened->name);
		error_remedy("try again, or name one that 'safedma devices' lists");
		worker_fail_start(worker);
		return;
	}
	worker->state = SAFEDMA_WORKER_SPARE;
	worker->is_waking = false;
	process_watch(worker->process, false);
	if (worker->device->broken_ns) {
		device_mark_working(worker->device);
		pairings_refresh_soon();
	}
	requests_advance();
}

static void worker_take_last_word(struct worker *worker, const struct error_record *error)
{
	struct error_record record = *error;

	record.errnum = EIO;
	error_restore(&record);
	error_context("the worker on %s was lost", worker->device->name);
	error_figures(SAFEDMA_CODE_WORKER_LOST, 0, 0);
	tether_lose(worker, SAFEDMA_DAEMON_EVENT_WORKER_LOST);
}

static void worker_charge(struct worker *worker, const struct message_buffer *buffer)
{
	struct message reply = { .type = MESSAGE_DONE };
	int ret = account_charge(worker, buffer);

	if (ret) {
		tethers_sweep();
		if (worker->state != SAFEDMA_WORKER_SERVING)
			return;
		ret = account_charge(worker, buffer);
	}
	if (ret) {
		event_refusal(worker->device->name, &worker->device->counters, worker->client);
		reply.type = MESSAGE_ERROR;
		error_save(&reply.error);
	}
	process_send(worker->process, &reply);
}

static int on_worker_message(void *owner, const struct message *message)
{
	struct worker *worker = owner;
	bool starting = worker->state == SAFEDMA_WORKER_STARTING;
	bool serving = worker->state == SAFEDMA_WORKER_SERVING;

	if (starting && message->type == MESSAGE_DEVICE) {
		worker_finish_start(worker, &message->device);
	} else if (starting && message->type == MESSAGE_ERROR) {
		error_restore(&message->error);
		worker_fail_start(worker);
	} else if (serving && message->type == MESSAGE_CHARGE) {
		worker_charge(worker, &message->buffer);
	} else if (serving && message->type == MESSAGE_ERROR) {
		worker_take_last_word(worker, &message->error);
	} else if (worker->state != SAFEDMA_WORKER_ENDING) {
		return protocol_error("a worker spoke out of turn");
	}
	return 0;
}

static void on_worker_ended(void *owner)
{
	struct worker *worker = owner;
	struct error_record how;

	error_save(&how);
	worker->process = NULL;
	if (worker->state == SAFEDMA_WORKER_STARTING) {
		error_set(how.errnum, "its driver, as it opened the device, %s", how.message);
		error_remedy("look for the driver's faults in the kernel's log (dmesg)");
		worker_fail_start(worker);
	} else if (worker->state == SAFEDMA_WORKER_SERVING && !tether_is_given_up(worker)) {
		error_set(EIO, "the worker on %s %s", worker->device->name, how.message);
		/* The library knows what was running and what the driver said, and advises better. */
		error_remedy("look for faults in the kernel's log (dmesg)");
		error_figures(SAFEDMA_CODE_WORKER_LOST, how.asked, 0);
		tether_lose(worker, SAFEDMA_DAEMON_EVENT_WORKER_LOST);
	}
	worker_end(worker);
	worker_free(worker);
	requests_advance();
}

int worker_start(struct worker **out, struct device *device, const struct credentials *credentials)
{
	static const struct process_ops ops = { on_worker_message, on_worker_ended };
	const struct message start = { .type = MESSAGE_START, .number = device->info.ordinal };
	struct worker *worker = calloc(1, sizeof(*worker));

	if (!worker)
		return error_no_memory();
	worker->process = driver_take_process(device->driver);
	if (!worker->process && process_start(&worker->process, &device->driver->spec, credentials,
					      device->visibility)) {
		free(worker);
		return error_context("cannot start a worker for %s", device->name);
	}
	counters_add(&device->counters, COUNTER_WORKERS_STARTED, 1);
	worker->id = totals.of[COUNTER_WORKERS_STARTED];
	worker->state = SAFEDMA_WORKER_STARTING;
	worker->device = device;
	worker->credentials = *credentials;
	worker->tether = -1;
	TAILQ_INSERT_TAIL(&workers, worker, link);
	process_own(worker->process, &ops, worker);
	process_watch(worker->process, true);
	process_send(worker->process, &start);
	*out = worker;
	return 0;
}

void worker_wake(struct worker *worker)
{
	static const struct message start = { .type = MESSAGE_START };

	cache_restore(&worker->credentials);
	worker->state = SAFEDMA_WORKER_STARTING;
	worker->is_waking = true;
	process_watch_within(worker->process, WAKE_TIMEOUT_NS);
	process_send(worker->process, &start);
}

void workers_stop(void)
{
	struct worker *worker, *next;

	for (worker = TAILQ_FIRST(&workers); worker; worker = next) {
		next = TAILQ_NEXT(worker, link);
		process_kill(worker->process);
		worker_free(worker);
	}
}
