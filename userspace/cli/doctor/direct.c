// SPDX-License-Identifier: MIT
#include <safedma.h>

#include "cli/doctor/doctor.h"
#include "common/error.h"

/* It takes the steps that a stream takes, short of claiming a channel. */
static __must_check int memory_map_for(struct safedma_card *card, struct safedma_device *device)
{
	struct safedma_mapping *mapping = NULL;
	struct safedma_region *region = NULL;
	struct safedma_buffer *buffer;
	struct error_record cause;
	int fd = safedma_buffer_new_exportable(device, SAFEDMA_EXPORT_ALIGNMENT, &buffer) ?:
			 safedma_buffer_export(buffer, 0, SAFEDMA_EXPORT_ALIGNMENT);
	int ret = MIN(fd, 0);

	ret = ret   ?:
		      safedma_region_new_dmabuf(fd, 0, SAFEDMA_EXPORT_ALIGNMENT, SAFEDMA_BOTH_WAYS,
						0, &region);
	ret = ret ?: safedma_mapping_new(card, region, SAFEDMA_BOTH_WAYS, &mapping);
	error_save(&cause);
	safedma_mapping_free(mapping);
	safedma_region_free(region);
	fd_close(&fd);
	safedma_buffer_free(buffer);
	return ret ? error_restore(&cause) : 0;
}

static void pair_check(struct doctor *doctor, uint32_t index, struct safedma_device *device)
{
	struct safedma_card *card;
	char name[32];

	snprintf(name, sizeof(name), "card%u", index);
	/* Other checks tell why a card does not open. */
	if (safedma_card_open(name, &card))
		return;
	if (memory_map_for(card, device)) {
		error_context("%s and %s meet in the host's memory", name,
			      safedma_device_name(device));
		doctor_find_error(doctor, FINDING_NOTE, "direct");
	} else {
		doctor_find(doctor, FINDING_OK, "direct",
			    "%s can map the memory of %s, so their streams are direct", name,
			    safedma_device_name(device));
	}
	safedma_card_close(card);
}

void doctor_check_direct(struct doctor *doctor, struct safedma_device *device,
			 const struct safedma_device_info *info)
{
	struct safedma_card_list *list;

	if (info->flags & SAFEDMA_DEVICE_HOST_MEMORY || safedma_card_list_get(&list))
		return;
	for (size_t i = 0; i < safedma_card_list_count(list); i++) {
		struct safedma_card_status status = { .size = sizeof(status) };

		if (!safedma_card_list_status(list, i, &status) && status.index != SAFEDMA_NO_INDEX)
			pair_check(doctor, status.index, device);
	}
	safedma_card_list_free(list);
}
