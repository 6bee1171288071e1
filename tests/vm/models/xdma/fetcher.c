// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads descriptors far ahead of the engine, so that a later change to one goes unseen. */
#include "card.h"

#define MAGIC 0xad4b
#define MAX_BLOCK 64
#define MAX_CREDITS 1023
#define BLOCK_BOUNDARY 4096

struct host_descriptor {
	uint32_t control, bytes;
	uint64_t source, destination, next;
};

void fetcher_start(struct fetcher *fetcher)
{
	fetcher->next = fetcher->first;
	fetcher->adjacent = fetcher->first_adjacent;
	fetcher->active = true;
}

void fetcher_stop(struct fetcher *fetcher)
{
	fetcher->active = false;
	fetcher->count = 0;
}

static bool needs_credits(const struct engine *engine)
{
	return engine->card->state.credit_mode & engine_fetch_bit(engine);
}

void fetcher_add_credits(struct engine *engine, uint32_t credits)
{
	struct fetcher *fetcher = &engine->state.fetcher;

	if (!needs_credits(engine))
		return;
	if (credits > MAX_CREDITS - fetcher->credits)
		card_note_misuse(engine->card, XDMA_MISUSE_TOO_MANY_CREDITS);
	fetcher->credits = (fetcher->credits + credits) & MAX_CREDITS;
}

static void push(struct fetcher *fetcher, struct descriptor descriptor)
{
	fetcher->queue[(fetcher->head + fetcher->count++) % PREFETCH_DEPTH] = descriptor;
	if (descriptor.error || descriptor.flags & DESCRIPTOR_STOP)
		fetcher->active = false;
}

static void accept_descriptor(struct engine *engine, const struct host_descriptor *raw)
{
	struct fetcher *fetcher = &engine->state.fetcher;
	uint32_t control = le32_to_cpu(raw->control);
	struct descriptor descriptor = {
		.flags = extract32(control, 0, 8),
		.bytes = le32_to_cpu(raw->bytes),
		.source = le64_to_cpu(raw->source),
		.destination = le64_to_cpu(raw->destination),
	};

	if (control >> 16 != MAGIC) {
		card_note_misuse(engine->card, XDMA_MISUSE_MAGIC);
		descriptor.error = STATUS_BAD_MAGIC;
	}
	push(fetcher, descriptor);
	fetcher->next = le64_to_cpu(raw->next);
	fetcher->adjacent = extract32(control, 8, 6);
	fetcher->credits -= needs_credits(engine);
	engine->knobs[XDMA_FETCHED_DESCRIPTORS]++;
}

/* Only the last descriptor of a read says where the next read starts. */
static void fetch_block(struct engine *engine, unsigned int limit)
{
	struct fetcher *fetcher = &engine->state.fetcher;
	struct host_descriptor block[MAX_BLOCK];
	uint64_t address = QEMU_ALIGN_DOWN(fetcher->next, sizeof(*block));
	unsigned int whole = fetcher->adjacent + 1, count = MIN(whole, limit);
	bool crosses = address % BLOCK_BOUNDARY + whole * sizeof(*block) > BLOCK_BOUNDARY;

	if (address != fetcher->next)
		card_note_misuse(engine->card, XDMA_MISUSE_UNALIGNED_DESCRIPTOR);
	if (crosses)
		card_note_misuse(engine->card, XDMA_MISUSE_BLOCK_CROSSES_PAGE);
	if (crosses || !card_read_host(engine->card, address, block, count * sizeof(*block))) {
		push(fetcher, (struct descriptor){ .error = STATUS_FETCH_ERROR });
		return;
	}
	for (unsigned int i = 0; i < count && fetcher->active; i++) {
		accept_descriptor(engine, &block[i]);
		if (le32_to_cpu(block[i].control) & DESCRIPTOR_STOP && i + 1 < whole)
			card_note_misuse(engine->card, XDMA_MISUSE_STOP_INSIDE_BLOCK);
	}
}

void fetcher_fill(struct engine *engine)
{
	struct fetcher *fetcher = &engine->state.fetcher;

	if (engine->card->state.halted & engine_fetch_bit(engine))
		return;
	while (fetcher->active && fetcher->count + MAX_BLOCK <= PREFETCH_DEPTH) {
		unsigned int limit = needs_credits(engine) ? fetcher->credits : MAX_BLOCK;

		if (!limit)
			return;
		fetch_block(engine, limit);
	}
}

bool fetcher_take(struct fetcher *fetcher, struct descriptor *descriptor)
{
	if (!fetcher->count)
		return false;
	*descriptor = fetcher->queue[fetcher->head];
	fetcher->head = (fetcher->head + 1) % PREFETCH_DEPTH;
	fetcher->count--;
	return true;
}
