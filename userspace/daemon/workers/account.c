// SPDX-License-Identifier: MIT
#include "daemon/workers/account.h"

#include <inttypes.h>
#include <string.h>

#include "common/memory.h"
#include "daemon/base/settings.h"

/* So that no sum of a user's charges can overflow. */
#define MAX_USER_BYTES (1ULL << 50)

static bool belongs_to(const struct worker *worker, uid_t uid)
{
	return worker->has_user && worker->uid == uid;
}

int account_admit_worker(const struct client *client)
{
	const struct worker *worker;
	uint64_t in_use = 0, all = 0;

	TAILQ_FOREACH(worker, &workers, link) {
		if (!belongs_to(worker, client->peer.uid))
			continue;
		all++;
		in_use += worker_is_in_use(worker);
	}
	if (!settings.max_workers || all < settings.max_workers)
		return 0;
	if (in_use < settings.max_workers)
		return 1;
	error_set(EDQUOT, "user %u has %" PRIu64 " workers, which is the limit", client->peer.uid,
		  in_use);
	error_remedy("close a device, or raise max-workers in safedma.conf (--max-workers)");
	return error_figures(SAFEDMA_CODE_WORKER_LIMIT, in_use + 1, settings.max_workers);
}

static int account_check_growth(const struct worker *own, uint64_t growth)
{
	uint64_t held = 0, limit = MIN(settings.max_memory ?: UINT64_MAX, MAX_USER_BYTES);
	const struct worker *worker;

	TAILQ_FOREACH(worker, &workers, link) {
		if (belongs_to(worker, own->uid))
			held += worker->charged_bytes;
	}
	if (growth <= limit - MIN(held, limit))
		return 0;
	error_set(EDQUOT,
		  "%" PRIu64 " more bytes would take user %u, who has %" PRIu64
		  " in buffers, over the limit of %" PRIu64,
		  growth, own->uid, held, limit);
	error_remedy("free some buffers, or raise max-memory in safedma.conf (--max-memory)");
	return error_figures(SAFEDMA_CODE_MEMORY_LIMIT, held + MIN(growth, UINT64_MAX - held),
			     limit);
}

static int account_grow_table(struct worker *worker, uint32_t handle)
{
	size_t count = MAX(handle + 1, MIN(2 * worker->charge_count, PROTOCOL_MAX_BUFFERS));
	struct charge *charges = reallocarray(worker->charges, count, sizeof(*charges));

	if (!charges)
		return error_no_memory();
	memset(charges + worker->charge_count, 0,
	       (count - worker->charge_count) * sizeof(*charges));
	worker->charges = charges;
	worker->charge_count = count;
	return 0;
}

int account_charge(struct worker *worker, const struct message_buffer *buffer)
{
	int ret = buffer->handle < worker->charge_count ?
			  0 :
			  account_grow_table(worker, buffer->handle);
	struct charge *charge;

	if (ret)
		return ret;
	charge = &worker->charges[buffer->handle];
	if (buffer->bytes > charge->bytes)
		ret = account_check_growth(worker, buffer->bytes - charge->bytes);
	/* Workers are in the daemon's control group, and a CPU device's memory is theirs. */
	if (!ret && !charge->bytes && buffer->kind == SAFEDMA_BUFFER_RESIDENT &&
	    worker->device->info.kind == BACKEND_DEVICE_CPU &&
	    memory_check(buffer->bytes, "in the daemon, a buffer"))
		ret = error_figures(SAFEDMA_CODE_DEVICE_MEMORY, buffer->bytes, memory_room().bytes);
	if (ret)
		return ret;
	worker->charged_bytes += buffer->bytes - charge->bytes;
	*charge = (struct charge){ buffer->id, buffer->bytes, buffer->kind, buffer->flags };
	return 0;
}
