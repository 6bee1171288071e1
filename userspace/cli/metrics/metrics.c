// SPDX-License-Identifier: MIT
/* safedma metrics */

#include "cli/command.h"
#include "cli/metrics/catalogue.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/status/gather.h"
#include "common/error.h"

static int part_print(FILE *stream, const struct part *part, json_t *report)
{
	json_t *member = part->member ? json_object_get(report, part->member) : report;
	json_auto_t *subjects =
		json_is_object(member) ? json_pack("[O]", member) : json_incref(member);
	int ret = json_is_object(member) && !subjects ? error_no_memory() : 0;

	for (const struct family *family = part->families; !ret && family->name; family++)
		ret = family_print(stream, family, subjects);
	return ret;
}

static int report_put(const char *path, json_t *report)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	int ret = 0;

	if (!stream)
		return error_no_memory();
	for (const struct part *part = catalogue; !ret && part->families; part++)
		ret = part_print(stream, part, report);
	if (ferror(stream))
		ret = error_no_memory();
	if (fclose(stream))
		ret = error_no_memory();
	ret = ret ?: output_put_text(path, text);
	free(text);
	return ret;
}

/* Returns the exit status. A part that cannot be asked is down, and none of its figures count. */
static int report_extend(json_t *report, int (*gather)(json_t *report), const char *member,
			 const char *up)
{
	json_auto_t *found = json_object();
	int ret = gather(found);

	if (!ret && json_object_update(report, found))
		ret = error_no_memory();
	return command_finish(
		report_set(report, up, json_boolean(json_is_object(json_object_get(report, member)))) ?:
			ret);
}

/* The file is written whatever has failed, since an old one would go on saying that all is up. */
static int metrics_write(const char *path)
{
	json_auto_t *report = json_pack("{ss}", "version", SAFEDMA_VERSION);
	int module = report_extend(report, status_gather_module, "module", "module_up");
	int daemon = report_extend(report, status_gather_daemon, "daemon", "daemon_up");

	return command_finish(report_put(path, report)) ?: module ?: daemon;
}

static int metrics_run(int argc, char **argv)
{
	const char *path = "-";
	const struct option_row rows[] = { OPTION_OUTPUT(&path), {} };

	return options_parse(argc, argv, rows, NULL) ?: metrics_write(path);
}

static const struct command metrics_command = {
	.name = "metrics",
	.synopsis = "[-o FILE]",
	.summary = "Print the figures of the module, cards, daemon and devices for Prometheus",
	.help = "  -o, --output FILE  replace this file in one step, for node_exporter's textfile collector\n"
		"\nA part that is absent has its _up gauge at 0, and is no failure.\n",
	.run = metrics_run,
};
COMMAND_REGISTER(metrics_command);
