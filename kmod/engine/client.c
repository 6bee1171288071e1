// SPDX-License-Identifier: GPL-2.0-only
#include "engine/client.h"

struct submitted {
	struct safedma_transfer transfer;
	struct safedma_client *client;
	u64 user_data;
	/* Until it finishes, it is on engine->unsorted or in engine->named. */
	bool sorted;
	union {
		struct list_head unsorted_node;
		struct rb_node name_node;
	};
};

static struct submitted *submitted_of(struct safedma_transfer *transfer)
{
	return container_of(transfer, struct submitted, transfer);
}

static struct submitted *submitted_of_name(const struct rb_node *node)
{
	return rb_entry(node, struct submitted, name_node);
}

void safedma_client_init(struct safedma_client *client, struct safedma_card *card,
			 struct safedma_account *account, void (*free)(struct safedma_client *client))
{
	kref_init(&client->refs);
	client->free = free;
	client->card = card ? safedma_card_get(card) : NULL;
	client->account = account;
	spin_lock_init(&client->lock);
	INIT_LIST_HEAD(&client->completed);
	INIT_LIST_HEAD(&client->rings);
	init_waitqueue_head(&client->wait);
}

static void client_free(struct kref *refs)
{
	struct safedma_client *client = container_of(refs, struct safedma_client, refs);
	struct safedma_transfer *transfer, *next;

	list_for_each_entry_safe(transfer, next, &client->completed, node)
		safedma_transfer_put(transfer);
	if (client->card)
		safedma_card_put(client->card);
	client->free(client);
}

void safedma_client_put(struct safedma_client *client)
{
	kref_put(&client->refs, client_free);
}

static void submitted_finish(struct safedma_transfer *transfer)
{
	struct submitted *submitted = submitted_of(transfer);
	struct safedma_client *client = submitted->client;

	if (submitted->sorted)
		rb_erase(&submitted->name_node, &transfer->engine->named);
	else
		list_del(&submitted->unsorted_node);
	spin_lock(&client->lock);
	list_add_tail(&transfer->node, &client->completed);
	client->pending--;
	spin_unlock(&client->lock);
	if (wq_has_sleeper(&client->wait))
		wake_up_all(&client->wait);
	safedma_client_put(client);
}

static bool name_less(struct rb_node *a, const struct rb_node *b)
{
	return submitted_of_name(a)->user_data < submitted_of_name(b)->user_data;
}

static int name_compare(const void *user_data, const struct rb_node *node)
{
	const u64 wanted = *(const u64 *)user_data, found = submitted_of_name(node)->user_data;

	return (wanted > found) - (wanted < found);
}

static int submitted_add(struct submitted *submitted, struct safedma_mapping *mapping,
			 struct safedma_result *result)
{
	struct safedma_transfer *transfer = &submitted->transfer;
	struct safedma_client *client = submitted->client;
	struct safedma_engine *engine = transfer->engine;
	const int ret = safedma_engine_lock_ringless(engine, client, result);

	if (ret)
		return ret;
	spin_lock(&client->lock);
	client->pending++;
	spin_unlock(&client->lock);
	safedma_client_get(client);
	list_add_tail(&submitted->unsorted_node, &engine->unsorted);
	safedma_transfer_add(transfer, mapping, transfer->range.offset, transfer->range.length);
	safedma_engine_unlock(engine);
	return 0;
}

int safedma_client_submit(struct safedma_client *client, struct safedma_channel *channel,
			  struct safedma_mapping *mapping, const struct safedma_transfer_spec *spec,
			  struct safedma_result *result)
{
	const struct safedma_range range = {
		.offset = spec->offset,
		.length = spec->length,
		.card_offset = spec->card_offset,
		.window = spec->window,
		.direction = spec->direction,
	};
	struct safedma_transfer *transfer;
	int ret = safedma_channel_check_mapped(channel, mapping, &range, result) ?:
		  safedma_account_charge(client->account, SAFEDMA_QUOTA_TRANSFERS, 1, result);

	if (ret)
		return ret;
	transfer = safedma_transfer_new(sizeof(struct submitted), channel, &range, GFP_KERNEL_ACCOUNT);
	if (!transfer) {
		safedma_account_credit(client->account, SAFEDMA_QUOTA_TRANSFERS, 1);
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	}
	transfer->account = client->account;
	transfer->quota = SAFEDMA_QUOTA_TRANSFERS;
	transfer->charge = 1;
	transfer->finish = submitted_finish;
	safedma_transfer_limit(transfer, spec->timeout_ms);
	submitted_of(transfer)->client = client;
	submitted_of(transfer)->user_data = spec->user_data;
	ret = submitted_add(submitted_of(transfer), mapping, result);
	if (ret)
		safedma_transfer_put(transfer);
	return ret;
}

struct safedma_transfer *safedma_client_reap(struct safedma_client *client,
					     struct safedma_completion *completion)
{
	struct safedma_transfer *transfer;

	spin_lock(&client->lock);
	transfer = list_first_entry_or_null(&client->completed, struct safedma_transfer, node);
	if (transfer)
		list_del(&transfer->node);
	spin_unlock(&client->lock);
	if (!transfer)
		return NULL;
	*completion = (struct safedma_completion){
		.user_data = submitted_of(transfer)->user_data,
		.bytes = transfer->outcome.bytes,
		.result = transfer->outcome.result,
		.channel = transfer->engine->channel->index,
		.time_ns = transfer->outcome.time_ns,
		.lost = transfer->outcome.lost,
		.packet = transfer->outcome.packet,
	};
	return transfer;
}

void safedma_client_unreap(struct safedma_client *client, struct safedma_transfer *transfer)
{
	spin_lock(&client->lock);
	list_add(&transfer->node, &client->completed);
	spin_unlock(&client->lock);
	wake_up_all(&client->wait);
}

static void submitted_sort(struct safedma_engine *engine)
{
	struct submitted *submitted, *next;

	list_for_each_entry_safe(submitted, next, &engine->unsorted, unsorted_node) {
		list_del(&submitted->unsorted_node);
		rb_add(&submitted->name_node, &engine->named, name_less);
		submitted->sorted = true;
	}
}

/* Aborting leaves the tree alone: a transfer finishes only as the engine is unlocked. */
unsigned int safedma_client_cancel(struct safedma_engine *engine, u64 user_data)
{
	struct safedma_result result;
	unsigned int count = 0;
	struct rb_node *node;

	submitted_sort(engine);
	safedma_fail(&result, SAFEDMA_CODE_CANCELLED);
	rb_for_each(node, &user_data, &engine->named, name_compare) {
		safedma_transfer_abort(&submitted_of_name(node)->transfer, &result);
		count++;
	}
	return count;
}
