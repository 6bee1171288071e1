// SPDX-License-Identifier: GPL-2.0-only
/* What an exporter's revocation means for a card's transfers. memory/mapping.c has the design. */
#include "core/standing.h"
#include "engine/transfer.h"

static void transfers_pick(struct list_head *list, const struct safedma_mapping *mapping,
			   struct list_head *picked)
{
	struct safedma_transfer *transfer, *next;

	/* Only a one-shot has several slices, and those are of pages. */
	list_for_each_entry_safe(transfer, next, list, node) {
		if (transfer->slices.next == &transfer->first_slice.node &&
		    transfer->first_slice.mapping == mapping)
			list_move_tail(&transfer->node, picked);
	}
}

static void engine_revoke(struct safedma_engine *engine, const struct safedma_mapping *mapping)
{
	struct safedma_transfer *transfer;
	struct safedma_result result;
	LIST_HEAD(picked);

	safedma_fail(&result, SAFEDMA_CODE_REVOKED);
	safedma_engine_lock(engine);
	transfers_pick(&engine->running, mapping, &picked);
	transfers_pick(&engine->waiting, mapping, &picked);
	while ((transfer = list_first_entry_or_null(&picked, struct safedma_transfer, node)))
		safedma_transfer_abort(transfer, &result);
	safedma_engine_unlock(engine);
}

void safedma_engines_revoke(struct safedma_mapping *mapping)
{
	safedma_standing_evict(mapping);
	safedma_for_each_channel(channel, safedma_card_of_mapping(mapping)) {
		engine_revoke(safedma_engine_of(channel), mapping);
		safedma_lease_evict(channel, mapping);
	}
}
