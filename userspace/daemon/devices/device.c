// SPDX-License-Identifier: MIT
#include "daemon/devices/device.h"

#include <stdio.h>
#include <string.h>

#include "daemon/clients/event.h"

static struct device *devices[PROTOCOL_MAX_DEVICES];
static size_t device_count;

void device_format_name(char name[DEVICE_NAME_SIZE], enum backend_type type, unsigned int number)
{
	snprintf(name, DEVICE_NAME_SIZE, "%s:%u", type == BACKEND_CUDA ? "cuda" : "opencl", number);
}

static void device_find_twin(struct device *device, struct device *other)
{
	if (device->twin || other->twin || !backend_device_same_card(&device->info, &other->info))
		return;
	device->twin = other;
	other->twin = device;
	/* OpenCL does not tell of a compute mode. */
	device->info.flags |= other->info.flags & BACKEND_DEVICE_EXCLUSIVE;
	other->info.flags |= device->info.flags & BACKEND_DEVICE_EXCLUSIVE;
}

static void device_announce(struct device *device)
{
	event_note(SAFEDMA_DAEMON_EVENT_DEVICE_FOUND, device->name, NULL, "found %s",
		   device->info.name);
	if (device->info.flags & BACKEND_DEVICE_PROHIBITED) {
		error_set(ENODEV, "%s is in the compute mode that admits no process", device->name);
		error_remedy("have its administrator run 'nvidia-smi -c DEFAULT'");
		device_mark_broken(device);
	}
}

static struct device *device_add(struct driver *driver, const struct backend_device_info *info)
{
	struct device *device =
		device_count < ARRAY_SIZE(devices) ? calloc(1, sizeof(*device)) : NULL;
	unsigned int number = 0;

	if (!device) {
		error_set(ENOSPC, "%s is left out: the daemon has no room for another device",
			  info->name);
		event_failure(SAFEDMA_DAEMON_EVENT_DEVICE_BROKEN, "", NULL);
		return NULL;
	}
	device->index = device_count;
	device->driver = driver;
	device->info = *info;
	for (size_t i = 0; i < device_count; i++) {
		if (devices[i]->info.type == info->type)
			number++;
		else
			device_find_twin(device, devices[i]);
	}
	device_format_name(device->name, info->type, number);
	devices[device_count++] = device;
	device_announce(device);
	return device;
}

/* A CPU has neither a UUID nor an address, and nor has a card that does not answer. */
static bool has_identity(const struct backend_device_info *info)
{
	return backend_device_same_card(info, info);
}

bool device_is(const struct device *device, const struct backend_device_info *info)
{
	if (has_identity(&device->info) && has_identity(info))
		return backend_device_same_card(&device->info, info);
	return device->info.ordinal == info->ordinal;
}

static void device_forget_problem(struct device *device)
{
	device->broken_ns = 0;
	device->problem = (struct error_record){ 0 };
}

static void device_find_again(struct device *device, const struct backend_device_info *info)
{
	/* A twin, or a refusal, may have shown what the driver does not tell. */
	uint32_t exclusive = device->info.flags & BACKEND_DEVICE_EXCLUSIVE;

	/* Its workers may have failed only by looking in its old place. */
	if (device->has_left || device->info.ordinal != info->ordinal)
		device_forget_problem(device);
	if (has_identity(info) || !has_identity(&device->info))
		device->info = *info;
	device->info.flags |= exclusive;
	if (device->has_left)
		device_announce(device);
	device->has_left = false;
}

/* Workers in use stay: if the hardware has gone, they fail with their driver's own words. */
static void device_leave(struct device *device)
{
	device_forget_problem(device);
	device->has_left = true;
	error_set(ENODEV, "%s (%s) has left: its driver no longer finds it", device->name,
		  device->info.name);
	error_remedy("see the kernel's log (dmesg), or name one that 'safedma devices' lists");
	error_figures(SAFEDMA_CODE_NO_DEVICE, 0, 0);
	error_save(&device->problem);
	event_failure(SAFEDMA_DAEMON_EVENT_DEVICE_LEFT, device->name, NULL);
}

static struct device *device_adopt(struct device *known, struct driver *driver,
				   const struct driver *probe,
				   const struct backend_device_info *info)
{
	struct visibility *visibility = malloc(sizeof(*visibility));
	struct device *device = visibility ? known ?: device_add(driver, info) : NULL;

	if (!device) {
		free(visibility);
		return NULL;
	}
	device_find_again(device, info);
	free(device->visibility);
	device->visibility = visibility;
	*visibility = *probe->visibility;
	return device;
}

struct device *device_recognise(struct driver *driver, const struct driver *probe,
				const struct backend_device_info *info, bool may_add)
{
	/* Without an identity only its place tells, and that holds only if none is hidden. */
	bool by_place = !has_identity(info) && probe->found_count == driver->found_count;
	struct device *known = NULL;

	for (size_t i = 0; !known && i < device_count; i++) {
		const struct backend_device_info *other = &devices[i]->info;

		if (devices[i]->driver == driver &&
		    (by_place ? other->ordinal == info->ordinal :
				backend_device_same_card(other, info) ||
					(other->kind == BACKEND_DEVICE_CPU &&
					 info->kind == other->kind)))
			known = devices[i];
	}
	if (known && !known->has_left && !known->visibility)
		return known;
	return may_add && has_identity(info) ? device_adopt(known, driver, probe, info) : NULL;
}

static void devices_take_from(struct driver *driver)
{
	const size_t known = device_count;
	uint64_t unseen = 0;

	for (size_t i = 0; i < known; i++)
		unseen |= (uint64_t)(devices[i]->driver == driver) << i;
	for (size_t k = 0; k < driver->found_count; k++) {
		const struct backend_device_info *info = &driver->found[k];
		size_t i = 0;

		while (i < known && !(unseen >> i & 1 && device_is(devices[i], info)))
			i++;
		if (i < known) {
			unseen &= ~(1ULL << i);
			device_find_again(devices[i], info);
			free(devices[i]->visibility);
			devices[i]->visibility = NULL;
		} else {
			device_add(driver, info);
		}
	}
	for (size_t i = 0; i < known; i++) {
		if (unseen >> i & 1 && !devices[i]->has_left && !devices[i]->visibility)
			device_leave(devices[i]);
	}
}

/* OpenCL devices are numbered in their drivers' order, whichever probe ends first. */
void devices_update(void)
{
	struct driver *driver;
	bool held = false;

	for (size_t i = 0; (driver = driver_at(i)); i++) {
		if (driver->spec.type == BACKEND_OPENCL && !driver->probed_ns)
			held = true;
		if (held || driver->probing || !driver->has_news)
			continue;
		driver->has_news = false;
		devices_take_from(driver);
	}
}

struct device *device_at(size_t index)
{
	return index < device_count ? devices[index] : NULL;
}

unsigned int device_rank(const struct device *device)
{
	if (device->info.kind == BACKEND_DEVICE_GPU)
		return device->info.type == BACKEND_CUDA ? 0 : 1;
	return device->info.kind == BACKEND_DEVICE_ACCELERATOR ? 2 : 3;
}

static unsigned int device_load(const struct device *device)
{
	return device->workers_in_use + (device->twin ? device->twin->workers_in_use : 0);
}

static bool device_is_better(const struct device *a, const struct device *b)
{
	if (device_rank(a) != device_rank(b))
		return device_rank(a) < device_rank(b);
	if (device_load(a) != device_load(b))
		return device_load(a) < device_load(b);
	return a->last_grant < b->last_grant;
}

struct device *device_best(uint64_t skip)
{
	struct device *best = NULL;

	for (size_t i = 0; i < device_count; i++) {
		if (!devices[i]->has_left && !(skip >> i & 1) &&
		    (!best || device_is_better(devices[i], best)))
			best = devices[i];
	}
	return best;
}

void device_mark_broken(struct device *device)
{
	if (!device->broken_ns)
		event_failure(SAFEDMA_DAEMON_EVENT_DEVICE_BROKEN, device->name, NULL);
	device->broken_ns = monotonic_ns();
	error_save(&device->problem);
}

void device_mark_working(struct device *device)
{
	event_note(SAFEDMA_DAEMON_EVENT_DEVICE_FOUND, device->name, NULL, "%s works again",
		   device->info.name);
	device_forget_problem(device);
}

static uint64_t public_flags(uint32_t flags)
{
	return (flags & BACKEND_DEVICE_COMPILER ? SAFEDMA_DEVICE_COMPILER : 0) |
	       (flags & BACKEND_DEVICE_POOLS ? SAFEDMA_DEVICE_POOLS : 0) |
	       (flags & BACKEND_DEVICE_POOL_STATISTICS ? SAFEDMA_DEVICE_POOL_STATISTICS : 0) |
	       (flags & BACKEND_DEVICE_EXPORTS ? SAFEDMA_DEVICE_EXPORTS : 0) |
	       (flags & BACKEND_DEVICE_EXCLUSIVE ? SAFEDMA_DEVICE_EXCLUSIVE : 0) |
	       (flags & BACKEND_DEVICE_HOST_MEMORY ? SAFEDMA_DEVICE_HOST_MEMORY : 0);
}

static enum safedma_device_type public_type(enum backend_device_kind kind)
{
	if (kind == BACKEND_DEVICE_GPU)
		return SAFEDMA_DEVICE_GPU;
	return kind == BACKEND_DEVICE_CPU ? SAFEDMA_DEVICE_CPU : SAFEDMA_DEVICE_ACCELERATOR;
}

enum safedma_health device_health(const struct device *device)
{
	if (device->has_left)
		return SAFEDMA_HEALTH_ABSENT;
	return device->broken_ns ? SAFEDMA_HEALTH_BROKEN : SAFEDMA_HEALTH_OK;
}

void device_describe(const struct device *device, struct safedma_device_info *info)
{
	const struct backend_device_info *known = &device->info;

	*info = (struct safedma_device_info){
		.size = sizeof(*info),
		.backend = backend_public(known->type),
		.type = public_type(known->kind),
		.health = device_health(device),
		.flags = public_flags(known->flags),
		.memory_bytes = known->memory_size,
		.max_buffer_bytes = known->max_allocation,
		.local_memory_bytes = known->local_memory_size,
		.compute_units = known->compute_units,
		.max_group_size = known->max_group_size,
		.architecture = known->architecture,
		.cuda_version = known->cuda_version,
		.workers = device->workers_in_use,
		.workers_lost = device->counters.of[COUNTER_WORKERS_LOST],
	};
	memcpy(info->max_local, known->max_local, sizeof(info->max_local));
	TEXT_COPY(info->model, known->name);
	snprintf(info->driver, sizeof(info->driver), "%s %s", known->platform,
		 known->driver_version);
	TEXT_COPY(info->bus_address, known->pci_address);
	TEXT_COPY(info->problem, device->problem.message);
	TEXT_COPY(info->remedy, device->problem.remedy);
}

void devices_stop(void)
{
	while (device_count) {
		loop_remove(&devices[--device_count]->spare_timer);
		free(devices[device_count]->visibility);
		free(devices[device_count]);
	}
}
