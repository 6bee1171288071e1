// SPDX-License-Identifier: MIT
/* safedma inspect */
#include <ctype.h>

#include "cli/command.h"
#include "cli/fleet.h"
#include "cli/inspect/libraries.h"
#include "cli/inspect/print.h"
#include "cli/inspect/verdict.h"
#include "cli/report.h"
#include "cli/text.h"
#include "common/error.h"

#define MAX_TARGETS 64
#define OLDEST_DRIVER_MAJOR 11

struct target {
	struct image_target target;
	/* Empty for one that --for names. */
	char device[32];
	/* The first file with images, of which none fits. */
	const char *unfit_path;
};

struct inspection {
	struct target targets[MAX_TARGETS];
	size_t target_count;
	unsigned int driver;
	bool named;
	bool libraries;
	bool json;
	bool found_images;
};

/* Takes up to @max_digits digits from the start of *@text. */
static bool digits_take(const char **text, int max_digits, unsigned int *value)
{
	int digits = 0;

	for (*value = 0; digits < max_digits && isdigit((unsigned char)**text); digits++)
		*value = *value * 10 + (*(*text)++ - '0');
	return digits;
}

static bool prefix_take(const char **text, const char *prefix)
{
	bool found = !strncasecmp(*text, prefix, strlen(prefix));

	*text += found ? strlen(prefix) : 0;
	return found;
}

/* "sm_61", "61" or "6.1". A GPU is not 'a' or 'f', but people name it by what they build for it. */
static bool arch_parse(const char *text, unsigned int *arch)
{
	unsigned int minor;

	if (!prefix_take(&text, "sm_") && !prefix_take(&text, "sm"))
		prefix_take(&text, "compute_");
	if (!digits_take(&text, 3, arch))
		return false;
	if (prefix_take(&text, ".")) {
		if (!digits_take(&text, 1, &minor))
			return false;
		*arch = *arch * 10 + minor;
	}
	if (!prefix_take(&text, "a"))
		prefix_take(&text, "f");
	return !*text && *arch >= 20 && *arch < 1000;
}

static bool driver_parse(const char *text, unsigned int *driver)
{
	unsigned int major, minor = 0;

	if (!digits_take(&text, 2, &major) ||
	    (prefix_take(&text, ".") && !digits_take(&text, 2, &minor)))
		return false;
	*driver = major * 1000 + minor * 10;
	return !*text && major >= OLDEST_DRIVER_MAJOR;
}

static int target_take(const struct option_row *row, char *text)
{
	struct inspection *inspection = row->target;

	if (inspection->target_count == MAX_TARGETS)
		return error_set(EINVAL, "--for may be given at most %d times", MAX_TARGETS);
	if (!arch_parse(text, &inspection->targets[inspection->target_count++].target.arch))
		return error_set(EINVAL, "--for takes an architecture such as sm_61, not '%s'",
				 text);
	return 0;
}

static int driver_take(const struct option_row *row, char *text)
{
	if (driver_parse(text, row->target))
		return 0;
	return error_set(
		EINVAL,
		"--driver takes the CUDA version that nvidia-smi shows, 11.0 or later, not '%s'",
		text);
}

/* The images can be listed all the same, so no trouble here is a failure. */
static void machine_targets_add(struct inspection *inspection)
{
	struct fleet fleet;

	if (fleet_get(&fleet, NULL))
		command_note("cannot list this machine's devices: %s", safedma_error_message());
	for (size_t i = 0; i < fleet.device_count && inspection->target_count < MAX_TARGETS; i++) {
		const struct safedma_device_info *device = &fleet.devices[i];
		struct target *target = &inspection->targets[inspection->target_count];

		if (device->backend != SAFEDMA_BACKEND_CUDA || !device->architecture)
			continue;
		target->target =
			(struct image_target){ device->architecture, device->cuda_version };
		TEXT_COPY(target->device, device->name);
		inspection->target_count++;
	}
	fleet_free(&fleet);
	if (!inspection->target_count)
		command_note("no CUDA device is here; ask about one with --for, as in --for sm_86");
}

static json_t *verdicts_json(struct inspection *inspection, const struct binary *binary)
{
	json_auto_t *verdicts = json_array();

	for (size_t i = 0; binary->images.count && i < inspection->target_count; i++) {
		struct target *each = &inspection->targets[i];
		const struct image_target target = { each->target.arch,
						     inspection->driver ?: each->target.driver };
		json_t *verdict = verdict_for(binary, target, each->device);

		if (!report_flag(verdict, "fits") && !each->unfit_path)
			each->unfit_path = binary->path;
		if (report_append(verdicts, verdict))
			return NULL;
	}
	return json_incref(verdicts);
}

static json_t *file_json(struct inspection *inspection, const struct binary *binary)
{
	static const char *const formats[] = {
		[IMAGE_FORMAT_PTX] = "ptx",	    [IMAGE_FORMAT_CUBIN] = "cubin",
		[IMAGE_FORMAT_FATBIN] = "fatbin",   [IMAGE_FORMAT_ELF] = "elf",
		[IMAGE_FORMAT_ARCHIVE] = "archive",
	};

	/* clang-format off */
	return json_pack("{so ss sI so so}",
		"path", text_json(binary->path),
		"format", formats[binary->images.format],
		"units", (json_int_t)binary->images.units,
		"images", verdict_images(&binary->images),
		"targets", verdicts_json(inspection, binary));
	/* clang-format on */
}

static int report_print(struct inspection *inspection, const struct binary *first, json_t *missing)
{
	json_auto_t *libraries = json_array();
	json_auto_t *report = json_pack("{si}", "version", REPORT_VERSION);
	int ret = json_object_update_new(report, file_json(inspection, first)) ? error_no_memory() :
										 0;

	for (const struct binary *each = first->next; !ret && each; each = each->next)
		ret = report_append(libraries, file_json(inspection, each));
	if (!ret)
		ret = report_set(report, "libraries", json_incref(libraries));
	if (!ret)
		ret = report_set(report, "missing_libraries", json_incref(missing));
	if (ret)
		return ret;
	return inspection->json ? text_print_json(json_incref(report), false) :
				  inspect_print(report);
}

static int named_targets_check(const struct inspection *inspection, const struct binary *first)
{
	if (!inspection->found_images) {
		error_set(ENOEXEC, "'%s' holds no CUDA image", first->path);
		if (inspection->libraries || first->images.format != IMAGE_FORMAT_ELF)
			return error_remedy("it may load its kernels from other files as it runs");
		return error_remedy("--libraries looks in the libraries that it links");
	}
	for (size_t i = 0; i < inspection->target_count; i++) {
		const struct target *each = &inspection->targets[i];

		if (each->unfit_path)
			return error_set(ENOEXEC, "nothing in '%s' fits sm_%u", each->unfit_path,
					 each->target.arch);
	}
	return 0;
}

static int inspect(struct inspection *inspection, const char *path)
{
	json_auto_t *missing = json_array();
	struct binary *first;
	int ret = binary_open(path, NULL, &first);

	if (!ret && inspection->libraries)
		ret = libraries_add(first, missing);
	inspection->found_images = !ret && binary_holds_images(first);
	if (!ret && !inspection->named && inspection->found_images)
		machine_targets_add(inspection);
	if (!ret)
		ret = report_print(inspection, first, missing);
	fflush(stdout);
	if (!ret && inspection->named)
		ret = named_targets_check(inspection, first);
	binary_close(first);
	return ret;
}

static int inspect_run(int argc, char **argv)
{
	struct inspection inspection = {};
	const struct option_row rows[] = {
		OPTION_CALL("--for", target_take, &inspection, .given = &inspection.named),
		OPTION_CALL("--driver", driver_take, &inspection.driver),
		OPTION_FLAG("--libraries", &inspection.libraries),
		OPTION_JSON(&inspection.json),
		{},
	};
	struct operands operands;

	if (options_parse(argc, argv, rows, &operands))
		return EXIT_USAGE;
	if (operands.count != 1)
		return command_usage("name one file");
	return command_finish(inspect(&inspection, operands.words[0]));
}

static const struct command inspect_command = {
	.name = "inspect",
	.synopsis = "FILE [--for sm_61] [--driver 11.6] [--libraries] [--json]",
	.summary = "List the CUDA images in a file, and say where they run",
	.help = "FILE is a cubin, PTX, a fatbin, an executable or a library. It is never run.\n\n"
		"  --for ARCH         judge for this GPU, not this machine's; exit 1 if nothing fits\n"
		"  --driver VERSION   judge for a driver of this CUDA version\n"
		"  --libraries        look in the libraries that it links, too\n" REPORT_HELP,
	.run = inspect_run,
};
COMMAND_REGISTER(inspect_command);
