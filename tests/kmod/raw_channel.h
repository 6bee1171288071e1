/* SPDX-License-Identifier: MIT */
/* A channel of sim through the bare ioctls, so that a test sees exactly what the module says. */
#ifndef TESTS_RAW_CHANNEL_H
#define TESTS_RAW_CHANNEL_H

#include "mapped_channel.h"

#define PATIENCE_MS (PATIENCE_NS / NS_PER_MS)

struct raw_channel {
	int fd;
	uint32_t index;
};

/* Returns 0 or an errno. */
__must_check int raw_call_sized(int fd, unsigned long request, struct safedma_header *header,
				size_t size);
#define raw_call(fd, name, argument) \
	raw_call_sized(fd, SAFEDMA_IOC_##name, &(argument)->header, sizeof(*(argument)))

/* On an open file of its own. */
struct raw_channel raw_channel_claim(uint32_t index);
/* Pins and maps in both directions, and returns the mapping, which alone keeps the region. */
uint32_t raw_channel_map(const struct raw_channel *channel, void *data, size_t bytes,
			 uint64_t flags);

void raw_channel_submit(const struct raw_channel *channel, struct safedma_transfer_spec spec);
void raw_channel_cancel(const struct raw_channel *channel, uint64_t user_data, uint64_t flags);
struct safedma_completion raw_channel_reap(const struct raw_channel *channel);
struct safedma_completion raw_channel_oneshot(const struct raw_channel *channel,
					      struct safedma_ioc_oneshot oneshot);

struct raw_ring {
	struct raw_channel channel;
	/* NULL unless the ring is SAFEDMA_RING_SHARED. */
	struct safedma_ring_shared *shared;
	size_t shared_bytes;
};

struct raw_ring raw_ring_create(const struct raw_channel *channel, struct safedma_ioc_ring ring);
void raw_ring_release(const struct raw_ring *ring);
/* Waits for a slot, or for the ring's failure, which is then in the header's result. */
struct safedma_ioc_slot raw_ring_take(const struct raw_ring *ring);
/* A ring that has failed refuses the slot, and a take tells why. */
void raw_ring_give(const struct raw_ring *ring, uint32_t slot, uint64_t length);

#define assert_code(result, expected) \
	assert_string_equal(safedma_code_name((result).code), safedma_code_name(expected))

#endif
