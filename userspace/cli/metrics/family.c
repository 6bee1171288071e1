// SPDX-License-Identifier: MIT
#include "cli/metrics/family.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/report.h"
#include "common/error.h"
#include "common/escape.h"

static const json_t *member_find(const json_t *object, const char *path)
{
	const char *dot = strchr(path, '.');

	if (!dot)
		return json_object_get(object, path);
	return json_object_get(json_object_getn(object, path, dot - path), dot + 1);
}

/* Returns false if @subject has none. */
static bool series_value(const struct series *series, const json_t *subject, json_int_t *value)
{
	const json_t *member = series->member ? member_find(subject, series->member) : json_true();

	if (series->equals)
		*value = !strcmp(json_string_value(member) ?: "", series->equals);
	else
		*value = json_is_true(member) ? 1 : json_integer_value(member);
	return member && !json_is_null(member);
}

/* The format can escape no control character but the newline, so all are spelt out first. */
static int label_print(FILE *stream, const char *label, const json_t *subject)
{
	const char *equals = strchr(label, '=');
	const char *member = equals ? equals + 1 : label, *value = report_text(subject, member);
	char *text = escape_text(value, strlen(value), ESCAPE_CONTROLS);

	if (!text)
		return error_no_memory();
	fprintf(stream, "%.*s=\"", (int)strcspn(label, "="), label);
	if (json_is_integer(json_object_get(subject, member)))
		fprintf(stream, "%llu", report_number(subject, member));
	for (const char *each = text; *each; each++) {
		if (*each == '\\' || *each == '"')
			fputc('\\', stream);
		fputc(*each, stream);
	}
	fputc('"', stream);
	free(text);
	return 0;
}

static int sample_print(FILE *stream, const struct family *family, const struct series *series,
			const json_t *subject, json_int_t value)
{
	size_t count = 0;
	int ret = 0;

	fputs(family->name, stream);
	while (!ret && count < FAMILY_MAX_LABELS && family->labels[count]) {
		const char *label = family->labels[count];

		fputc(count++ ? ',' : '{', stream);
		ret = label_print(stream, label, subject);
	}
	if (series->label)
		fprintf(stream, "%c%s", count++ ? ',' : '{', series->label);
	fputs(count ? "} " : " ", stream);
	if (series->member && !fnmatch("*_ns", series->member, 0))
		fprintf(stream, "%.9f\n", (double)value / NS_PER_S);
	else
		fprintf(stream, "%" JSON_INTEGER_FORMAT "\n", value);
	return ret;
}

static void heading_print(FILE *stream, const struct family *family)
{
	fprintf(stream, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
		fnmatch("*_total", family->name, 0) ? "gauge" : "counter");
}

int family_print(FILE *stream, const struct family *family, const json_t *subjects)
{
	size_t series_count = 1, samples = 0, i;
	const json_t *subject;
	json_int_t value;
	int ret = 0;

	while (series_count < FAMILY_MAX_SERIES && family->series[series_count].label)
		series_count++;
	json_array_foreach(subjects, i, subject) {
		for (size_t k = 0; !ret && k < series_count; k++) {
			if (!series_value(&family->series[k], subject, &value))
				continue;
			if (!samples++)
				heading_print(stream, family);
			ret = sample_print(stream, family, &family->series[k], subject, value);
		}
	}
	return ret;
}
