// SPDX-License-Identifier: MIT
#include "daemon/workers/reserve.h"

#include "daemon/base/settings.h"
#include "daemon/clients/event.h"
#include "daemon/workers/tether.h"

/* A worker of another client's on that hardware, or NULL. */
static const struct worker *find_rival(const struct client *client, const struct device *device,
				       bool reserving)
{
	const struct worker *worker;

	TAILQ_FOREACH(worker, &workers, link) {
		if (worker_is_in_use(worker) && worker->client != client &&
		    worker_runs_on(worker, device) && (worker->reservations || !reserving))
			break;
	}
	return worker;
}

/* Of another user's client, only the user is told. */
static int refuse_for(const struct client *client, const struct worker *rival, const char *how)
{
	const struct client *other = rival->client;

	if (client_sees(client, other->peer.uid))
		error_set(EBUSY, "%s is %s by %s (pid %d, uid %u)", rival->device->name, how,
			  other->command, other->peer.pid, other->peer.uid);
	else
		error_set(EBUSY, "%s is %s by a client of user %u", rival->device->name, how,
			  other->peer.uid);
	error_remedy("wait for that client to finish, or name another device");
	return error_figures(SAFEDMA_CODE_DEVICE_IN_USE, 0, 0);
}

int reserve_admit(const struct client *client, const struct device *device)
{
	const struct worker *rival = find_rival(client, device, true);

	return rival ? refuse_for(client, rival, "reserved") : 0;
}

static __must_check int reserve_take(const struct client *client, struct worker *worker)
{
	const struct worker *rival = find_rival(client, worker->device, false);

	if (!settings.allow_reserve) {
		error_set(EPERM, "the daemon lets no client reserve a device");
		error_remedy("go without, or set allow-reserve = yes in safedma.conf");
		return error_figures(SAFEDMA_CODE_NO_PERMISSION, 0, 0);
	}
	if (rival) {
		refuse_for(client, rival, "in use");
		return error_context("cannot reserve the device");
	}
	worker->reservations++;
	return 0;
}

void reserve_serve(struct client *client, const struct message_reserve *request)
{
	static const struct message done = { .type = MESSAGE_DONE };
	struct worker *worker;

	tethers_sweep();
	TAILQ_FOREACH(worker, &workers, link) {
		if (worker->client == client && worker->id == request->worker_id)
			break;
	}
	if (!worker) {
		error_set(EIO, "cannot reserve the device, since its worker was lost");
		error_remedy("try again");
		error_figures(SAFEDMA_CODE_WORKER_LOST, 0, 0);
		client_refuse(client);
	} else if (request->wanted && reserve_take(client, worker)) {
		event_refusal(worker->device->name, &worker->device->counters, client);
		client_refuse(client);
	} else {
		worker->reservations -= !request->wanted && worker->reservations;
		client_reply(client, &done);
	}
}
