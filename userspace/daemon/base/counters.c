// SPDX-License-Identifier: MIT
#include "daemon/base/counters.h"

#include "common/util.h"

struct counters totals;

/* Some amounts are a client's word, so the sum must not wrap, here or as JSON's signed number. */
static void add_saturating(uint64_t *sum, uint64_t amount)
{
	*sum += MIN(amount, INT64_MAX - *sum);
}

void counters_add(struct counters *own, enum counter counter, uint64_t amount)
{
	add_saturating(&totals.of[counter], amount);
	if (own)
		add_saturating(&own->of[counter], amount);
}
