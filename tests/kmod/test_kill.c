// SPDX-License-Identifier: MIT
// guest: --card edu --card nvme --card sim --iommu off
/*
 * SIGKILL in mid-transfer. With no IOMMU and no bouncing a stray write would land. The moment the
 * kernel's own count says that the victim's pins are gone, its pages are marked and then watched.
 */
#include <stdio.h>

#include "child.h"
#include "mapped_channel.h"

#define CARD_SEED 1
#define MARK_SEED 2
/* An exit frees memory before it closes files, and the queue must outlast that. */
#define QUEUED 256
/* So much more fresh memory than a victim's is likely to get the pages that its exit has freed. */
#define FRESH_EXTRA MIB

struct target {
	const char *name;
	size_t bytes;
	/* Kills are spread over this time, and the pages are then watched for half as long again. */
	useconds_t transfer_us;
};

enum way {
	WAY_REGISTERED = 1 << 0,
	WAY_PRIVATE_MEMORY = 1 << 1,
	WAYS = 1 << 2,
};

static void victim_run(const struct target *target, enum way way, uint8_t *shared,
		       volatile bool *started)
{
	uint8_t *data = way & WAY_PRIVATE_MEMORY ? memory_new(target->bytes) : shared;
	struct mapped_channel mapped =
		mapped_channel_open(target->name, 0, way & WAY_REGISTERED ? data : NULL,
				    target->bytes, SAFEDMA_FROM_CARD);
	struct safedma_transfer *transfer;

	for (int i = 0; way & WAY_REGISTERED && i < QUEUED; i++)
		mapped_channel_submit(&mapped, SAFEDMA_FROM_CARD, 0, 0, target->bytes);
	*started = true;
	for (;;) {
		if (!(way & WAY_REGISTERED)) {
			assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0,
							       target->bytes));
			continue;
		}
		assert_succeeds(
			safedma_card_next_transfer(mapped.card, SAFEDMA_FOREVER, &transfer));
		safedma_transfer_free(transfer);
		mapped_channel_submit(&mapped, SAFEDMA_FROM_CARD, 0, 0, target->bytes);
	}
}

static void released_pages_watch(const struct target *target, enum way way, uint8_t *shared)
{
	const size_t bytes = way & WAY_PRIVATE_MEMORY ? target->bytes + FRESH_EXTRA : target->bytes;
	uint8_t *pages = way & WAY_PRIVATE_MEMORY ? memory_new(bytes) : shared;

	assert_eventually(guest_pinned_pages() == 0);
	pattern_fill(pages, bytes, MARK_SEED);
	usleep(target->transfer_us * 3 / 2);
	if (!pattern_holds(pages, bytes, MARK_SEED))
		fail_msg("the card wrote into a page after its release");
	if (pages != shared)
		munmap(pages, bytes);
}

/* Returns whether the card held a piece of a transfer at the kill. */
static bool kill_once(const struct target *target, struct safedma_card *card, enum way way,
		      uint8_t *shared, volatile bool *started)
{
	const struct safedma_card_counters before = card_counters_get(card);
	struct safedma_card_counters after;
	pid_t victim;

	*started = false;
	victim = child_fork();
	if (!victim)
		victim_run(target, way, shared, started);
	assert_eventually(*started);
	usleep(arc4random_uniform(target->transfer_us));
	child_kill(victim);
	released_pages_watch(target, way, shared);

	after = card_counters_get(card);
	return after.failures > before.failures &&
	       after.drains + after.stops > before.drains + before.stops;
}

static void kills_run(const struct target *target)
{
	uint8_t *shared = memory_map(memory_new_file(target->bytes), target->bytes,
				     PROT_READ | PROT_WRITE, MAP_SHARED);
	struct mapped_channel mapped = mapped_channel_open(target->name, 0, NULL, 0, 0);
	struct safedma_card_info info = { .size = sizeof(info) };
	const unsigned long wanted = test_count(WAYS, 200);
	volatile bool *started = child_flag_new();
	unsigned long hits = 0, kills = 0;

	assert_succeeds(safedma_card_get_info(mapped.card, &info));
	assert_false(info.properties & SAFEDMA_CARD_IOMMU);
	mapped_channel_load(&mapped, target->bytes, CARD_SEED);
	safedma_channel_release(mapped.channel);

	for (; hits < wanted; kills++) {
		assert_in_range(kills, 0, 20 * wanted);
		hits += kill_once(target, mapped.card, kills % WAYS, shared, started);
	}
	print_message("# %s: %lu of %lu kills hit a transfer\n", target->name, hits, kills);
	assert_int_equal(card_counters_get(mapped.card).bounced_bytes, 0);
	mapped = mapped_channel_open(target->name, 0, NULL, 0, 0);
	assert_true(mapped_channel_card_holds(&mapped, target->bytes, CARD_SEED));
}

static void a_card_that_cannot_abort_writes_no_page_after_its_release(void)
{
	kills_run(&(struct target){ "edu", 4095, 100000 });
}

static void a_bulk_card_writes_no_page_after_its_release(void)
{
	kills_run(&(struct target){ "nvme", 2 * MIB, 30000 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_card_that_cannot_abort_writes_no_page_after_its_release),
		child_test(a_bulk_card_writes_no_page_after_its_release),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
