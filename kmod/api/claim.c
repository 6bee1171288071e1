// SPDX-License-Identifier: GPL-2.0-only
/*
 * A driver as the client of one of its own channels. What it may ask for without sleeping, a
 * submission or a cancel, is noted under a spinlock and carried out by the claim's work item.
 */
#include <linux/slab.h>

#include "api/node.h"
#include "base/locks.h"
#include "engine/oneshot.h"

#define IO_FLAGS (SAFEDMA_IO_FIXED | SAFEDMA_IO_INTERRUPTIBLE | SAFEDMA_IO_ATOMIC | SAFEDMA_IO_MORE)

struct safedma_claim {
	/* Each submitted transfer has a reference, and so has the work while it is queued. */
	struct safedma_client client;
	struct safedma_channel *channel;

	/* Guards the next two, what the list's entries ask for, and each io's pending. */
	spinlock_t lock;
	bool released;
	struct list_head errands;
	struct work_struct work;
};

struct submitted_io {
	struct safedma_transfer transfer;
	struct safedma_claim *claim;
	/* NULL if the submission was refused, and so has no done(). */
	struct safedma_io *io;

	/* On claim->errands, with a reference, while the work has to add or cancel it. */
	struct list_head node;
	struct safedma_mapping *to_add;
	bool to_cancel;
};

static void claim_free(struct safedma_client *client)
{
	kfree(container_of(client, struct safedma_claim, client));
}

static void errand_add(struct submitted_io *submitted, struct safedma_mapping *mapping)
{
	struct safedma_transfer *transfer = &submitted->transfer;

	if (!safedma_engine_lock_ringless(transfer->engine, &submitted->claim->client,
					  &transfer->outcome.result)) {
		safedma_transfer_add(transfer, mapping, transfer->range.offset, transfer->range.length);
		safedma_engine_unlock(transfer->engine);
	}
	safedma_mapping_put(mapping);
}

static void claim_work(struct work_struct *work)
{
	struct safedma_claim *claim = container_of(work, struct safedma_claim, work);
	struct submitted_io *submitted;

	spin_lock_irq(&claim->lock);
	while ((submitted = list_first_entry_or_null(&claim->errands, struct submitted_io, node))) {
		struct safedma_mapping *to_add = submitted->to_add;
		const bool to_cancel = submitted->to_cancel;

		list_del_init(&submitted->node);
		submitted->to_add = NULL;
		spin_unlock_irq(&claim->lock);
		if (to_cancel)
			safedma_transfer_cancel(&submitted->transfer, SAFEDMA_CODE_CANCELLED);
		if (to_add)
			errand_add(submitted, to_add);
		safedma_transfer_put(&submitted->transfer);
		cond_resched();
		spin_lock_irq(&claim->lock);
	}
	spin_unlock_irq(&claim->lock);
	safedma_client_put(&claim->client);
}

/* Takes over a reference to the transfer. */
static void claim_queue_errand(struct safedma_claim *claim, struct submitted_io *submitted)
{
	lockdep_assert_held(&claim->lock);
	list_add_tail(&submitted->node, &claim->errands);
	/* The work takes the lock before it drops this reference. */
	if (queue_work(safedma_workqueues[SAFEDMA_WORK_PROMPT], &claim->work))
		safedma_client_get(&claim->client);
}

struct safedma_claim *safedma_claim(struct safedma_card *card, unsigned int channel, u32 wait_ms,
				    struct safedma_result *result)
{
	struct safedma_claim *claim = kzalloc(sizeof(*claim), GFP_KERNEL);
	struct safedma_result ours = {};

	if (claim) {
		safedma_client_init(&claim->client, card, NULL, claim_free);
		spin_lock_init(&claim->lock);
		INIT_LIST_HEAD(&claim->errands);
		INIT_WORK(&claim->work, claim_work);
		claim->channel = safedma_claim_take(&claim->client, channel, 0, wait_ms, &ours);
		if (IS_ERR(claim->channel))
			safedma_client_put(&claim->client);
	} else {
		safedma_fail(&ours, SAFEDMA_CODE_NO_MEMORY);
	}
	if (result)
		*result = ours;
	if (!ours.code)
		return claim;
	safedma_card_refused(card, &ours);
	return ERR_PTR(safedma_errno(&ours));
}

void safedma_claim_release(struct safedma_claim *claim)
{
	if (IS_ERR_OR_NULL(claim))
		return;
	safedma_engine_lock(safedma_engine_of(claim->channel));
	safedma_claim_drop(safedma_engine_of(claim->channel), SAFEDMA_CODE_CANCELLED);
	/* All is cancelled, and a later errand could keep a done() until after the driver has gone. */
	spin_lock_irq(&claim->lock);
	claim->released = true;
	spin_unlock_irq(&claim->lock);
	flush_work(&claim->work);
	safedma_client_put(&claim->client);
}

static void io_fill(struct safedma_io *io, const struct safedma_outcome *outcome)
{
	io->result = outcome->result;
	io->bytes = outcome->bytes;
	io->time_ns = outcome->time_ns;
	io->packet = outcome->packet;
}

static int io_refuse(const struct safedma_claim *claim, struct safedma_io *io,
		     const struct safedma_result *result)
{
	io_fill(io, &(struct safedma_outcome){ .result = *result });
	safedma_card_refused(claim->client.card, result);
	return safedma_errno(result);
}

/* Makes a transfer at the start of @size bytes, and sets @oneshot up for it. */
static int io_prepare(struct safedma_claim *claim, const struct safedma_io *io, size_t size,
		      struct safedma_oneshot *oneshot)
{
	struct safedma_result *result = &oneshot->outcome.result;
	const struct safedma_range range = {
		.offset = io->iter ? 0 : io->offset,
		.length = io->iter ? iov_iter_count(io->iter) : io->length,
		.card_offset = io->card_offset,
		.window = io->window,
		.direction = io->direction,
		.aperture = io->aperture,
		.fixed = io->flags & SAFEDMA_IO_FIXED,
	};
	struct safedma_transfer *transfer;

	if (safedma_check_flags(io->flags, io->iter ? IO_FLAGS & ~SAFEDMA_IO_ATOMIC : IO_FLAGS, result))
		return safedma_errno(result);
	if (io->iter) {
		oneshot->iter = io->iter;
		oneshot->account = safedma_account_current(result);
		if (IS_ERR(oneshot->account))
			return PTR_ERR(oneshot->account);
	} else if (io->mapping && safedma_card_of_mapping(io->mapping) == claim->client.card) {
		oneshot->mapping = io->mapping;
	} else {
		return safedma_fail(result, SAFEDMA_CODE_NO_MAPPING);
	}
	transfer = safedma_transfer_new(size, claim->channel, &range,
					io->flags & SAFEDMA_IO_ATOMIC ? GFP_ATOMIC | __GFP_NOWARN :
									GFP_KERNEL_ACCOUNT);
	if (!transfer)
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	transfer->hint = io->hint;
	transfer->more = io->flags & SAFEDMA_IO_MORE;
	transfer->renews = io->iter;
	safedma_transfer_limit(transfer, io->iter ? min_t(u32, io->timeout_ms, SAFEDMA_MAX_ONESHOT_MS) :
						    io->timeout_ms);
	oneshot->transfer = transfer;
	oneshot->client = &claim->client;
	oneshot->shares = true;
	return 0;
}

int safedma_run(struct safedma_claim *claim, struct safedma_io *io)
{
	struct safedma_oneshot oneshot = { .interruptible = io->flags & SAFEDMA_IO_INTERRUPTIBLE };

	if (!io_prepare(claim, io, sizeof(*oneshot.transfer), &oneshot)) {
		/* Only where the order in which transfers end does not matter. */
		if (safedma_channel_addresses(claim->channel, &oneshot.transfer->range))
			oneshot.transfer->holder.waiter = current;
		safedma_oneshot_run(&oneshot);
		safedma_transfer_put(oneshot.transfer);
	}
	if (!oneshot.added)
		return io_refuse(claim, io, &oneshot.outcome.result);
	io_fill(io, &oneshot.outcome);
	return safedma_errno(&io->result);
}

static void io_set_pending(struct safedma_claim *claim, struct safedma_io *io, void *pending)
{
	unsigned long flags;

	spin_lock_irqsave(&claim->lock, flags);
	io->pending = pending;
	spin_unlock_irqrestore(&claim->lock, flags);
}

/* With the last reference, so that done() cannot free what a submitter is still reading. */
static void submitted_release(struct safedma_transfer *transfer)
{
	struct submitted_io *submitted = container_of(transfer, struct submitted_io, transfer);
	struct safedma_io *io = submitted->io;

	if (io) {
		io_set_pending(submitted->claim, io, NULL);
		io_fill(io, &transfer->outcome);
		io->done(io);
	}
	safedma_client_put(&submitted->claim->client);
}

static int submit_atomic(struct safedma_claim *claim, struct submitted_io *submitted,
			 struct safedma_oneshot *oneshot)
{
	const int ret = safedma_channel_check_mapped(claim->channel, oneshot->mapping,
						     &submitted->transfer.range,
						     &oneshot->outcome.result);
	unsigned long flags;

	if (ret)
		return ret;
	spin_lock_irqsave(&claim->lock, flags);
	submitted->io->pending = submitted;
	submitted->to_add = safedma_mapping_get(oneshot->mapping);
	claim_queue_errand(claim, submitted);
	spin_unlock_irqrestore(&claim->lock, flags);
	return 0;
}

int safedma_submit(struct safedma_claim *claim, struct safedma_io *io)
{
	struct safedma_oneshot oneshot = { .detaches = true };
	struct submitted_io *submitted;
	int ret = io_prepare(claim, io, sizeof(*submitted), &oneshot);

	if (ret)
		return io_refuse(claim, io, &oneshot.outcome.result);
	submitted = container_of(oneshot.transfer, struct submitted_io, transfer);
	submitted->claim = claim;
	submitted->io = io;
	INIT_LIST_HEAD(&submitted->node);
	safedma_client_get(&claim->client);
	oneshot.transfer->release = submitted_release;

	if (io->flags & SAFEDMA_IO_ATOMIC) {
		ret = submit_atomic(claim, submitted, &oneshot);
		if (!ret)
			return 0;
	} else {
		io_set_pending(claim, io, submitted);
		ret = safedma_oneshot_run(&oneshot);
	}
	if (ret) {
		io_set_pending(claim, io, NULL);
		submitted->io = NULL;
		io_refuse(claim, io, &oneshot.outcome.result);
	}
	safedma_transfer_put(oneshot.transfer);
	return ret;
}

void safedma_io_cancel(struct safedma_claim *claim, struct safedma_io *io)
{
	struct submitted_io *submitted;
	unsigned long flags;

	spin_lock_irqsave(&claim->lock, flags);
	submitted = io->pending;
	if (submitted && !submitted->to_cancel && !claim->released) {
		submitted->to_cancel = true;
		if (list_empty(&submitted->node) && kref_get_unless_zero(&submitted->transfer.refs))
			claim_queue_errand(claim, submitted);
	}
	spin_unlock_irqrestore(&claim->lock, flags);
}
