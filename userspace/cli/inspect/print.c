// SPDX-License-Identifier: MIT
#include "cli/inspect/print.h"

#include "common/number.h"
#include "cli/report.h"
#include "cli/table.h"
#include "cli/text.h"

static int images_print(const json_t *images)
{
	struct table table = {
		.headings = { "IMAGE", "COUNT", "SIZE", "TOOLKIT", "COMPRESSION", "NEEDS DRIVER" },
	};
	const json_t *image;
	size_t i;

	json_array_foreach(images, i, image) {
		table_add(&table, "%s%s", report_text(image, "name"),
			  report_flag(image, "empty") ? " (no code)" : "");
		table_add(&table, "%llu", report_number(image, "count"));
		table_add(&table, "%s", number_format_size(report_number(image, "bytes")).text);
		table_add(&table, "%s", report_text_or_dash(image, "toolkit"));
		table_add(&table, "%s", report_text_or_dash(image, "compression"));
		table_add(&table, "%s", report_text_or_dash(image, "needs_driver"));
	}
	return table_print(&table, "  ");
}

static void fit_print(const json_t *verdict)
{
	unsigned long long jit = report_number(verdict, "units_jit");
	unsigned long long unfit = report_number(verdict, "units_unfit");
	unsigned long long units = report_number(verdict, "units_native") + jit + unfit;

	printf("runs %s %s", report_text(verdict, "image"),
	       jit ? "after a JIT compile" : "with no JIT");
	if (jit && jit < units)
		printf(" of %llu of its %llu fatbins", jit, units);
	if (!*report_text(verdict, "driver") && *report_text(verdict, "needs_driver"))
		printf(", given driver %s or later", report_text(verdict, "needs_driver"));
	if (unfit)
		printf(", but %llu of its %llu fatbins hold nothing for it; the first:", unfit,
		       units);
	putchar('\n');
}

static void verdict_print(const json_t *verdict)
{
	const char *device = report_text(verdict, "device"),
		   *driver = report_text(verdict, "driver");

	printf("  %s%s%s%s%s: ", device, *device ? ", " : "", report_text(verdict, "architecture"),
	       *driver ? ", driver " : "", driver);
	if (report_flag(verdict, "fits"))
		fit_print(verdict);
	else
		puts("nothing fits");
	text_print_block(stdout, "    ", report_text(verdict, "problem"));
	text_print_block(stdout, "    ", report_text(verdict, "remedy"));
}

static int file_print(const json_t *file)
{
	const json_t *images = json_object_get(file, "images"), *each;
	unsigned long long count = 0;
	char line[PATH_MAX + 64];
	size_t i;
	int ret;

	json_array_foreach(images, i, each)
		count += report_number(each, "count");
	snprintf(line, sizeof(line), "%s: %s, %llu CUDA image%s", report_text(file, "path"),
		 report_text(file, "format"), count, count == 1 ? "" : "s");
	text_print_line(stdout, "", line);
	ret = images_print(images);
	json_array_foreach(json_object_get(file, "targets"), i, each)
		verdict_print(each);
	return ret;
}

int inspect_print(const json_t *report)
{
	const json_t *each;
	size_t i;
	int ret = file_print(report);

	json_array_foreach(json_object_get(report, "libraries"), i, each)
		ret = ret ?: file_print(each);
	json_array_foreach(json_object_get(report, "missing_libraries"), i, each)
		text_print_line(stdout, "linked but not found: ", json_string_value(each));
	return ret;
}
