// SPDX-License-Identifier: MIT
/*
 * The checks that the card is quiet once its driver says so, which every promise of the module rests
 * on. Each ends transfers from the card in its own way, marks their memory, and watches the marks.
 */
#include "cli/check/trial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/error.h"

/* So many transfers are queued that the card is still at work when they are ended. */
#define BURST 32
#define HITS_WANTED 2
#define ATTEMPTS 8
#define WATCH_MIN_NS (60 * NS_PER_MS)
#define WATCH_MAX_NS NS_PER_S
/* After a failure: the card must stay quiet for so long, within so many tries. */
#define CALM_NS (300 * NS_PER_MS)
#define CALM_TRIES 30

/* Ends a burst @delay_ns after its start. Returns 1 if that cut a transfer short. */
typedef int interruption(struct trial *trial, uint64_t delay_ns);

static void pause_for(uint64_t ns)
{
	struct timespec left = { (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

/* The offset of a byte that the card wrote within @ns from now, or -1. */
static int64_t memory_watch(struct trial *trial, uint64_t ns)
{
	trial_mark(trial, TRIAL_GUARD, trial->span);
	pause_for(ns);
	return trial_find_change(trial, TRIAL_GUARD, trial->span);
}

/* A looped-back stream is idle, so it is sent a packet, which nothing may take. */
static __must_check int quiet_verify(struct trial *trial, uint64_t transfer_ns, const char *since)
{
	struct safedma_transfer *probe = NULL;
	int64_t at;
	int ret;

	trial_mark(trial, TRIAL_GUARD, trial->span);
	ret = trial->looped ? loop_send_probe(trial, &probe) : 0;
	pause_for(MIN(MAX(2 * transfer_ns, WATCH_MIN_NS), WATCH_MAX_NS));
	at = trial_find_change(trial, TRIAL_GUARD, trial->span);
	if (trial->looped)
		ret = loop_collect_probe(trial, probe, at < 0 ? ret : -EIO);
	if (at < 0)
		return ret;
	trial->unruly = true;
	/* Keep the pages for as long as the card goes on, so that it harms nobody else. */
	for (int i = 0; i < CALM_TRIES && memory_watch(trial, CALM_NS) >= 0; i++)
		;
	return error_set(EIO, "the card wrote byte %" PRId64 " of a transfer's memory after %s", at,
			 since);
}

static struct safedma_request span_request(const struct trial *trial)
{
	return trial_request(trial, SAFEDMA_FROM_CARD, TRIAL_GUARD, 0, trial->span);
}

static __must_check int span_time(struct trial *trial, uint64_t *ns)
{
	const struct safedma_request request = span_request(trial);
	const uint64_t start = monotonic_ns();
	int ret = trial_run(trial, &request, NULL);

	*ns = monotonic_ns() - start;
	return ret;
}

static bool is_blind(const struct trial *trial)
{
	return safedma_mapping_properties(trial->mapping) & SAFEDMA_BOUNCED;
}

static int blind_skip(struct trial *trial)
{
	return trial_say(trial, VERDICT_SKIPPED,
			 "bounce buffers hide late writes; turn the IOMMU on");
}

int check_completion(struct trial *trial)
{
	uint64_t ns;
	int ret;

	if (is_blind(trial))
		return blind_skip(trial);
	ret = span_time(trial, &ns) ?: quiet_verify(trial, ns, "its completion");
	return ret ?: trial_say(trial, VERDICT_PASSED, "nothing is written afterwards");
}

static __must_check int burst_submit(struct trial *trial, uint64_t timeout_ns,
				     struct safedma_transfer *transfers[BURST])
{
	struct safedma_request requests[BURST];

	for (size_t i = 0; i < BURST; i++) {
		requests[i] = span_request(trial);
		requests[i].timeout_ns = timeout_ns;
	}
	return safedma_channel_submit_batch(trial->reader, requests, BURST, transfers);
}

/* Waits for all, and frees them. Returns 1 if one ended with @expected, unless @ret is an error. */
static __must_check int burst_collect(struct safedma_transfer *transfers[BURST], int expected,
				      int ret)
{
	for (size_t i = 0; i < BURST && transfers[i]; i++) {
		int outcome = ret < 0 ? ret : safedma_transfer_wait(transfers[i], SAFEDMA_FOREVER);

		if (outcome == expected)
			ret = 1;
		else if (outcome && outcome != -ECONNRESET)
			ret = outcome;
		safedma_transfer_free(transfers[i]);
	}
	return ret;
}

static int interrupt_by_cancel(struct trial *trial, uint64_t delay_ns)
{
	struct safedma_transfer *transfers[BURST] = { 0 };
	int ret = burst_submit(trial, SAFEDMA_FOREVER, transfers);

	pause_for(delay_ns);
	return burst_collect(transfers, -ECANCELED, ret ?: safedma_channel_cancel(trial->reader));
}

static int interrupt_by_deadline(struct trial *trial, uint64_t delay_ns)
{
	struct safedma_transfer *transfers[BURST] = { 0 };
	int ret = burst_submit(trial, delay_ns ?: 1, transfers);

	return burst_collect(transfers, -ETIMEDOUT, ret);
}

/* Starts a burst on the shared memory, reports through @pipe_fd, and waits to be killed. */
static __attribute__((noreturn)) void victim_run(struct trial *trial, uint32_t index, int pipe_fd)
{
	struct safedma_transfer *transfers[BURST] = { 0 };
	struct error_record failure = { 0 };
	struct safedma_region *region;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (safedma_card_open(trial->card_name, &trial->card) ||
	    safedma_region_new(trial->host, TRIAL_HOST_BYTES, SAFEDMA_FROM_CARD, 0, &region) ||
	    safedma_mapping_new(trial->card, region, SAFEDMA_FROM_CARD, &trial->mapping) ||
	    trial_claim(trial, index, &trial->reader) ||
	    burst_submit(trial, SAFEDMA_FOREVER, transfers))
		error_save(&failure);
	if (write(pipe_fd, &failure, sizeof(failure)) > 0 && !failure.errnum)
		/* It ends by itself, with a status, only if the burst is over before the kill. */
		_exit(!!safedma_transfer_wait(transfers[BURST - 1], SAFEDMA_FOREVER));
	_exit(EXIT_FAILURE);
}

static __must_check int victim_kill(struct trial *trial, uint32_t index, uint64_t delay_ns)
{
	struct error_record failure = { 0 };
	int fds[2], status = 0, ret = 0;
	pid_t victim;

	if (pipe2(fds, O_CLOEXEC))
		return error_system(errno, "cannot make a pipe");
	victim = fork();
	if (!victim)
		victim_run(trial, index, fds[1]);
	if (victim < 0)
		ret = error_system(errno, "cannot start a process to kill");
	close(fds[1]);
	if (!ret && read(fds[0], &failure, sizeof(failure)) > 0 && failure.errnum)
		ret = error_restore(&failure);
	close(fds[0]);
	if (victim < 0)
		return ret;
	pause_for(delay_ns);
	kill(victim, SIGKILL);
	waitpid(victim, &status, 0);
	return ret ?: WIFSIGNALED(status);
}

static int interrupt_by_kill(struct trial *trial, uint64_t delay_ns)
{
	const uint32_t index = safedma_channel_index(trial->reader);
	int hit;

	trial_end(trial);
	hit = victim_kill(trial, index, delay_ns);
	/* The claim is granted once the module holds the victim's transfers to be over. */
	return hit < 0 ? hit : trial_begin(trial, trial->index) ?: hit;
}

static __must_check int interruptions_check(struct trial *trial, interruption *interrupt)
{
	const struct safedma_card_counters before = trial_counters(trial);
	struct safedma_card_counters after;
	unsigned int hits = 0;
	uint64_t ns;
	int ret;

	if (is_blind(trial))
		return blind_skip(trial);
	ret = span_time(trial, &ns);
	for (unsigned int i = 0; !ret && i < ATTEMPTS && hits < HITS_WANTED; i++) {
		/* Half-way through the first transfer, then earlier and earlier. */
		ret = interrupt(trial, ns / (2 + 3 * i));
		if (ret > 0) {
			hits++;
			ret = quiet_verify(trial, ns,
					   "the driver had said that the channel was quiet");
		}
	}
	if (ret)
		return ret;
	if (!hits)
		return trial_say(trial, VERDICT_SKIPPED, "the card always finished first");
	after = trial_counters(trial);
	return trial_say(trial, VERDICT_PASSED,
			 "quiet after %u in mid-transfer (%" PRIu64 " drained, %" PRIu64
			 " stopped, %" PRIu64 " reset)",
			 hits, after.drains - before.drains, after.stops - before.stops,
			 after.resets + after.function_resets - before.resets -
				 before.function_resets);
}

int check_cancel(struct trial *trial)
{
	return interruptions_check(trial, interrupt_by_cancel);
}

int check_deadline(struct trial *trial)
{
	return interruptions_check(trial, interrupt_by_deadline);
}

int check_kill(struct trial *trial)
{
	return interruptions_check(trial, interrupt_by_kill);
}
