// SPDX-License-Identifier: MIT
#include "lib/card/card.h"

#include <stdio.h>
#include <string.h>

#include "common/error.h"
#include "common/sized.h"
#include "lib/card/code.h"
#include "lib/name.h"

static __must_check int path_of_device(const char *device, char path[PATH_MAX])
{
	struct safedma_card_status status = { .size = sizeof(status) };
	struct safedma_card_list *list;
	size_t place;
	int ret = safedma_card_list_get(&list);

	if (ret)
		return ret;
	ret = safedma_card_list_find(list, device, &place) ?:
		      safedma_card_list_status(list, place, &status);
	safedma_card_list_free(list);
	if (ret)
		return ret;
	if (status.index == SAFEDMA_NO_INDEX)
		return code_refuse(SAFEDMA_CODE_QUARANTINED, ENOTRECOVERABLE, 0, 0);
	snprintf(path, PATH_MAX, NODE_FOLDER "/card%u", status.index);
	return 0;
}

static __must_check int card_node_open(struct node *node, const char *name)
{
	struct safedma_ioc_card_info call = { 0 };
	char path[PATH_MAX];
	int ret = 0;

	if (strchr(name, '/'))
		snprintf(path, sizeof(path), "%s", name);
	else if (!strncmp(name, "card", 4))
		snprintf(path, sizeof(path), NODE_FOLDER "/%s", name);
	else
		ret = path_of_device(name, path);
	ret = ret ?: node_open(node, path);
	if (ret)
		return ret;
	ret = node_call(node, SAFEDMA_IOC_CARD_INFO, &call);
	if (!ret)
		return 0;
	node_close(node);
	return call.header.result.code ? ret : node_no_card(name);
}

int safedma_card_open(const char *name, struct safedma_card **opened)
{
	struct safedma_card *card = calloc(1, sizeof(*card));
	pthread_condattr_t attributes;
	char room[NODE_NAME_SIZE];
	int ret;

	*opened = NULL;
	if (!card)
		return error_no_memory();
	ret = card_node_open(&card->node, node_card_name(name, room));
	if (ret) {
		free(card);
		return ret;
	}
	atomic_init(&card->references, 1);
	pthread_mutex_init(&card->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&card->reaped, &attributes);
	pthread_condattr_destroy(&attributes);
	TAILQ_INIT(&card->ended);
	card->watch_fd = -1;
	card->event_fd = -1;
	*opened = card;
	return 0;
}

struct safedma_card *card_hold(struct safedma_card *card)
{
	atomic_fetch_add(&card->references, 1);
	return card;
}

void safedma_card_close(struct safedma_card *card)
{
	if (!card || atomic_fetch_sub(&card->references, 1) > 1)
		return;
	if (card->watch_fd >= 0) {
		close(card->watch_fd);
		close(card->event_fd);
	}
	/* In a forked child the condition may count waiters that no longer exist. */
	if (!node_is_inherited(&card->node)) {
		pthread_cond_destroy(&card->reaped);
		pthread_mutex_destroy(&card->lock);
	}
	node_close(&card->node);
	free(card);
}

int safedma_card_get_info(struct safedma_card *card, struct safedma_card_info *info)
{
	struct safedma_ioc_card_info call = { 0 };
	int ret = node_call(&card->node, SAFEDMA_IOC_CARD_INFO, &call);
	struct safedma_card_info ours = {
		.index = call.index,
		.state = call.state,
		.properties = call.properties,
		.dma_bits = call.dma_bits,
		.channel_count = call.channels,
		.window_count = call.windows,
		.numa_node = call.numa_node,
		.drain_ns = call.drain_ms * NS_PER_MS,
		.register_window_count = call.register_windows,
		.interrupt_count = call.interrupts,
	};

	memcpy(ours.name, call.name, sizeof(ours.name) - 1);
	memcpy(ours.device, call.device, sizeof(ours.device) - 1);
	return ret ?: sized_export(info, &ours, sizeof(ours), "safedma_card_info");
}

int safedma_card_get_channel(struct safedma_card *card, uint32_t index,
			     struct safedma_channel_info *info)
{
	struct safedma_ioc_channel_info call = { .channel = index };
	int ret = node_call(&card->node, SAFEDMA_IOC_CHANNEL_INFO, &call);
	struct safedma_channel_info ours = {
		.kind = call.kind,
		.directions = call.directions,
		.properties = call.properties,
		.alignment = call.alignment,
		.queue_depth = call.queue_depth,
		.max_piece_bytes = call.max_piece_bytes,
		.max_segments = call.max_segments,
		.max_segment_bytes = call.max_segment_bytes,
		.boundary = call.boundary,
		/* An older module leaves these two zero. */
		.congruence = call.congruence ?: 1,
		.from_card_alignment = call.from_card_alignment ?: call.alignment,
	};

	memcpy(ours.name, call.name, sizeof(ours.name) - 1);
	return ret ?: sized_export(info, &ours, sizeof(ours), "safedma_channel_info");
}

int safedma_card_get_window(struct safedma_card *card, uint32_t index,
			    struct safedma_window_info *info)
{
	struct safedma_ioc_window_info call = { .window = index };
	int ret = node_call(&card->node, SAFEDMA_IOC_WINDOW_INFO, &call);
	struct safedma_window_info ours = { .directions = call.directions, .bytes = call.size };

	memcpy(ours.name, call.name, sizeof(ours.name) - 1);
	return ret ?: sized_export(info, &ours, sizeof(ours), "safedma_window_info");
}

int safedma_card_find_channel(struct safedma_card *card, uint32_t kinds, uint32_t directions,
			      uint32_t *index)
{
	struct safedma_card_info info = { .size = sizeof(info) };
	int ret = safedma_card_get_info(card, &info);

	for (*index = 0; !ret && *index < info.channel_count; ++*index) {
		struct safedma_channel_info channel = { .size = sizeof(channel) };

		ret = safedma_card_get_channel(card, *index, &channel);
		if (!ret && channel.properties & SAFEDMA_CHANNEL_ENGINE &&
		    kinds & SAFEDMA_KIND(channel.kind) && !(directions & ~channel.directions))
			return 0;
	}
	if (ret)
		return ret;
	error_set(EOPNOTSUPP, "card%u has no %schannel that can move data %s", info.index,
		  kinds & SAFEDMA_KIND(SAFEDMA_CHANNEL_ADDRESSED) ? "suitable " : "streaming ",
		  code_directions_text(directions));
	error_remedy("'safedma card info card%u' shows its channels", info.index);
	return error_figures(SAFEDMA_CODE_CHANNEL_UNSUITED, 0, 0);
}

const char *safedma_card_state_name(uint32_t state)
{
	static const char *const names[] = {
		[SAFEDMA_CARD_READY] = "ready",	    [SAFEDMA_CARD_PAUSED] = "paused",
		[SAFEDMA_CARD_OFFLINE] = "offline", [SAFEDMA_CARD_QUARANTINED] = "quarantined",
		[SAFEDMA_CARD_GONE] = "gone",
	};

	return NAME_OF(names, state);
}

const char *safedma_channel_kind_name(uint32_t kind)
{
	static const char *const names[] = {
		[SAFEDMA_CHANNEL_ADDRESSED] = "addressed",
		[SAFEDMA_CHANNEL_FIXED] = "fixed",
		[SAFEDMA_CHANNEL_STREAM] = "stream",
	};

	return NAME_OF(names, kind);
}
