/* SPDX-License-Identifier: GPL-2.0-only */
/* A cyclic transfer. ring.c has the design. */
#ifndef SAFEDMA_RING_H
#define SAFEDMA_RING_H

#include "engine/client.h"

struct vm_area_struct;

/* A ring whose slots have no place yet. It fills in the outputs of @args but for the properties. */
struct safedma_ring *__must_check safedma_ring_new(struct safedma_client *client,
						   struct safedma_channel *channel,
						   struct safedma_ioc_ring *args,
						   struct safedma_result *result);
void safedma_ring_put(struct safedma_ring *ring);

/* Either lays all slots out in one mapping, or gives each in turn a mapping of its own. */
int __must_check safedma_ring_place_all(struct safedma_ring *ring, struct safedma_mapping *mapping,
					u64 stride, struct safedma_result *result);
int __must_check safedma_ring_place_next(struct safedma_ring *ring, struct safedma_mapping *mapping,
					 struct safedma_result *result);

/* SAFEDMA_RING_STEPWISE, for the slots that have been placed. */
unsigned int safedma_ring_properties(const struct safedma_ring *ring);

/* Starts it on its channel, which must be idle. The channel takes a reference of its own. */
int __must_check safedma_ring_attach(struct safedma_ring *ring, struct safedma_result *result);

/* What poll() says for a client's rings, with its lock held. @busy: the card has a slot of one. */
__poll_t safedma_rings_poll(struct safedma_client *client, bool *busy);

/* The card has lost whatever it held, which ends the engine's ring, if that has begun. */
void safedma_ring_interrupted(struct safedma_engine *engine, enum safedma_code why);

/* The rest need the ring's engine locked. A failure of the ring itself sets @reported. */

int __must_check safedma_ring_take(struct safedma_ring *ring, struct safedma_ioc_slot *args,
				   bool *reported);
int __must_check safedma_ring_give(struct safedma_ring *ring, struct safedma_ioc_slot *args,
				   bool *reported);
int __must_check safedma_ring_mmap(struct safedma_ring *ring, struct vm_area_struct *vma);

/* Ends it with a failure that its owner can take. */
void safedma_ring_abort(struct safedma_ring *ring, enum safedma_code why);

/* Takes it off its channel. It lasts until its slots have ended. */
void safedma_ring_detach(struct safedma_ring *ring, enum safedma_code why);

/* The same, and then unlocks the engine and waits killably until the card is quiet. */
int __must_check safedma_ring_release(struct safedma_ring *ring, struct safedma_result *result,
				      bool *reported);

#endif
