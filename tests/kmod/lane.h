/* SPDX-License-Identifier: MIT */
/* Memory, and all that it takes to move it through one channel. Helpers fail the test themselves. */
#ifndef TESTS_LANE_H
#define TESTS_LANE_H

#include <sys/mman.h>

#include "../../kmod/cards/sim_user.h"
#include "subject.h"

#define PAGE 4096ULL
#define HUGE_PAGE (2 * MIB)

#define assert_figures(asked, allowed)                                \
	do {                                                          \
		assert_int_equal(safedma_error_asked(), (asked));     \
		assert_int_equal(safedma_error_allowed(), (allowed)); \
	} while (0)

/* Untouched private memory in small pages; the same in transparent huge pages; a memfd's. */
uint8_t *memory_new(size_t bytes);
uint8_t *memory_new_huge(size_t bytes);
uint8_t *memory_map(int fd, size_t bytes, int protection, int flags);
int memory_new_file(size_t bytes);

/* Each seed gives other bytes, and no two words of them are the same. */
void pattern_fill(void *data, size_t bytes, uint64_t seed);
bool pattern_holds(const void *data, size_t bytes, uint64_t seed);

struct lane {
	struct safedma_card *card;
	struct safedma_channel *channel;
	struct safedma_region *region;
	struct safedma_mapping *mapping;
};

/* Opens the first card that its driver calls @name: "edu", "nvme" or "sim". */
struct safedma_card *lane_card_open(const char *name);
struct safedma_card_counters lane_counters(struct safedma_card *card);

/* Claims a channel. With @data, it also pins and maps that. */
struct lane lane_open(const char *name, uint32_t channel, void *data, size_t bytes,
		      uint32_t directions);
void lane_close(struct lane *lane);

struct safedma_request lane_request(const struct lane *lane, uint32_t direction, uint64_t offset,
				    uint64_t card_offset, uint64_t bytes);
struct safedma_transfer *lane_submit(const struct lane *lane, uint32_t direction, uint64_t offset,
				     uint64_t card_offset, uint64_t bytes);

/* These return the outcome. */
__must_check int lane_run(const struct lane *lane, struct safedma_request request);
__must_check int lane_oneshot(const struct lane *lane, uint32_t direction, void *data,
			      uint64_t card_offset, uint64_t bytes);
#define lane_move(lane, ...) assert_succeeds(lane_run(lane, lane_request(lane, __VA_ARGS__)))

/* A ring from the card, whose slots share the first page of the lane's memory. */
struct safedma_ring *lane_ring_new(const struct lane *lane, uint32_t slots);

/* Put a pattern at the start of the card's memory, and look for one there. */
void lane_load(const struct lane *lane, size_t bytes, uint64_t seed);
bool lane_card_holds(const struct lane *lane, size_t bytes, uint64_t seed);

/* Submits a transfer from sim, and returns once the card holds it; until sim_let_go(), unmoved. */
struct safedma_transfer *lane_hold(const struct lane *lane, uint64_t bytes);
#define sim_let_go() sim_set("fault", "none")

#endif
