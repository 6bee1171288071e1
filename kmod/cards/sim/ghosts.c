// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a faulty card does for a piece after it was said to be over: it goes on writing, or it
 * completes. A writer holds a reference to its page. The owner of the page still sees the writes,
 * but the kernel cannot hand the page to anyone else, so the lie harms nothing beyond its victim.
 */
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "sim.h"

#define ROUND_MS		10
#define WRITER_ROUNDS		50
#define COMPLETION_ROUNDS	5

struct sim_ghost {
	struct list_head link;
	unsigned int rounds;
	struct sim_span span;	/* a writer has a page */
	u64 ticket;
	u32 length;
};

static void sim_ghost_free(struct sim_ghost *ghost)
{
	if (ghost->span.page)
		put_page(ghost->span.page);
	list_del(&ghost->link);
	kfree(ghost);
}

static void sim_ghosts_schedule(struct sim *sim)
{
	queue_delayed_work(sim->workqueue, &sim->ghosts_work, msecs_to_jiffies(ROUND_MS));
}

static void sim_ghosts_work(struct work_struct *work)
{
	struct sim *sim = container_of(work, struct sim, ghosts_work.work);
	struct sim_ghost *ghost, *next;

	mutex_lock(&sim->ghosts_lock);
	list_for_each_entry_safe(ghost, next, &sim->ghosts, link) {
		const struct sim_span *span = &ghost->span;

		/* Each round writes other bytes, so that any two looks at the page differ. */
		if (span->page)
			memset_page(span->page, span->offset, ghost->rounds, span->length);
		if (--ghost->rounds)
			continue;
		if (ghost->ticket)
			sim_bus_interrupt(sim, ghost->ticket, 0, ghost->length, 0);
		sim_ghost_free(ghost);
	}
	if (!list_empty(&sim->ghosts))
		sim_ghosts_schedule(sim);
	mutex_unlock(&sim->ghosts_lock);
}

/* With no memory for the ghost, the card behaves well this once. */
static void sim_ghosts_add(struct sim *sim, const struct sim_ghost *model)
{
	struct sim_ghost *ghost = kmemdup(model, sizeof(*model), GFP_KERNEL);

	if (!ghost)
		return;
	if (ghost->span.page)
		get_page(ghost->span.page);
	mutex_lock(&sim->ghosts_lock);
	list_add_tail(&ghost->link, &sim->ghosts);
	sim_ghosts_schedule(sim);
	mutex_unlock(&sim->ghosts_lock);
}

/* Goes on writing where the first @length bytes of @piece end. */
void sim_ghosts_add_writer(struct sim *sim, const struct safedma_piece *piece, u32 length)
{
	struct sim_ghost ghost = { .rounds = WRITER_ROUNDS };

	if (sim_bus_find_tail(sim, piece, length, &ghost.span))
		sim_ghosts_add(sim, &ghost);
}

void sim_ghosts_add_completion(struct sim *sim, const struct safedma_piece *piece)
{
	const struct sim_ghost ghost = {
		.rounds = COMPLETION_ROUNDS,
		.ticket = piece->ticket,
		.length = piece->length,
	};

	sim_ghosts_add(sim, &ghost);
}

void sim_ghosts_clear(struct sim *sim)
{
	struct sim_ghost *ghost, *next;

	mutex_lock(&sim->ghosts_lock);
	list_for_each_entry_safe(ghost, next, &sim->ghosts, link)
		sim_ghost_free(ghost);
	mutex_unlock(&sim->ghosts_lock);
}

void sim_ghosts_init(struct sim *sim)
{
	mutex_init(&sim->ghosts_lock);
	INIT_LIST_HEAD(&sim->ghosts);
	INIT_DELAYED_WORK(&sim->ghosts_work, sim_ghosts_work);
}

void sim_ghosts_uninit(struct sim *sim)
{
	sim_ghosts_clear(sim);
	cancel_delayed_work_sync(&sim->ghosts_work);
}
