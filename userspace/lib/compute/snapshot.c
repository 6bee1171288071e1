// SPDX-License-Identifier: MIT
/* The list of devices and the daemon's status: tables of records, which come in one memfd. */
#include <string.h>

#include "common/sized.h"
#include "lib/compute/session.h"
#include "lib/name.h"
#include "protocol/memfd.h"

struct snapshot {
	struct message_snapshot layout;
	struct memfd_map map;
	size_t starts[PROTOCOL_MAX_TABLES];
};

struct safedma_device_list {
	struct snapshot snapshot;
};

struct safedma_status {
	struct snapshot snapshot;
};

static int snapshot_locate_tables(struct snapshot *snapshot)
{
	size_t at = 0;

	for (size_t i = 0; i < PROTOCOL_MAX_TABLES; i++) {
		uint64_t bytes = (uint64_t)snapshot->layout.tables[i].count *
				 snapshot->layout.tables[i].record_size;

		if (bytes > snapshot->map.size - at)
			return protocol_error("a snapshot is shorter than its tables");
		snapshot->starts[i] = at;
		at += bytes;
	}
	return 0;
}

static void snapshot_free(struct snapshot *snapshot)
{
	if (snapshot)
		memfd_unmap(&snapshot->map);
	free(snapshot);
}

static int snapshot_get(struct safedma_session *session, enum message_type type,
			struct snapshot **out)
{
	struct message message = { .type = type };
	struct snapshot *snapshot;
	int ret = session_call(session, &message, MESSAGE_SNAPSHOT);

	if (ret)
		return ret;
	snapshot = calloc(1, sizeof(*snapshot));
	if (snapshot) {
		snapshot->layout = message.snapshot;
		ret = memfd_map(&snapshot->map, message.fds[0], MEMFD_FROZEN) ?:
			      snapshot_locate_tables(snapshot);
	} else {
		ret = error_no_memory();
	}
	wire_release(&message);
	if (ret)
		snapshot_free(snapshot);
	else
		*out = snapshot;
	return ret;
}

static int snapshot_read(const struct snapshot *snapshot, unsigned int table, size_t index,
			 void *record, const char *name)
{
	uint32_t count = snapshot->layout.tables[table].count;
	size_t size = snapshot->layout.tables[table].record_size;

	if (index >= count) {
		error_set(ERANGE, "there is no %s at index %zu: the snapshot has %u", name, index,
			  count);
		return error_remedy("use an index below the count");
	}
	return sized_export(
		record, (const char *)snapshot->map.data + snapshot->starts[table] + index * size,
		size, name);
}

int safedma_device_list_get(struct safedma_session *session, struct safedma_device_list **list)
{
	struct snapshot *snapshot = NULL;
	int ret = snapshot_get(session, MESSAGE_LIST, &snapshot);

	*list = (struct safedma_device_list *)snapshot;
	return ret;
}

void safedma_device_list_free(struct safedma_device_list *list)
{
	snapshot_free((struct snapshot *)list);
}

size_t safedma_device_list_count(const struct safedma_device_list *list)
{
	return list->snapshot.layout.tables[LIST_TABLE_DEVICES].count;
}

int safedma_device_list_device(const struct safedma_device_list *list, size_t index,
			       struct safedma_device_info *info)
{
	return snapshot_read(&list->snapshot, LIST_TABLE_DEVICES, index, info,
			     "safedma_device_info");
}

size_t safedma_device_list_driver_count(const struct safedma_device_list *list)
{
	return list->snapshot.layout.tables[LIST_TABLE_DRIVERS].count;
}

int safedma_device_list_driver(const struct safedma_device_list *list, size_t index,
			       struct safedma_driver_info *info)
{
	return snapshot_read(&list->snapshot, LIST_TABLE_DRIVERS, index, info,
			     "safedma_driver_info");
}

int safedma_status_get(struct safedma_session *session, struct safedma_status **status)
{
	struct snapshot *snapshot = NULL;
	int ret = snapshot_get(session, MESSAGE_STATUS, &snapshot);

	*status = (struct safedma_status *)snapshot;
	return ret;
}

void safedma_status_free(struct safedma_status *status)
{
	snapshot_free((struct snapshot *)status);
}

int safedma_status_get_daemon(const struct safedma_status *status,
			      struct safedma_status_daemon *daemon)
{
	return snapshot_read(&status->snapshot, STATUS_TABLE_DAEMON, 0, daemon,
			     "safedma_status_daemon");
}

int safedma_status_get_client(const struct safedma_status *status, size_t index,
			      struct safedma_status_client *client)
{
	return snapshot_read(&status->snapshot, STATUS_TABLE_CLIENTS, index, client,
			     "safedma_status_client");
}

int safedma_status_get_worker(const struct safedma_status *status, size_t index,
			      struct safedma_status_worker *worker)
{
	return snapshot_read(&status->snapshot, STATUS_TABLE_WORKERS, index, worker,
			     "safedma_status_worker");
}

int safedma_status_get_buffer(const struct safedma_status *status, size_t index,
			      struct safedma_status_buffer *buffer)
{
	return snapshot_read(&status->snapshot, STATUS_TABLE_BUFFERS, index, buffer,
			     "safedma_status_buffer");
}

int safedma_status_get_device(const struct safedma_status *status, size_t index,
			      struct safedma_status_device *device)
{
	return snapshot_read(&status->snapshot, STATUS_TABLE_DEVICES, index, device,
			     "safedma_status_device");
}

int safedma_status_get_pairing(const struct safedma_status *status, size_t index,
			       struct safedma_status_pairing *pairing)
{
	return snapshot_read(&status->snapshot, STATUS_TABLE_PAIRINGS, index, pairing,
			     "safedma_status_pairing");
}

size_t safedma_status_stream_count(const struct safedma_status *status)
{
	return status->snapshot.layout.tables[STATUS_TABLE_STREAMS].count;
}

int safedma_status_get_stream(const struct safedma_status *status, size_t index,
			      struct safedma_stream_info *info)
{
	return snapshot_read(&status->snapshot, STATUS_TABLE_STREAMS, index, info,
			     "safedma_stream_info");
}

const char *safedma_pairing_basis_name(uint32_t basis)
{
	static const char *const names[] = {
		[SAFEDMA_PAIRING_NONE] = "none",     [SAFEDMA_PAIRING_CONFIGURED] = "configured",
		[SAFEDMA_PAIRING_SWITCH] = "switch", [SAFEDMA_PAIRING_HOST_BRIDGE] = "host-bridge",
		[SAFEDMA_PAIRING_NODE] = "node",     [SAFEDMA_PAIRING_OTHER_NODE] = "other-node",
	};

	return NAME_OF(names, basis);
}
