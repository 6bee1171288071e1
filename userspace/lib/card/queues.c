// SPDX-License-Identifier: MIT
#include "lib/card/queues.h"

#include <pthread.h>
#include <sys/mman.h>

#include "common/error.h"
#include "lib/card/code.h"

/* A forked child finds this all zero. */
struct queues {
	struct safedma_ring_shared *shared;
	size_t shared_bytes;
	struct safedma_ioc_ring ring;
	uint32_t alignment;

	/* Guards the rest, and our words of the shared memory. */
	pthread_mutex_t lock;
	/* Slots that were given since the last call, and that a hungry card may be waiting for. */
	uint32_t untold;
	bool held[SAFEDMA_MAX_SLOTS];
};

/* Gives NULL and an errno if it fails. */
static void *memory_map(size_t bytes, int flags, int fd, uint64_t offset, int advice)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);

	if (memory == MAP_FAILED)
		return NULL;
	if (!madvise(memory, bytes, advice))
		return memory;
	munmap(memory, bytes);
	return NULL;
}

int queues_open(const struct node *node, const struct safedma_ioc_ring *ring, uint32_t alignment,
		struct queues **made)
{
	struct queues *queues =
		memory_map(sizeof(*queues), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0, MADV_WIPEONFORK);

	/* A child's copy would keep the card's file open. */
	if (queues)
		queues->shared = memory_map(ring->mmap_bytes, MAP_SHARED, node->fd,
					    ring->mmap_offset, MADV_DONTFORK);
	if (!queues || !queues->shared) {
		int ret = error_system(errno, "cannot map the ring's queues");

		queues_close(queues);
		return ret;
	}
	queues->shared_bytes = ring->mmap_bytes;
	queues->ring = *ring;
	queues->alignment = alignment;
	pthread_mutex_init(&queues->lock, NULL);
	*made = queues;
	return 0;
}

void queues_close(struct queues *queues)
{
	if (!queues)
		return;
	if (queues->shared)
		munmap(queues->shared, queues->shared_bytes);
	munmap(queues, sizeof(*queues));
}

static uint32_t queues_attention(const struct queues *queues)
{
	return __atomic_load_n(&queues->shared->attention, __ATOMIC_SEQ_CST);
}

static bool queues_have_ready(const struct queues *queues)
{
	return __atomic_load_n(&queues->shared->ready, __ATOMIC_ACQUIRE) != queues->shared->taken;
}

static void queues_pop(struct queues *queues, struct safedma_ioc_slot *call)
{
	struct safedma_ring_shared *shared = queues->shared;
	const struct safedma_ring_entry *entry = &shared->entries[shared->taken & shared->mask];

	call->slot = entry->slot;
	call->length = entry->length;
	call->sequence = entry->sequence;
	call->time_ns = entry->time_ns;
	call->packet = entry->packet;
	call->lost = __atomic_load_n(&shared->lost, __ATOMIC_RELAXED);
	call->starved = __atomic_load_n(&shared->starved, __ATOMIC_RELAXED);
	queues->held[entry->slot] = true;
	__atomic_store_n(&shared->taken, shared->taken + 1, __ATOMIC_RELEASE);
}

/* With nothing ready, the module has to be asked unless the card is at work and lacks nothing. */
static __must_check int queues_ask(struct queues *queues, const struct node *node,
				   struct safedma_ioc_slot *call)
{
	if (queues_attention(queues) == SAFEDMA_RING_FED)
		return code_refuse(SAFEDMA_CODE_NOT_READY, EAGAIN, 0, 0);
	queues->untold = 0;
	return node_call(node, SAFEDMA_IOC_RING_TAKE, call);
}

int queues_take(struct queues *queues, const struct node *node, struct safedma_ioc_slot *call)
{
	int ret;

	if (!queues->shared)
		return node_check(node);
	pthread_mutex_lock(&queues->lock);
	ret = queues_have_ready(queues) ? 0 : queues_ask(queues, node, call);
	if (!ret)
		queues_pop(queues, call);
	pthread_mutex_unlock(&queues->lock);
	return ret;
}

/*
 * A reader with a backlog tells a hungry card of half of its slots at a time, and the module's
 * tick covers one that stops halfway. A writer's slot is a packet that somebody waits for.
 */
static bool queues_may_keep_quiet(const struct queues *queues)
{
	const uint32_t attention = queues_attention(queues);

	return attention == SAFEDMA_RING_FED ||
	       (attention == SAFEDMA_RING_HUNGRY && queues->ring.direction == SAFEDMA_FROM_CARD &&
		queues_have_ready(queues) && queues->untold + 1 < queues->ring.slots / 2);
}

/* In the queue, a length that the module refuses would end the ring. */
static bool queues_length_is_good(const struct queues *queues, uint64_t length)
{
	return queues->ring.direction == SAFEDMA_FROM_CARD ||
	       (length && length <= queues->ring.slot_bytes && !(length & (queues->alignment - 1)));
}

static void queues_push(struct queues *queues, const struct node *node,
			struct safedma_ioc_slot *call)
{
	struct safedma_ring_shared *shared = queues->shared;

	shared->entries[shared->mask + 1 + (shared->given & shared->mask)] =
		(struct safedma_ring_entry){ .slot = call->slot, .length = call->length };
	__atomic_store_n(&shared->given, shared->given + 1, __ATOMIC_SEQ_CST);
	switch (queues_attention(queues)) {
	case SAFEDMA_RING_FED:
		queues->untold = 0;
		break;
	case SAFEDMA_RING_HUNGRY:
		queues->untold++;
		break;
	default:
		/* It fell asleep just now. The next take reports whatever else this finds. */
		node_tell(node, SAFEDMA_IOC_RING_TAKE, call);
	}
}

static __must_check int queues_give_locked(struct queues *queues, const struct node *node,
					   struct safedma_ioc_slot *call)
{
	const uint32_t slot = call->slot;
	int ret = 0;

	if (slot >= queues->ring.slots || !queues->held[slot])
		return code_refuse(SAFEDMA_CODE_SLOT_NOT_HELD, EPERM, slot, queues->ring.slots);
	if (queues_length_is_good(queues, call->length) && queues_may_keep_quiet(queues)) {
		queues_push(queues, node, call);
	} else {
		queues->untold = 0;
		ret = node_call(node, SAFEDMA_IOC_RING_GIVE, call);
	}
	queues->held[slot] = ret;
	return ret;
}

int queues_give(struct queues *queues, const struct node *node, struct safedma_ioc_slot *call)
{
	int ret;

	if (!queues->shared)
		return node_check(node);
	pthread_mutex_lock(&queues->lock);
	ret = queues_give_locked(queues, node, call);
	pthread_mutex_unlock(&queues->lock);
	return ret;
}
