// SPDX-License-Identifier: MIT
/* The module's run merging, compiled as a program and held against a plain list of pages. */
#include <limits.h>

#include "lib/seed.h"

#include "../../kmod/memory/run.c" /* NOLINT(bugprone-suspicious-include) */

/* As in a kernel, a section is larger than a batch and holds whole folios. */
#define SECTION_PAGES 32UL
#define BATCH_PAGES 24
#define SMALL_PAGES (8 * SECTION_PAGES)
#define LIST_PAGES 200
/* More than a run's count could hold, and frame numbers that need all of its bits. */
#define LARGE_PAGES ((1UL << 20) + 4096)
#define FIRST_PFN ((1UL << 44) - LARGE_PAGES)

static struct page memory[LARGE_PAGES];
/* Swaps sections, so that neighbours in the page array are not always neighbours in memory. */
static unsigned long shuffle;
static unsigned int allocations_left;

unsigned long page_to_pfn(const struct page *page)
{
	return FIRST_PFN + ((unsigned long)(page - memory) ^ shuffle);
}

struct page *pfn_to_page(unsigned long pfn)
{
	assert_in_range(pfn, FIRST_PFN, FIRST_PFN + LARGE_PAGES - 1);
	return &memory[(pfn - FIRST_PFN) ^ shuffle];
}

void unpin_user_page_range_dirty_lock(struct page *page, unsigned long count, bool dirty)
{
	for (unsigned long i = 0; i < count; i++) {
		assert_true(page[i].pins-- > 0);
		page[i].dirty |= dirty;
	}
}

void unpin_user_folio(struct folio *folio, unsigned long count)
{
	assert_int_equal(folio->page.index, 0);
	assert_in_range(count, 1, folio_nr_pages(folio));
	unpin_user_page_range_dirty_lock(&folio->page, count, false);
}

void *kvmalloc_array(size_t count, size_t size, int flags __maybe_unused)
{
	if (!allocations_left)
		return NULL;
	allocations_left--;
	return reallocarray(NULL, count, size);
}

static void memory_lay_out(unsigned int *seed)
{
	shuffle = SECTION_PAGES * seed_below(seed, 4);
	for (size_t first = 0, pages; first < SMALL_PAGES; first += pages) {
		const bool swapbacked = seed_below(seed, 8);

		pages = seed_below(seed, 4) ? 1 : 2U << seed_below(seed, 4);
		while (first % pages)
			pages /= 2;
		for (size_t i = 0; i < pages; i++)
			memory[first + i] = (struct page){ .index = i,
							   .folio_pages = pages,
							   .swapbacked = swapbacked };
	}
}

/* Pages that go on in the array or in memory, go back, repeat, or lie anywhere. */
static void list_fill(struct page **list, size_t count, unsigned int *seed)
{
	size_t at = seed_below(seed, SMALL_PAGES);

	for (size_t i = 0; i < count; i++) {
		const size_t odd[] = { at - 1, at, at + 2, ((at ^ shuffle) + 1) ^ shuffle,
				       seed_below(seed, SMALL_PAGES) };

		at = (seed_below(seed, 4) ? at + 1 : seed_pick(seed, odd)) % SMALL_PAGES;
		list[i] = &memory[at];
	}
}

/* The caller checks and charges by folio all that the plain way leaves, so neither may take more. */
static size_t batch_add(struct safedma_runs *runs, struct page **pages, size_t count)
{
	size_t taken = safedma_runs_add_plain(runs, pages, count);

	for (size_t i = 0; i < taken; i++)
		assert_true(pages[i]->folio_pages == 1 && pages[i]->swapbacked);
	if (!taken) {
		taken = safedma_runs_add_folio(runs, pages, count);
		for (size_t i = 0; i < taken; i++)
			assert_ptr_equal(page_folio(pages[i]), page_folio(pages[0]));
	}
	assert_in_range(taken, allocations_left ? 1 : 0, count);
	for (size_t i = 0; i < taken; i++)
		pages[i]->pins++;
	return taken;
}

static void runs_check(const struct safedma_runs *runs, struct page *const *list, size_t count)
{
	size_t at = 0;

	assert_int_equal(runs->pages, count);
	assert_true(runs->capacity * sizeof(*runs->array) <= 16 * runs->count);
	for (size_t i = 0; i < runs->count; i++) {
		const unsigned long pfn = runs->array[i].pfn, pages = runs->array[i].pages;

		assert_in_range(pages, 1, count - at);
		/* A run starts only where it has to. */
		assert_false(at && list[at] == list[at - 1] + 1 &&
			     pfn == page_to_pfn(list[at - 1]) + 1);
		for (size_t j = 0; j < pages; j++, at++) {
			assert_int_equal(pfn + j, page_to_pfn(list[at]));
			assert_ptr_equal(pfn_to_page(pfn) + j, list[at]);
		}
	}
	assert_int_equal(at, count);
}

static void runs_hold_the_pages_in_order_and_release_each_once(void **state __maybe_unused)
{
	unsigned int seed = seed_choose();

	for (unsigned long round = 0; round < test_count(5000, 300000); round++) {
		const size_t count = 1 + seed_below(&seed, LIST_PAGES);
		const bool dirty = seed_below(&seed, 2);
		bool listed[SMALL_PAGES] = {};
		struct page *list[LIST_PAGES] = {};
		struct safedma_runs runs = {};
		size_t done = 0, taken = 1;

		memory_lay_out(&seed);
		list_fill(list, count, &seed);
		allocations_left = seed_below(&seed, 4) ? UINT_MAX : seed_below(&seed, 6);
		for (; taken && done < count; done += taken) {
			const size_t batch = 1 + seed_below(&seed, BATCH_PAGES);

			taken = batch_add(&runs, list + done, MIN(batch, count - done));
		}
		runs_check(&runs, list, done);

		safedma_runs_release(&runs, dirty);
		for (size_t i = 0; i < done; i++)
			listed[list[i] - memory] = true;
		for (size_t i = 0; i < SMALL_PAGES; i++) {
			assert_int_equal(memory[i].pins, 0);
			assert_int_equal(memory[i].dirty, dirty && listed[i]);
		}
	}
}

static void a_very_long_stretch_is_kept_as_several_runs(void **state __maybe_unused)
{
	struct page *batch[SAFEDMA_RUNS_BATCH];
	struct safedma_runs runs = {};

	shuffle = 0;
	allocations_left = UINT_MAX;
	for (size_t i = 0; i < LARGE_PAGES; i++)
		memory[i] = (struct page){ .folio_pages = 1, .swapbacked = true };
	for (size_t done = 0; done < LARGE_PAGES; done += ARRAY_SIZE(batch)) {
		for (size_t i = 0; i < ARRAY_SIZE(batch); i++)
			batch[i] = &memory[done + i];
		assert_int_equal(batch_add(&runs, batch, ARRAY_SIZE(batch)), ARRAY_SIZE(batch));
	}
	assert_int_equal(runs.count, 5);
	safedma_runs_release(&runs, false);
	for (size_t i = 0; i < LARGE_PAGES; i++)
		assert_int_equal(memory[i].pins, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_hold_the_pages_in_order_and_release_each_once),
		cmocka_unit_test(a_very_long_stretch_is_kept_as_several_runs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
