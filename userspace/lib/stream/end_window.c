// SPDX-License-Identifier: MIT
/* An addressed channel as a source: each idle slot is one transfer, from the next offset. */
#include <inttypes.h>

#include "common/error.h"
#include "lib/stream/end_card.h"

static int window_start(struct end *end)
{
	struct safedma_window_info window = { .size = sizeof(window) };
	struct end_card *card = end_card_of(end);
	int ret = safedma_card_get_window(card->card, card->options.window, &window);

	if (ret)
		return ret;
	card->position = card->options.card_offset;
	card->window_bytes = window.bytes;
	if (card->position >= window.bytes) {
		error_set(ERANGE,
			  "offset %" PRIu64 " is past window %u of %s, which has %" PRIu64 " bytes",
			  card->position, card->options.window, end->name, window.bytes);
		return error_remedy("start within the window");
	}
	end->watch.fd = safedma_card_fd(card->card);
	return MIN(end->watch.fd, 0);
}

static bool window_has_more(const struct end_card *card)
{
	return card->wanted && card->position < card->window_bytes;
}

static int window_refill(struct end *end)
{
	struct end_card *card = end_card_of(end);
	struct slot *slot;

	while (window_has_more(card) && (slot = STAILQ_FIRST(&end->pool->idle))) {
		const struct safedma_request request = {
			.size = sizeof(request),
			.direction = SAFEDMA_FROM_CARD,
			.mapping = card->mappings[slot->index],
			.bytes = MIN(end->pool->slot_bytes, card->window_bytes - card->position),
			.card_offset = card->position,
			.timeout_ns = card->options.timeout_ns,
			.window = card->options.window,
		};
		int ret = safedma_channel_submit(card->channel, &request, &slot->transfer);

		/* The slots before one that is refused come first, and then it is tried again. */
		if (ret)
			return STAILQ_EMPTY(&card->reading) ? ret : 0;
		slot_push(&card->reading, slot_pop(&end->pool->idle));
		card->position += request.bytes;
		card->wanted--;
	}
	return 0;
}

static int window_flush(struct end *end, struct slot_list *done)
{
	struct end_card *card = end_card_of(end);
	struct safedma_transfer *ended;
	struct slot *slot;

	/* This clears the descriptor. The slots go on in their own order. */
	while (!safedma_card_next_transfer(card->card, 0, &ended))
		;
	while ((slot = STAILQ_FIRST(&card->reading))) {
		int ret = safedma_transfer_wait(slot->transfer, 0);

		if (ret)
			return ret == -EAGAIN ? 0 : ret;
		slot->facts = (struct slot_facts){ .bytes = safedma_transfer_moved(slot->transfer),
						   .time_ns = monotonic_ns() };
		safedma_transfer_free(slot->transfer);
		slot_push(done, slot_pop(&card->reading));
	}
	return 0;
}

static int window_move(struct end *end, __maybe_unused struct slot_list *waiting,
		       struct slot_list *done)
{
	struct end_card *card = end_card_of(end);
	int ret = window_refill(end) ?: window_flush(end, done);

	if (ret)
		return ret;
	if (!window_has_more(card) && STAILQ_EMPTY(&card->reading))
		return END_EXHAUSTED;
	return STAILQ_EMPTY(done) ? 0 : END_MOVED;
}

const struct end_ops window_source_ops = {
	.attach = end_card_attach,
	.start = window_start,
	.move = window_move,
	.refill = window_refill,
	.flush = window_flush,
	.close = end_card_close,
};
