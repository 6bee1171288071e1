// SPDX-License-Identifier: MIT
/* The module's segment arithmetic, compiled as a program and held against a model of single bytes. */
#include "lib/seed.h"

#include "../../kmod/memory/segment.c" /* NOLINT(bugprone-suspicious-include) */

#define MAX_SPANS 12
#define MAX_SEGMENTS 24
#define GRAIN 16

struct trial {
	struct safedma_limits limits;
	struct safedma_span spans[MAX_SPANS + 1];
	size_t nr_spans;
	u64 offset;
	u32 length;
};

static dma_addr_t address_of(const struct trial *trial, u64 offset)
{
	const struct safedma_span *span = trial->spans;

	while (span[1].offset <= offset)
		span++;
	return span->address + (offset - span->offset);
}

static struct trial trial_new(unsigned int *seed)
{
	/* Around 4 GiB and near the top, where narrow or signed arithmetic would break. */
	static const dma_addr_t places[] = { 0, 4 * GIB - 256, UINT64_MAX - 64 * KIB + 1 };
	const u32 alignment = 1U << seed_below(seed, 5);
	struct trial trial = {
		.limits = { .alignment = alignment,
			    .max_segment_bytes = alignment * (1 + seed_below(seed, 100)),
			    .boundary = seed_below(seed, 2) ? GRAIN << seed_below(seed, 6) : 0,
			    .max_segments = 1 + seed_below(seed, MAX_SEGMENTS) },
		.nr_spans = 1 + seed_below(seed, MAX_SPANS),
	};
	dma_addr_t next = 0;
	u32 units;

	for (struct safedma_span *span = trial.spans; span < trial.spans + trial.nr_spans; span++) {
		const u64 bytes = (u64)GRAIN * (1 + seed_below(seed, 16));

		if (seed_below(seed, 2))
			next = seed_pick(seed, places) + (u64)GRAIN * seed_below(seed, 64);
		span->address = next;
		span[1].offset = span->offset + bytes;
		next += bytes;
	}
	units = trial.spans[trial.nr_spans].offset / alignment;
	trial.offset = seed_below(seed, units);
	trial.length = alignment * (1 + seed_below(seed, units - trial.offset));
	trial.offset *= alignment;
	return trial;
}

static void segment_check(const struct trial *trial, const struct safedma_segment *segment,
			  u64 offset)
{
	const struct safedma_limits *limits = &trial->limits;
	const dma_addr_t end = segment->address + segment->length;

	assert_in_range(segment->length, 1, limits->max_segment_bytes);
	assert_int_equal((segment->address | segment->length) % limits->alignment, 0);
	if (limits->boundary)
		assert_int_equal(segment->address / limits->boundary, (end - 1) / limits->boundary);
	for (u32 i = 0; i < segment->length; i++)
		assert_int_equal(segment->address + i, address_of(trial, offset + i));

	/* It ends only where it has to. */
	offset += segment->length;
	assert_true(offset == trial->offset + trial->length || address_of(trial, offset) != end ||
		    segment->length == limits->max_segment_bytes ||
		    (limits->boundary && end % limits->boundary == 0));
}

static void segments_cover_the_range_exactly_and_keep_every_limit(void **state __maybe_unused)
{
	unsigned int seed = seed_choose();

	for (unsigned long round = 0; round < test_count(20000, 1000000); round++) {
		const struct trial trial = trial_new(&seed);
		struct safedma_segment segments[MAX_SEGMENTS];
		unsigned int count;
		const u32 bytes = safedma_segments_cut(
			safedma_span_find(trial.spans, trial.nr_spans, trial.offset), trial.offset,
			trial.length, &trial.limits, segments, trial.limits.max_segments, &count);
		u32 covered = 0;

		assert_in_range(count, 1, trial.limits.max_segments);
		for (unsigned int i = 0; i < count; i++) {
			segment_check(&trial, &segments[i], trial.offset + covered);
			covered += segments[i].length;
		}
		assert_int_equal(covered, bytes);
		assert_in_range(bytes, 1, trial.length);
		assert_true(bytes == trial.length || count == trial.limits.max_segments);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(segments_cover_the_range_exactly_and_keep_every_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
