/* SPDX-License-Identifier: MIT */
/* Prints members of a report in Prometheus's text format. */
#ifndef CLI_METRICS_FAMILY_H
#define CLI_METRICS_FAMILY_H

#include <jansson.h>

#include "common/util.h"

#define FAMILY_MAX_LABELS 4
#define FAMILY_MAX_SERIES 5

struct series {
	/*
	 * A number or a flag, as "regions" or "counters.stops". One that ends in _ns is printed in
	 * seconds. With none, the value is 1.
	 */
	const char *member;
	/* If set, the member is text, and the value is whether it equals this. */
	const char *equals;
	/* What tells it from the family's other series, as rung="stop". */
	const char *label;
};

struct family {
	/* A counter if it ends in _total, or else a gauge. */
	const char *name;
	const char *help;
	struct series series[FAMILY_MAX_SERIES];
	/* Members that become labels, as "card", or under another name as "device=name". */
	const char *labels[FAMILY_MAX_LABELS];
};

/* Prints each series for each of the array @subjects, unless its member is null or missing. */
__must_check int family_print(FILE *stream, const struct family *family, const json_t *subjects);

#endif
