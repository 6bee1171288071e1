// SPDX-License-Identifier: MIT
#include "daemon/devices/driver.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "common/number.h"
#include "daemon/base/settings.h"
#include "daemon/clients/event.h"

static struct driver *drivers[MAX_DRIVERS];
static size_t driver_count;
static uint64_t refreshed_ns;
static void (*on_probed)(void);

static void driver_drop_process(struct driver *driver)
{
	struct process *process = driver_take_process(driver);

	if (process)
		process_kill(process);
}

/* Drivers reserve gigabytes of addresses, and do not say so when they cannot. */
static void blame_address_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY)
		error_remedy(
			"lift the limit of %s on address space (ulimit -v); if that does not help, %s",
			number_format_size(limit.rlim_cur).text, safedma_error_remedy());
}

/* With @status and this thread's error saying how it went. */
static void driver_end_probe(struct driver *driver, int status)
{
	bool absent = status == -ENODEV || status == -ENOTSUP ||
		      (status == -ENOENT && driver->spec.optional);
	bool is_new_fault =
		driver->health != SAFEDMA_HEALTH_BROKEN || driver->problem.errnum != -status;

	driver->probing = false;
	driver->probed_ns = monotonic_ns();
	driver->health = !status ? SAFEDMA_HEALTH_OK :
			 absent	 ? SAFEDMA_HEALTH_ABSENT :
				   SAFEDMA_HEALTH_BROKEN;
	/* A probe that failed says nothing of the devices that an earlier one found. */
	driver->has_news = driver->health != SAFEDMA_HEALTH_BROKEN;
	driver->problem = (struct error_record){ 0 };
	if (driver->health == SAFEDMA_HEALTH_BROKEN)
		blame_address_limit();
	if (status) {
		error_save(&driver->problem);
		driver->found_count = 0;
	}
	if (driver->health == SAFEDMA_HEALTH_BROKEN && is_new_fault && !driver->visibility)
		event_failure(SAFEDMA_DAEMON_EVENT_DRIVER_BROKEN, "", NULL);
	if (status || !settings.is_private)
		driver_drop_process(driver);
	else
		process_watch(driver->process, false);
	on_probed();
}

static int driver_note_device(struct driver *driver, const struct backend_device_info *info)
{
	struct backend_device_info *found;

	if (driver->found_count == PROTOCOL_MAX_DEVICES)
		return protocol_error("a probe found too many devices");
	found = reallocarray(driver->found, driver->found_count + 1, sizeof(*found));
	if (!found)
		return error_no_memory();
	driver->found = found;
	found[driver->found_count++] = *info;
	return 0;
}

static int on_probe_message(void *owner, const struct message *message)
{
	struct driver *driver = owner;

	if (driver->probing && message->type == MESSAGE_DEVICE)
		return driver_note_device(driver, &message->device);
	if (driver->probing && message->type == MESSAGE_ERROR)
		driver_end_probe(driver, error_restore(&message->error));
	else if (driver->probing && message->type == MESSAGE_DONE)
		driver_end_probe(driver, driver->found_count ? 0 :
							       error_set(ENODEV, "%s has no device",
									 driver->spec.library));
	else
		return protocol_error("a probe spoke out of turn");
	return 0;
}

static void on_probe_ended(void *owner)
{
	struct driver *driver = owner;
	struct error_record how;

	driver->process = NULL;
	if (!driver->probing)
		return;
	error_save(&how);
	error_set(how.errnum, "%s, asked for its devices, %s", driver->spec.library, how.message);
	driver_end_probe(
		driver,
		driver->spec.origin[0] ?
			error_remedy("reinstall that driver, or take it out of %s",
				     driver->spec.origin) :
			error_remedy(
				"look for the driver's faults in the kernel's log (dmesg), and reinstall it"));
}

void driver_probe(struct driver *driver)
{
	static const struct process_ops ops = { on_probe_message, on_probe_ended };
	static const struct message probe = { .type = MESSAGE_PROBE };

	if (driver->probing)
		return;
	driver_drop_process(driver);
	driver->found_count = 0;
	if (process_start(&driver->process, &driver->spec, driver->credentials,
			  driver->visibility)) {
		struct error_record cause;

		/* Whatever the errno, it does not mean that the driver is absent. */
		error_save(&cause);
		cause.errnum = EIO;
		error_restore(&cause);
		driver_end_probe(driver, error_context("cannot probe %s", driver->spec.library));
		return;
	}
	driver->probing = true;
	process_own(driver->process, &ops, driver);
	process_watch(driver->process, true);
	process_send(driver->process, &probe);
}

static void drivers_add(const struct backend_driver *spec)
{
	struct driver *driver;

	for (size_t i = 0; i < driver_count; i++) {
		const struct backend_driver *known = &drivers[i]->spec;
		bool by_name = known->optional || spec->optional;

		if (!strcmp(by_name ? basename(known->library) : known->library,
			    by_name ? basename(spec->library) : spec->library) &&
		    (spec->library[0] || !strcmp(known->origin, spec->origin)))
			return;
	}
	driver = driver_count < MAX_DRIVERS ? calloc(1, sizeof(*driver)) : NULL;
	if (!driver)
		return;
	driver->spec = *spec;
	driver->health = SAFEDMA_HEALTH_ABSENT;
	drivers[driver_count++] = driver;
}

void drivers_refresh(enum refresh which)
{
	struct backend_driver specs[MAX_DRIVERS];
	uint64_t now = monotonic_ns();
	size_t count;

	if (which == REFRESH_LACKING && refreshed_ns && now - refreshed_ns < PROBE_AGAIN_NS)
		return;
	refreshed_ns = now;
	count = backend_driver_list(specs, ARRAY_SIZE(specs));
	for (size_t i = 0; i < count; i++)
		drivers_add(&specs[i]);
	for (size_t i = 0; i < driver_count; i++) {
		struct driver *driver = drivers[i];
		bool is_due = !driver->probed_ns || now - driver->probed_ns >= PROBE_AGAIN_NS;

		if (which == REFRESH_ALL_NOW ||
		    (is_due && (which == REFRESH_ALL || driver->health != SAFEDMA_HEALTH_OK)))
			driver_probe(driver);
	}
}

void drivers_start(void (*probed)(void))
{
	on_probed = probed;
	drivers_refresh(REFRESH_ALL);
}

bool drivers_probing(enum backend_type type)
{
	/* One that hung the last time has had its wait. */
	for (size_t i = 0; i < driver_count; i++) {
		if (drivers[i]->probing && drivers[i]->spec.type == type &&
		    drivers[i]->problem.errnum != ETIMEDOUT)
			return true;
	}
	return false;
}

bool drivers_probing_any(void)
{
	return drivers_probing(BACKEND_CUDA) || drivers_probing(BACKEND_OPENCL);
}

struct driver *driver_at(size_t index)
{
	return index < driver_count ? drivers[index] : NULL;
}

struct process *driver_take_process(struct driver *driver)
{
	struct process *process = driver->process;

	if (!process || driver->probing)
		return NULL;
	driver->process = NULL;
	process_own(process, NULL, NULL);
	return process;
}

void driver_describe(const struct driver *driver, struct safedma_driver_info *info)
{
	*info = (struct safedma_driver_info){
		.size = sizeof(*info),
		.backend = backend_public(driver->spec.type),
		.health = driver->health,
		.device_count = driver->found_count,
	};
	TEXT_COPY(info->library,
		  driver->spec.library[0] ? driver->spec.library : driver->spec.origin);
	TEXT_COPY(info->version, driver->found_count ? driver->found->driver_version : "");
	TEXT_COPY(info->problem, driver->problem.message);
	TEXT_COPY(info->remedy, driver->problem.remedy);
}

void driver_free(struct driver *driver)
{
	if (!driver)
		return;
	driver->probing = false;
	driver_drop_process(driver);
	free(driver->found);
	free(driver);
}

void drivers_stop(void)
{
	while (driver_count)
		driver_free(drivers[--driver_count]);
}
