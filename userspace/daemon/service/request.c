// SPDX-License-Identifier: MIT
#include "daemon/service/request.h"

#include <stdio.h>
#include <string.h>

#include "daemon/clients/event.h"
#include "daemon/devices/choice.h"
#include "daemon/devices/view.h"
#include "daemon/service/status.h"
#include "daemon/system/descriptors.h"
#include "daemon/workers/account.h"
#include "daemon/workers/reserve.h"
#include "daemon/workers/spare.h"
#include "daemon/workers/supervisor.h"
#include "daemon/workers/tether.h"

static void request_grant(struct client *client, struct worker *worker)
{
	char passed_over[sizeof(((struct message_grant *)NULL)->passed_over)] = "";

	if (choice_explain(&client->request, worker->device))
		TEXT_COPY(passed_over, safedma_error_message());
	client->request.worker = NULL;
	if (tether_grant(worker, client, passed_over))
		client_refuse(client);
	else
		spare_schedule(worker->device, &client->credentials);
}

/* Where the device allows one process, sees that it has none but @own, which may be NULL. */
static int make_way(const struct device *device, const struct worker *own)
{
	struct worker *worker;
	int ret = 0;

	if (!device_is_exclusive(device))
		return 0;
	TAILQ_FOREACH(worker, &workers, link) {
		if (worker == own || !worker_runs_on(worker, device))
			continue;
		if (worker_is_in_use(worker)) {
			error_set(EBUSY,
				  "%s allows one process at a time, and another client has it",
				  device->name);
			error_remedy("wait for that client to finish, or name another device");
			return error_figures(SAFEDMA_CODE_DEVICE_IN_USE, 0, 0);
		}
		worker_end(worker);
		ret = WAITING;
	}
	return ret;
}

/* Leaves a worker for the request, or notes why @device cannot give one. */
static int request_claim(struct client *client, struct device *device)
{
	struct worker *worker = spare_find(device, &client->credentials);
	int ret = account_admit_worker(client);

	if (ret < 0)
		event_refusal(device->name, &device->counters, client);
	if (ret)
		return ret;
	/* The device's place in its driver's list may be about to change. */
	if (!worker && device->driver->probing)
		return WAITING;
	ret = reserve_admit(client, device) ?: make_way(device, worker);
	if (!ret && !worker)
		ret = worker_start(&worker, device, &client->credentials);
	if (ret < 0) {
		request_note_failure(client, device->index);
		return 0;
	}
	if (ret)
		return ret;
	worker_claim(worker, client);
	if (worker->state == SAFEDMA_WORKER_SPARE)
		worker_wake(worker);
	return 0;
}

static int request_try_open(struct client *client)
{
	struct request *request = &client->request;

	while (!request->worker) {
		struct device *device = NULL;
		int ret = choice_make(request, &device);

		if (device && !ret)
			ret = request_claim(client, device);
		if (ret)
			return ret;
	}
	if (request->worker->state == SAFEDMA_WORKER_SPARE)
		request_grant(client, request->worker);
	return 0;
}

static void request_refuse(struct client *client)
{
	event_refusal("", NULL, client);
	client_refuse(client);
	if (client->request.worker)
		worker_end(client->request.worker);
}

void request_try(struct client *client)
{
	if (!client->request.type)
		return;
	if (descriptors_check()) {
		request_refuse(client);
		return;
	}
	if (!view_refresh(client->view, client->request.started_ns))
		return;
	if (client->request.type == MESSAGE_LIST && !drivers_probing_any())
		status_send_list(client);
	else if (client->request.type == MESSAGE_OPEN && request_try_open(client) < 0)
		client_refuse(client);
}

static bool is_present(const struct view *view, const char *name)
{
	const struct device *device = view_device_named(view, name);

	return device && !device->has_left;
}

void request_start(struct client *client, const struct message *message)
{
	bool open = message->type == MESSAGE_OPEN;

	client->request = (struct request){ .type = message->type,
					    .started_ns = monotonic_ns(),
					    .view = client->view };
	if (open) {
		client->request.open = message->open;
		tethers_sweep();
	}
	if (descriptors_check()) {
		request_refuse(client);
		return;
	}
	if (!open || !open_names_device(&message->open))
		drivers_refresh(REFRESH_LACKING);
	else if (view_refresh(client->view, client->request.started_ns) &&
		 !is_present(client->view, message->open.name))
		drivers_refresh(REFRESH_ALL);
	request_try(client);
}
