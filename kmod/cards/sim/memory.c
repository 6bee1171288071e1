// SPDX-License-Identifier: GPL-2.0-only
/* What lies behind the windows. The memory window takes a page of RAM when it is first written. */
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "sim.h"

#define MEMORY_GFP	(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Only while every engine is halted. */
void sim_memory_wipe(struct sim *sim)
{
	unsigned long index;
	u8 *page;

	xa_for_each(&sim->memory, index, page) {
		free_page((unsigned long)page);
		cond_resched();
	}
	xa_destroy(&sim->memory);
}

static u8 *sim_memory_back(struct sim *sim, unsigned long index)
{
	u8 *page = (u8 *)get_zeroed_page(MEMORY_GFP);
	u8 *rival;

	if (!page)
		return NULL;
	rival = xa_cmpxchg(&sim->memory, index, NULL, page, MEMORY_GFP);
	if (!rival)
		return page;
	free_page((unsigned long)page);
	return xa_is_err(rival) ? NULL : rival;
}

static void sim_memory_read_rom(u8 *host, u32 offset, u32 length)
{
	while (length--)
		*host++ = offset++ % SIM_ROM_PERIOD;
}

static int sim_memory_access(struct sim *sim, const struct safedma_piece *piece, u8 *host,
			     u64 offset, u32 length)
{
	if (piece->window == SIM_WINDOW_ROM) {
		sim_memory_read_rom(host, offset, length);
		return 0;
	}
	while (length) {
		u32 part = min_t(u32, length, PAGE_SIZE - offset_in_page(offset));
		u8 *page = xa_load(&sim->memory, offset >> PAGE_SHIFT);

		if (piece->direction == SAFEDMA_TO_CARD) {
			page = page ?: sim_memory_back(sim, offset >> PAGE_SHIFT);
			if (!page)
				return -ENOMEM;
			memcpy(page + offset_in_page(offset), host, part);
		} else if (page) {
			memcpy(host, page + offset_in_page(offset), part);
		} else {
			memset(host, 0, part);
		}
		host += part;
		offset += part;
		length -= part;
	}
	return 0;
}

static int sim_memory_visit_addressed(void *sim, const struct safedma_piece *piece, u8 *host,
				      u32 position, u32 length)
{
	return sim_memory_access(sim, piece, host, piece->card_offset + position, length);
}

/* Every word passes through the one address: the last one written stays, and reads repeat it. */
static int sim_memory_visit_fixed(void *sim, const struct safedma_piece *piece, u8 *host,
				  u32 position, u32 length)
{
	u8 *last = host + length - SIM_WORD_BYTES;
	int error = sim_memory_access(sim, piece, last, piece->card_offset, SIM_WORD_BYTES);

	if (piece->direction == SAFEDMA_FROM_CARD)
		memset32((u32 *)host, *(u32 *)last, length / SIM_WORD_BYTES);
	return error;
}

int sim_memory_move(struct sim *sim, struct sim_command *command)
{
	const struct safedma_piece *piece = &command->piece;
	bool fixed = sim->channels[piece->channel].kind == SAFEDMA_CHANNEL_FIXED;
	sim_visit_fn *visit = fixed ? sim_memory_visit_fixed : sim_memory_visit_addressed;

	command->done.offset = piece->card_offset;
	command->done.length = piece->length;
	return sim_bus_walk(sim, piece, 0, piece->length, visit, sim);
}
