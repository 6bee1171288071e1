// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>

#include "bench/bench.h"
#include "cli/report.h"
#include "cli/text.h"
#include "common/error.h"

#define QUICK_DIVISOR 64

static const struct {
	const char *name;
	bool rate;
	/* From nanoseconds each, or from the amount in a nanosecond. */
	double factor;
} units[] = {
	[BENCH_MS] = { "ms", false, 1e-6 },
	[BENCH_US] = { "us", false, 1e-3 },
	[BENCH_GB_PER_S] = { "GB/s", true, 1 },
	[BENCH_PER_S] = { "1/s", true, 1e9 },
};

struct summary {
	double median_ns;
	/* The middle half of the samples, as a share of the median. */
	double spread;
};

int bench_skip(const char *format, ...)
{
	char reason[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	error_set(EOPNOTSUPP, "%s", reason);
	return BENCH_SKIPPED;
}

uint64_t bench_scale(const struct bench *bench, uint64_t full)
{
	return bench->quick ? MAX(full / QUICK_DIVISOR, 1) : full;
}

int bench_wrong_result(uint64_t offset)
{
	return error_set(EBADMSG, "the result is wrong at or after byte %" PRIu64, offset);
}

static int sample_take(const struct bench_row *row, const struct bench_side *side, bool checked,
		       double *ns)
{
	uint64_t (*const now)(void) = row->clock ?: monotonic_ns;
	int ret = side->prepare ? side->prepare(side->context, checked) : 0;
	uint64_t start = now();

	if (!ret)
		ret = side->work(side->context);
	*ns = (double)MAX(now() - start, 1);
	if (!ret && side->finish)
		ret = side->finish(side->context, checked);
	return ret < 0 ? error_context("%s", side->name ?: "safedma") : ret;
}

static int double_compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double share)
{
	double place = share * (double)(count - 1);
	size_t below = (size_t)place, above = MIN(below + 1, count - 1);

	return sorted[below] + (sorted[above] - sorted[below]) * (place - (double)below);
}

static struct summary summarise(double *samples, size_t count)
{
	struct summary summary;

	qsort(samples, count, sizeof(*samples), double_compare);
	summary.median_ns = quantile(samples, count, 0.5);
	summary.spread = (quantile(samples, count, 0.75) - quantile(samples, count, 0.25)) /
			 summary.median_ns;
	return summary;
}

static double figure(enum bench_unit unit, double ns, uint64_t amount)
{
	return units[unit].factor * (units[unit].rate ? (double)amount / ns : ns / (double)amount);
}

static json_t *result_json(const struct bench *bench, struct summary ours, struct summary peer,
			   const char *against, uint64_t amount)
{
	const struct bench_row *row = bench->row;
	double our_figure = figure(row->unit, ours.median_ns, amount);
	double peer_figure = figure(row->unit, peer.median_ns, amount);
	double ratio = our_figure / peer_figure;
	bool rate = units[row->unit].rate;
	uint32_t type = row->target_is_for_cpu ? SAFEDMA_DEVICE_CPU : SAFEDMA_DEVICE_GPU;
	/* The targets are set for one type of device, and for the full sizes. */
	bool judged =
		row->target && !bench->quick && (!row->needs_device || bench->device.type == type);

	/* clang-format off */
	return json_pack("{ss sf sf ss sf sf sf so ss so so si so so si}",
		"name", row->name,
		"ours", our_figure,
		"peer", peer_figure,
		"unit", units[row->unit].name,
		"ratio", ratio,
		"ours_spread", ours.spread,
		"peer_spread", peer.spread,
		"against", text_json(against),
		"better", rate ? "higher" : "lower",
		"target", judged ? json_real(row->target) : json_null(),
		"met", judged ? json_boolean(rate ? ratio >= row->target : ratio <= row->target) : json_null(),
		"samples", bench->samples,
		"device", report_text_or_null(row->needs_device ? bench->device.name : ""),
		"model", report_text_or_null(row->needs_device ? bench->device.model : ""),
		"version", REPORT_VERSION);
	/* clang-format on */
}

static int result_record(struct bench *bench, const struct bench_side *sides, size_t count,
			 double *samples, uint64_t amount)
{
	struct summary ours = {}, peer = {};
	const char *against = "";

	for (size_t i = 0; i < count; i++) {
		struct summary each = summarise(samples + i * bench->samples, bench->samples);
		struct summary *best = sides[i].name ? &peer : &ours;

		if (best->median_ns > 0 && best->median_ns <= each.median_ns)
			continue;
		*best = each;
		against = sides[i].name ?: against;
	}
	return report_append(bench->results, result_json(bench, ours, peer, against, amount));
}

int bench_compare(struct bench *bench, const struct bench_side *sides, size_t count,
		  uint64_t amount)
{
	double *samples = calloc(count * bench->samples, sizeof(*samples)), warm_up;
	int ret = 0;

	if (!samples)
		return error_no_memory();
	for (size_t i = 0; !ret && i < count; i++)
		ret = sample_take(bench->row, &sides[i], false, &warm_up);
	/* In turn, so that a drift in the machine's speed meets all sides alike. */
	for (size_t sample = 0; !ret && sample < bench->samples; sample++) {
		for (size_t i = 0; !ret && i < count; i++)
			ret = sample_take(bench->row, &sides[i], sample + 1 == bench->samples,
					  &samples[i * bench->samples + sample]);
	}
	if (!ret)
		ret = result_record(bench, sides, count, samples, amount);
	free(samples);
	return ret;
}
