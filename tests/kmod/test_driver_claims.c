// SPDX-License-Identifier: MIT
// guest: --card edu --card nvme --card sim
/* A driver claims its own channels and submits to them, on the same terms as a program. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "child.h"
#include "raw_channel.h"
#include "vm/drivers/client_user.h"

#define PIECE ((uint64_t)CLIENT_PIECE_BYTES)
#define MAPPED_BYTES (4 * PIECE)

static const struct subject client = { "platform", CLIENT_NAME, CLIENT_NAME, NULL, NULL };

static int node;
/* As the latest ioctl left it. */
static struct client_call told;

static int call_with(enum client_command command, struct client_call call)
{
	told = call;
	return ioctl(node, command, &told) ? errno : 0;
}

#define call(command, ...) call_with(CLIENT_##command, (struct client_call){ __VA_ARGS__ })
#define call_well(...) assert_int_equal(call(__VA_ARGS__), 0)
#define TO_CARD .direction = SAFEDMA_TO_CARD
#define FROM_CARD .direction = SAFEDMA_FROM_CARD
#define VECTORS(array) .address = (uintptr_t)(array), .nr_vectors = ARRAY_SIZE(array)

static struct client_log log_take(void)
{
	struct client_log log;

	call_well(LOG, .address = (uintptr_t)&log);
	return log;
}

static void node_claim(enum client_channel channel)
{
	node = open("/dev/" CLIENT_NAME, O_RDWR | O_CLOEXEC);
	assert_return_code(node, errno);
	call_well(CLAIM, .slot = channel, .timeout_ms = PATIENCE_MS);
	call_well(HOLD, .flags = false);
	log_take();
}

/* Each test's bytes are new to the card. */
static uint8_t *memory_new_filled(size_t bytes)
{
	uint8_t *data = memory_new_huge(bytes);

	pattern_fill(data, bytes, getpid());
	return data;
}

static uint8_t *node_claim_and_map(enum client_channel channel)
{
	uint8_t *data = memory_new_filled(MAPPED_BYTES);

	node_claim(channel);
	call_well(MAP, .address = (uintptr_t)data, .length = MAPPED_BYTES);
	return data;
}

static void assert_card_holds(uint64_t card_offset, const uint8_t *data, size_t bytes)
{
	uint8_t *held = memory_new_huge(bytes);

	assert_int_equal(pread(node, held, bytes, (off_t)card_offset), bytes);
	assert_int_equal(memcmp(held, data, bytes), 0);
}

static void expect_done(uint32_t slot, enum safedma_code code)
{
	assert_int_not_equal(call(WAIT, .slot = slot, .timeout_ms = PATIENCE_MS), EINPROGRESS);
	assert_code(told.result, code);
	assert_int_equal(told.done_calls, 1);
}

static void a_claim_excludes_programs_and_is_excluded_by_them(void)
{
	struct safedma_card *card = subject_open(&client);
	struct safedma_channel *channel;

	node_claim(CLIENT_CHANNEL_ADDRESSED);
	assert_fails(safedma_channel_claim(card, CLIENT_CHANNEL_ADDRESSED, 0, 0, &channel), EBUSY,
		     SAFEDMA_CODE_CHANNEL_OWNED);
	call_well(RELEASE);
	assert_succeeds(
		safedma_channel_claim(card, CLIENT_CHANNEL_ADDRESSED, 0, PATIENCE_NS, &channel));
	assert_int_equal(call(CLAIM, .slot = CLIENT_CHANNEL_ADDRESSED, .timeout_ms = 20), EBUSY);
	assert_code(told.result, SAFEDMA_CODE_CHANNEL_OWNED);
	assert_int_equal(call(CLAIM, .slot = CLIENT_NR_CHANNELS), ENOENT);
}

/* One of the vectors is empty, and one is longer than a slice. None is charged. */
static void vectors_follow_each_other_on_the_card(void)
{
	const size_t bytes = 5 * MIB;
	uint8_t *sent = memory_new_filled(bytes), *received = memory_new_huge(bytes);
	const struct iovec out[] = { { sent + bytes - 7, 7 }, { sent, 0 }, { sent, bytes - 7 } };
	const struct iovec in[] = { { received + bytes - 7, 7 },
				    { received, PAGE + 1 },
				    { received + PAGE + 1, bytes - PAGE - 8 } };
	const uint64_t before_ns = monotonic_ns();

	node_claim(CLIENT_CHANNEL_ADDRESSED);
	child_become(CHILD_UID);
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){}), 0);
	call_well(RUN, TO_CARD, VECTORS(out), .card_offset = 3);
	assert_int_equal(told.bytes, bytes);
	assert_in_range(told.time_ns, before_ns, monotonic_ns());
	assert_card_holds(3, sent + bytes - 7, 7);
	assert_card_holds(10, sent, bytes - 7);

	call_well(SUBMIT, FROM_CARD, VECTORS(in), .card_offset = 3);
	expect_done(0, SAFEDMA_CODE_OK);
	assert_int_equal(told.bytes, bytes);
	assert_int_equal(memcmp(sent, received, bytes), 0);
}

static void vectors_make_one_packet(void)
{
	uint8_t *data = memory_new_filled(2 * PIECE);
	const struct iovec out[] = {
		{ data, 1 }, { data + 1, PIECE }, { data + 1 + PIECE, 9 }, {}
	};
	struct client_log log;

	node_claim(CLIENT_CHANNEL_STREAM);
	call_well(RUN, TO_CARD, VECTORS(out));
	log = log_take();
	for (uint32_t i = 0; i < log.count; i++)
		assert_int_equal(log.pieces[i].last, i == log.count - 1);
	assert_card_holds(0, data, PIECE + 10);
}

static void a_packet_can_go_on_in_the_next_transfer(void)
{
	struct client_log log;

	node_claim_and_map(CLIENT_CHANNEL_STREAM);
	call_well(RUN, TO_CARD, .slot = 5, .flags = CLIENT_MORE, .length = PIECE + 1);
	call_well(RUN, TO_CARD, .slot = 6, .length = 1);
	log = log_take();
	assert_int_equal(log.count, 3);
	for (uint32_t i = 0; i < log.count; i++) {
		assert_int_equal(log.pieces[i].last, i == 2);
		assert_int_equal(log.pieces[i].hint, i == 2 ? 6 : 5);
	}
}

static void bad_transfers_are_refused_before_the_card_sees_them(void)
{
	uint8_t *data = node_claim_and_map(CLIENT_CHANNEL_ADDRESSED);
	const struct iovec two[] = { { data, PAGE }, { data, PAGE } };

	assert_int_equal(
		call(RUN, TO_CARD, VECTORS(two), .card_offset = CLIENT_MEMORY_BYTES - PAGE),
		ERANGE);
	assert_int_equal(call(SUBMIT, TO_CARD, .offset = MAPPED_BYTES, .length = 1), ERANGE);
	assert_code(told.result, SAFEDMA_CODE_PAST_REGION);
	assert_int_equal(call(RUN, TO_CARD, .offset = UINT64_MAX, .length = 2), EOVERFLOW);
	assert_int_equal(call(RUN, TO_CARD), EINVAL);
	assert_int_equal(call(RUN, .direction = SAFEDMA_BOTH_WAYS, .length = 1), EINVAL);
	assert_int_equal(call(RUN, TO_CARD, .length = 1, .flags = 1U << 31), EOPNOTSUPP);
	assert_int_equal(call(RUN, TO_CARD, .length = 2 * PAGE, .aperture = PAGE,
			      .card_offset = CLIENT_MEMORY_BYTES - PAGE + 1),
			 ERANGE);
	assert_int_not_equal(call(SUBMIT, TO_CARD, VECTORS(two), .flags = CLIENT_ATOMIC), 0);
	assert_int_equal(log_take().count, 0);
}

static void a_failure_tells_how_much_had_moved(void)
{
	uint8_t *data = node_claim_and_map(CLIENT_CHANNEL_ADDRESSED);
	const struct iovec holed[] = { { data, PAGE }, { (void *)PAGE, PAGE } };

	call_well(FAIL, .slot = 3);
	assert_int_equal(call(RUN, TO_CARD, .length = MAPPED_BYTES), EIO);
	assert_code(told.result, SAFEDMA_CODE_CARD_ERROR);
	assert_int_equal(told.bytes, 2 * PIECE);
	assert_int_equal(call(RUN, TO_CARD, VECTORS(holed)), EFAULT);
	assert_in_range(told.bytes, 0, PAGE);
	call_well(RUN, TO_CARD, .length = MAPPED_BYTES);
}

static void the_kernels_own_memory_starts_zeroed_and_moves_both_ways(void)
{
	const size_t bytes = PIECE + 5;
	const uint8_t *data = memory_new_filled(bytes);
	uint8_t *seen = memory_new(bytes);

	node_claim(CLIENT_CHANNEL_ADDRESSED);
	assert_int_equal(call(MAP, .length = 0), EINVAL);
	assert_int_equal(call(MAP, .length = 1ULL << 40), ENOMEM);
	call_well(MAP, .length = bytes);
	assert_int_equal(pwrite(node, data, bytes, 0), bytes);
	assert_int_equal(pwrite(node, data, bytes, MIB), bytes);
	call_well(RUN, TO_CARD, .length = bytes, .card_offset = MIB);
	assert_card_holds(MIB, seen, bytes);
	call_well(RUN, FROM_CARD, .length = bytes);
	call_well(PEEK, .address = (uintptr_t)seen, .length = bytes);
	assert_memory_equal(seen, data, bytes);
	assert_int_equal(call(RUN, FROM_CARD, .length = bytes + 1), ERANGE);

	/* It goes with a transfer on the card. */
	call_well(HOLD, .flags = true);
	call_well(SUBMIT, FROM_CARD, .length = bytes);
}

static void atomic_transfers_keep_their_order(void)
{
	const uint8_t *data = node_claim_and_map(CLIENT_CHANNEL_STREAM);

	for (uint32_t i = 0; i < CLIENT_SLOTS; i++)
		call_well(SUBMIT, TO_CARD, .flags = CLIENT_ATOMIC, .slot = i, .offset = i * 100ULL,
			  .length = 100);
	for (uint32_t i = 0; i < CLIENT_SLOTS; i++)
		expect_done(i, SAFEDMA_CODE_OK);
	assert_card_holds(0, data, CLIENT_SLOTS * 100ULL);
}

static void a_fixed_transfer_goes_through_one_offset(void)
{
	const uint32_t offset = CLIENT_MEMORY_BYTES - 4;
	const uint8_t *data = node_claim_and_map(CLIENT_CHANNEL_ADDRESSED);
	struct client_log log;

	call_well(RUN, TO_CARD, .flags = CLIENT_FIXED, .length = 3 * PIECE, .card_offset = offset);
	log = log_take();
	assert_int_equal(log.count, 3);
	for (uint32_t i = 0; i < log.count; i++)
		assert_true(log.pieces[i].fixed && log.pieces[i].card_offset == offset);
	assert_card_holds(0, data, 3 * PIECE);
}

static void the_card_offset_wraps_at_an_aperture(void)
{
	const uint32_t aperture = PIECE + 1000, base = CLIENT_MEMORY_BYTES - aperture;
	uint8_t *data = node_claim_and_map(CLIENT_CHANNEL_ADDRESSED);
	const struct iovec out[] = { { data, 5000 }, { data + 5000, MAPPED_BYTES - 5000 } };
	const uint64_t tail = MAPPED_BYTES % aperture;

	for (uint32_t vectors = 0; vectors <= ARRAY_SIZE(out); vectors += ARRAY_SIZE(out)) {
		struct client_log log;
		uint64_t position = 0;

		call_well(RUN, TO_CARD, .address = (uintptr_t)out, .nr_vectors = vectors,
			  .length = vectors ? 0 : MAPPED_BYTES, .card_offset = base,
			  .aperture = aperture);
		log = log_take();
		for (uint32_t i = 0; i < log.count; position += log.pieces[i++].length) {
			assert_int_equal(log.pieces[i].card_offset, base + position % aperture);
			assert_in_range(log.pieces[i].length, 1, aperture - position % aperture);
		}
		assert_int_equal(position, MAPPED_BYTES);
		assert_card_holds(base, data + MAPPED_BYTES - tail, tail);
		assert_card_holds(base + tail, data + MAPPED_BYTES - aperture, aperture - tail);
	}
}

static void congruence_binds_addresses_and_leaves_lengths_free(void)
{
	uint8_t *data = node_claim_and_map(CLIENT_CHANNEL_CONGRUENT);
	const struct iovec fitting[] = { { data + 5, 3 }, { data + PAGE + 8, 77 } };
	const struct iovec parting[] = { { data + 5, 3 }, { data + PAGE + 9, 77 } };

	call_well(RUN, TO_CARD, .offset = 5, .length = PIECE + 3, .card_offset = 69);
	assert_card_holds(69, data + 5, PIECE + 3);
	call_well(RUN, TO_CARD, VECTORS(fitting), .card_offset = 5);
	assert_int_equal(call(RUN, TO_CARD, .offset = 9, .length = 1, .card_offset = 69), EINVAL);
	assert_code(told.result, SAFEDMA_CODE_INCONGRUENT);
	assert_int_equal(told.result.asked, 4);
	assert_int_equal(told.result.allowed, CLIENT_CONGRUENCE);
	assert_int_equal(call(RUN, TO_CARD, VECTORS(parting), .card_offset = 5), EINVAL);
	assert_code(told.result, SAFEDMA_CODE_INCONGRUENT);

	call_well(RUN, TO_CARD, .flags = CLIENT_FIXED, .length = CLIENT_CONGRUENCE);
	assert_int_equal(call(RUN, TO_CARD, .flags = CLIENT_FIXED, .length = 3), EINVAL);
}

/* Slots 0 and 1 are on the card, one with vectors; 2 and 3 are queued, likewise. */
static void four_transfers_start(void)
{
	uint8_t *data = node_claim_and_map(CLIENT_CHANNEL_ADDRESSED);
	const struct iovec in[] = { { data + PIECE, PAGE } };
	const uint64_t pieces = subject_counters(&client).pieces;

	call_well(HOLD, .flags = true);
	for (uint32_t slot = 0; slot < 4; slot += 2) {
		call_well(SUBMIT, FROM_CARD, .slot = slot, .length = PAGE,
			  .timeout_ms = SAFEDMA_FOREVER_MS);
		call_well(SUBMIT, FROM_CARD, .slot = slot + 1, VECTORS(in));
	}
	assert_eventually(subject_counters(&client).pieces == pieces + CLIENT_DEPTH);
}

static void a_cancel_ends_one_transfer_and_stops_those_beside_it(void)
{
	four_transfers_start();
	call_well(CANCEL, .slot = 3);
	expect_done(3, SAFEDMA_CODE_CANCELLED);
	assert_int_equal(call(WAIT, .slot = 0), EINPROGRESS);
	call_well(CANCEL, .slot = 1);
	expect_done(1, SAFEDMA_CODE_CANCELLED);
	expect_done(0, SAFEDMA_CODE_CHANNEL_STOPPED);
	call_well(HOLD, .flags = false);
	expect_done(2, SAFEDMA_CODE_OK);
	call_well(CANCEL, .slot = 2);
	expect_done(2, SAFEDMA_CODE_OK);
}

static void a_release_ends_every_transfer(void)
{
	four_transfers_start();
	call_well(RELEASE);
	for (uint32_t slot = 0; slot < 4; slot++)
		assert_int_equal(call(WAIT, .slot = slot, .timeout_ms = PATIENCE_MS), ECANCELED);
	assert_eventually(guest_pinned_pages() == MAPPED_BYTES / PAGE);
	call_well(HOLD, .flags = false);
	call_well(CLAIM, .timeout_ms = PATIENCE_MS);
	call_well(RUN, TO_CARD, .length = 1);
}

static void a_claim_outlives_its_card(void)
{
	four_transfers_start();
	subject_unbind(&client);
	assert_int_equal(subject_try_bind(&client), 0);
	for (uint32_t slot = 0; slot < 4; slot++)
		expect_done(slot, SAFEDMA_CODE_CARD_GONE);
	assert_int_equal(call(RUN, TO_CARD, .length = 1), ENODEV);
	assert_int_equal(call(SUBMIT, TO_CARD, .length = 1, .flags = CLIENT_ATOMIC), ENODEV);
	call_well(RELEASE);
	assert_int_equal(call(CLAIM), ENODEV);
}

static void signal_ignore(int number __maybe_unused)
{
}

static void a_signal_ends_only_a_run_that_asks_for_it(void)
{
	const struct itimerval often = { { .tv_usec = 20000 }, { .tv_usec = 20000 } };

	node_claim_and_map(CLIENT_CHANNEL_ADDRESSED);
	call_well(HOLD, .flags = true);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = signal_ignore }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	assert_int_equal(call(RUN, FROM_CARD, .length = 1, .timeout_ms = 200), ETIMEDOUT);
	assert_int_not_equal(call(RUN, FROM_CARD, .length = 1, .flags = CLIENT_INTERRUPTIBLE), 0);
	assert_true(told.result.error == EINTR || told.result.error == ECANCELED);
}

static void a_run_can_be_killed(void)
{
	const uint64_t pieces = subject_counters(&client).pieces;
	const pid_t reader = child_fork();

	if (!reader) {
		const struct iovec in[] = { { memory_new(PAGE), PAGE } };

		node_claim(CLIENT_CHANNEL_ADDRESSED);
		call_well(HOLD, .flags = true);
		_exit(call(RUN, FROM_CARD, VECTORS(in), .timeout_ms = 2 * PATIENCE_MS));
	}
	assert_eventually(subject_counters(&client).pieces > pieces);
	child_kill(reader);
	assert_eventually(guest_pinned_pages() == 0);
	node_claim_and_map(CLIENT_CHANNEL_ADDRESSED);
	call_well(RUN, TO_CARD, .length = 1);
}

/* The card translates its addresses through edu's IOMMU, where a mapping for its owner is not. */
static void memory_is_mapped_for_the_dma_device(void)
{
	struct safedma_card_info info = { .size = sizeof(info) };
	const uint8_t *data;

	assert_int_equal(guest_run("rmmod " CLIENT_NAME
				   " && cd /sys/bus/pci/drivers/safedma_edu && "
				   "modprobe " CLIENT_NAME " dma_device=$(echo 0000:*)"),
			 0);
	assert_succeeds(safedma_card_get_info(subject_open(&client), &info));
	assert_string_equal(info.device, CLIENT_NAME);
	assert_true(info.properties & SAFEDMA_CARD_IOMMU);
	assert_int_equal(info.dma_bits, 28);

	data = node_claim_and_map(CLIENT_CHANNEL_ADDRESSED);
	call_well(RUN, TO_CARD, .length = MAPPED_BYTES);
	assert_card_holds(0, data, MAPPED_BYTES);
	call_well(RELEASE);
	subject_assert_works(&client);
}

static int load(void **state __maybe_unused)
{
	return guest_run("modprobe " CLIENT_NAME);
}

static int unload(void **state __maybe_unused)
{
	return guest_run("rmmod " CLIENT_NAME);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_claim_excludes_programs_and_is_excluded_by_them),
		child_test(vectors_follow_each_other_on_the_card),
		child_test(vectors_make_one_packet),
		child_test(a_packet_can_go_on_in_the_next_transfer),
		child_test(bad_transfers_are_refused_before_the_card_sees_them),
		child_test(a_failure_tells_how_much_had_moved),
		child_test(the_kernels_own_memory_starts_zeroed_and_moves_both_ways),
		child_test(atomic_transfers_keep_their_order),
		child_test(a_fixed_transfer_goes_through_one_offset),
		child_test(the_card_offset_wraps_at_an_aperture),
		child_test(congruence_binds_addresses_and_leaves_lengths_free),
		child_test(a_cancel_ends_one_transfer_and_stops_those_beside_it),
		child_test(a_release_ends_every_transfer),
		child_test(a_claim_outlives_its_card),
		child_test(a_signal_ends_only_a_run_that_asks_for_it),
		child_test(a_run_can_be_killed),
		child_test(memory_is_mapped_for_the_dma_device),
	};

	return cmocka_run_group_tests(tests, load, unload);
}
