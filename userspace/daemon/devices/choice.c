// SPDX-License-Identifier: MIT
#include "daemon/devices/choice.h"

#include <string.h>

#include "common/nodes.h"
#include "daemon/devices/pairing.h"
#include "daemon/devices/view.h"

/* How long a broken device is left alone, by requests that name it and by those that do not. */
#define RETRY_NAMED_NS (2 * NS_PER_S)
#define RETRY_UNNAMED_NS (30 * NS_PER_S)

static bool device_rests(const struct device *device, uint64_t period_ns)
{
	return device->broken_ns && monotonic_ns() - device->broken_ns < period_ns;
}

static bool request_excludes_type(const struct request *request, enum backend_type type)
{
	return request->open.flags & (type == BACKEND_CUDA ? OPEN_NO_CUDA : OPEN_NO_OPENCL);
}

static bool request_excludes(const struct request *request, const struct device *device)
{
	return request_excludes_type(request, device->info.type);
}

/* Only one that could have run the program is worth the user's attention. */
static const struct driver *broken_driver(const struct request *request)
{
	const struct driver *driver;

	for (size_t i = 0; (driver = view_driver_at(request->view, i)); i++) {
		if (driver->health == SAFEDMA_HEALTH_BROKEN &&
		    !request_excludes_type(request, driver->spec.type))
			break;
	}
	return driver;
}

/* Sets an error that says what keeps the request from a GPU, if anything does. */
static int explain_missing_gpu(const struct request *request)
{
	const struct driver *driver = broken_driver(request);
	const struct device *device;

	if (request->failed)
		return error_restore(&request->failure);
	for (size_t i = 0; (device = device_at(i)); i++) {
		if (view_name(request->view, device) && !request_excludes(request, device) &&
		    device_health(device) != SAFEDMA_HEALTH_OK)
			return error_restore(&device->problem);
	}
	if (driver)
		return error_restore(&driver->problem);
	for (size_t i = 0; (device = device_at(i)); i++) {
		const char *name = view_name(request->view, device);

		if (!name || device->info.kind == BACKEND_DEVICE_CPU ||
		    !request_excludes(request, device))
			continue;
		error_set(ENODEV, "the program has no form for %s", name);
		return error_remedy("give it both a CUDA and an OpenCL form");
	}
	return 0;
}

static int refuse_no_device(void)
{
	struct error_record record;

	error_save(&record);
	record.errnum = ENODEV;
	error_restore(&record);
	return error_figures(SAFEDMA_CODE_NO_DEVICE, 0, 0);
}

static int refuse_unnamed(const struct request *request)
{
	const char *kind = request->open.flags & OPEN_NO_OPENCL ? "CUDA " :
			   request->open.flags & OPEN_NO_CUDA	? "OpenCL " :
								  "";

	if (request->failed && request->failure.errnum == EBUSY)
		return error_restore(&request->failure);
	if (explain_missing_gpu(request)) {
		error_context("no %sdevice can be used", kind);
	} else if (*view_setting(request->view)) {
		error_set(ENODEV, "no %sdevice is visible with %s", kind,
			  view_setting(request->view));
		error_remedy(
			"change that variable, or unset it; 'safedma doctor' tells of each driver");
	} else {
		error_set(ENODEV, "this machine has no %sdevice%s", kind,
			  *kind ? ", which the program needs" : "");
		error_remedy("%s; 'safedma doctor' tells of each driver",
			     request->open.flags & OPEN_NO_OPENCL ?
				     "install NVIDIA's driver, or give the program an OpenCL form" :
				     "install an OpenCL driver, such as pocl-opencl-icd");
	}
	return refuse_no_device();
}

static void list_names(const struct view *view, enum backend_type type, char *names, size_t size)
{
	for (unsigned int number = 0; number < PROTOCOL_MAX_DEVICES; number++) {
		const struct device *device = view_device_numbered(view, type, number);
		size_t used = strlen(names);

		if (device && !device->has_left)
			snprintf(names + used, size - used, "%s%s", used ? ", " : "",
				 view_name(view, device));
	}
}

static int refuse_name(const struct request *request)
{
	const char *name = request->open.name, *setting = view_setting(request->view);
	enum backend_type type = strncmp(name, "cuda", 4) ? BACKEND_OPENCL : BACKEND_CUDA;
	const struct driver *driver;
	char names[400] = "";

	for (size_t i = 0; (driver = view_driver_at(request->view, i)); i++) {
		if (driver->spec.type != type || driver->health != SAFEDMA_HEALTH_BROKEN)
			continue;
		error_restore(&driver->problem);
		error_context("there is no device '%s'", name);
		return refuse_no_device();
	}
	list_names(request->view, BACKEND_CUDA, names, sizeof(names));
	list_names(request->view, BACKEND_OPENCL, names, sizeof(names));
	error_set(ENODEV, "there is no device '%s'%s%s", name, *setting ? " with " : "", setting);
	if (*names)
		error_remedy("name one that 'safedma devices' lists: %s", names);
	else
		error_remedy("there is none at all; 'safedma doctor' tells of each driver");
	return refuse_no_device();
}

static int choose_named(const struct request *request, struct device **chosen)
{
	const char *name = request->open.name;
	struct device *device = view_device_named(request->view, name);
	bool twin = request->open.flags & OPEN_TWIN;

	if (device && twin)
		device = device->twin && view_name(request->view, device->twin) ? device->twin :
										  NULL;
	if ((!device || device->has_left) &&
	    drivers_probing(!twin && !strncmp(name, "cuda", 4) ? BACKEND_CUDA : BACKEND_OPENCL))
		return WAITING;
	if (!device)
		return refuse_name(request);
	if (request->failed)
		return error_restore(&request->failure);
	if (device->has_left || device_rests(device, RETRY_NAMED_NS))
		return error_restore(&device->problem);
	*chosen = device;
	return 0;
}

static uint64_t devices_ruled_out(const struct request *request)
{
	uint64_t skip = request->open.skip | request->failed | view_hidden(request->view);
	const struct device *device;

	for (size_t i = 0; (device = device_at(i)); i++) {
		if (request_excludes(request, device) || device_rests(device, RETRY_UNNAMED_NS))
			skip |= 1ULL << i;
	}
	return skip;
}

static int choose_best(const struct request *request, struct device **chosen)
{
	struct device *device = device_best(devices_ruled_out(request));

	/* No driver that is still being probed can better a CUDA device. */
	if ((!device || device->info.type != BACKEND_CUDA) && drivers_probing_any())
		return WAITING;
	*chosen = device;
	return device ? 0 : refuse_unnamed(request);
}

static int choose_paired(const struct request *request, struct device **chosen)
{
	const struct pairing *pairing;

	if (drivers_probing_any())
		return WAITING;
	pairings_refresh();
	pairing = pairing_of_card(request->open.name);
	if (!pairing)
		return node_no_card(request->open.name);
	*chosen = pairing_choose(pairing, devices_ruled_out(request));
	return *chosen ? 0 : refuse_unnamed(request);
}

int choice_make(const struct request *request, struct device **chosen)
{
	if (request->open.flags & OPEN_PAIRED)
		return choose_paired(request, chosen);
	return request->open.name[0] ? choose_named(request, chosen) : choose_best(request, chosen);
}

/* Whether the user who named no device would expect a better one than @device. */
static bool is_second_best(const struct request *request, const struct device *device)
{
	const struct driver *driver = broken_driver(request);
	const struct device *other;

	if (open_names_device(&request->open) || device->info.type == BACKEND_CUDA)
		return false;
	if (device->info.kind == BACKEND_DEVICE_CPU)
		return true;
	if (request->open.flags & OPEN_NO_CUDA)
		return false;
	for (size_t i = 0; (other = device_at(i)); i++) {
		if (other->info.type == BACKEND_CUDA && view_name(request->view, other) &&
		    (other->broken_ns || request->failed >> i & 1))
			return true;
	}
	return driver && driver->spec.type == BACKEND_CUDA;
}

static int explain_other_than_paired(const struct request *request, const struct device *device)
{
	const struct pairing *pairing = pairing_of_card(request->open.name);
	const struct device *paired = pairing ? pairing->device : NULL;

	if (!paired)
		return 0;
	if (request->failed)
		return error_restore(&request->failure);
	if (!view_name(request->view, paired))
		return error_set(ENODEV, "the device of %s is not visible with %s",
				 pairing->card.name, view_setting(request->view));
	if (device != paired && device != paired->twin &&
	    (request_excludes(request, paired) || request->open.skip >> paired->index & 1))
		return error_set(ENODEV, "%s, the device of %s, cannot run the program",
				 view_name(request->view, paired), pairing->card.name);
	if (pairing->record.flags & SAFEDMA_PAIRING_IS_FALLBACK)
		return error_set(ENODEV, "%s", pairing->record.reason);
	return 0;
}

int choice_explain(const struct request *request, const struct device *device)
{
	int ret = is_second_best(request, device) ? explain_missing_gpu(request) : 0;

	if (ret || !(request->open.flags & OPEN_PAIRED))
		return ret;
	return explain_other_than_paired(request, device);
}
