// SPDX-License-Identifier: MIT
// guest: --card sim
/*
 * Threads move data in every way that there is, with lengths at and around each boundary, while
 * they cancel, reset the card and make it fail. Each round is then audited against sim's record.
 * The seed fixes what each thread asks for, but not how the threads interleave.
 */
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "audit.h"
#include "child.h"
#include "lib/seed.h"
#include "raw_channel.h"

#define CALLERS 8
#define TRANSFERS_EACH 16
#define MOST_AT_ONCE 5
#define SLICE_BYTES (4 * MIB)
/* Memory has a part that all callers send from, and then one for each to receive into. */
#define PART_BYTES (6 * MIB)
#define MEMORY_BYTES ((1 + CALLERS) * PART_BYTES)
/* The pieces of an addressed channel, on contiguous memory and on scattered pages. */
#define LONGEST_PIECE_BYTES 500001
#define SCATTERED_PIECE_BYTES (61 * PAGE)
#define ODD_OFFSET 1001

struct round {
	uint32_t piece_bytes;
	/* Nothing is cancelled, reset or made to fail. */
	bool calm;
	uint64_t ring_flags;
	uint8_t *memory;
	pthread_mutex_t upsetting;
	struct outcome outcomes[CALLERS * (TRANSFERS_EACH + 2 * MOST_AT_ONCE)];
	size_t count;
};

struct caller {
	struct round *round;
	void (*step)(struct caller *caller);
	unsigned int index, seed, transfers;
	/* On the library channel, its descriptor is of sim's own node. */
	struct raw_channel channel;
	uint32_t mapping;
	uint64_t claimed_ns;
	pthread_t thread;
};

static bool one_in(struct caller *caller, uint32_t odds)
{
	return !seed_below(&caller->seed, odds);
}

static bool upset_one_in(struct caller *caller, uint32_t odds)
{
	return !caller->round->calm && one_in(caller, odds);
}

static uint64_t length_pick(unsigned int *seed, uint32_t piece_bytes, uint32_t slice_odds)
{
	const int64_t nudges[] = { -1, 0, 0, 0, 1, 7 };
	const uint64_t slice_ends[] = { SLICE_BYTES, SLICE_BYTES - ODD_OFFSET,
					SLICE_BYTES + piece_bytes, SLICE_BYTES + 3 * PAGE };

	if (slice_odds && !seed_below(seed, slice_odds))
		return seed_pick(seed, slice_ends) + seed_pick(seed, nudges);
	if (!seed_below(seed, 4))
		return 1 + seed_below(seed, seed_below(seed, 2) ? 8 : 2 * PAGE);
	return (uint64_t)piece_bytes * (1 + seed_below(seed, piece_bytes < 200 * KIB ? 3 : 1)) +
	       seed_pick(seed, nudges);
}

static void frames_pick(unsigned int *seed, uint32_t piece_bytes)
{
	char text[256];
	int used = 0;

	for (int i = 0; i < 16; i++)
		used += sprintf(text + used, "%s%u", i ? "," : "",
				(uint32_t)length_pick(seed, piece_bytes, 5));
	sim_set("frame_lengths", text);
}

/* Falls on whatever the other callers are doing. */
static void upset(struct caller *caller)
{
	static const char *const faults[] = {
		"completes-with-error", "completes-with-error", "completes-short",
		"completes-short",	"submit-fails",		"too-many-bytes",
		"completes-twice",	"stop-fails",
	};
	struct round *round = caller->round;
	const uint32_t choice = seed_below(&caller->seed, 8), piece = seed_below(&caller->seed, 6);
	const char *fault = seed_pick(&caller->seed, faults);

	pthread_mutex_lock(&round->upsetting);
	sim_set("fault", "none");
	sim_set("fault_piece", "0");
	sim_set("fault_length", "0");
	if (choice == 0) {
		assert_succeeds(safedma_card_reset(subject_sim.device));
	} else if (choice == 1) {
		sim_set("fault", piece % 2 ? "never-completes" : "completes-late");
		usleep(20000);
		sim_set("fault", "none");
	} else if (choice == 2) {
		frames_pick(&caller->seed, round->piece_bytes);
		sim_set_number("library_waits", piece % 2);
	} else if (choice < 5) {
		/* These lengths end a transfer on a stream, where a failure is hardest to notice. */
		sim_set_number("fault_length", piece % 2 ? round->piece_bytes - 1 : 1);
		sim_set("fault", fault);
	} else {
		sim_set_number("fault_piece", 1 + piece);
		sim_set("fault", fault);
	}
	pthread_mutex_unlock(&round->upsetting);
}

static uint32_t caller_direction(struct caller *caller)
{
	if (caller->channel.index == SIM_CHANNEL_SOURCE)
		return SAFEDMA_FROM_CARD;
	return caller->channel.index == SIM_CHANNEL_SINK || one_in(caller, 2) ? SAFEDMA_TO_CARD :
										SAFEDMA_FROM_CARD;
}

static bool caller_streams(const struct caller *caller)
{
	return caller->channel.index == SIM_CHANNEL_SOURCE ||
	       caller->channel.index == SIM_CHANNEL_SINK;
}

static uint64_t caller_length(struct caller *caller, uint32_t slice_odds)
{
	const uint32_t addressed = one_in(caller, 3) ? LONGEST_PIECE_BYTES : SCATTERED_PIECE_BYTES;

	return length_pick(&caller->seed,
			   caller_streams(caller) ? caller->round->piece_bytes : addressed,
			   slice_odds);
}

static uint64_t caller_part(const struct caller *caller, uint32_t direction)
{
	return direction == SAFEDMA_TO_CARD ? 0 : (1 + caller->index) * PART_BYTES;
}

/* A transfer that is under way, and where in the memory its bytes are. */
struct pending {
	struct outcome *outcome;
	uint64_t offset;
};

/* @place keeps the transfers that one caller has under way apart, on the host and on the card. */
static struct pending pending_start(struct caller *caller, enum way way, uint64_t length,
				    uint64_t place)
{
	struct round *round = caller->round;
	struct outcome *outcome =
		&round->outcomes[__atomic_fetch_add(&round->count, 1, __ATOMIC_RELAXED)];

	*outcome = (struct outcome){
		.way = way,
		.caller = caller->index,
		.direction = caller_direction(caller),
		.card_offset = caller_streams(caller) ? 0 : caller->index * PART_BYTES + place,
		.length = length,
		.has_deadline =
			way != WAY_RING && way != WAY_READ_WRITE && upset_one_in(caller, 12),
		.started_ns = monotonic_ns(),
		.counting_ns = caller->claimed_ns,
	};
	caller->transfers++;
	return (struct pending){ outcome, caller_part(caller, outcome->direction) + place };
}

static uint32_t pending_timeout_ms(struct caller *caller, struct pending pending)
{
	return pending.outcome->has_deadline ? 1 + seed_below(&caller->seed, 16) : PATIENCE_MS;
}

static void pending_end(struct caller *caller, struct pending pending,
			struct safedma_completion told)
{
	struct outcome *outcome = pending.outcome;

	outcome->ended_ns = monotonic_ns();
	outcome->told = told;
	outcome->told.channel = caller->channel.index;
	assert_in_range(told.bytes, 0, outcome->length);
	if (!told.result.error)
		outcome->checksum =
			sim_checksum(caller->round->memory + pending.offset, told.bytes);
}

static uint64_t place_pick(struct caller *caller)
{
	return seed_below(&caller->seed, 16) * PAGE + (one_in(caller, 2) ? ODD_OFFSET : 0);
}

static void step_batch(struct caller *caller)
{
	const uint32_t count = 1 + seed_below(&caller->seed, MOST_AT_ONCE);
	struct pending batch[MOST_AT_ONCE];
	uint64_t place = place_pick(caller);

	for (uint32_t i = 0; i < count; i++) {
		const uint64_t length = MIN(caller_length(caller, i ? 0 : 12),
					    PART_BYTES - place - MOST_AT_ONCE + i);

		batch[i] = pending_start(caller, WAY_SUBMIT, length, place);
		raw_channel_submit(&caller->channel,
				   (struct safedma_transfer_spec){
					   .user_data = i,
					   .offset = batch[i].offset,
					   .length = length,
					   .card_offset = batch[i].outcome->card_offset,
					   .mapping = caller->mapping,
					   .direction = batch[i].outcome->direction,
					   .timeout_ms = pending_timeout_ms(caller, batch[i]),
				   });
		place += length;
	}
	if (upset_one_in(caller, 4)) {
		usleep(seed_below(&caller->seed, 3000));
		raw_channel_cancel(&caller->channel, seed_below(&caller->seed, count),
				   one_in(caller, 4) ? SAFEDMA_CANCEL_ALL : 0);
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct safedma_completion told = raw_channel_reap(&caller->channel);

		assert_in_range(told.user_data, 0, count - 1);
		assert_int_equal(batch[told.user_data].outcome->ended_ns, 0);
		pending_end(caller, batch[told.user_data], told);
	}
}

static void step_oneshot(struct caller *caller)
{
	const uint64_t length = caller_length(caller, caller_streams(caller) ? 4 : 12);
	const struct pending pending =
		pending_start(caller, WAY_ONESHOT, length, place_pick(caller));
	const struct safedma_ioc_oneshot oneshot = {
		.address = (uintptr_t)caller->round->memory + pending.offset,
		.length = length,
		.card_offset = pending.outcome->card_offset,
		.direction = pending.outcome->direction,
		.timeout_ms = pending_timeout_ms(caller, pending),
	};

	pending_end(caller, pending, raw_channel_oneshot(&caller->channel, oneshot));
}

static struct pending slot_start(struct caller *caller, const struct safedma_ioc_ring *layout,
				 uint32_t slot, uint64_t created_ns)
{
	const bool from_card = layout->direction == SAFEDMA_FROM_CARD;
	const uint64_t length = from_card ? layout->slot_bytes : caller_length(caller, 0);
	const struct pending pending = pending_start(
		caller, WAY_RING, MIN(length, layout->slot_bytes), slot * layout->slot_bytes);

	pending.outcome->counting_ns = from_card ? created_ns : 0;
	return pending;
}

/* One ring, until it fails or the caller has had enough. */
static void step_ring(struct caller *caller)
{
	const uint32_t direction = caller_direction(caller);
	const struct safedma_ioc_ring layout = {
		.header.flags = caller->round->ring_flags,
		.offset = caller_part(caller, direction),
		.slot_bytes = caller_length(caller, 0),
		.mapping = caller->mapping,
		.direction = direction,
		.slots = 1 + seed_below(&caller->seed, MOST_AT_ONCE),
	};
	struct safedma_completion end = { .result = { SAFEDMA_CODE_CANCELLED, ECANCELED } };
	struct pending slots[MOST_AT_ONCE] = {};
	const uint64_t created_ns = monotonic_ns();
	struct raw_ring ring;

	assert(layout.slots);
	for (uint32_t i = 0; direction == SAFEDMA_FROM_CARD && i < layout.slots; i++)
		slots[i] = slot_start(caller, &layout, i, created_ns);
	ring = raw_ring_create(&caller->channel, layout);
	for (uint64_t taken = 0; caller->transfers < TRANSFERS_EACH + MOST_AT_ONCE; taken++) {
		const struct safedma_ioc_slot slot = raw_ring_take(&ring);

		if (slot.header.result.error) {
			end.result = slot.header.result;
			break;
		}
		assert_int_equal(slot.slot, taken % layout.slots);
		if (slots[slot.slot].outcome)
			pending_end(caller, slots[slot.slot],
				    (struct safedma_completion){ .bytes = slot.length,
								 .time_ns = slot.time_ns,
								 .lost = slot.sequence - taken,
								 .packet = slot.packet });
		if (one_in(caller, 6))
			usleep(10000);
		if (upset_one_in(caller, 12))
			upset(caller);
		slots[slot.slot] = slot_start(caller, &layout, slot.slot, created_ns);
		raw_ring_give(&ring, slot.slot, slots[slot.slot].outcome->length);
	}
	raw_ring_release(&ring);
	for (uint32_t i = 0; i < layout.slots; i++)
		if (slots[i].outcome)
			pending_end(caller, slots[i], end);
}

static ssize_t node_begin_and_end(struct caller *caller, struct sim_ioc *ioc)
{
	const ssize_t whole = (ssize_t)ioc->length;

	while (ioc->length) {
		const int length = ioctl(caller->channel.fd, SIM_IOC_BEGIN, ioc);

		if (length < 0 ||
		    ioctl(caller->channel.fd,
			  upset_one_in(caller, 40) ? SIM_IOC_CANCEL : SIM_IOC_END, ioc))
			return -1;
		ioc->address += length;
		ioc->card_offset += length;
		ioc->length -= length;
	}
	return whole;
}

static void step_node(struct caller *caller)
{
	const enum way ways[] = { WAY_READ_WRITE, WAY_READ_WRITE, WAY_MOVE, WAY_BEGIN };
	const enum way way = seed_pick(&caller->seed, ways);
	const uint64_t length = caller_length(caller, 7);
	const struct pending pending = pending_start(caller, way, length, place_pick(caller));
	uint8_t *data = caller->round->memory + pending.offset;
	struct sim_ioc ioc = {
		.address = pending.offset,
		.length = length,
		.card_offset = pending.outcome->card_offset,
		.directions = pending.outcome->direction,
		.timeout_ms = pending_timeout_ms(caller, pending),
	};
	ssize_t moved;

	if (way == WAY_BEGIN)
		moved = node_begin_and_end(caller, &ioc);
	else if (way == WAY_MOVE)
		moved = ioctl(caller->channel.fd, SIM_IOC_MOVE, &ioc);
	else if (ioc.directions == SAFEDMA_TO_CARD)
		moved = pwrite(caller->channel.fd, data, length, (off_t)ioc.card_offset);
	else
		moved = pread(caller->channel.fd, data, length, (off_t)ioc.card_offset);
	ioc.result.error = moved < 0 ? errno : 0;
	pending_end(caller, pending,
		    (struct safedma_completion){ .bytes = MAX(moved, 0), .result = ioc.result });
}

static void *caller_run(void *context)
{
	struct caller *caller = context;

	while (caller->transfers < TRANSFERS_EACH) {
		if (upset_one_in(caller, 5))
			upset(caller);
		caller->step(caller);
	}
	return NULL;
}

/* Two callers share each engine channel, unless it has a ring. */
static void callers_claim(struct caller *pair, uint32_t channel, bool ring)
{
	const uint64_t now = monotonic_ns();
	const struct raw_channel claimed = raw_channel_claim(channel);

	for (int i = 0; i < 2; i++) {
		pair[i].channel = claimed;
		pair[i].claimed_ns = now;
	}
	pair[0].mapping = raw_channel_map(&claimed, pair->round->memory, MEMORY_BYTES, 0);
	pair[0].step = ring ? step_ring : step_batch;
	pair[1].step = step_oneshot;
	pair[1].transfers = ring ? TRANSFERS_EACH : 0;
}

static void caller_open_node(struct caller *caller)
{
	struct sim_ioc map = { .address = (uintptr_t)caller->round->memory,
			       .length = MEMORY_BYTES,
			       .directions = SAFEDMA_BOTH_WAYS };

	caller->channel.index = SIM_CHANNEL_LIBRARY;
	caller->channel.fd = open("/dev/" SIM_NODE_NAME, O_RDWR | O_CLOEXEC);
	assert_return_code(ioctl(caller->channel.fd, SIM_IOC_MAP, &map), errno);
	caller->step = step_node;
}

/* Nine rounds take each kind of source with rings and without. */
static size_t round_run(struct round *round, unsigned int number, unsigned int *seed)
{
	static const char *const packets[] = { "cut", "spill", "none" };
	const uint32_t piece_sizes[] = { 16 * KIB, 64 * KIB, 100001, 256 * KIB };
	const bool rings = number % 3 == 2;
	struct caller callers[CALLERS] = {};
	struct sim_record record;
	size_t breaches;

	round->count = 0;
	round->calm = number % 9 == 0;
	round->ring_flags = number % 6 == 5 ? SAFEDMA_RING_SHARED : 0;
	round->piece_bytes = seed_pick(seed, piece_sizes);
	subject_sim.mend();
	sim_set("reset_wipes", "1");
	sim_set("source_packets", packets[(number + number / 3) % 3]);
	sim_set_number("drain_ms", seed_below(seed, 2) * 10ULL);
	sim_set_number("library_waits", number % 2);
	frames_pick(seed, round->piece_bytes);
	record = sim_record_start(round->piece_bytes);
	sim_set("frame_rate", number % 4 > 1 ? "200" : "0");

	for (unsigned int i = 0; i < CALLERS; i++)
		callers[i] = (struct caller){ .round = round, .index = i, .seed = rand_r(seed) };
	callers_claim(&callers[0], SIM_CHANNEL_SOURCE, rings);
	callers_claim(&callers[2], SIM_CHANNEL_SINK, rings);
	callers_claim(&callers[4], SIM_CHANNEL_DMA0, false);
	caller_open_node(&callers[6]);
	caller_open_node(&callers[7]);
	for (struct caller *caller = callers; caller < callers + CALLERS; caller++)
		assert_int_equal(pthread_create(&caller->thread, NULL, caller_run, caller), 0);
	for (struct caller *caller = callers; caller < callers + CALLERS; caller++)
		pthread_join(caller->thread, NULL);
	sim_set("fault", "none");
	for (struct caller *caller = callers; caller < callers + CALLERS; caller++)
		if (caller->step != step_oneshot)
			close(caller->channel.fd);

	breaches = audit(&record, round->outcomes, round->count);
	if (breaches)
		print_message("# round %u had %zu breaches\n", number, breaches);
	sim_record_end(&record);
	return breaches;
}

static uint8_t *memory_prepare(void)
{
	uint8_t *memory = memory_new_huge(MEMORY_BYTES);

	madvise(memory, PART_BYTES / 2, MADV_NOHUGEPAGE);
	for (uint64_t part = 2; part <= CALLERS; part += 3)
		madvise(memory + part * PART_BYTES, PART_BYTES, MADV_NOHUGEPAGE);
	pattern_fill(memory, PART_BYTES, 1);
	return memory;
}

static void success_means_every_byte(void)
{
	static struct round round = { .upsetting = PTHREAD_MUTEX_INITIALIZER };
	size_t successes[NR_WAYS] = {}, failures[NR_WAYS] = {}, breaches = 0, calm_failures = 0;
	unsigned int seed = seed_choose();

	round.memory = memory_prepare();
	for (unsigned int number = 0; number < test_count(9, 90); number++) {
		breaches += round_run(&round, number, &seed);
		for (const struct outcome *o = round.outcomes; o < round.outcomes + round.count;
		     o++) {
			(o->told.result.error ? failures : successes)[o->way]++;
			/* A ring is released with slots on the card. */
			calm_failures += round.calm && o->told.result.error && o->way != WAY_RING;
		}
	}
	for (int way = 0; way < NR_WAYS; way++)
		print_message("# %s: %zu succeeded, %zu failed\n", way_names[way], successes[way],
			      failures[way]);
	assert_int_equal(breaches, 0);
	assert_int_equal(calm_failures, 0);
	for (int way = 0; way < NR_WAYS; way++)
		assert_true(successes[way] >= 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = { child_test(success_means_every_byte) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
