// SPDX-License-Identifier: MIT
// guest: --card sim
/*
 * Threads and processes call, fork, unmap, close and die at random, while the card misbehaves and
 * is unbound. The seed repeats the choices, though not their timing. It goes on until it has run
 * for SAFEDMA_TEST_SECONDS and SAFEDMA_TEST_HITS kills have hit a transfer.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "child.h"
#include "lib/seed.h"
#include "ioctl_sequence.h"

#define CARD "/dev/safedma/card0"
#define MEDDLERS 2
#define THREADS 2
#define DATA_BYTES (64 * PAGE)
#define VICTIM_UID (CHILD_UID + 1)
#define VICTIM_BYTES (8 * PAGE)
#define VICTIM_TRANSFERS 16
/* Kills from one change of the card's faults to the next. */
#define WEATHER_KILLS 16
/* Kills in a row that may miss before the test gives up. */
#define MAX_MISSES 1000
/* On a slow machine the meddlers would otherwise leave the victims no time. */
#define MEDDLER_NICENESS 8

/* Shared by all processes. */
static struct {
	atomic_ulong granted;
	atomic_ulong refused;
} * tally;

static void errno_check(int errnum)
{
	static const int documented[] = {
		EINVAL, EOPNOTSUPP, E2BIG,  EFAULT,    EOVERFLOW,  ERANGE,	    ENOENT, EBADF,
		EACCES, EPERM,	    EBUSY,  EAGAIN,    EDQUOT,	   ENOMEM,	    ENOSPC, EINTR,
		EIO,	ETIMEDOUT,  ENODEV, ECANCELED, ECONNRESET, ENOTRECOVERABLE,
	};

	for (size_t i = 0; i < ARRAY_SIZE(documented); i++) {
		if (errnum == documented[i])
			return;
	}
	fail_msg("errno %d is not one of the UAPI's", errnum);
}

/* Bends a call that would work: to a short wait, often to other figures, sometimes to nonsense. */
static void call_bend(union call *call, const struct step *step, struct ioctl_sequence *calls,
		      unsigned int *seed)
{
	static const uint32_t odd[] = { 0, 1, 2, 3, 7, 64, 4095, 4097, INT32_MAX, UINT32_MAX };
	const uint64_t bytes = SIM_WORD_BYTES * (1 + seed_below(seed, DATA_BYTES / SIM_WORD_BYTES));
	const size_t words = (step->size - sizeof(call->header)) / sizeof(uint32_t);

	calls->spec.length = bytes;
	calls->spec.direction = SAFEDMA_TO_CARD + seed_below(seed, 2);
	calls->spec.timeout_ms = 1 + seed_below(seed, 50);
	if (step->request == SAFEDMA_IOC_REGION_CREATE) {
		call->region.length = DATA_BYTES;
		call->region.directions = SAFEDMA_BOTH_WAYS;
	} else if (step->request == SAFEDMA_IOC_MAPPING_CREATE) {
		call->mapping.directions = SAFEDMA_BOTH_WAYS;
	} else if (step->request == SAFEDMA_IOC_RING_CREATE) {
		call->ring.direction = calls->spec.direction;
		call->ring.slots += seed_below(seed, 8);
	} else if (step->request == SAFEDMA_IOC_ONESHOT) {
		call->oneshot.length = bytes;
		call->oneshot.timeout_ms = calls->spec.timeout_ms;
	} else if (step->request == SAFEDMA_IOC_REAP) {
		call->reap.wait_ms = seed_below(seed, 5);
	} else if (step->request == SAFEDMA_IOC_CHANNEL_CLAIM) {
		call->claim.wait_ms = seed_below(seed, 5);
	} else if (step->size == sizeof(call->release)) {
		call->header.flags = seed_below(seed, 2);
	}
	/* Reaping at a random address or stride would only overwrite this program. */
	if (!seed_below(seed, 8) && step->request != SAFEDMA_IOC_REAP)
		memcpy(call->bytes + sizeof(call->header) +
			       sizeof(uint32_t) * seed_below(seed, words),
		       &seed_pick(seed, odd), sizeof(uint32_t));
}

static void meddle_with_call(struct ioctl_sequence *calls, const struct step *step,
			     unsigned int *seed)
{
	union call call;

	call_fill(&call, step, calls);
	call_bend(&call, step, calls, seed);
	if (!ioctl(calls->fd, step->request, &call)) {
		assert_int_equal(call.header.result.code, SAFEDMA_CODE_OK);
		ioctl_sequence_note(calls, step, &call);
		tally->granted++;
		return;
	}
	tally->refused++;
	errno_check(errno);
	assert_int_equal(call.header.result.error, errno);
}

/* Leaves a piece open as often as not, for the close to find. */
static void meddle_with_library(const struct ioctl_sequence *calls, unsigned int *seed)
{
	static const unsigned long endings[] = { SIM_IOC_END, SIM_IOC_CANCEL, SIM_IOC_UNMAP };
	struct sim_ioc map = { .address = (uintptr_t)calls->data,
			       .length = DATA_BYTES,
			       .directions = SAFEDMA_BOTH_WAYS };
	struct sim_ioc piece = { .length = DATA_BYTES,
				 .directions = SAFEDMA_FROM_CARD,
				 .timeout_ms = 1 + seed_below(seed, 20) };
	const int fd = open("/dev/" SIM_NODE_NAME, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return;
	if (ioctl(fd, SIM_IOC_MAP, &map) || ioctl(fd, SIM_IOC_BEGIN, &piece) < 0 ||
	    (seed_below(seed, 2) && ioctl(fd, seed_pick(seed, endings), &piece) < 0))
		errno_check(errno);
	close(fd);
}

static void meddle_with_process(const struct ioctl_sequence *calls, unsigned int *seed)
{
	uint8_t *page = calls->data + PAGE * seed_below(seed, DATA_BYTES / PAGE);
	int fd;

	switch (seed_below(seed, 5)) {
	case 0:
		madvise(page, PAGE, MADV_DONTNEED);
		break;
	case 1:
		assert_ptr_equal(mmap(page, PAGE, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
				 page);
		break;
	case 2:
		if (!_Fork()) {
			usleep(1000 * seed_below(seed, 20));
			_exit(0);
		}
		break;
	case 3:
		meddle_with_library(calls, seed);
		break;
	default:
		/* Closes the file under the other thread's feet. */
		fd = open(CARD, O_RDWR | O_CLOEXEC);
		if (fd >= 0 && dup2(fd, calls->fd) >= 0)
			close(fd);
	}
}

struct meddler {
	struct ioctl_sequence calls;
	unsigned int seed;
};

static void *meddler_thread(void *context)
{
	struct meddler *meddler = context;
	unsigned int *seed = &meddler->seed;

	/* Mostly in the ioctl sequence's order, or few calls would get far. */
	for (size_t next = 0;; next++) {
		if (!seed_below(seed, 8))
			next = seed_below(seed, STEPS);
		if (!seed_below(seed, 16))
			meddle_with_process(&meddler->calls, seed);
		meddle_with_call(&meddler->calls, &steps[next % STEPS], seed);
		usleep(seed_below(seed, 4000));
	}
	return NULL;
}

static pid_t meddler_start(unsigned int seed)
{
	struct ioctl_sequence calls = { .fd = -1 };
	struct meddler meddlers[THREADS];
	const pid_t child = child_fork();
	pthread_t thread;

	if (child)
		return child;
	signal(SIGCHLD, SIG_IGN);
	assert_int_equal(setpriority(PRIO_PROCESS, 0, MEDDLER_NICENESS), 0);
	assert_eventually((calls.fd = open(CARD, O_RDWR | O_CLOEXEC)) >= 0);
	calls.data = memory_new(DATA_BYTES);
	for (int i = 0; i < THREADS; i++) {
		meddlers[i] = (struct meddler){ calls, (unsigned int)rand_r(&seed) };
		assert_int_equal(pthread_create(&thread, NULL, meddler_thread, &meddlers[i]), 0);
	}
	for (;;)
		pause();
}

/* A victim only transfers, so a ladder in its name can only be a kill's that met DMA in flight. */
static void victim_run(int told, bool oneshot)
{
	uint8_t *data = memory_new(VICTIM_BYTES);
	struct safedma_ioc_claim claim = {
		.header = { .size = sizeof(claim), .flags = SAFEDMA_CLAIM_ALIKE }, .wait_ms = 100
	};
	struct safedma_ioc_region region = { .header.size = sizeof(region),
					     .address = (uintptr_t)data,
					     .length = VICTIM_BYTES,
					     .directions = SAFEDMA_FROM_CARD };
	struct safedma_ioc_mapping mapping = { .header.size = sizeof(mapping),
					       .region_fd = open(CARD, O_RDWR | O_CLOEXEC),
					       .region = 1,
					       .directions = SAFEDMA_FROM_CARD };
	struct safedma_transfer_spec specs[VICTIM_TRANSFERS];
	struct safedma_ioc_submit submit = { .header.size = sizeof(submit),
					     .transfers = (uintptr_t)specs,
					     .stride = sizeof(specs[0]),
					     .count = VICTIM_TRANSFERS };
	struct safedma_ioc_oneshot once = { .header.size = sizeof(once),
					    .address = (uintptr_t)data,
					    .length = VICTIM_BYTES,
					    .direction = SAFEDMA_FROM_CARD };
	const int fd = mapping.region_fd;
	bool ready = !setresuid(VICTIM_UID, 0, 0) &&
		     !ioctl(fd, SAFEDMA_IOC_CHANNEL_CLAIM, &claim) &&
		     !ioctl(fd, SAFEDMA_IOC_REGION_CREATE, &region) &&
		     !ioctl(fd, SAFEDMA_IOC_MAPPING_CREATE, &mapping);

	submit.channel = claim.channel;
	once.channel = claim.channel;
	for (int i = 0; i < VICTIM_TRANSFERS; i++)
		specs[i] = (struct safedma_transfer_spec){ .length = VICTIM_BYTES,
							   .mapping = 1,
							   .direction = SAFEDMA_FROM_CARD };
	if (ready && !oneshot)
		ready = !ioctl(fd, SAFEDMA_IOC_SUBMIT, &submit);
	close(told);
	while (ready && oneshot)
		ready = !ioctl(fd, SAFEDMA_IOC_ONESHOT, &once);
	for (;;)
		pause();
}

static void victim_kill(unsigned int *seed)
{
	const bool oneshot = seed_below(seed, 2);
	int told[2];
	pid_t victim;
	char byte;

	assert_int_equal(pipe(told), 0);
	victim = child_fork();
	if (!victim)
		victim_run(told[1], oneshot);
	close(told[1]);
	assert_int_equal(read(told[0], &byte, 1), 0);
	close(told[0]);
	usleep(seed_below(seed, 20000));
	child_kill(victim);
}

static unsigned long hits_count(struct safedma_events *events)
{
	static uint32_t last_victim;
	struct safedma_event event = { .size = sizeof(event) };
	unsigned long hits = 0;

	while (!safedma_events_read(events, &event)) {
		if ((event.type == SAFEDMA_EVENT_TYPE_DRAINED ||
		     event.type == SAFEDMA_EVENT_TYPE_STOPPED) &&
		    event.code == SAFEDMA_CODE_OWNER_LEFT && event.uid == VICTIM_UID &&
		    event.pid != last_victim) {
			last_victim = event.pid;
			hits++;
		}
	}
	return hits;
}

static void weather_change(unsigned int *seed)
{
	static const char *const faults[] = {
		"never-completes",
		"completes-late",
		"completes-twice",
		"completes-short",
		"too-many-bytes",
		"completes-with-error",
		"submit-fails",
		"vanishes",
		"stop-fails",
		"stop-fails,reset-fails",
		"stop-fails,restore-fails",
		SIM_UNSTOPPABLE,
	};

	sim_set("fault", seed_below(seed, 2) ? "none" : seed_pick(seed, faults));
	if (!seed_below(seed, 4)) {
		subject_unbind(&subject_sim);
		if (subject_try_bind(&subject_sim)) {
			sim_set("fault", "none");
			assert_int_equal(subject_try_bind(&subject_sim), 0);
		}
	} else if (subject_status(&subject_sim).state != SAFEDMA_CARD_READY) {
		errno_check(-safedma_card_reset(subject_sim.device) ?: EAGAIN);
	}
}

static unsigned long setting_get(const char *name, unsigned long otherwise)
{
	const char *setting = getenv(name);

	return setting ? strtoul(setting, NULL, 0) : otherwise;
}

static void chaos_leaves_no_pin_and_a_working_card(void **state __maybe_unused)
{
	const uint64_t seconds = setting_get("SAFEDMA_TEST_SECONDS", test_count(8, 120));
	const unsigned long wanted = setting_get("SAFEDMA_TEST_HITS", 2UL * WEATHER_KILLS);
	const uint64_t start = monotonic_ns();
	unsigned long kills = 0, hits = 0, last_hit = 0;
	unsigned int seed = seed_choose();
	struct safedma_events *events;
	pid_t meddlers[MEDDLERS];

	tally = (void *)memory_map(-1, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS);
	assert_succeeds(safedma_events_open(&events));
	sim_set("piece_ms", "20");
	subject_rebind_with(&subject_sim, "drain_ms", "10");
	for (int i = 0; i < MEDDLERS; i++)
		meddlers[i] = meddler_start((unsigned int)rand_r(&seed));

	while (monotonic_ns() - start < seconds * NS_PER_S || hits < wanted) {
		const unsigned long before = hits;

		victim_kill(&seed);
		hits += hits_count(events);
		if (hits > before)
			last_hit = kills;
		assert_in_range(kills - last_hit, 0, MAX_MISSES);
		if (++kills % WEATHER_KILLS == 0) {
			pid_t *meddler = &seed_pick(&seed, meddlers);

			weather_change(&seed);
			child_kill(*meddler);
			*meddler = meddler_start((unsigned int)rand_r(&seed));
		}
	}
	for (int i = 0; i < MEDDLERS; i++)
		child_kill(meddlers[i]);
	subject_renew(&subject_sim);
	hits += hits_count(events);
	print_message(
		"# in %llu s, %lu of %lu kills hit a transfer; %lu calls were granted, %lu refused\n",
		(monotonic_ns() - start) / NS_PER_S, hits, kills, tally->granted, tally->refused);
	assert_true(tally->granted > 0 && tally->refused > 0);
	assert_int_equal(sim_counter("violations"), 0);
	subject_assert_works(&subject_sim);
	safedma_events_close(events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chaos_leaves_no_pin_and_a_working_card),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
