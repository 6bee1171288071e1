/* SPDX-License-Identifier: GPL-2.0-only */
/* sim builds against the first vendor API too, so that a test can be tried on that module. */
#ifndef SIM_RELEASE_H
#define SIM_RELEASE_H

#include <linux/safedma.h>

#if SAFEDMA_API_VERSION >= 2
#define SIM_CAN_QUEUE			true

static inline void sim_request_limit(struct safedma_request *request, u32 timeout_ms)
{
	request->timeout_ms = timeout_ms;
}

#define SIM_HAS_DOORBELL		true
#define sim_channel_set_doorbell(channel) ((channel)->doorbell = sim_engine_doorbell)
#else
#define SIM_CAN_QUEUE			false
#define SAFEDMA_PACKET_ENDED		BIT(0)
#define SAFEDMA_PACKET_CONTINUES	BIT(1)
#define SAFEDMA_PACKET_TRUNCATED	BIT(2)
#define SAFEDMA_PACKET_RESUMED		BIT(3)
#define SIM_HAS_DOORBELL		false
#define sim_channel_set_doorbell(...)	((void)0)
#define sim_request_limit(...)		((void)0)
#define safedma_park(...)		false
#define safedma_move(mapping, request, ...) ((void)(mapping), (void)(request), -EOPNOTSUPP)
#define safedma_complete_packet(card, ticket, error, bytes, ...) \
	safedma_complete(card, ticket, error, bytes)
#endif

#endif
