// SPDX-License-Identifier: MIT
// guest: --card sim
/* Whatever a user asks for without end meets a refusal that names the limit and how to raise it. */
#include <stdio.h>
#include <sys/resource.h>

#include "child.h"
#include "mapped_channel.h"

#define SMALL_LIMIT 24
#define SMALL_LIMIT_TEXT "24"

static int pin(void *data, uint64_t bytes, struct safedma_region **region)
{
	return safedma_region_new(data, bytes, SAFEDMA_BOTH_WAYS, 0, region);
}

static void the_memlock_limit_is_exact_and_named(void)
{
	uint8_t *data = memory_new(DEFAULT_MEMLOCK + PAGE);
	struct safedma_region *region, *more;

	child_become(CHILD_UID);
	assert_succeeds(pin(data, DEFAULT_MEMLOCK, &region));
	assert_fails(pin(data + DEFAULT_MEMLOCK, 1, &more), EDQUOT, SAFEDMA_CODE_MEMLOCK);
	assert_figures(DEFAULT_MEMLOCK + PAGE, DEFAULT_MEMLOCK);
	assert_error_has(PAGE == 4 * KIB ? "ulimit -l 8196" : "ulimit -l 8208");
}

static void fork_does_not_multiply_the_allowance(void)
{
	struct safedma_region *region;
	pid_t child;

	child_become(CHILD_UID);
	assert_succeeds(pin(memory_new(5 * MIB), 5 * MIB, &region));
	child = child_fork();
	if (!child) {
		assert_fails(pin(memory_new(5 * MIB), 5 * MIB, &region), EDQUOT,
			     SAFEDMA_CODE_MEMLOCK);
		_exit(0);
	}
	child_expect_success(child);
}

static void a_byte_of_a_huge_page_costs_all_of_it(void)
{
	const size_t allowed = DEFAULT_MEMLOCK / HUGE_PAGE;
	uint8_t *data = memory_new_huge((allowed + 1) * HUGE_PAGE);
	struct safedma_region *region;

	child_become(CHILD_UID);
	for (size_t i = 0; i < allowed; i++)
		assert_succeeds(pin(data + i * HUGE_PAGE, 1, &region));
	assert_fails(pin(data + allowed * HUGE_PAGE, 1, &region), EDQUOT, SAFEDMA_CODE_MEMLOCK);
}

/* With a region kept, the control node stays open, so each release is an explicit one. */
static void a_loop_of_release_and_pin_is_never_refused(void)
{
	const size_t bytes = DEFAULT_MEMLOCK - PAGE;
	uint8_t *data = memory_new(bytes);
	struct safedma_region *kept;

	child_become(CHILD_UID);
	assert_succeeds(pin(memory_new(PAGE), PAGE, &kept));
	for (unsigned long round = 0; round < test_count(20, 500); round++) {
		struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, data,
								   bytes, SAFEDMA_BOTH_WAYS);

		mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, PAGE);
		if (round % 2) {
			safedma_region_free(mapped.region);
			mapped.region = NULL;
		}
		mapped_channel_close(&mapped);
	}
}

/* The same where each region is the process's only one. */
static void a_loop_of_close_and_pin_is_never_refused(void)
{
	uint8_t *data = memory_new(DEFAULT_MEMLOCK);

	child_become(CHILD_UID);
	for (unsigned long round = 0; round < test_count(10, 500); round++) {
		struct mapped_channel mapped = mapped_channel_open(
			"sim", SIM_CHANNEL_DMA0, data, DEFAULT_MEMLOCK, SAFEDMA_BOTH_WAYS);

		mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, PAGE);
		mapped_channel_close(&mapped);
	}
}

static void one_shots_need_no_allowance(void)
{
	struct mapped_channel mapped;

	child_become(CHILD_UID);
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, 0 }), 0);
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	mapped_channel_load(&mapped, MIB, 1);
	assert_true(mapped_channel_card_holds(&mapped, MIB, 1));
}

/* A pin adds 1,024 to a small page's 31-bit count. Root has no memlock limit to stop it sooner. */
static void one_page_cannot_be_pinned_until_its_count_overflows(void)
{
	const size_t repeats = 1024, bytes = repeats * PAGE, most_pins = 1 << 20;
	const int file = memory_new_file(PAGE);
	uint8_t *data = memory_new(bytes);
	struct safedma_region *region, *last = NULL;
	size_t pins = 0;

	for (uint8_t *page = data; page < data + bytes; page += PAGE)
		assert_ptr_equal(mmap(page, PAGE, PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0),
				 page);
	for (; !safedma_region_new(data, bytes, SAFEDMA_TO_CARD, 0, &region); pins += repeats)
		last = region;
	assert_fails(safedma_region_new(data, bytes, SAFEDMA_TO_CARD, 0, &region), EFAULT,
		     SAFEDMA_CODE_PINNED_TOO_OFTEN);
	assert_int_equal(safedma_error_asked(), bytes);
	assert_in_range(pins, most_pins - 2 * repeats, most_pins + repeats);

	safedma_region_free(last);
	assert_succeeds(safedma_region_new(data, PAGE, SAFEDMA_TO_CARD, 0, &region));
}

static int one_more_file(const struct mapped_channel *mapped __maybe_unused)
{
	struct safedma_card *card;

	return safedma_card_open("card0", &card);
}

static int one_more_region(const struct mapped_channel *mapped)
{
	struct safedma_region *region;

	return pin(safedma_region_data(mapped->region), 1, &region);
}

static int one_more_mapping(const struct mapped_channel *mapped)
{
	struct safedma_mapping *mapping;

	return safedma_mapping_new(mapped->card, mapped->region, SAFEDMA_TO_CARD, &mapping);
}

static int one_more_transfer(const struct mapped_channel *mapped)
{
	const struct safedma_request request =
		mapped_channel_request(mapped, SAFEDMA_TO_CARD, 0, 0, 1);
	struct safedma_transfer *transfer;

	return safedma_channel_submit(mapped->channel, &request, &transfer);
}

/* One user fills the limit; another is not held back by that. The channel itself takes @used. */
static void limit_reach(const char *parameter, enum safedma_code code, unsigned int used,
			int (*one_more)(const struct mapped_channel *mapped))
{
	volatile bool *full = child_flag_new();
	pid_t users[2];

	guest_set("safedma", parameter, SMALL_LIMIT_TEXT);
	for (unsigned int i = 0; i < ARRAY_SIZE(users); i++) {
		*full = false;
		users[i] = child_fork();
		if (!users[i]) {
			struct mapped_channel mapped;

			child_become(CHILD_UID + i);
			mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0 + i, memory_new(PAGE),
						     PAGE, SAFEDMA_BOTH_WAYS);
			for (; used < SMALL_LIMIT; used++)
				assert_succeeds(one_more(&mapped));
			assert_fails(one_more(&mapped), EDQUOT, code);
			assert_figures(SMALL_LIMIT + 1, SMALL_LIMIT);
			assert_error_has(parameter);
			*full = true;
			pause();
		}
		assert_eventually(*full);
	}
}

static void endless_opens_are_refused(void)
{
	limit_reach("max_files", SAFEDMA_CODE_MAX_FILES, 2, one_more_file);
}

static void endless_pins_are_refused(void)
{
	limit_reach("max_regions", SAFEDMA_CODE_MAX_REGIONS, 1, one_more_region);
}

static void endless_mappings_are_refused(void)
{
	limit_reach("max_mappings", SAFEDMA_CODE_MAX_MAPPINGS, 1, one_more_mapping);
}

static void endless_transfers_are_refused(void)
{
	limit_reach("max_transfers", SAFEDMA_CODE_MAX_TRANSFERS, 0, one_more_transfer);
}

static void one_shots_at_once_are_limited_for_each_user(void)
{
	const uint64_t pieces = subject_counters(&subject_sim).pieces;
	uint8_t *data = memory_new(PAGE);
	struct mapped_channel mapped;
	pid_t users[2];

	guest_set("safedma", "max_oneshots", "1");
	subject_sim.hold(true);
	for (unsigned int i = 0; i < ARRAY_SIZE(users); i++) {
		users[i] = child_fork();
		if (!users[i]) {
			if (i)
				child_become(CHILD_UID);
			mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0 + i, NULL, 0, 0);
			assert_succeeds(
				mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, PAGE));
			_exit(0);
		}
	}
	assert_eventually(subject_counters(&subject_sim).pieces == pieces + ARRAY_SIZE(users));
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA2, NULL, 0, 0);
	assert_fails(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, PAGE), EDQUOT,
		     SAFEDMA_CODE_MAX_ONESHOTS);
	assert_figures(2, 1);
	assert_error_has("max_oneshots");

	sim_let_go();
	for (unsigned int i = 0; i < ARRAY_SIZE(users); i++)
		child_expect_success(users[i]);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, PAGE));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(the_memlock_limit_is_exact_and_named),
		child_test(fork_does_not_multiply_the_allowance),
		child_test(a_byte_of_a_huge_page_costs_all_of_it),
		child_test(a_loop_of_release_and_pin_is_never_refused),
		child_test(a_loop_of_close_and_pin_is_never_refused),
		child_test(one_shots_need_no_allowance),
		child_test(one_page_cannot_be_pinned_until_its_count_overflows),
		child_test(endless_opens_are_refused),
		child_test(endless_pins_are_refused),
		child_test(endless_mappings_are_refused),
		child_test(endless_transfers_are_refused),
		child_test(one_shots_at_once_are_limited_for_each_user),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
