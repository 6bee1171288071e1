// SPDX-License-Identifier: MIT
/*
 * The module gives an open card's completions in one queue, each once. Here any thread may wait for
 * any transfer, so whoever waits takes completions for all, and keeps each in its transfer.
 */
#include "lib/card/card.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "common/deadline.h"
#include "common/error.h"
#include "common/sized.h"
#include "lib/card/code.h"
#include "lib/card/hold.h"

#define REAP_BATCH 64

struct safedma_transfer {
	struct safedma_card *card;
	void *context;
	/* The rest is under the card's lock. Until the end, which its release waits for: */
	struct safedma_channel *channel;
	/* Each holds the card too. With none, the transfer is freed at its end. */
	unsigned int handles;
	/* safedma_card_next_transfer() owes it to the caller: once it has ended, it is listed. */
	bool owed;
	TAILQ_ENTRY(safedma_transfer) link;
	struct safedma_result result;
	struct safedma_transfer_info info;
};

static void transfer_complete(const struct safedma_completion *completion)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the module gives back what was submitted. */
	struct safedma_transfer *transfer = (void *)(uintptr_t)completion->user_data;
	struct safedma_card *card = transfer->card;

	transfer->result = completion->result;
	transfer->info = (struct safedma_transfer_info){
		.packet = completion->packet,
		.moved = completion->bytes,
		.time_ns = completion->time_ns,
		.lost = completion->lost,
	};
	transfer->channel->running--;
	transfer->channel = NULL;
	if (transfer->owed) {
		if (card->event_fd >= 0 && TAILQ_EMPTY(&card->ended))
			eventfd_write(card->event_fd, 1);
		TAILQ_INSERT_TAIL(&card->ended, transfer, link);
	} else if (!transfer->handles) {
		card->freed_early--;
		free(transfer);
	}
}

/* Drops the card's lock while it waits. Finding nothing is no failure. */
static __must_check int completions_reap(struct safedma_card *card, uint64_t timeout_ns)
{
	struct safedma_completion completions[REAP_BATCH];
	struct safedma_ioc_reap call = {
		.completions = (uintptr_t)completions,
		.stride = sizeof(completions[0]),
		.count = ARRAY_SIZE(completions),
		.wait_ms = node_ms(timeout_ns),
	};
	const struct safedma_result *result = &call.header.result;
	bool failed;

	card->reaping = true;
	pthread_mutex_unlock(&card->lock);
	failed = !node_tell(&card->node, SAFEDMA_IOC_REAP, &call) && errno != EAGAIN &&
		 errno != EINTR;
	pthread_mutex_lock(&card->lock);
	for (uint32_t i = 0; i < call.reaped; i++)
		transfer_complete(&completions[i]);
	card->completions += call.reaped;
	card->reaping = false;
	pthread_cond_broadcast(&card->reaped);
	if (!failed)
		return 0;
	return result->code ? code_error(result) : error_system(errno, "cannot wait for the card");
}

static void reaper_await(struct safedma_card *card, uint64_t deadline)
{
	const struct timespec until = { (time_t)(deadline / NS_PER_S),
					(long)(deadline % NS_PER_S) };

	pthread_cond_timedwait(&card->reaped, &card->lock, &until);
}

/* Under the card's lock: takes completions until @is_over. It looks once even with no time. */
static __must_check int completions_await(struct safedma_card *card, uint64_t timeout_ns,
					  bool (*is_over)(const void *subject), const void *subject)
{
	uint64_t deadline = deadline_after(timeout_ns);
	bool in_time = true;
	int ret = 0;

	while (!is_over(subject)) {
		size_t before = card->completions;

		if (ret)
			return ret;
		if (!in_time)
			return code_refuse(SAFEDMA_CODE_NOT_READY, EAGAIN, 0, 0);
		if (card->reaping)
			reaper_await(card, deadline);
		else
			ret = completions_reap(card, deadline_left(deadline));
		/* A full batch may have left the one that is wanted behind in the module. */
		in_time = deadline_left(deadline) || card->completions - before >= REAP_BATCH;
	}
	return 0;
}

static __must_check int transfer_prepare(struct safedma_channel *channel, const void *theirs,
					 struct safedma_transfer_spec *spec,
					 struct safedma_transfer **prepared)
{
	struct safedma_transfer *transfer;
	struct safedma_request request;
	int ret = sized_import(&request, sizeof(request), theirs, "safedma_request");

	ret = ret ?: sized_check_reserved(request.reserved, "safedma_request");
	ret = ret ?: mapping_check(request.mapping, channel->card);
	if (ret)
		return ret;
	transfer = malloc(sizeof(*transfer));
	if (!transfer)
		return error_no_memory();
	*transfer = (struct safedma_transfer){
		.card = card_hold(channel->card),
		.context = request.context,
		.channel = channel,
		.handles = 1,
		.owed = true,
	};
	*spec = (struct safedma_transfer_spec){
		.user_data = (uintptr_t)transfer,
		.offset = request.offset,
		.length = request.bytes,
		.card_offset = request.card_offset,
		.window = request.window,
		.mapping = request.mapping->id,
		.direction = request.direction,
		.timeout_ms = node_ms(request.timeout_ns),
	};
	*prepared = transfer;
	return 0;
}

static __must_check int transfers_queue(struct safedma_channel *channel,
					const struct safedma_transfer_spec *specs, uint32_t count,
					struct safedma_transfer **transfers)
{
	struct safedma_ioc_submit call = {
		.transfers = (uintptr_t)specs,
		.stride = sizeof(*specs),
		.count = count,
		.channel = channel->index,
	};
	struct safedma_card *card = channel->card;
	int ret = 0;

	pthread_mutex_lock(&card->lock);
	/* Nobody may ever wait for transfers that were freed early, and they count against a limit. */
	if (card->freed_early >= REAP_BATCH / 2 && !card->reaping)
		ret = completions_reap(card, 0);
	channel->running += count;
	pthread_mutex_unlock(&card->lock);

	ret = ret ?: node_call(&card->node, SAFEDMA_IOC_SUBMIT, &call);
	if (!ret)
		return 0;
	pthread_mutex_lock(&card->lock);
	channel->running -= count - call.submitted;
	pthread_mutex_unlock(&card->lock);
	for (uint32_t i = call.submitted; i < count; i++) {
		free(transfers[i]);
		transfers[i] = NULL;
		safedma_card_close(card);
	}
	return ret;
}

int safedma_channel_submit_batch(struct safedma_channel *channel,
				 const struct safedma_request *requests, size_t count,
				 struct safedma_transfer **transfers)
{
	struct safedma_transfer_spec only, *specs;
	uint32_t ready = 0;
	int ret;

	for (size_t i = 0; i < count; i++)
		transfers[i] = NULL;
	ret = node_check(&channel->card->node);
	if (ret)
		return ret;
	if (!count || count > SAFEDMA_MAX_BATCH)
		return code_refuse(SAFEDMA_CODE_BAD_COUNT, ERANGE, count, SAFEDMA_MAX_BATCH);
	specs = count == 1 ? &only : malloc(count * sizeof(*specs));
	if (!specs)
		return error_no_memory();
	for (; ready < count; ready++) {
		/* The caller's structs may be of another size than ours. */
		const void *request = (const char *)requests + (size_t)ready * requests->size;

		ret = transfer_prepare(channel, request, &specs[ready], &transfers[ready]);
		if (ret)
			break;
	}
	if (ready)
		ret = transfers_queue(channel, specs, ready, transfers) ?: ret;
	if (specs != &only)
		free(specs);
	return ret;
}

int safedma_channel_submit(struct safedma_channel *channel, const struct safedma_request *request,
			   struct safedma_transfer **transfer)
{
	return safedma_channel_submit_batch(channel, request, 1, transfer);
}

static bool transfer_has_ended(const void *transfer)
{
	return !((const struct safedma_transfer *)transfer)->channel;
}

int safedma_transfer_wait(struct safedma_transfer *transfer, uint64_t timeout_ns)
{
	struct safedma_card *card = transfer->card;
	int ret = node_check(&card->node);

	if (ret)
		return ret;
	pthread_mutex_lock(&card->lock);
	ret = completions_await(card, timeout_ns, transfer_has_ended, transfer);
	pthread_mutex_unlock(&card->lock);
	return ret || !transfer->result.code ? ret : code_error(&transfer->result);
}

/* Under the card's lock. */
static void transfer_settle(struct safedma_transfer *transfer)
{
	struct safedma_card *card = transfer->card;
	eventfd_t count;

	if (transfer->owed && transfer_has_ended(transfer)) {
		TAILQ_REMOVE(&card->ended, transfer, link);
		if (card->event_fd >= 0 && TAILQ_EMPTY(&card->ended))
			eventfd_read(card->event_fd, &count);
	}
	transfer->owed = false;
}

static bool card_has_ended_transfer(const void *card)
{
	return !TAILQ_EMPTY(&((const struct safedma_card *)card)->ended);
}

int safedma_card_next_transfer(struct safedma_card *card, uint64_t timeout_ns,
			       struct safedma_transfer **transfer)
{
	struct epoll_event events[2];
	int ret = node_check(&card->node);

	*transfer = NULL;
	if (ret)
		return ret;
	pthread_mutex_lock(&card->lock);
	/* The edge goes before the module is asked, so that a later completion makes a new one. */
	if (card->watch_fd >= 0 && TAILQ_EMPTY(&card->ended))
		epoll_wait(card->watch_fd, events, ARRAY_SIZE(events), 0);
	ret = completions_await(card, timeout_ns, card_has_ended_transfer, card);
	if (!ret) {
		*transfer = TAILQ_FIRST(&card->ended);
		transfer_settle(*transfer);
	}
	pthread_mutex_unlock(&card->lock);
	return ret;
}

static __must_check int card_watch(struct safedma_card *card)
{
	struct epoll_event event = { .events = EPOLLIN };
	int watch_fd = node_watch(&card->node, EPOLLIN);
	int event_fd, ret;

	if (watch_fd < 0)
		return watch_fd;
	event_fd = eventfd(!TAILQ_EMPTY(&card->ended), EFD_CLOEXEC | EFD_NONBLOCK);
	if (event_fd >= 0 && !epoll_ctl(watch_fd, EPOLL_CTL_ADD, event_fd, &event)) {
		card->event_fd = event_fd;
		card->watch_fd = watch_fd;
		return watch_fd;
	}
	ret = error_system(errno, "cannot watch the card");
	if (event_fd >= 0)
		close(event_fd);
	close(watch_fd);
	return ret;
}

int safedma_card_fd(struct safedma_card *card)
{
	int ret = node_check(&card->node);

	if (ret)
		return ret;
	pthread_mutex_lock(&card->lock);
	ret = card->watch_fd >= 0 ? card->watch_fd : card_watch(card);
	pthread_mutex_unlock(&card->lock);
	return ret;
}

int safedma_transfer_cancel(struct safedma_transfer *transfer)
{
	struct safedma_ioc_cancel call = { .user_data = (uintptr_t)transfer };
	struct safedma_card *card = transfer->card;
	int ret = node_check(&card->node);

	if (ret)
		return ret;
	pthread_mutex_lock(&card->lock);
	if (transfer->channel) {
		call.channel = transfer->channel->index;
		ret = node_call(&card->node, SAFEDMA_IOC_CANCEL, &call);
	}
	pthread_mutex_unlock(&card->lock);
	return call.header.result.code == SAFEDMA_CODE_NO_TRANSFER ? 0 : ret;
}

int safedma_channel_cancel(struct safedma_channel *channel)
{
	struct safedma_ioc_cancel call = { .header.flags = SAFEDMA_CANCEL_ALL,
					   .channel = channel->index };
	int ret = node_call(&channel->card->node, SAFEDMA_IOC_CANCEL, &call);

	return call.header.result.code == SAFEDMA_CODE_NO_TRANSFER ? 0 : ret;
}

static bool channel_is_idle(const void *channel)
{
	return !((const struct safedma_channel *)channel)->running;
}

void transfers_end(struct safedma_channel *channel)
{
	struct safedma_ioc_cancel call = { .header.flags = SAFEDMA_CANCEL_ALL,
					   .channel = channel->index };
	struct safedma_card *card = channel->card;
	int ret = 0;

	if (node_is_inherited(&card->node))
		return;
	pthread_mutex_lock(&card->lock);
	if (channel->running) {
		node_tell(&card->node, SAFEDMA_IOC_CANCEL, &call);
		ret = completions_await(card, SAFEDMA_FOREVER, channel_is_idle, channel);
	}
	pthread_mutex_unlock(&card->lock);
	/* Each transfer gets a completion. If they cannot be taken, they keep their channel. */
	if (ret)
		channel_hold(channel);
}

static struct safedma_transfer_info transfer_info(const struct safedma_transfer *transfer)
{
	struct safedma_card *card = transfer->card;
	struct safedma_transfer_info info;

	pthread_mutex_lock(&card->lock);
	info = transfer->info;
	pthread_mutex_unlock(&card->lock);
	return info;
}

uint64_t safedma_transfer_moved(const struct safedma_transfer *transfer)
{
	return node_is_inherited(&transfer->card->node) ? 0 : transfer_info(transfer).moved;
}

int safedma_transfer_get_info(const struct safedma_transfer *transfer,
			      struct safedma_transfer_info *info)
{
	struct safedma_transfer_info ours;
	int ret = node_check(&transfer->card->node);

	if (ret)
		return ret;
	ours = transfer_info(transfer);
	return sized_export(info, &ours, sizeof(ours), "safedma_transfer_info");
}

void *safedma_transfer_context(const struct safedma_transfer *transfer)
{
	return transfer->context;
}

void transfer_hold(struct safedma_transfer *transfer)
{
	struct safedma_card *card = card_hold(transfer->card);

	if (node_is_inherited(&card->node))
		return;
	pthread_mutex_lock(&card->lock);
	transfer->handles++;
	pthread_mutex_unlock(&card->lock);
}

/* A forked child may have inherited the lock taken, so it leaves the transfer's memory alone. */
static void handle_drop(struct safedma_transfer *transfer, bool is_owners)
{
	struct safedma_card *card = transfer->card;

	if (!node_is_inherited(&card->node)) {
		pthread_mutex_lock(&card->lock);
		if (is_owners)
			transfer_settle(transfer);
		if (!--transfer->handles && transfer_has_ended(transfer))
			free(transfer);
		else if (!transfer->handles)
			card->freed_early++;
		pthread_mutex_unlock(&card->lock);
	}
	safedma_card_close(card);
}

void transfer_drop(struct safedma_transfer *transfer)
{
	handle_drop(transfer, false);
}

void safedma_transfer_free(struct safedma_transfer *transfer)
{
	if (transfer)
		handle_drop(transfer, true);
}
