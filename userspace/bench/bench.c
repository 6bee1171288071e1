// SPDX-License-Identifier: MIT
/* safedma bench */
#include <fnmatch.h>
#include <string.h>

#include "bench/engine.h"
#include "bench/first.h"
#include "cli/bench.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/table.h"
#include "cli/text.h"
#include "common/error.h"

#define DEFAULT_SAMPLES 9
#define QUICK_SAMPLES 3
#define MAX_SAMPLES 10000

extern const struct bench_row *const __start_bench_rows[], *const __stop_bench_rows[];

struct run {
	struct bench bench;
	/* Names, or shell patterns for them; none for all. */
	char *const *patterns;
	/* Rows or a device were named. */
	bool requested;
	/* 0 unless the user gave a count. */
	uint64_t samples;
	bool json;
	bool list;
	/* What the search for a device gave, once it is done. */
	bool searched;
	bool found;
	struct error_record search_error;
};

static size_t rows_count(void)
{
	return __stop_bench_rows - __start_bench_rows;
}

static int row_compare(const void *left, const void *right)
{
	return strcmp((*(const struct bench_row *const *)left)->name,
		      (*(const struct bench_row *const *)right)->name);
}

static bool row_is_wanted(const struct run *run, const struct bench_row *row)
{
	for (char *const *pattern = run->patterns; *pattern; pattern++) {
		if (!fnmatch(*pattern, row->name, 0))
			return true;
	}
	return !*run->patterns;
}

static int patterns_check(char *const *patterns)
{
	for (; *patterns; patterns++) {
		size_t i = 0;

		while (i < rows_count() && fnmatch(*patterns, __start_bench_rows[i]->name, 0))
			i++;
		if (i == rows_count())
			return command_usage("there is no row '%s'; --list shows them", *patterns);
	}
	return EXIT_DONE;
}

static int device_search(struct bench *bench)
{
	struct safedma_device *device;
	int ret = safedma_connect(NULL, &bench->session);

	if (!ret)
		ret = safedma_device_open(bench->session, bench->options.device, NULL, &device);
	if (ret)
		return ret;
	if (*safedma_device_notice(device))
		command_note("%s", safedma_device_notice(device));
	bench->device.size = sizeof(bench->device);
	ret = safedma_device_get_info(device, &bench->device);
	safedma_device_close(device);
	bench->options.device = bench->device.name;
	return ret;
}

static int device_ready(struct run *run)
{
	struct bench *bench = &run->bench;

	if (!run->searched) {
		run->searched = true;
		run->found = !device_search(bench);
		error_save(&run->search_error);
		if (run->found && (run->requested || bench->device.type == SAFEDMA_DEVICE_GPU))
			command_note("measuring on %s (%s)", bench->device.name,
				     bench->device.model);
	}
	if (!run->found && run->requested)
		return error_restore(&run->search_error);
	if (!run->found)
		return bench_skip("%s", run->search_error.message);
	if (!run->requested && bench->device.type != SAFEDMA_DEVICE_GPU)
		return bench_skip("there is no GPU; name the row, or pass --device %s",
				  bench->device.name);
	return 0;
}

static void figure_print(double value, double spread)
{
	printf("%10.*f %5.1f%%", value < 1000 ? 2 + (value < 10) : 0, value, 100 * spread);
}

/* Fixed widths, so that each row can be shown as soon as it is known. */
static void result_print(const json_t *result, bool first)
{
	bool higher = !strcmp(report_text(result, "better"), "higher");
	char target[32] = "-";

	if (report_real(result, "target") > 0)
		snprintf(target, sizeof(target), "%s %.3g %s",
			 higher ? ">=" : "<=", report_real(result, "target"),
			 report_flag(result, "met") ? "met" : "MISSED");
	if (first)
		printf("%-17s%10s SPREAD%10s SPREAD  %-5s%7s  %-17s%s\n", "ROW", "OURS", "PEER",
		       "UNIT", "RATIO", "TARGET", "AGAINST");
	printf("%-17s", report_text(result, "name"));
	figure_print(report_real(result, "ours"), report_real(result, "ours_spread"));
	figure_print(report_real(result, "peer"), report_real(result, "peer_spread"));
	printf("  %-5s%7.3f  %-17s", report_text(result, "unit"), report_real(result, "ratio"),
	       target);
	text_print_line(stdout, "", report_text(result, "against"));
	fflush(stdout);
}

static unsigned int row_samples(const struct run *run, const struct bench_row *row)
{
	if (run->samples)
		return run->samples;
	return run->bench.quick ? QUICK_SAMPLES : row->samples ?: DEFAULT_SAMPLES;
}

static int row_run(struct run *run, const struct bench_row *row)
{
	struct bench *bench = &run->bench;
	size_t shown = json_array_size(bench->results);
	int ret = row->needs_device ? device_ready(run) : 0;

	if (!ret) {
		bench->row = row;
		bench->samples = row_samples(run, row);
		progress_start(0, "measuring %s", row->name);
		ret = row->run(bench);
		progress_stop();
	}
	for (; !run->json && shown < json_array_size(bench->results); shown++)
		result_print(json_array_get(bench->results, shown), !shown);
	if (ret == BENCH_SKIPPED)
		command_note("skipped %s: %s", row->name, safedma_error_message());
	return command_finish(ret < 0 ? error_context("%s", row->name) : 0);
}

static int rows_run(struct run *run, const struct bench_row *const *rows)
{
	json_auto_t *results = json_array();
	struct bench *bench = &run->bench;
	int status = EXIT_DONE;

	bench->results = results;
	run->requested = *run->patterns || bench->options.device;
	for (size_t i = 0; i < rows_count(); i++) {
		if (row_is_wanted(run, rows[i]) && row_run(run, rows[i]))
			status = EXIT_FAILED;
	}
	engine_close(bench->ours);
	engine_close(bench->peer);
	safedma_disconnect(bench->session);
	if (run->json && command_finish(text_print_json(json_incref(results), false)))
		return EXIT_FAILED;
	return status;
}

static int rows_list(const struct run *run, const struct bench_row *const *rows)
{
	struct table table = { .headings = { "ROW", "WORK" } };

	for (size_t i = 0; i < rows_count(); i++) {
		if (!row_is_wanted(run, rows[i]))
			continue;
		table_add(&table, "%s", rows[i]->name);
		table_add(&table, "%s", rows[i]->summary);
	}
	return command_finish(table_print(&table, ""));
}

static int bench_run(int argc, char **argv)
{
	struct run run = {};
	const struct option_row options[] = {
		OPTION_JSON(&run.json),
		OPTION_FLAG("--list", &run.list),
		OPTION_FLAG("--quick", &run.bench.quick),
		OPTION_NUMBER("--samples", &run.samples, 1, MAX_SAMPLES),
		JOB_OPTIONS(&run.bench.options),
		{},
	};
	const struct bench_row **rows;
	struct operands operands;
	int status;

	if (first_result_is_child(argc, argv))
		return command_finish(first_result_child(argv));
	if (options_parse(argc, argv, options, &operands))
		return EXIT_USAGE;
	if (run.list && run.json)
		return command_usage("--list has no JSON form; --json prints the results of a run");
	run.patterns = operands.words;
	if (patterns_check(run.patterns))
		return EXIT_USAGE;
	rows = calloc(rows_count(), sizeof(const struct bench_row *));
	if (!rows)
		return command_finish(error_no_memory());
	memcpy(rows, __start_bench_rows, rows_count() * sizeof(const struct bench_row *));
	qsort(rows, rows_count(), sizeof(const struct bench_row *), row_compare);
	status = run.list ? rows_list(&run, rows) : rows_run(&run, rows);
	free(rows);
	return status;
}

static const struct command bench_command = {
	.name = "bench",
	.synopsis = "[ROW...] [--list] [--quick] [--samples N] [--device NAME] [--json]",
	.summary = BENCH_SUMMARY,
	.help = "ROW is a name or a pattern such as 'vadd*'. With none, all run that this machine can.\n\n"
		"  --list             list the rows\n"
		"  --quick            a 64th of each size: shows that the rows work, not their speed\n"
		"  --samples N        take the median of N; most rows take 9\n" JOB_HELP
			REPORT_HELP,
	.run = bench_run,
};
COMMAND_REGISTER(bench_command);
