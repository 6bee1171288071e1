// SPDX-License-Identifier: MIT
// guest: --card sim
/* Asynchronous transfers through the library: batches, poll, cancel, threads and claims. */
#include <poll.h>
#include <pthread.h>

#include "child.h"
#include "mapped_channel.h"

#define BYTES (256 * PAGE)
#define SEED 21
#define THREADS 4

static struct mapped_channel mapped_channel_new(uint32_t channel)
{
	return mapped_channel_open("sim", channel, memory_new(BYTES), BYTES, SAFEDMA_BOTH_WAYS);
}

static bool is_readable(int fd, int wait_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, wait_ms) > 0;
}

static void the_largest_batch_ends_in_order_and_each_transfer_once(void)
{
	static struct safedma_transfer *transfers[SAFEDMA_MAX_BATCH];
	static struct safedma_request requests[SAFEDMA_MAX_BATCH];
	const uint64_t part = BYTES / SAFEDMA_MAX_BATCH;
	struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_DMA0);
	struct safedma_transfer *transfer;

	mapped_channel_load(&mapped, BYTES, SEED);
	for (size_t i = 0; i < SAFEDMA_MAX_BATCH; i++) {
		requests[i] = mapped_channel_request(&mapped, SAFEDMA_FROM_CARD, i * part, i * part,
						     part);
		requests[i].context = &requests[i];
	}
	assert_succeeds(safedma_channel_submit_batch(mapped.channel, requests, SAFEDMA_MAX_BATCH,
						     transfers));
	for (size_t i = 0; i < SAFEDMA_MAX_BATCH; i++) {
		assert_succeeds(safedma_card_next_transfer(mapped.card, PATIENCE_NS, &transfer));
		assert_ptr_equal(transfer, transfers[i]);
		assert_ptr_equal(safedma_transfer_context(transfer), &requests[i]);
		assert_succeeds(safedma_transfer_wait(transfer, 0));
		assert_int_equal(safedma_transfer_moved(transfer), part);
	}
	assert_int_equal(safedma_card_next_transfer(mapped.card, 0, &transfer), -EAGAIN);
	assert_true(pattern_holds(safedma_region_data(mapped.region), BYTES, SEED));
}

static void a_refusal_in_a_batch_keeps_the_transfers_before_it(void)
{
	struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_DMA0),
			      other = mapped_channel_new(SIM_CHANNEL_DMA1);
	struct safedma_request requests[3];
	struct safedma_transfer *transfers[3];

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		requests[i] = mapped_channel_request(&mapped, SAFEDMA_TO_CARD, 0, 0, PAGE);
	requests[1].offset = BYTES;
	assert_fails(safedma_channel_submit_batch(mapped.channel, requests, 3, transfers), ERANGE,
		     SAFEDMA_CODE_PAST_REGION);
	assert_succeeds(safedma_transfer_wait(transfers[0], PATIENCE_NS));
	assert_true(!transfers[1] && !transfers[2]);

	/* The other open card's mapping has the same id as this one's. */
	requests[1] = mapped_channel_request(&other, SAFEDMA_TO_CARD, 0, 0, PAGE);
	assert_fails(safedma_channel_submit_batch(mapped.channel, requests, 3, transfers), ENOENT,
		     SAFEDMA_CODE_NO_MAPPING);
	assert_succeeds(safedma_transfer_wait(transfers[0], PATIENCE_NS));
	assert_true(!transfers[1] && !transfers[2]);
	mapped_channel_close(&mapped);
}

static void the_descriptor_is_readable_while_a_transfer_waits_to_be_taken(void)
{
	struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_DMA0);
	struct safedma_transfer *transfer = mapped_channel_hold(&mapped, PAGE), *next;
	const int fd = safedma_card_fd(mapped.card);

	assert_succeeds(fd);
	assert_false(is_readable(fd, 30));
	assert_fails(safedma_transfer_wait(transfer, 10 * NS_PER_MS), EAGAIN,
		     SAFEDMA_CODE_NOT_READY);
	sim_let_go();
	assert_true(is_readable(fd, PATIENCE_NS / NS_PER_MS));

	/* A wait takes the completion from the module, but not from the poller. */
	assert_succeeds(safedma_transfer_wait(transfer, PATIENCE_NS));
	assert_true(is_readable(fd, 0));
	assert_succeeds(safedma_card_next_transfer(mapped.card, 0, &next));
	assert_ptr_equal(next, transfer);
	assert_int_equal(safedma_card_next_transfer(mapped.card, 0, &next), -EAGAIN);
	assert_false(is_readable(fd, 0));
}

static void cancelling_a_queued_transfer_spares_the_others(void)
{
	struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_DMA0);
	struct safedma_transfer *transfers[8] = { mapped_channel_hold(&mapped, PAGE) };
	const size_t victim = 6;

	for (size_t i = 1; i < ARRAY_SIZE(transfers); i++)
		transfers[i] = mapped_channel_submit(&mapped, SAFEDMA_FROM_CARD, i * PAGE, 0, PAGE);
	assert_succeeds(safedma_transfer_cancel(transfers[victim]));
	assert_fails(safedma_transfer_wait(transfers[victim], PATIENCE_NS), ECANCELED,
		     SAFEDMA_CODE_CANCELLED);
	assert_figures(PAGE, 0);
	sim_let_go();
	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		assert_int_equal(safedma_transfer_wait(transfers[i], PATIENCE_NS),
				 i == victim ? -ECANCELED : 0);
	assert_succeeds(safedma_transfer_cancel(transfers[0]));
}

static void a_stop_tells_the_channels_other_pieces_why_they_ended(void)
{
	struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_DMA0);
	struct safedma_transfer *victim = mapped_channel_hold(&mapped, PAGE),
				*other = mapped_channel_hold(&mapped, PAGE);

	assert_succeeds(safedma_transfer_cancel(victim));
	assert_fails(safedma_transfer_wait(other, PATIENCE_NS), ECONNRESET,
		     SAFEDMA_CODE_CHANNEL_STOPPED);
	assert_fails(safedma_transfer_wait(victim, PATIENCE_NS), ECANCELED, SAFEDMA_CODE_CANCELLED);
}

static void releasing_a_channel_ends_its_transfers_before_it_returns(void)
{
	struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_DMA0);
	struct safedma_transfer *held = mapped_channel_hold(&mapped, PAGE);
	struct safedma_transfer *queued =
		mapped_channel_submit(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES);

	safedma_channel_release(mapped.channel);
	assert_int_equal(safedma_transfer_wait(held, 0), -ECANCELED);
	assert_int_equal(safedma_transfer_wait(queued, 0), -ECANCELED);
}

/* Until it is taken, a completion counts against its user's limit. */
static void transfers_that_nobody_waits_for_do_not_pile_up(void)
{
	struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_DMA0);

	guest_set("safedma", "max_transfers", "200");
	for (int round = 0; round < 10; round++) {
		const uint64_t ended = card_counters_get(mapped.card).transfers;

		for (int i = 0; i < 50; i++)
			safedma_transfer_free(
				mapped_channel_submit(&mapped, SAFEDMA_TO_CARD, 0, 0, 1));
		assert_eventually(card_counters_get(mapped.card).transfers == ended + 50);
	}
}

struct mover {
	struct mapped_channel mapped;
	pthread_t thread;
	unsigned int index;
};

static void *mover_run(void *context)
{
	const struct mover *mover = context;
	const uint64_t offset = mover->index * PAGE;
	uint8_t *data = (uint8_t *)safedma_region_data(mover->mapped.region) + offset;

	for (uint64_t round = 0; round < test_count(50, 5000); round++) {
		pattern_fill(data, PAGE, round * THREADS + mover->index);
		mapped_channel_move(&mover->mapped, SAFEDMA_TO_CARD, offset, offset, PAGE);
		memset(data, 0, PAGE);
		mapped_channel_move(&mover->mapped, SAFEDMA_FROM_CARD, offset, offset, PAGE);
		assert_true(pattern_holds(data, PAGE, round * THREADS + mover->index));
	}
	return NULL;
}

static void threads_on_one_channel_each_get_their_own_outcome(void)
{
	const struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_DMA0);
	struct mover movers[THREADS];

	for (unsigned int i = 0; i < THREADS; i++) {
		movers[i] = (struct mover){ .mapped = mapped, .index = i };
		assert_int_equal(pthread_create(&movers[i].thread, NULL, mover_run, &movers[i]), 0);
	}
	for (unsigned int i = 0; i < THREADS; i++)
		pthread_join(movers[i].thread, NULL);
}

static void a_fixed_channel_moves_every_word_through_one_offset(void)
{
	struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_FIXED);
	uint32_t *words = safedma_region_data(mapped.region), last;
	const size_t count = BYTES / sizeof(*words);

	pattern_fill(words, BYTES, SEED);
	last = words[count - 1];
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 64, BYTES);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 64, BYTES);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(words[i], last);
}

static void a_channel_has_one_owner_and_a_claim_names_it(void)
{
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	struct safedma_card *card = card_open_by_name("sim");
	struct safedma_channel *channel;

	assert_fails(safedma_channel_claim(card, SIM_CHANNEL_DMA0, 0, 20 * NS_PER_MS, &channel),
		     EBUSY, SAFEDMA_CODE_CHANNEL_OWNED);
	assert_figures(SIM_CHANNEL_DMA0, getpid());
	assert_fails(safedma_channel_claim(mapped.card, SIM_CHANNEL_DMA0, 0, 0, &channel), EBUSY,
		     SAFEDMA_CODE_CHANNEL_OWNED);
	for (uint32_t index = SIM_CHANNEL_DMA1; index <= SIM_CHANNEL_DMA3; index++) {
		assert_succeeds(safedma_channel_claim(card, SIM_CHANNEL_DMA0, SAFEDMA_CLAIM_ALIKE,
						      PATIENCE_NS, &channel));
		assert_in_range(safedma_channel_index(channel), SIM_CHANNEL_DMA1, SIM_CHANNEL_DMA3);
	}
	assert_int_equal(
		safedma_channel_claim(card, SIM_CHANNEL_DMA0, SAFEDMA_CLAIM_ALIKE, 0, &channel),
		-EBUSY);
	assert_fails(safedma_channel_claim(card, SIM_CHANNEL_LIBRARY, 0, 0, &channel), EOPNOTSUPP,
		     SAFEDMA_CODE_CHANNEL_UNSUITED);
	assert_fails(safedma_channel_claim(card, SIM_NR_CHANNELS, 0, 0, &channel), ENOENT,
		     SAFEDMA_CODE_NO_CHANNEL);
}

static void signal_ignore(int number __maybe_unused)
{
}

static void a_claim_waits_through_signals_for_the_owner_to_leave(void)
{
	volatile bool *claimed = child_flag_new();
	pid_t owner = child_fork();

	if (!owner) {
		struct mapped_channel mapped = mapped_channel_new(SIM_CHANNEL_DMA0);

		mapped_channel_hold(&mapped, PAGE);
		*claimed = true;
		for (int i = 0; i < 10; i++) {
			usleep(20000);
			kill(getppid(), SIGURG);
		}
		_exit(0);
	}
	sigaction(SIGURG, &(struct sigaction){ .sa_handler = signal_ignore }, NULL);
	assert_eventually(*claimed);
	mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	child_expect_success(owner);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(the_largest_batch_ends_in_order_and_each_transfer_once),
		child_test(a_refusal_in_a_batch_keeps_the_transfers_before_it),
		child_test(the_descriptor_is_readable_while_a_transfer_waits_to_be_taken),
		child_test(cancelling_a_queued_transfer_spares_the_others),
		child_test(a_stop_tells_the_channels_other_pieces_why_they_ended),
		child_test(releasing_a_channel_ends_its_transfers_before_it_returns),
		child_test(transfers_that_nobody_waits_for_do_not_pile_up),
		child_test(threads_on_one_channel_each_get_their_own_outcome),
		child_test(a_fixed_channel_moves_every_word_through_one_offset),
		child_test(a_channel_has_one_owner_and_a_claim_names_it),
		child_test(a_claim_waits_through_signals_for_the_owner_to_leave),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
