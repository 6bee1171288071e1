// SPDX-License-Identifier: MIT
#include "ioctl_sequence.h"

#include <fcntl.h>

#define SIZE(type) sizeof(struct safedma_ioc_##type)
#define AT(type, field) offsetof(struct safedma_ioc_##type, field)

/* clang-format off */
#define STEP(request, type) { SAFEDMA_IOC_##request, SIZE(type), SIZE(type), { 0 } }
#define STEP_RESERVED(request, type) { SAFEDMA_IOC_##request, SIZE(type), SIZE(type), { AT(type, reserved) } }
#define STEP_GROWN(request, type, first_new, ...) { SAFEDMA_IOC_##request, SIZE(type), AT(type, first_new), { __VA_ARGS__ } }
/* clang-format on */

const struct step steps[] = {
	STEP_GROWN(CARD_INFO, card_info, register_windows, 0),
	STEP_GROWN(CHANNEL_INFO, channel_info, congruence, AT(channel_info, reserved)),
	STEP(WINDOW_INFO, window_info),
	STEP_GROWN(REGION_CREATE, region, fd, AT(region, reserved), AT(region, reserved2)),
	STEP_RESERVED(MAPPING_CREATE, mapping),
	STEP(CHANNEL_CLAIM, claim),
	STEP_GROWN(ONESHOT, oneshot, time_ns, AT(oneshot, reserved), AT(oneshot, reserved2)),
	STEP(SUBMIT, submit),
	STEP(CANCEL, cancel),
	STEP(REAP, reap),
	STEP_GROWN(RING_CREATE, ring, mappings, AT(ring, reserved)),
	STEP_GROWN(RING_TAKE, slot, time_ns, AT(slot, reserved)),
	STEP_GROWN(RING_GIVE, slot, time_ns, AT(slot, reserved)),
	STEP_RESERVED(RING_RELEASE, channel),
	STEP_RESERVED(CHANNEL_RELEASE, channel),
	STEP_RESERVED(MAPPING_RELEASE, release),
	STEP_RESERVED(REGION_RELEASE, release),
};

struct ioctl_sequence ioctl_sequence_new(void)
{
	return (struct ioctl_sequence){ .fd = open("/dev/safedma/card0", O_RDWR | O_CLOEXEC),
					.data = memory_new(PAGE) };
}

void ioctl_sequence_end(struct ioctl_sequence *calls)
{
	close(calls->fd);
	munmap(calls->data, PAGE);
}

void call_fill(union call *call, const struct step *step, struct ioctl_sequence *calls)
{
	const uint32_t channel = SIM_CHANNEL_FIXED, direction = SAFEDMA_TO_CARD;
	const uintptr_t address = (uintptr_t)calls->data;

	memset(call, 0, sizeof(*call));
	calls->spec = (struct safedma_transfer_spec){ .length = PAGE,
						      .mapping = calls->mapping,
						      .direction = direction };
	/* clang-format off */
	switch (step->request) {
	case SAFEDMA_IOC_REGION_CREATE:
		call->region = (struct safedma_ioc_region){ .address = address, .length = PAGE, .directions = direction };
		break;
	case SAFEDMA_IOC_MAPPING_CREATE:
		call->mapping = (struct safedma_ioc_mapping){ .region_fd = calls->fd, .region = calls->region, .directions = direction };
		break;
	case SAFEDMA_IOC_ONESHOT:
		call->oneshot = (struct safedma_ioc_oneshot){ .address = address, .length = PAGE, .channel = channel, .direction = direction };
		break;
	case SAFEDMA_IOC_SUBMIT:
		call->submit = (struct safedma_ioc_submit){ .transfers = (uintptr_t)&calls->spec, .stride = sizeof(calls->spec), .count = 1, .channel = channel };
		break;
	case SAFEDMA_IOC_CANCEL:
		call->cancel = (struct safedma_ioc_cancel){ .header.flags = SAFEDMA_CANCEL_ALL, .channel = channel };
		break;
	case SAFEDMA_IOC_REAP:
		call->reap = (struct safedma_ioc_reap){ .completions = (uintptr_t)&calls->completion, .stride = sizeof(calls->completion), .count = 1, .wait_ms = PATIENCE_NS / NS_PER_MS };
		break;
	case SAFEDMA_IOC_RING_CREATE:
		call->ring = (struct safedma_ioc_ring){ .slot_bytes = PAGE, .mapping = calls->mapping, .channel = channel, .direction = direction, .slots = 1 };
		break;
	case SAFEDMA_IOC_RING_TAKE:
	case SAFEDMA_IOC_RING_GIVE:
		call->slot = (struct safedma_ioc_slot){ .channel = channel, .length = PAGE };
		break;
	case SAFEDMA_IOC_CHANNEL_CLAIM:
		call->claim = (struct safedma_ioc_claim){ .channel = channel, .wait_ms = PATIENCE_NS / NS_PER_MS };
		break;
	case SAFEDMA_IOC_RING_RELEASE:
	case SAFEDMA_IOC_CHANNEL_RELEASE:
		call->channel.channel = channel;
		break;
	case SAFEDMA_IOC_MAPPING_RELEASE:
		call->release.id = calls->mapping;
		break;
	case SAFEDMA_IOC_REGION_RELEASE:
		call->release.id = calls->region;
		break;
	default:
		break;
	}
	/* clang-format on */
	call->header.size = step->size;
}

void ioctl_sequence_note(struct ioctl_sequence *calls, const struct step *step,
			 const union call *call)
{
	if (step->request == SAFEDMA_IOC_REGION_CREATE)
		calls->region = call->region.id;
	if (step->request == SAFEDMA_IOC_MAPPING_CREATE)
		calls->mapping = call->mapping.id;
}
