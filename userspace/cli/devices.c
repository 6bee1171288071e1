// SPDX-License-Identifier: MIT
/* safedma devices */

#include "cli/command.h"
#include "cli/fleet.h"
#include "common/number.h"
#include "cli/report.h"
#include "cli/table.h"
#include "cli/text.h"
#include "common/error.h"
#include "image/image.h"

static const char *backend_name(uint32_t backend)
{
	return backend == SAFEDMA_BACKEND_CUDA ? "cuda" : "opencl";
}

static const char *type_name(uint32_t type)
{
	if (type == SAFEDMA_DEVICE_GPU)
		return "gpu";
	return type == SAFEDMA_DEVICE_CPU ? "cpu" : "accelerator";
}

static struct image_text architecture_name(const struct safedma_device_info *device)
{
	const struct image native = { .kind = IMAGE_CUBIN, .arch = device->architecture };

	return native.arch ? image_arch_name(&native) : (struct image_text){};
}

static json_t *device_json(const struct safedma_device_info *device)
{
	/* clang-format off */
	return json_pack("{so ss ss so so so so so so sI sI sI si si s[iii] sb sb sb sb sb si si ss so so}",
		"name", text_json(device->name),
		"backend", backend_name(device->backend),
		"type", type_name(device->type),
		"model", text_json(device->model),
		"same_as", report_text_or_null(device->same_as),
		"bus_address", report_text_or_null(device->bus_address),
		"driver", text_json(device->driver),
		"architecture", report_text_or_null(architecture_name(device).text),
		"cuda_version", report_text_or_null(
			device->cuda_version ? image_version_name(device->cuda_version).text : ""),
		"memory_bytes", (json_int_t)device->memory_bytes,
		"max_buffer_bytes", (json_int_t)device->max_buffer_bytes,
		"local_memory_bytes", (json_int_t)device->local_memory_bytes,
		"compute_units", device->compute_units,
		"max_group_size", device->max_group_size,
		"max_local", device->max_local[0], device->max_local[1], device->max_local[2],
		"compiler", !!(device->flags & SAFEDMA_DEVICE_COMPILER),
		"pools", !!(device->flags & SAFEDMA_DEVICE_POOLS),
		"pool_statistics", !!(device->flags & SAFEDMA_DEVICE_POOL_STATISTICS),
		"exclusive", !!(device->flags & SAFEDMA_DEVICE_EXCLUSIVE),
		"host_memory", !!(device->flags & SAFEDMA_DEVICE_HOST_MEMORY),
		"worker_count", device->workers,
		"workers_lost", device->workers_lost,
		"health", fleet_health_name(device->health),
		"problem", report_text_or_null(device->problem),
		"remedy", report_text_or_null(device->remedy));
	/* clang-format on */
}

static json_t *driver_json(const struct safedma_driver_info *driver)
{
	/* clang-format off */
	return json_pack("{ss so so si ss so so}",
		"backend", backend_name(driver->backend),
		"library", text_json(driver->library),
		"version", report_text_or_null(driver->version),
		"device_count", driver->device_count,
		"health", fleet_health_name(driver->health),
		"problem", report_text_or_null(driver->problem),
		"remedy", report_text_or_null(driver->remedy));
	/* clang-format on */
}

static int print_json(const struct fleet *fleet)
{
	json_auto_t *devices = json_array(), *drivers = json_array();
	int ret = 0;

	for (size_t i = 0; !ret && i < fleet->device_count; i++)
		ret = report_append(devices, device_json(&fleet->devices[i]));
	for (size_t i = 0; !ret && i < fleet->driver_count; i++)
		ret = report_append(drivers, driver_json(&fleet->drivers[i]));
	if (ret)
		return ret;
	return text_print_json(json_pack("{si sO sO}", "version", REPORT_VERSION, "devices",
					 devices, "drivers", drivers),
			       false);
}

static int print_names(const struct fleet *fleet)
{
	for (size_t i = 0; i < fleet->device_count; i++) {
		if (fleet->devices[i].health == SAFEDMA_HEALTH_OK)
			text_print_line(stdout, "", fleet->devices[i].name);
	}
	return 0;
}

static void device_row(struct table *table, const struct safedma_device_info *device)
{
	table_add(table, "%s%s%s", device->name, *device->same_as ? ", " : "", device->same_as);
	table_add(table, "%s", type_name(device->type));
	table_add(table, "%s", device->model);
	table_add(table, "%s", device->architecture ? architecture_name(device).text : "-");
	table_add(table, "%s", number_format_size(device->memory_bytes).text);
	table_add(table, "%s", device->flags & SAFEDMA_DEVICE_POOLS ? "pool" : "plain");
	table_add(table, "%s", device->driver);
	table_add(table, "%s%s%s", fleet_health_name(device->health),
		  device->flags & SAFEDMA_DEVICE_COMPILER ? "" : ", no compiler",
		  device->flags & SAFEDMA_DEVICE_EXCLUSIVE ? ", one process at a time" : "");
}

static void problem_note(const char *subject, const char *problem, const char *remedy)
{
	command_note("%s: %s", subject, problem);
	text_print_block(stderr, "  ", remedy);
}

static int print_text(const struct fleet *fleet)
{
	struct table table = {
		.headings = { "NAME", "TYPE", "MODEL", "ARCH", "MEMORY", "ALLOCATION", "DRIVER",
			      "STATE" },
	};
	int ret;

	for (size_t i = 0; i < fleet->device_count; i++) {
		if (!fleet_device_repeats(&fleet->devices[i]))
			device_row(&table, &fleet->devices[i]);
	}
	ret = table_print(&table, "");
	fflush(stdout);
	for (size_t i = 0; i < fleet->device_count; i++) {
		const struct safedma_device_info *device = &fleet->devices[i];

		if (device->health != SAFEDMA_HEALTH_OK)
			problem_note(device->name, device->problem, device->remedy);
	}
	for (size_t i = 0; i < fleet->driver_count; i++) {
		const struct safedma_driver_info *driver = &fleet->drivers[i];

		if (driver->health == SAFEDMA_HEALTH_BROKEN)
			problem_note(driver->library, driver->problem, driver->remedy);
	}
	if (!fleet->device_count)
		command_note("there is no CUDA or OpenCL device; 'safedma doctor' says why");
	return ret;
}

static int devices_run(int argc, char **argv)
{
	bool json = false, names = false;
	const struct option_row rows[] = {
		OPTION_JSON(&json),
		OPTION_FLAG("--names", &names),
		{},
	};
	int (*print)(const struct fleet *fleet);
	struct fleet fleet;
	int ret;

	if (options_parse(argc, argv, rows, NULL))
		return EXIT_USAGE;
	if (json && names)
		return command_usage("give --json or --names, not both");
	print = json ? print_json : names ? print_names : print_text;
	ret = fleet_get(&fleet, NULL) ?: print(&fleet);
	fleet_free(&fleet);
	return command_finish(ret);
}

static const struct command devices_command = {
	.name = "devices",
	.synopsis = "[--json | --names]",
	.summary = "List the CUDA and OpenCL devices",
	.help = REPORT_HELP "  --names            print only the name of each device that works\n",
	.run = devices_run,
};
COMMAND_REGISTER(devices_command);
