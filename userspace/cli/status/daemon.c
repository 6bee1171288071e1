// SPDX-License-Identifier: MIT
#include <safedma/compute.h>

#include "cli/fleet.h"
#include "cli/report.h"
#include "cli/status/gather.h"
#include "cli/status/snapshot.h"
#include "cli/stream/watch.h"
#include "cli/text.h"

static json_t *limit_json(uint64_t limit)
{
	return limit ? json_integer((json_int_t)MIN(limit, INT64_MAX)) : json_null();
}

static json_t *daemon_json(const struct safedma_status_daemon *daemon)
{
	/* clang-format off */
	return json_pack("{si so si so so sb sb sb sI si sI sI sI sI sI so so}",
		"pid", daemon->pid,
		"version", text_json(daemon->version),
		"protocol", daemon->protocol,
		"socket", report_text_or_null(daemon->socket),
		"configuration", report_text_or_null(daemon->configuration),
		"reload_refused", !!(daemon->flags & SAFEDMA_DAEMON_RELOAD_REFUSED),
		"allows_containers", !!(daemon->flags & SAFEDMA_DAEMON_ALLOWS_CONTAINERS),
		"hears_module", !!(daemon->flags & SAFEDMA_DAEMON_HEARS_MODULE),
		"uptime_seconds", (json_int_t)(daemon->uptime_ns / NS_PER_S),
		"client_count", daemon->all_clients,
		"workers_started", (json_int_t)daemon->workers_started,
		"workers_lost", (json_int_t)daemon->workers_lost,
		"refusals", (json_int_t)daemon->refusals,
		"reloads", (json_int_t)daemon->reloads,
		"reloads_refused", (json_int_t)daemon->reloads_refused,
		"max_workers", limit_json(daemon->max_workers),
		"max_memory_bytes", limit_json(daemon->max_memory_bytes));
	/* clang-format on */
}

static int device_add(json_t *devices, const struct safedma_status *status, size_t index)
{
	struct safedma_status_device device = { .size = sizeof(device) };
	int ret = safedma_status_get_device(status, index, &device);

	/* clang-format off */
	return ret ?: report_append(devices, json_pack("{so so so ss si sI sI sI sI sI sI sI}",
		"name", text_json(device.name),
		"model", text_json(device.model),
		"bus_address", report_text_or_null(device.bus_address),
		"health", fleet_health_name(device.health),
		"worker_count", device.worker_count,
		"buffer_bytes", (json_int_t)device.buffer_bytes,
		"jobs_done", (json_int_t)device.jobs_done,
		"staged_bytes", (json_int_t)device.staged_bytes,
		"workers_started", (json_int_t)device.workers_started,
		"workers_lost", (json_int_t)device.workers_lost,
		"deadlines_missed", (json_int_t)device.deadlines_missed,
		"refusals", (json_int_t)device.refusals));
	/* clang-format on */
}

static int pairing_add(json_t *pairings, const struct safedma_status *status, size_t index)
{
	struct safedma_status_pairing pairing = { .size = sizeof(pairing) };
	int ret = safedma_status_get_pairing(status, index, &pairing);

	/* clang-format off */
	return ret ?: report_append(pairings, json_pack("{so so so ss sb sb so}",
		"card", text_json(pairing.card),
		"bus_device", text_json(pairing.card_address),
		"device", report_text_or_null(pairing.device),
		"basis", safedma_pairing_basis_name(pairing.basis),
		"fallback", !!(pairing.flags & SAFEDMA_PAIRING_IS_FALLBACK),
		"may_be_direct", !!(pairing.flags & SAFEDMA_PAIRING_MAY_BE_DIRECT),
		"reason", text_json(pairing.reason)));
	/* clang-format on */
}

static int client_add(json_t *clients, const struct safedma_status *status, size_t index)
{
	struct safedma_status_client client = { .size = sizeof(client) };
	int ret = safedma_status_get_client(status, index, &client);

	/* clang-format off */
	return ret ?: report_append(clients, json_pack("{sI si sI so}",
		"id", (json_int_t)client.id,
		"pid", client.pid,
		"uid", (json_int_t)client.uid,
		"command", text_json(client.command)));
	/* clang-format on */
}

static const char *worker_state_name(uint32_t state)
{
	switch (state) {
	case SAFEDMA_WORKER_STARTING:
		return "starting";
	case SAFEDMA_WORKER_SPARE:
		return "spare";
	case SAFEDMA_WORKER_SERVING:
		return "serving";
	default:
		return "ending";
	}
}

static int worker_add(json_t *workers, const struct safedma_status *status, size_t index)
{
	struct safedma_status_worker worker = { .size = sizeof(worker) };
	int ret = safedma_status_get_worker(status, index, &worker);

	/* clang-format off */
	return ret ?: report_append(workers, json_pack("{sI si sI so ss so sI sI sI}",
		"id", (json_int_t)worker.id,
		"pid", worker.pid,
		"uid", (json_int_t)worker.uid,
		"device", text_json(worker.device),
		"state", worker_state_name(worker.state),
		"client", worker.client_id ? json_integer((json_int_t)worker.client_id) : json_null(),
		"jobs_done", (json_int_t)worker.jobs_done,
		"jobs_queued", (json_int_t)worker.jobs_queued,
		"staged_bytes", (json_int_t)worker.staged_bytes));
	/* clang-format on */
}

static const char *buffer_kind_name(uint32_t kind)
{
	if (kind == SAFEDMA_BUFFER_SHARED)
		return "shared";
	return kind == SAFEDMA_BUFFER_STAGED ? "staged" : "resident";
}

static int buffer_add(json_t *buffers, const struct safedma_status *status, size_t index)
{
	struct safedma_status_buffer buffer = { .size = sizeof(buffer) };
	int ret = safedma_status_get_buffer(status, index, &buffer);

	/* clang-format off */
	return ret ?: report_append(buffers, json_pack("{sI sI ss sI sb sb}",
		"id", (json_int_t)buffer.id,
		"worker", (json_int_t)buffer.worker_id,
		"kind", buffer_kind_name(buffer.kind),
		"bytes", (json_int_t)buffer.bytes,
		"region", !!(buffer.flags & SAFEDMA_BUFFER_IS_REGION),
		"registered", buffer.kind != SAFEDMA_BUFFER_RESIDENT &&
			      !(buffer.flags & SAFEDMA_BUFFER_IS_UNREGISTERED)));
	/* clang-format on */
}

static int stream_add(json_t *streams, const struct safedma_status *status, size_t index)
{
	struct safedma_stream_info stream = { .size = sizeof(stream) };

	return safedma_status_get_stream(status, index, &stream) ?:
		       report_append(streams, stream_json(&stream));
}

static int
entries_add(json_t *report, const char *key, const struct safedma_status *status, size_t count,
	    int (*add)(json_t *entries, const struct safedma_status *status, size_t index))
{
	json_t *entries = json_array();
	int ret = report_set(report, key, entries);

	for (size_t i = 0; !ret && i < count; i++)
		ret = add(entries, status, i);
	return ret;
}

int status_gather_daemon(json_t *report)
{
	struct safedma_status_daemon daemon = { .size = sizeof(daemon) };
	struct safedma_status *status;
	int ret = status_snapshot_take(&status);

	if (!ret && status)
		ret = safedma_status_get_daemon(status, &daemon);
	if (!ret)
		ret = report_set(report, "daemon", status ? daemon_json(&daemon) : json_null());
	if (!ret)
		ret = entries_add(report, "devices", status, daemon.device_count, device_add);
	if (!ret)
		ret = entries_add(report, "pairings", status, daemon.pairing_count, pairing_add);
	if (!ret)
		ret = entries_add(report, "clients", status, daemon.client_count, client_add);
	if (!ret)
		ret = entries_add(report, "workers", status, daemon.worker_count, worker_add);
	if (!ret)
		ret = entries_add(report, "buffers", status, daemon.buffer_count, buffer_add);
	if (!ret)
		ret = entries_add(report, "streams", status,
				  status ? safedma_status_stream_count(status) : 0, stream_add);
	safedma_status_free(status);
	return ret;
}
