// SPDX-License-Identifier: MIT
#include "tracing.h"

#include <stdio.h>
#include <string.h>

#define TRACING "/sys/kernel/tracing"

void tracing_start(const char *event, const char *filter)
{
	guest_write(filter, TRACING "/events/%s/filter", event);
	guest_write("1", TRACING "/events/%s/enable", event);
}

void tracing_stop(void)
{
	guest_write("0", TRACING "/events/enable");
	assert_int_equal(guest_run(": >" TRACING "/trace"), 0);
}

struct tracing_total tracing_total(const char *name, const char *field)
{
	FILE *trace = fopen(TRACING "/trace", "re");
	char line[512], name_text[64], field_text[64];
	struct tracing_total total = {};

	assert_non_null(trace);
	snprintf(name_text, sizeof(name_text), " %s:", name);
	snprintf(field_text, sizeof(field_text), " %s=", field);
	while (fgets(line, sizeof(line), trace)) {
		const char *record = strstr(line, name_text);
		const char *found = record ? strstr(record, field_text) : NULL;
		uint64_t value;

		if (!found)
			continue;
		value = strtoull(found + strlen(field_text), NULL, 0);
		if (!total.count++)
			total.first = value;
		total.sum += value;
		total.max = MAX(total.max, value);
	}
	fclose(trace);
	return total;
}
