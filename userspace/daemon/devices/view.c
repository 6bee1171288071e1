// SPDX-License-Identifier: MIT
#include "daemon/devices/view.h"

#include <string.h>
#include <sys/queue.h>

#include "daemon/base/settings.h"
#include "daemon/system/credentials.h"

#define MAX_IDLE_VIEWS 32
/* Each is a process that no limit on workers counts. */
#define MAX_PROBING_PER_USER 8

struct view {
	TAILQ_ENTRY(view) link;
	unsigned int clients;
	struct credentials credentials;
	struct visibility visibility;
	/* By the driver's index; NULL for one that has no device to hide. */
	struct driver *probes[MAX_DRIVERS];
	/* By the device's index. A device keeps its name while the view has a client. */
	uint64_t visible;
	char names[PROTOCOL_MAX_DEVICES][DEVICE_NAME_SIZE];
};

/* The one that was last given up is at the head. */
static TAILQ_HEAD(, view) views = TAILQ_HEAD_INITIALIZER(views);
static struct visibility own;

void views_init(void)
{
	/* Even cut short, it shows that the daemon has settings. */
	if (visibility_read(&own))
		own.settings[sizeof(own.settings) - 1] = '\0';
}

static void view_free(struct view *view)
{
	for (size_t i = 0; i < ARRAY_SIZE(view->probes); i++)
		driver_free(view->probes[i]);
	TAILQ_REMOVE(&views, view, link);
	free(view);
}

static void views_trim(unsigned int keep)
{
	struct view *view, *next;
	unsigned int idle = 0;

	for (view = TAILQ_FIRST(&views); view; view = next) {
		next = TAILQ_NEXT(view, link);
		if (!view->clients && ++idle > keep)
			view_free(view);
	}
}

void views_stop(void)
{
	views_trim(0);
}

int view_get(struct view **out, const struct credentials *credentials,
	     const struct visibility *visibility)
{
	struct view *view;

	TAILQ_FOREACH(view, &views, link) {
		if (credentials_equal(&view->credentials, credentials) &&
		    !memcmp(&view->visibility, visibility, sizeof(*visibility)))
			break;
	}
	if (!view) {
		view = calloc(1, sizeof(*view));
		if (!view)
			return error_no_memory();
		view->credentials = *credentials;
		view->visibility = *visibility;
		TAILQ_INSERT_HEAD(&views, view, link);
	}
	view->clients++;
	*out = view;
	return 0;
}

void view_put(struct view *view)
{
	if (!view || --view->clients)
		return;
	view->visible = 0;
	memset(view->names, 0, sizeof(view->names));
	TAILQ_REMOVE(&views, view, link);
	TAILQ_INSERT_HEAD(&views, view, link);
	views_trim(MAX_IDLE_VIEWS);
}

static bool user_may_probe(uid_t uid)
{
	const struct view *view;
	unsigned int probing = 0;

	TAILQ_FOREACH(view, &views, link) {
		for (size_t i = 0; view->credentials.uid == uid && i < ARRAY_SIZE(view->probes);
		     i++)
			probing += view->probes[i] && view->probes[i]->probing;
	}
	return probing < MAX_PROBING_PER_USER;
}

static bool driver_has_card(const struct driver *driver)
{
	const struct device *device;

	for (size_t i = 0; (device = device_at(i)); i++) {
		if (device->driver == driver && device->info.kind != BACKEND_DEVICE_CPU)
			return true;
	}
	return false;
}

/* Returns whether the view's copy of that driver is up to date. */
static bool view_probe(struct view *view, size_t index, uint64_t request_ns)
{
	const struct driver *driver = driver_at(index);
	struct driver *probe = view->probes[index];

	if (!probe) {
		probe = view->probes[index] = calloc(1, sizeof(*probe));
		if (!probe)
			return true;
		probe->spec = driver->spec;
		probe->credentials = &view->credentials;
		probe->visibility = &view->visibility;
	}
	if (probe->probing)
		return false;
	if (probe->probed_ns >= driver->probed_ns &&
	    (probe->health == SAFEDMA_HEALTH_OK || probe->probed_ns + PROBE_AGAIN_NS > request_ns))
		return true;
	if (!user_may_probe(view->credentials.uid))
		return false;
	driver_probe(probe);
	return !probe->probing;
}

static bool view_has_given(const struct view *view, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(view->names); i++) {
		if (!strcmp(view->names[i], name))
			return true;
	}
	return false;
}

static void view_show(struct view *view, const struct device *device, unsigned int number)
{
	char name[DEVICE_NAME_SIZE];

	view->visible |= 1ULL << device->index;
	if (view->names[device->index][0])
		return;
	do
		device_format_name(name, device->info.type, number++);
	while (view_has_given(view, name));
	TEXT_COPY(view->names[device->index], name);
}

/* @number is the next one for the driver's back end. */
static void view_show_driver(struct view *view, size_t index, unsigned int *number)
{
	const struct driver *probe = view->probes[index];
	struct driver *driver = driver_at(index);
	const struct device *device;

	for (size_t i = 0; !probe && (device = device_at(i)); i++) {
		if (device->driver == driver && device->info.kind == BACKEND_DEVICE_CPU)
			view_show(view, device, (*number)++);
	}
	for (size_t i = 0; probe && i < probe->found_count; i++, ++*number) {
		/* No client gets a device that the daemon's own settings keep from it. */
		device =
			device_recognise(driver, probe, &probe->found[i], !visibility_is_set(&own));
		if (device)
			view_show(view, device, *number);
	}
}

bool view_refresh(struct view *view, uint64_t request_ns)
{
	unsigned int numbers[] = { [BACKEND_CUDA] = 0, [BACKEND_OPENCL] = 0 };
	const struct driver *driver;
	bool ready = true;

	if (!view)
		return true;
	if (drivers_probing_any())
		return false;
	for (size_t i = 0; (driver = driver_at(i)); i++) {
		if (driver_has_card(driver) && !view_probe(view, i, request_ns))
			ready = false;
	}
	if (!ready)
		return false;
	view->visible = 0;
	for (size_t i = 0; (driver = driver_at(i)); i++)
		view_show_driver(view, i, &numbers[driver->spec.type]);
	return true;
}

const char *view_name(const struct view *view, const struct device *device)
{
	if (!view)
		return device->visibility ? NULL : device->name;
	return view->visible >> device->index & 1 ? view->names[device->index] : NULL;
}

uint64_t view_hidden(const struct view *view)
{
	const struct device *device;
	uint64_t hidden = 0;

	for (size_t i = 0; (device = device_at(i)); i++)
		hidden |= (uint64_t)!view_name(view, device) << i;
	return hidden;
}

struct device *view_device_named(const struct view *view, const char *name)
{
	struct device *device;

	for (size_t i = 0; (device = device_at(i)); i++) {
		const char *its = view_name(view, device);

		if (its && !strcmp(its, name))
			break;
	}
	return device;
}

struct device *view_device_numbered(const struct view *view, enum backend_type type,
				    unsigned int number)
{
	char name[DEVICE_NAME_SIZE];

	device_format_name(name, type, number);
	return view_device_named(view, name);
}

const struct driver *view_driver_at(const struct view *view, size_t index)
{
	const struct driver *driver = driver_at(index);

	return driver && view && view->probes[index] ? view->probes[index] : driver;
}

void view_describe(const struct view *view, const struct device *device,
		   struct safedma_device_info *info)
{
	const struct device *twin = device->twin;
	const char *same_as = twin && !twin->has_left ? view_name(view, twin) : NULL;

	device_describe(device, info);
	TEXT_COPY(info->name, view_name(view, device) ?: device->name);
	TEXT_COPY(info->same_as, same_as ?: "");
}

const char *view_setting(const struct view *view)
{
	if (view)
		return view->visibility.settings;
	return settings.is_private ? own.settings : "";
}
