// SPDX-License-Identifier: MIT
/* Frames from a card, through a ring over a shared buffer: the CPU never touches them. */
#include <inttypes.h>
#include <safedma/card.h>
#include <signal.h>

#include "cli/canny/source.h"
#include "cli/card/channel.h"
#include "cli/command.h"
#include "cli/job.h"
#include "common/error.h"

/* Half of the usual memlock limit. */
#define RING_BYTES (4 * MIB)
#define MAX_DEFAULT_SLOTS 64
#define SIGNAL_CHECK_NS (100 * NS_PER_MS)

struct source_card {
	struct source source;
	const char *name;
	struct source_card_options options;
	struct safedma_card *card;
	struct safedma_channel *channel;
	struct safedma_buffer *buffer;
	struct safedma_mapping *mapping;
	struct safedma_ring *ring;
	uint64_t taken;
};

static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal_number __maybe_unused)
{
	interrupted = 1;
}

static struct source_card *source_card_of(struct source *source)
{
	return container_of(source, struct source_card, source);
}

static int source_card_attach(struct source *source, struct safedma_device *device)
{
	struct source_card *card = source_card_of(source);
	struct safedma_region *region;
	int ret = job_buffer_new_shared(device, card->options.slots * source_frame_bytes(source),
					&card->buffer);

	ret = ret ?: safedma_buffer_region(card->buffer, &region);
	ret = ret ?: safedma_mapping_new(card->card, region, SAFEDMA_FROM_CARD, &card->mapping);
	if (ret)
		return error_context("a ring of %u slots", card->options.slots);
	if (safedma_mapping_properties(card->mapping) & SAFEDMA_BOUNCED)
		command_note("%s cannot reach the ring's pages, so the CPU copies each frame",
			     card->name);
	return 0;
}

/* A card's stream has no end of its own, so a first signal ends it in good order. */
static __must_check int source_card_start(struct source_card *card)
{
	const struct sigaction action = { .sa_handler = on_interrupt,
					  .sa_flags = SA_RESETHAND | SA_RESTART };
	const struct safedma_ring_options options = {
		.size = sizeof(options),
		.direction = SAFEDMA_FROM_CARD,
		.mapping = card->mapping,
		.slot_bytes = source_frame_bytes(&card->source),
		.slots = card->options.slots,
	};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	return safedma_ring_new(card->channel, &options, &card->ring);
}

/* Returns as take() does. */
static __must_check int source_card_wait(struct source_card *card, bool wait,
					 struct safedma_slot *slot)
{
	uint64_t start = monotonic_ns(), timeout_ns = card->options.timeout_ns;

	while (!interrupted) {
		int ret = safedma_ring_take(card->ring, wait ? SIGNAL_CHECK_NS : 0, slot);

		if (ret != -EAGAIN || !wait)
			return ret ?: 1;
		if (timeout_ns && monotonic_ns() - start >= timeout_ns) {
			error_set(ETIMEDOUT, "%s sent no frame for %g s", card->name,
				  (double)timeout_ns / NS_PER_S);
			return error_remedy("check the card's signal, or raise --timeout");
		}
	}
	return 0;
}

static int source_card_take(struct source *source, bool wait, struct source_frame *frame)
{
	struct source_card *card = source_card_of(source);
	struct safedma_slot slot = { .size = sizeof(slot) };
	int ret = card->ring ? 0 : source_card_start(card);

	ret = ret ?: source_card_wait(card, wait, &slot);
	if (ret <= 0)
		return ret;
	if (slot.bytes != source_frame_bytes(source)) {
		error_set(EBADMSG,
			  "%s sent a frame of %" PRIu64 " bytes, but %u x %u pixels are %" PRIu64,
			  card->name, slot.bytes, source->video.width, source->video.height,
			  source_frame_bytes(source));
		return error_remedy("give the size of the card's frames with --size");
	}
	source->dropped = slot.sequence - card->taken++;
	*frame = (struct source_frame){ card->buffer, slot.offset, slot.index };
	return 1;
}

static int source_card_give(struct source *source, const struct source_frame *frame)
{
	return safedma_ring_give(source_card_of(source)->ring, frame->slot, 0);
}

static void source_card_close(struct source *source)
{
	struct source_card *card = source_card_of(source);

	safedma_ring_free(card->ring);
	safedma_mapping_free(card->mapping);
	safedma_channel_release(card->channel);
	safedma_card_close(card->card);
	free(card);
}

static __must_check int source_card_claim(struct source_card *card)
{
	uint32_t index = 0;
	struct safedma_card_info info = { .size = sizeof(info) };
	int ret = safedma_card_open(card->name, &card->card);

	ret = ret ?: safedma_card_get_info(card->card, &info);
	snprintf(card->source.card, sizeof(card->source.card), "card%u", info.index);
	/* A fixed channel will do, but where a card has a stream, that is its frames. */
	if (!ret)
		ret = channel_choose(card->card, card->options.channel, SAFEDMA_FROM_CARD,
				     SAFEDMA_KIND(SAFEDMA_CHANNEL_STREAM), SAFEDMA_KINDS_RING,
				     &index);
	return ret   ?:
		       safedma_channel_claim(card->card, index, 0,
					     card->options.timeout_ns ?: SAFEDMA_CLAIM_WAIT_NS,
					     &card->channel);
}

int source_card_open(const char *name, const struct source_card_options *options,
		     struct source **source)
{
	static const struct source_ops ops = {
		.attach = source_card_attach,
		.take = source_card_take,
		.give = source_card_give,
		.close = source_card_close,
	};
	struct source_card *card = calloc(1, sizeof(*card));
	uint64_t fitting;

	if (!card)
		return error_no_memory();
	*source = &card->source;
	card->source = (struct source){
		.ops = &ops,
		.video = { .width = options->width, .height = options->height, .interlacing = 'p' },
		.live = true,
	};
	card->name = name;
	card->options = *options;
	fitting = MAX(RING_BYTES / source_frame_bytes(*source), SOURCE_MAX_TAKEN + 1);
	if (!options->slots)
		card->options.slots = (uint32_t)MIN(fitting, MAX_DEFAULT_SLOTS);
	return source_card_claim(card);
}
