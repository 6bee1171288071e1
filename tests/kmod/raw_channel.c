// SPDX-License-Identifier: MIT
#include "raw_channel.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>

#define assert_call(fd, name, argument)                                                            \
	do {                                                                                       \
		if (raw_call(fd, name, argument))                                                  \
			fail_msg(#name ": %s", safedma_code_name((argument)->header.result.code)); \
	} while (0)

int raw_call_sized(int fd, unsigned long request, struct safedma_header *header, size_t size)
{
	header->size = size;
	return ioctl(fd, request, header) ? errno : 0;
}

struct raw_channel raw_channel_claim(uint32_t index)
{
	struct safedma_ioc_claim claim = { .channel = index, .wait_ms = PATIENCE_MS };
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/dev/safedma/card%u", subject_status(&subject_sim).index);
	fd = open(path, O_RDWR | O_CLOEXEC);
	assert_return_code(fd, errno);
	assert_call(fd, CHANNEL_CLAIM, &claim);
	return (struct raw_channel){ fd, index };
}

uint32_t raw_channel_map(const struct raw_channel *channel, void *data, size_t bytes,
			 uint64_t flags)
{
	struct safedma_ioc_region region = {
		.header.flags = flags,
		.address = (uintptr_t)data,
		.length = bytes,
		.directions = SAFEDMA_BOTH_WAYS,
	};
	struct safedma_ioc_mapping mapping = { .region_fd = channel->fd,
					       .directions = SAFEDMA_BOTH_WAYS };
	struct safedma_ioc_release release = { .header.flags = SAFEDMA_RELEASE_DEFER };

	assert_call(channel->fd, REGION_CREATE, &region);
	mapping.region = release.id = region.id;
	assert_call(channel->fd, MAPPING_CREATE, &mapping);
	assert_call(channel->fd, REGION_RELEASE, &release);
	return mapping.id;
}

void raw_channel_submit(const struct raw_channel *channel, struct safedma_transfer_spec spec)
{
	struct safedma_ioc_submit submit = {
		.transfers = (uintptr_t)&spec,
		.stride = sizeof(spec),
		.count = 1,
		.channel = channel->index,
	};

	assert_call(channel->fd, SUBMIT, &submit);
}

void raw_channel_cancel(const struct raw_channel *channel, uint64_t user_data, uint64_t flags)
{
	struct safedma_ioc_cancel cancel = { .header.flags = flags,
					     .user_data = user_data,
					     .channel = channel->index };
	const int error = raw_call(channel->fd, CANCEL, &cancel);

	/* The transfer may have ended. */
	assert_true(!error || error == ENOENT);
}

struct safedma_completion raw_channel_reap(const struct raw_channel *channel)
{
	struct safedma_completion completion = {};
	struct safedma_ioc_reap reap = {
		.completions = (uintptr_t)&completion,
		.stride = sizeof(completion),
		.count = 1,
		.wait_ms = PATIENCE_MS,
	};

	assert_call(channel->fd, REAP, &reap);
	return completion;
}

struct safedma_completion raw_channel_oneshot(const struct raw_channel *channel,
					      struct safedma_ioc_oneshot oneshot)
{
	int error;

	oneshot.channel = channel->index;
	error = raw_call(channel->fd, ONESHOT, &oneshot);
	assert_int_equal(error, oneshot.header.result.error);
	return (struct safedma_completion){
		.bytes = oneshot.bytes,
		.result = oneshot.header.result,
		.channel = channel->index,
		.time_ns = oneshot.time_ns,
		.lost = oneshot.lost,
		.packet = oneshot.packet,
	};
}

struct raw_ring raw_ring_create(const struct raw_channel *channel, struct safedma_ioc_ring ring)
{
	void *shared = NULL;

	ring.channel = channel->index;
	assert_call(channel->fd, RING_CREATE, &ring);
	if (ring.header.flags & SAFEDMA_RING_SHARED)
		shared = mmap(NULL, ring.mmap_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			      channel->fd, (off_t)ring.mmap_offset);
	assert_ptr_not_equal(shared, MAP_FAILED);
	return (struct raw_ring){ *channel, shared, ring.mmap_bytes };
}

void raw_ring_release(const struct raw_ring *ring)
{
	struct safedma_ioc_channel release = { .channel = ring->channel.index };

	assert_call(ring->channel.fd, RING_RELEASE, &release);
	if (ring->shared)
		munmap(ring->shared, ring->shared_bytes);
}

static bool raw_ring_take_shared(const struct raw_ring *ring, struct safedma_ioc_slot *slot)
{
	struct safedma_ring_shared *shared = ring->shared;
	const struct safedma_ring_entry *entry;

	if (!shared || __atomic_load_n(&shared->ready, __ATOMIC_ACQUIRE) == shared->taken)
		return false;
	entry = &shared->entries[shared->taken & shared->mask];
	*slot = (struct safedma_ioc_slot){
		.slot = entry->slot,
		.length = entry->length,
		.sequence = entry->sequence,
		.time_ns = entry->time_ns,
		.packet = entry->packet,
	};
	__atomic_store_n(&shared->taken, shared->taken + 1, __ATOMIC_RELEASE);
	return true;
}

struct safedma_ioc_slot raw_ring_take(const struct raw_ring *ring)
{
	struct pollfd ready = { ring->channel.fd, POLLIN | POLLOUT, 0 };
	struct safedma_ioc_slot slot;

	while (!raw_ring_take_shared(ring, &slot)) {
		int error;

		slot = (struct safedma_ioc_slot){ .channel = ring->channel.index };
		error = raw_call(ring->channel.fd, RING_TAKE, &slot);
		if (error == EAGAIN)
			assert_int_equal(poll(&ready, 1, PATIENCE_MS), 1);
		else if (error || !ring->shared)
			break;
	}
	return slot;
}

void raw_ring_give(const struct raw_ring *ring, uint32_t slot, uint64_t length)
{
	struct safedma_ioc_slot give = { .channel = ring->channel.index,
					 .slot = slot,
					 .length = length };
	struct safedma_ring_shared *shared = ring->shared;

	if (!shared) {
		assert_int_not_equal(raw_call(ring->channel.fd, RING_GIVE, &give), EPERM);
		return;
	}
	/* The take that follows makes the module look, if it would not by itself. */
	shared->entries[shared->mask + 1 + (shared->given & shared->mask)] =
		(struct safedma_ring_entry){ .slot = slot, .length = length };
	__atomic_store_n(&shared->given, shared->given + 1, __ATOMIC_SEQ_CST);
}
