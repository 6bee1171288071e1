// SPDX-License-Identifier: MIT
#include "daemon/workers/spare.h"

#include "daemon/base/log.h"
#include "daemon/base/settings.h"
#include "daemon/devices/view.h"
#include "daemon/system/descriptors.h"
#include "daemon/workers/supervisor.h"

#define MAX_SPARES_PER_DEVICE 4
/* A driver's start-up holds locks that the new client's first calls need too. */
#define SPARE_DELAY_NS (100 * NS_PER_MS)

static bool first_was_started;

static bool is_spare(const struct worker *worker, const struct device *device)
{
	return worker->device == device && !worker->client &&
	       worker->state != SAFEDMA_WORKER_ENDING && process_is_alive(worker->process);
}

struct worker *spare_find(const struct device *device, const struct credentials *credentials)
{
	struct worker *worker;

	TAILQ_FOREACH(worker, &workers, link) {
		if (is_spare(worker, device) &&
		    credentials_equal(&worker->credentials, credentials))
			break;
	}
	return worker;
}

static void spares_make_room(const struct device *device)
{
	struct worker *worker, *oldest = NULL;
	unsigned int count = 0;

	TAILQ_FOREACH(worker, &workers, link) {
		if (is_spare(worker, device) && !count++)
			oldest = worker;
	}
	if (count >= MAX_SPARES_PER_DEVICE)
		worker_end(oldest);
}

/* NVIDIA's Multi-Process Service has one user at a time, and the next waits for all of its clients. */
static bool mps_is_running(void)
{
	char control[PATH_MAX];

	snprintf(control, sizeof(control), "%s/control",
		 variable("CUDA_MPS_PIPE_DIRECTORY") ?: "/tmp/nvidia-mps");
	return !access(control, F_OK);
}

/* An accelerator may allow one process without saying so, and a spare would lock others out. */
static bool wants_spares(const struct device *device)
{
	return settings.keep_spares && device->info.kind != BACKEND_DEVICE_ACCELERATOR &&
	       !(device->info.architecture && mps_is_running());
}

static void spare_start(struct device *device, const struct credentials *credentials)
{
	struct worker *worker;

	if (!wants_spares(device) || device_is_exclusive(device) ||
	    device_health(device) != SAFEDMA_HEALTH_OK || spare_find(device, credentials))
		return;
	spares_make_room(device);
	if (descriptors_check() || worker_start(&worker, device, credentials))
		log_error();
}

static int on_spare_due(__maybe_unused sd_event_source *source, __maybe_unused uint64_t usec,
			void *context)
{
	struct device *device = context;

	spare_start(device, &device->spare_credentials);
	return 0;
}

void spare_schedule(struct device *device, const struct credentials *credentials)
{
	if (settings.is_private ||
	    (!device->spare_timer && loop_add_timer(&device->spare_timer, on_spare_due, device)))
		return;
	device->spare_credentials = *credentials;
	loop_arm_timer(device->spare_timer, monotonic_ns() + SPARE_DELAY_NS);
}

void spare_replace(const struct worker *lost)
{
	spare_start(lost->device, &lost->credentials);
}

void spares_start_first(void)
{
	struct device *best = device_best(view_hidden(NULL));

	if (first_was_started || !best || settings.is_private)
		return;
	first_was_started = true;
	spare_start(best, credentials_own());
}

void spares_end(const struct device *device)
{
	struct worker *worker;

	TAILQ_FOREACH(worker, &workers, link) {
		if (is_spare(worker, device))
			worker_end(worker);
	}
}

void spares_renew(void)
{
	const struct device *device;

	for (size_t i = 0; (device = device_at(i)); i++)
		spares_end(device);
	first_was_started = false;
	spares_start_first();
}
