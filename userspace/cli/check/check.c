// SPDX-License-Identifier: MIT
/* safedma card check */
#include "cli/check/trial.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/card/wording.h"
#include "cli/command.h"
#include "cli/report.h"
#include "cli/text.h"
#include "common/error.h"
#include "common/number.h"

struct run {
	bool json;
	bool confirmed;
	struct trial trial;
	/* The card's count when the channel's checks began. */
	uint64_t stray_completions;
	json_t *lines;
	unsigned int passed;
	unsigned int failed;
	unsigned int skipped;
};

/* Before any transfer has been ended early, each completion must be for a piece that is held. */
static int check_single_completions(struct trial *trial)
{
	const struct safedma_card_counters counters = trial_counters(trial);
	const uint64_t strays = counters.stray_completions -
				container_of(trial, struct run, trial)->stray_completions;

	if (!counters.size)
		return trial_say(trial, VERDICT_SKIPPED, "the card's counters cannot be read here");
	if (strays)
		return error_set(EIO, "%" PRIu64 " completions were repeated, or for no piece",
				 strays);
	return trial_say(trial, VERDICT_PASSED, "one for each piece");
}

/* The first one alone runs on a channel that is like an earlier one. */
static const struct check checks[] = {
	{ "round-trip", check_round_trip },
	{ "odd-sizes", check_odd_sizes },
	{ "guard-bytes", check_guard_bytes },
	{ "limits", check_limits },
	{ "window", check_window },
	{ "queue", check_queue },
	{ "completions", check_single_completions },
	{ "after-completion", check_completion },
	{ "cancel", check_cancel },
	{ "deadline", check_deadline },
	{ "kill", check_kill },
	{ "recovery", check_round_trip },
};

static __must_check int run_record(struct run *run, uint32_t channel, const char *name, int outcome)
{
	const char *verdict = outcome < 0 ? "failed" : outcome ? "skipped" : "passed";
	const char *detail = outcome < 0 ? safedma_error_message() : run->trial.detail;
	char prefix[64];

	run->failed += outcome < 0;
	run->passed += outcome == VERDICT_PASSED;
	run->skipped += outcome == VERDICT_SKIPPED;
	if (run->json)
		return report_append(run->lines,
				     json_pack("{si ss ss so}", "channel", channel, "name", name,
					       "result", verdict, "detail", text_json(detail)));
	snprintf(prefix, sizeof(prefix), "%-8s channel %-2u %-17s",
		 outcome < 0 ? "FAILED" : verdict, channel, name);
	text_print_line(stdout, prefix, detail);
	fflush(stdout);
	return 0;
}

static __must_check int run_checks(struct run *run, uint32_t channel, size_t count)
{
	struct trial *trial = &run->trial;
	int outcome, ret = 0;

	trial->looped = false;
	outcome = trial_begin(trial, channel);
	if (!outcome && (!trial->reader || !trial->span))
		outcome = trial_say(
			trial, VERDICT_SKIPPED,
			"what it sends cannot be read back, unless it is looped to another channel");
	outcome = outcome ?: loop_detect(trial);
	if (outcome)
		return run_record(run, channel, "all", outcome);
	run->stray_completions = trial_counters(trial).stray_completions;
	/* Each check builds on the card's state after the last, so a failure ends the channel's. */
	for (size_t i = 0; !ret && outcome >= 0 && i < count; i++) {
		outcome = checks[i].run(trial);
		ret = run_record(run, channel, checks[i].name, outcome);
		if (!i && outcome == VERDICT_SKIPPED)
			break;
	}
	return ret;
}

static bool channels_are_alike(struct safedma_channel_info a, struct safedma_channel_info b)
{
	a.properties &= TRIAL_CLAIMABLE;
	b.properties &= TRIAL_CLAIMABLE;
	memcpy(a.name, b.name, sizeof(a.name));
	return !memcmp(&a, &b, sizeof(a));
}

static __must_check int run_channel(struct run *run, struct safedma_channel_info *channels,
				    uint32_t index)
{
	size_t count = ARRAY_SIZE(checks);
	int ret;

	channels[index].size = sizeof(*channels);
	ret = safedma_card_get_channel(run->trial.card, index, &channels[index]);
	if (ret)
		return ret;
	if (!(channels[index].properties & TRIAL_CLAIMABLE))
		return run_record(
			run, index, "all",
			trial_say(
				&run->trial, VERDICT_SKIPPED,
				"only its driver's own node can use it; the driver can lend it with .check.start"));
	for (uint32_t earlier = 0; earlier < index; earlier++) {
		if (channels_are_alike(channels[earlier], channels[index]))
			count = 1;
	}
	ret = run_checks(run, index, count);
	trial_end(&run->trial);
	return ret;
}

static __must_check int run_summarize(const struct run *run, const struct safedma_card_info *card)
{
	int ret = 0;

	/* clang-format off */
	if (run->json)
		ret = text_print_json(json_pack("{si so so so si si si sO}",
			"version", REPORT_VERSION,
			"card", json_sprintf("card%u", card->index),
			"name", text_json(card->name),
			"bus_device", text_json(card->device),
			"passed", run->passed,
			"failed", run->failed,
			"skipped", run->skipped,
			"checks", run->lines), false);
	else
		printf("%u passed, %u failed, %u skipped\n", run->passed, run->failed, run->skipped);
	/* clang-format on */
	fflush(stdout);
	if (ret || (run->passed && !run->failed))
		return ret;
	if (!run->failed) {
		error_set(EOPNOTSUPP, "nothing could be checked on card%u", card->index);
		return error_remedy(
			"it needs a channel with a submit() or a check.start() that moves data from the card");
	}
	error_set(EIO, "card%u failed %u of its checks", card->index, run->failed);
	return error_remedy(
		"if 'window' failed first, see that the window is no larger than the card's memory; otherwise mend the driver or the card");
}

static __must_check int run_confirm(const struct safedma_card_info *card)
{
	char answer[16] = "";

	command_note(
		"this overwrites the memory of card%u (%s at %s), and sends and takes data on its streams",
		card->index, card->name, card->device);
	fputs("Go on? [y/N] ", stderr);
	if (!fgets(answer, sizeof(answer), stdin) || !isatty(STDIN_FILENO))
		fputc('\n', stderr);
	answer[strcspn(answer, "\r\n")] = '\0';
	if (!strcasecmp(answer, "y") || !strcasecmp(answer, "yes"))
		return 0;
	error_set(ECANCELED, "nothing was checked, and the card is untouched");
	return error_remedy("answer y, or pass --yes");
}

/* A window that spans every address says nothing of where the card's memory is. */
static __must_check int range_require(const struct trial *trial,
				      const struct safedma_card_info *card)
{
	int ret = 0;

	for (uint32_t i = 0; !ret && !trial->range_bytes && i < card->window_count; i++) {
		struct safedma_window_info window = { .size = sizeof(window) };

		ret = safedma_card_get_window(trial->card, i, &window);
		if (ret || window.bytes != UINT64_MAX)
			continue;
		error_set(EINVAL, "card%u does not say where its memory is", card->index);
		return error_remedy(
			"name a part that may be overwritten with --range BASE:BYTES, or adopt the card with --window");
	}
	return ret;
}

static int range_take(const struct option_row *row, char *text)
{
	struct trial *trial = row->target;
	char *colon = strchr(text, ':');
	int ret;

	if (!colon)
		return error_set(EINVAL, "--range: '%s' is not BASE:BYTES", text);
	*colon = '\0';
	ret = number_parse_size(text, "--range", &trial->range_base) ?:
		      number_parse_size(colon + 1, "--range", &trial->range_bytes);
	if (!ret && (!trial->range_bytes || trial->range_base % (4 * KIB)))
		return error_set(EINVAL,
				 "--range: BASE must be a multiple of 4096, and BYTES above 0");
	return ret;
}

static __must_check int run_card(struct run *run)
{
	struct safedma_card_info card = { .size = sizeof(card) };
	struct safedma_channel_info *channels;
	int ret =
		safedma_card_get_info(run->trial.card, &card) ?: range_require(&run->trial, &card);

	if (!ret && !run->confirmed)
		ret = run_confirm(&card);
	if (ret)
		return ret;
	run->lines = json_array();
	channels = calloc(card.channel_count, sizeof(*channels));
	if (!channels)
		return error_no_memory();
	for (uint32_t i = 0; !ret && !run->trial.unruly && i < card.channel_count; i++)
		ret = run_channel(run, channels, i);
	free(channels);
	return ret ?: run_summarize(run, &card);
}

static int card_check_run(int argc, char **argv)
{
	struct run run = { 0 };
	const struct option_row rows[] = {
		OPTION_FLAG("--yes", &run.confirmed, .letter = 'y'),
		OPTION_CALL("--range", range_take, &run.trial),
		OPTION_JSON(&run.json),
		{},
	};
	struct operands operands;
	int ret;

	if (options_parse(argc, argv, rows, &operands))
		return EXIT_USAGE;
	if (operands.count != 1)
		return command_usage("name one card");
	ret = trial_open(&run.trial, operands.words[0]) ?: run_card(&run);
	trial_close(&run.trial);
	json_decref(run.lines);
	return command_finish(ret);
}

static const struct command card_check = {
	.name = "card check",
	.synopsis = "CARD [--range BASE:BYTES] [--yes] [--json]",
	.summary = "Test that a card and its driver keep safedma's rules; overwrites card memory",
	.help = CARD_HELP "  --range BASE:BYTES  keep to this part of the card's memory\n"
			  "  -y, --yes          do not ask first\n" REPORT_HELP,
	.run = card_check_run,
};
COMMAND_REGISTER(card_check);
