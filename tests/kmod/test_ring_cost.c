// SPDX-License-Identifier: MIT
// guest: --kernel 6.12 --icount --card sim
// not on arm64: only the x86 guest counts instructions
/* What a busy ring's slot costs, card included, in the guest whose clock counts instructions. */
#include "mapped_channel.h"

#define ROUNDS 4096
#define MAX_INSTRUCTIONS 11000

static void slots_cycle(struct safedma_ring *ring)
{
	for (int i = 0; i < ROUNDS; i++) {
		struct safedma_slot slot = { .size = sizeof(slot) };

		assert_succeeds(safedma_ring_take(ring, PATIENCE_NS, &slot));
		assert_succeeds(safedma_ring_give(ring, slot.index, 0));
	}
}

static uint64_t slot_cost(uint32_t slots)
{
	struct mapped_channel source = mapped_channel_open(
		"sim", SIM_CHANNEL_SOURCE, memory_new(PAGE), PAGE, SAFEDMA_FROM_CARD);
	struct safedma_ring *ring = mapped_channel_ring_new(&source, slots);
	uint64_t start, cost;

	slots_cycle(ring);
	start = monotonic_ns();
	slots_cycle(ring);
	cost = (monotonic_ns() - start) / ROUNDS;
	safedma_ring_free(ring);
	mapped_channel_close(&source);
	print_message("# %u slots: %llu instructions each\n", slots, (unsigned long long)cost);
	return cost;
}

static void a_slot_is_cheap_in_rings_of_any_size(void **state __maybe_unused)
{
	uint64_t dearest = 0;

	sim_set("frame_width", "4");
	sim_set("frame_height", "1");
	sim_set("frame_rate", "0");
	for (uint32_t slots = 8; slots <= 64; slots *= 2) {
		const uint64_t cost = slot_cost(slots);

		dearest = cost > dearest ? cost : dearest;
	}
	assert_in_range(dearest, 1, MAX_INSTRUCTIONS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slot_is_cheap_in_rings_of_any_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
