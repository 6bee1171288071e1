/* SPDX-License-Identifier: MIT */
/* Memory, and all that it takes to move it through one channel. Helpers fail the test themselves. */
#ifndef TESTS_MAPPED_CHANNEL_H
#define TESTS_MAPPED_CHANNEL_H

#include <sys/mman.h>

#include "../../kmod/cards/sim_user.h"
#include "subject.h"

#define PAGE ((unsigned long long)getpagesize())
#define HUGE_PAGE (2 * MIB)

#define assert_figures(asked, allowed)                                \
	do {                                                          \
		assert_int_equal(safedma_error_asked(), (asked));     \
		assert_int_equal(safedma_error_allowed(), (allowed)); \
	} while (0)

/* Untouched private memory: in small pages, and in huge ones, which are transparent if they can be. */
uint8_t *memory_new(size_t bytes);
uint8_t *memory_new_huge(size_t bytes);
uint8_t *memory_new_hugetlb(size_t bytes, int sharing);
uint8_t *memory_map(int fd, size_t bytes, int protection, int flags);
int memory_new_file(size_t bytes);

/* Each seed gives other bytes, and no two words of them are the same. */
void pattern_fill(void *data, size_t bytes, uint64_t seed);
bool pattern_holds(const void *data, size_t bytes, uint64_t seed);

struct mapped_channel {
	struct safedma_card *card;
	struct safedma_channel *channel;
	struct safedma_region *region;
	struct safedma_mapping *mapping;
};

/* Opens the first card that its driver calls @name: "edu", "nvme" or "sim". */
struct safedma_card *card_open_by_name(const char *name);
struct safedma_card_counters card_counters_get(struct safedma_card *card);

/* Claims a channel. With @data, it also pins and maps that. */
struct mapped_channel mapped_channel_open(const char *name, uint32_t channel, void *data,
					  size_t bytes, uint32_t directions);
void mapped_channel_close(struct mapped_channel *mapped);

struct safedma_request mapped_channel_request(const struct mapped_channel *mapped,
					      uint32_t direction, uint64_t offset,
					      uint64_t card_offset, uint64_t bytes);
struct safedma_transfer *mapped_channel_submit(const struct mapped_channel *mapped,
					       uint32_t direction, uint64_t offset,
					       uint64_t card_offset, uint64_t bytes);

/* These return the outcome. */
__must_check int mapped_channel_run(const struct mapped_channel *mapped,
				    struct safedma_request request);
__must_check int mapped_channel_oneshot(const struct mapped_channel *mapped, uint32_t direction,
					void *data, uint64_t card_offset, uint64_t bytes);
#define mapped_channel_move(mapped, ...) \
	assert_succeeds(mapped_channel_run(mapped, mapped_channel_request(mapped, __VA_ARGS__)))

/* A ring from the card, whose slots share the first page of the mapped channel's memory. */
struct safedma_ring *mapped_channel_ring_new(const struct mapped_channel *mapped, uint32_t slots);

/* Put a pattern at the start of the card's memory, and look for one there. */
void mapped_channel_load(const struct mapped_channel *mapped, size_t bytes, uint64_t seed);
bool mapped_channel_card_holds(const struct mapped_channel *mapped, size_t bytes, uint64_t seed);

/* Submits a transfer from sim, and returns once the card holds it; until sim_let_go(), unmoved. */
struct safedma_transfer *mapped_channel_hold(const struct mapped_channel *mapped, uint64_t bytes);
#define sim_let_go() sim_set("fault", "none")

#endif
