// SPDX-License-Identifier: MIT
#include "daemon/service/status.h"

#include <stdio.h>
#include <string.h>

#include "daemon/base/settings.h"
#include "daemon/devices/module.h"
#include "daemon/devices/pairing.h"
#include "daemon/devices/view.h"
#include "daemon/service/reload.h"
#include "daemon/system/listener.h"
#include "daemon/workers/account.h"
#include "daemon/workers/tether.h"
#include "protocol/memfd.h"

/* Tables must be written in their order. */
struct writer {
	struct message reply;
	FILE *stream;
	char *bytes;
	size_t size;
};

static uint64_t started_ns;

void status_init(void)
{
	started_ns = monotonic_ns();
}

static void writer_open(struct writer *writer)
{
	*writer =
		(struct writer){ .reply = { .type = MESSAGE_SNAPSHOT, .snapshot = { { { 0 } } } } };
	writer->stream = open_memstream(&writer->bytes, &writer->size);
}

static void writer_add(struct writer *writer, unsigned int table, const void *record, size_t size)
{
	writer->reply.snapshot.tables[table].count++;
	writer->reply.snapshot.tables[table].record_size = size;
	if (writer->stream)
		fwrite(record, size, 1, writer->stream);
}

/* False without memory. The bytes end in a NUL, so that they are never empty. */
static bool writer_close(struct writer *writer)
{
	bool whole = writer->stream && !ferror(writer->stream);

	return writer->stream && !fclose(writer->stream) && whole;
}

static void writer_send(struct writer *writer, bool whole, struct client *client)
{
	int ret = whole ? memfd_from_bytes(writer->bytes, writer->size + 1, &writer->reply.fds[0]) :
			  error_no_memory();

	free(writer->bytes);
	if (ret) {
		client_refuse(client);
		return;
	}
	writer->reply.fd_count = 1;
	client_reply(client, &writer->reply);
	wire_release(&writer->reply);
}

static void add_devices(struct writer *writer, const struct view *view, enum backend_type type)
{
	struct safedma_device_info info;

	for (unsigned int number = 0; number < PROTOCOL_MAX_DEVICES; number++) {
		const struct device *device = view_device_numbered(view, type, number);

		if (!device || device->has_left)
			continue;
		view_describe(view, device, &info);
		writer_add(writer, LIST_TABLE_DEVICES, &info, sizeof(info));
	}
}

void status_send_list(struct client *client)
{
	struct safedma_driver_info info;
	const struct driver *driver;
	struct writer writer;

	writer_open(&writer);
	add_devices(&writer, client->view, BACKEND_CUDA);
	add_devices(&writer, client->view, BACKEND_OPENCL);
	for (size_t i = 0; (driver = view_driver_at(client->view, i)); i++) {
		driver_describe(driver, &info);
		writer_add(&writer, LIST_TABLE_DRIVERS, &info, sizeof(info));
	}
	writer_send(&writer, writer_close(&writer), client);
}

static void add_client(struct writer *writer, const struct client *client)
{
	struct safedma_status_client record = { .size = sizeof(record),
						.pid = client->peer.pid,
						.id = client->id,
						.uid = client->peer.uid };

	TEXT_COPY(record.command, client->command);
	writer_add(writer, STATUS_TABLE_CLIENTS, &record, sizeof(record));
}

static uid_t worker_uid(const struct worker *worker)
{
	return worker->has_user ? worker->uid : worker->credentials.uid;
}

static void add_worker(struct writer *writer, struct worker *worker)
{
	struct safedma_status_worker record = { .size = sizeof(record),
						.pid = process_pid(worker->process),
						.id = worker->id,
						.client_id =
							worker->client ? worker->client->id : 0,
						.state = worker->state,
						.uid = worker_uid(worker) };

	record.jobs_queued = tether_count(worker);
	record.jobs_done = worker->jobs_counted;
	record.staged_bytes = worker->staged_counted;
	TEXT_COPY(record.device, worker->device->name);
	writer_add(writer, STATUS_TABLE_WORKERS, &record, sizeof(record));
}

static void add_buffers(struct writer *writer, const struct worker *worker)
{
	for (size_t i = 0; i < worker->charge_count; i++) {
		const struct charge *charge = &worker->charges[i];
		const struct safedma_status_buffer record = { .size = sizeof(record),
							      .kind = charge->kind,
							      .flags = charge->flags,
							      .id = charge->id,
							      .worker_id = worker->id,
							      .bytes = charge->bytes };

		if (charge->bytes)
			writer_add(writer, STATUS_TABLE_BUFFERS, &record, sizeof(record));
	}
}

static void add_device_figures(struct writer *writer, const struct device *device)
{
	struct safedma_status_device record = { .size = sizeof(record),
						.health = device_health(device),
						.worker_count = device->workers_in_use };
	const uint64_t *counters = device->counters.of;
	struct worker *worker;

	TAILQ_FOREACH(worker, &workers, link) {
		if (worker->device != device)
			continue;
		tether_count(worker);
		record.buffer_bytes += worker->charged_bytes;
	}
	record.workers_started = counters[COUNTER_WORKERS_STARTED];
	record.workers_lost = counters[COUNTER_WORKERS_LOST];
	record.deadlines_missed = counters[COUNTER_DEADLINES_MISSED];
	record.refusals = counters[COUNTER_REFUSALS];
	record.jobs_done = counters[COUNTER_JOBS_DONE];
	record.staged_bytes = counters[COUNTER_STAGED_BYTES];
	TEXT_COPY(record.name, device->name);
	TEXT_COPY(record.model, device->info.name);
	TEXT_COPY(record.bus_address, device->info.pci_address);
	writer_add(writer, STATUS_TABLE_DEVICES, &record, sizeof(record));
}

static void describe_daemon(struct safedma_status_daemon *daemon,
			    const struct message_snapshot *layout)
{
	const struct client *client;

	*daemon = (struct safedma_status_daemon){
		.size = sizeof(*daemon),
		.pid = getpid(),
		.flags = (settings.is_private ? SAFEDMA_DAEMON_PRIVATE : 0) |
			 (settings.allow_containers ? SAFEDMA_DAEMON_ALLOWS_CONTAINERS : 0) |
			 (module_listen() ? SAFEDMA_DAEMON_HEARS_MODULE : 0),
		.uptime_ns = monotonic_ns() - started_ns,
		.workers_started = totals.of[COUNTER_WORKERS_STARTED],
		.workers_lost = totals.of[COUNTER_WORKERS_LOST],
		.refusals = totals.of[COUNTER_REFUSALS],
		.max_workers = settings.max_workers,
		.max_memory_bytes = settings.max_memory,
		.protocol = PROTOCOL_VERSION,
		.client_count = layout->tables[STATUS_TABLE_CLIENTS].count,
		.worker_count = layout->tables[STATUS_TABLE_WORKERS].count,
		.buffer_count = layout->tables[STATUS_TABLE_BUFFERS].count,
		.device_count = layout->tables[STATUS_TABLE_DEVICES].count,
		.pairing_count = layout->tables[STATUS_TABLE_PAIRINGS].count,
		.version = SAFEDMA_VERSION,
	};
	TAILQ_FOREACH(client, &clients, link)
		daemon->all_clients++;
	reloads_describe(daemon);
	TEXT_COPY(daemon->configuration, settings.file);
	TEXT_COPY(daemon->socket, listener_path());
}

void status_send(struct client *client)
{
	struct safedma_status_daemon daemon = { 0 };
	const struct client *other;
	const struct pairing *pairing;
	const struct device *device;
	struct worker *worker;
	struct writer writer;
	bool whole;

	pairings_refresh();
	/* The first record holds the counts, so it is filled in last. */
	writer_open(&writer);
	writer_add(&writer, STATUS_TABLE_DAEMON, &daemon, sizeof(daemon));
	TAILQ_FOREACH(other, &clients, link) {
		if (client_sees(client, other->peer.uid))
			add_client(&writer, other);
	}
	TAILQ_FOREACH(worker, &workers, link) {
		if (client_sees(client, worker_uid(worker)))
			add_worker(&writer, worker);
	}
	TAILQ_FOREACH(worker, &workers, link) {
		if (client_sees(client, worker_uid(worker)))
			add_buffers(&writer, worker);
	}
	for (size_t i = 0; (device = device_at(i)); i++)
		add_device_figures(&writer, device);
	for (size_t i = 0; (pairing = pairing_at(i)); i++)
		writer_add(&writer, STATUS_TABLE_PAIRINGS, &pairing->record,
			   sizeof(pairing->record));
	TAILQ_FOREACH(other, &clients, link) {
		for (size_t i = 0; client_sees(client, other->peer.uid) && i < other->stream_count;
		     i++)
			writer_add(&writer, STATUS_TABLE_STREAMS, &other->streams[i],
				   sizeof(*other->streams));
	}
	describe_daemon(&daemon, &writer.reply.snapshot);
	whole = writer_close(&writer);
	if (whole)
		memcpy(writer.bytes, &daemon, sizeof(daemon));
	writer_send(&writer, whole, client);
}
