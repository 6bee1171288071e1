/* SPDX-License-Identifier: MIT */
/* Every ioctl on sim, with no library between, in an order in which each works. */
#ifndef TESTS_IOCTL_SEQUENCE_H
#define TESTS_IOCTL_SEQUENCE_H

#include "mapped_channel.h"

#define STEPS (_IOC_NR(SAFEDMA_IOC_RING_GIVE) + 1)

union call {
	struct safedma_header header;
	struct safedma_ioc_region region;
	struct safedma_ioc_release release;
	struct safedma_ioc_mapping mapping;
	struct safedma_ioc_channel_info channel_info;
	struct safedma_ioc_claim claim;
	struct safedma_ioc_channel channel;
	struct safedma_ioc_submit submit;
	struct safedma_ioc_reap reap;
	struct safedma_ioc_cancel cancel;
	struct safedma_ioc_oneshot oneshot;
	struct safedma_ioc_ring ring;
	struct safedma_ioc_slot slot;
	uint8_t bytes[256];
};

/* What the calls so far have made. */
struct ioctl_sequence {
	int fd;
	uint8_t *data;
	uint32_t region;
	uint32_t mapping;
	struct safedma_transfer_spec spec;
	struct safedma_completion completion;
};

struct step {
	unsigned long request;
	uint32_t size;
	/* What the first release had. */
	uint32_t shortest;
	/* Of the reserved fields after the header, or 0. */
	size_t reserved[2];
};

extern const struct step steps[STEPS];

struct ioctl_sequence ioctl_sequence_new(void);
void ioctl_sequence_end(struct ioctl_sequence *calls);
void call_fill(union call *call, const struct step *step, struct ioctl_sequence *calls);

/* Keeps the id that a call has made. */
void ioctl_sequence_note(struct ioctl_sequence *calls, const struct step *step,
			 const union call *call);

#endif
