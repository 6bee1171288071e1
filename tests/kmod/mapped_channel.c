// SPDX-License-Identifier: MIT
#include "mapped_channel.h"

#include <linux/mman.h>

#define ODD_WORD 0x9e3779b97f4a7c15ULL

uint8_t *memory_map(int fd, size_t bytes, int protection, int flags)
{
	void *data = mmap(NULL, bytes, protection, flags, fd, 0);

	assert_ptr_not_equal(data, MAP_FAILED);
	return data;
}

uint8_t *memory_new(size_t bytes)
{
	uint8_t *data = memory_map(-1, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);

	madvise(data, bytes, MADV_NOHUGEPAGE);
	return data;
}

uint8_t *memory_new_hugetlb(size_t bytes, int sharing)
{
	return memory_map(-1, bytes, PROT_READ | PROT_WRITE,
			  sharing | MAP_ANONYMOUS | MAP_HUGETLB | MAP_HUGE_2MB);
}

uint8_t *memory_new_huge(size_t bytes)
{
	uint8_t *data;

	if (!guest_has_transparent_huge_pages())
		return memory_new_hugetlb(bytes, MAP_PRIVATE);
	data = memory_new(bytes + HUGE_PAGE);
	data += -(uintptr_t)data % HUGE_PAGE;
	assert_int_equal(madvise(data, bytes, MADV_HUGEPAGE), 0);
	return data;
}

int memory_new_file(size_t bytes)
{
	int fd = memfd_create("test", MFD_CLOEXEC);

	assert_int_equal(ftruncate(fd, (off_t)bytes), 0);
	return fd;
}

static uint64_t pattern_word(size_t offset, uint64_t seed)
{
	return (offset + (seed << 40) + 1) * ODD_WORD;
}

void pattern_fill(void *data, size_t bytes, uint64_t seed)
{
	size_t offset = 0;
	uint64_t word;

	for (; word = pattern_word(offset, seed), bytes - offset >= sizeof(word);
	     offset += sizeof(word))
		memcpy((char *)data + offset, &word, sizeof(word));
	memcpy((char *)data + offset, &word, bytes - offset);
}

bool pattern_holds(const void *data, size_t bytes, uint64_t seed)
{
	size_t offset = 0;
	uint64_t word;

	for (; word = pattern_word(offset, seed), bytes - offset >= sizeof(word);
	     offset += sizeof(word)) {
		if (memcmp((const char *)data + offset, &word, sizeof(word)) != 0)
			return false;
	}
	return !memcmp((const char *)data + offset, &word, bytes - offset);
}

struct safedma_card *card_open_by_name(const char *name)
{
	struct safedma_card_status status = { .size = sizeof(status) };
	struct safedma_card_list *list;
	struct safedma_card *card;
	size_t place = 0;

	assert_succeeds(safedma_card_list_get(&list));
	do
		assert_succeeds(safedma_card_list_status(list, place++, &status));
	while (!strstr(status.name, name));
	safedma_card_list_free(list);
	assert_succeeds(safedma_card_open(status.device, &card));
	return card;
}

struct safedma_card_counters card_counters_get(struct safedma_card *card)
{
	struct safedma_card_info info = { .size = sizeof(info) };

	assert_succeeds(safedma_card_get_info(card, &info));
	return subject_counters(&(struct subject){ .device = info.device });
}

struct mapped_channel mapped_channel_open(const char *name, uint32_t channel, void *data,
					  size_t bytes, uint32_t directions)
{
	struct mapped_channel mapped = { .card = card_open_by_name(name) };

	assert_succeeds(
		safedma_channel_claim(mapped.card, channel, 0, PATIENCE_NS, &mapped.channel));
	if (data) {
		assert_succeeds(safedma_region_new(data, bytes, directions, 0, &mapped.region));
		assert_succeeds(safedma_mapping_new(mapped.card, mapped.region, directions,
						    &mapped.mapping));
	}
	return mapped;
}

void mapped_channel_close(struct mapped_channel *mapped)
{
	safedma_channel_release(mapped->channel);
	safedma_mapping_free(mapped->mapping);
	safedma_region_free(mapped->region);
	safedma_card_close(mapped->card);
}

struct safedma_request mapped_channel_request(const struct mapped_channel *mapped,
					      uint32_t direction, uint64_t offset,
					      uint64_t card_offset, uint64_t bytes)
{
	return (struct safedma_request){
		.size = sizeof(struct safedma_request),
		.direction = direction,
		.mapping = mapped->mapping,
		.offset = offset,
		.bytes = bytes,
		.card_offset = card_offset,
		.timeout_ns = SAFEDMA_FOREVER,
	};
}

struct safedma_transfer *mapped_channel_submit(const struct mapped_channel *mapped,
					       uint32_t direction, uint64_t offset,
					       uint64_t card_offset, uint64_t bytes)
{
	struct safedma_request request =
		mapped_channel_request(mapped, direction, offset, card_offset, bytes);
	struct safedma_transfer *transfer;

	assert_succeeds(safedma_channel_submit(mapped->channel, &request, &transfer));
	return transfer;
}

int mapped_channel_run(const struct mapped_channel *mapped, struct safedma_request request)
{
	struct safedma_transfer *transfer;
	int ret = safedma_channel_submit(mapped->channel, &request, &transfer);

	ret = ret ?: safedma_transfer_wait(transfer, 10 * PATIENCE_NS);
	safedma_transfer_free(transfer);
	return ret;
}

int mapped_channel_oneshot(const struct mapped_channel *mapped, uint32_t direction, void *data,
			   uint64_t card_offset, uint64_t bytes)
{
	struct safedma_oneshot oneshot = {
		.size = sizeof(oneshot),
		.direction = direction,
		.data = data,
		.bytes = bytes,
		.card_offset = card_offset,
	};

	return safedma_channel_oneshot(mapped->channel, &oneshot);
}

struct safedma_ring *mapped_channel_ring_new(const struct mapped_channel *mapped, uint32_t slots)
{
	const struct safedma_ring_options options = { .size = sizeof(options),
						      .direction = SAFEDMA_FROM_CARD,
						      .mapping = mapped->mapping,
						      .slot_bytes = PAGE / slots,
						      .slots = slots };
	struct safedma_ring *ring;

	assert_succeeds(safedma_ring_new(mapped->channel, &options, &ring));
	return ring;
}

void mapped_channel_load(const struct mapped_channel *mapped, size_t bytes, uint64_t seed)
{
	uint8_t *data = memory_new(bytes);

	pattern_fill(data, bytes, seed);
	assert_succeeds(mapped_channel_oneshot(mapped, SAFEDMA_TO_CARD, data, 0, bytes));
	munmap(data, bytes);
}

bool mapped_channel_card_holds(const struct mapped_channel *mapped, size_t bytes, uint64_t seed)
{
	uint8_t *data = memory_new(bytes);
	bool holds;

	assert_succeeds(mapped_channel_oneshot(mapped, SAFEDMA_FROM_CARD, data, 0, bytes));
	holds = pattern_holds(data, bytes, seed);
	munmap(data, bytes);
	return holds;
}

struct safedma_transfer *mapped_channel_hold(const struct mapped_channel *mapped, uint64_t bytes)
{
	const uint64_t pieces = card_counters_get(mapped->card).pieces;
	struct safedma_transfer *transfer;

	sim_set("fault", "never-completes");
	transfer = mapped_channel_submit(mapped, SAFEDMA_FROM_CARD, 0, 0, bytes);
	assert_eventually(card_counters_get(mapped->card).pieces > pieces);
	return transfer;
}
