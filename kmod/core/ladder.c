// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every way of ending DMA early climbs the same ladder, and stops at the first rung that proves
 * the card quiet:
 *
 *   drain ─► stop() ─► reset() ─► function reset ─► quarantine
 *
 * A card that is physically absent is quiet too. Nothing else is proof: with bus mastering off, DMA
 * only waits, and an unmapped address may still be in the IOMMU's cache, if there is an IOMMU.
 *
 * The first two rungs concern one channel. They run in its work item with the ladder lock held for
 * reading, so other channels go on and whoever asked need not wait. The rest concern the whole
 * card and hold that lock for writing. They begin by draining and stopping every channel, which
 * spares most bystanders and tells the driver to forget its pieces. Unbind, suspend and bus errors
 * enter there directly, in the thread that holds the device lock.
 */
#include "api/main.h"
#include "core/bus.h"
#include "core/card.h"
#include "core/ladder.h"
#include "core/quarantine.h"

static void rung_reached(struct safedma_card *card, int channel, enum safedma_event_type rung,
			 enum safedma_code why, const struct safedma_origin *culprit)
{
	static const u8 counters[] = {
		[SAFEDMA_EVENT_TYPE_DRAINED] = SAFEDMA_A_COUNTER_DRAINS,
		[SAFEDMA_EVENT_TYPE_STOPPED] = SAFEDMA_A_COUNTER_STOPS,
		[SAFEDMA_EVENT_TYPE_RESET] = SAFEDMA_A_COUNTER_RESETS,
		[SAFEDMA_EVENT_TYPE_FUNCTION_RESET] = SAFEDMA_A_COUNTER_FUNCTION_RESETS,
	};
	struct safedma_result result;

	if (rung < ARRAY_SIZE(counters))
		safedma_card_count(card, counters[rung], 1);
	safedma_fail(&result, why);
	safedma_event_send(rung, card, channel, culprit, &result);
}

/* Seizes the channel's leases, which stay seized, and asks the driver. True if there were any. */
static bool channel_stop(struct safedma_channel *channel, enum safedma_code bystanders)
{
	struct safedma_card *card = channel->card;
	const bool any = safedma_lease_seize_all(channel, bystanders);

	channel->unproven = card->ops.stop(card->driver_data, channel->index) != 0;
	return any;
}

static bool card_idle(struct safedma_card *card)
{
	safedma_for_each_channel(channel, card) {
		bool idle;

		spin_lock_irq(&channel->lock);
		idle = list_empty(&channel->active);
		spin_unlock_irq(&channel->lock);
		if (!idle)
			return false;
	}
	return true;
}

int safedma_ladder_reset(struct safedma_card *card, enum safedma_code why, bool device_locked)
{
	enum safedma_event_type rung = SAFEDMA_EVENT_TYPE_RESET;

	if (!card->ops.reset || card->ops.reset(card->driver_data)) {
		const int ret = safedma_bus_function_reset(card, device_locked);

		if (ret)
			return ret == -EOPNOTSUPP && !card->ops.reset ? ret : -ENOTRECOVERABLE;
		rung = SAFEDMA_EVENT_TYPE_FUNCTION_RESET;
	}
	rung_reached(card, SAFEDMA_NO_CHANNEL, rung, why, NULL);
	return 0;
}

/* One climb for the whole card. */
struct climb {
	/* What the events say, and what transfers that are stopped for no fault of theirs hear. */
	enum safedma_code why;
	enum safedma_code bystanders;
	bool device_locked;
	/* Climb on to the resets even if every stop() succeeds. */
	bool reset;
};

/* The drain and stop() rungs on every channel. True if they proved all of them quiet. */
static bool card_stop(struct safedma_card *card, const struct climb *climb)
{
	const bool was_busy = !card_idle(card);
	bool quiet = true, stopped_any = false;

	if (was_busy && safedma_bus_present(card))
		wait_event_timeout(card->changed, card_idle(card), msecs_to_jiffies(card->drain_ms));
	safedma_for_each_channel(channel, card) {
		if (!channel->unproven)
			stopped_any |= channel_stop(channel, climb->bystanders);
		quiet &= !channel->unproven;
	}
	if (quiet && was_busy && !climb->reset && safedma_bus_present(card))
		rung_reached(card, SAFEDMA_NO_CHANNEL,
			     stopped_any ? SAFEDMA_EVENT_TYPE_STOPPED : SAFEDMA_EVENT_TYPE_DRAINED,
			     climb->why, NULL);
	return quiet;
}

/* Tries the resets, for a card that may vanish meanwhile. */
static int card_prove_quiet(struct safedma_card *card, const struct climb *climb, bool stopped)
{
	int ret = 0;

	if (safedma_bus_present(card) && (!stopped || climb->reset))
		ret = safedma_ladder_reset(card, climb->why, climb->device_locked);
	if (safedma_bus_present(card))
		return ret;
	rung_reached(card, SAFEDMA_NO_CHANNEL, SAFEDMA_EVENT_TYPE_ABSENT, climb->why, NULL);
	safedma_card_set_state(card, SAFEDMA_CARD_GONE);
	return -ENODEV;
}

/*
 * The caller has barred new pieces by changing the state. On return no lease is active or seized,
 * and the card is quiet or quarantined. Returns what became of the resets, or -ENODEV if absent.
 */
static int card_climb(struct safedma_card *card, const struct climb *climb)
{
	/* A quarantine holds pieces that the driver has forgotten, so stop() cannot end it. */
	const bool stopped = !card->quarantined && card_stop(card, climb);
	const int ret = card_prove_quiet(card, climb, stopped);
	const bool quiet = stopped || !ret || ret == -ENODEV;
	const enum safedma_code verdict = ret == -ENODEV ? SAFEDMA_CODE_CARD_GONE : SAFEDMA_CODE_OK;

	lockdep_assert_held_write(&card->ladder_lock);
	safedma_for_each_channel(channel, card) {
		if (quiet || !channel->unproven)
			safedma_lease_release_seized(channel, verdict);
		channel->unproven = false;
	}
	if (quiet)
		safedma_quarantine_end(card);
	else
		safedma_quarantine_begin(card, climb->why);

	/* What was queued relied on the card's contents, which may be gone. */
	safedma_for_each_channel(channel, card) {
		flush_work(&channel->finish_work);
		safedma_engine_fail_all(&channel->engine, verdict ?: climb->bystanders);
	}
	return ret;
}

/* Puts a card that has climbed back to work, if it can be. */
static int card_revive(struct safedma_card *card)
{
	struct safedma_result result;

	if (card->state != SAFEDMA_CARD_GONE && !card->quarantined) {
		bool works;

		safedma_bus_uncontain(card);
		works = !card->ops.restore || !card->ops.restore(card->driver_data);
		safedma_card_set_state(card, works ? SAFEDMA_CARD_READY : SAFEDMA_CARD_OFFLINE);
	} else if (card->state != SAFEDMA_CARD_GONE) {
		safedma_card_set_state(card, SAFEDMA_CARD_QUARANTINED);
	}
	safedma_for_each_channel(channel, card)
		safedma_engine_kick(&channel->engine);
	return safedma_card_check(card, &result);
}

static int card_recover(struct safedma_card *card, enum safedma_code why)
{
	int ret;

	/* A card that answers again has lost its settings along with its link. */
	if (card->state == SAFEDMA_CARD_GONE)
		safedma_bus_recall(card);
	if (!card->quarantined)
		safedma_card_set_state(card, SAFEDMA_CARD_PAUSED);
	ret = card_climb(card, &(struct climb){ .why = why,
						.bystanders = SAFEDMA_CODE_CARD_RESET,
						.reset = true });
	return card_revive(card) ?: ret;
}

/* A card that seemed absent because its link was down may answer again. */
static bool card_stays_gone(const struct safedma_card *card)
{
	return card->withdrawn || (card->state == SAFEDMA_CARD_GONE && !safedma_bus_present(card));
}

int safedma_ladder_reset_on_request(struct safedma_card *card)
{
	int ret;

	down_write(&card->ladder_lock);
	if (card->withdrawn) {
		up_write(&card->ladder_lock);
		return safedma_quarantine_reset_unbound(card);
	}
	if (card->paused || !card->published)
		ret = -EBUSY;
	else if (card_stays_gone(card))
		ret = -ENODEV;
	else
		ret = card_recover(card, SAFEDMA_CODE_CARD_RESET);
	up_write(&card->ladder_lock);
	return ret;
}

void safedma_ladder_withdraw(struct safedma_card *card)
{
	bool reached_memory;

	down_write(&card->ladder_lock);
	/* A card that was found absent has climbed already; one that never ran has nothing to stop. */
	mutex_lock(&card->lists_lock);
	reached_memory = card->published || !list_empty(&card->descriptors);
	mutex_unlock(&card->lists_lock);
	reached_memory &= card->state != SAFEDMA_CARD_GONE;

	WRITE_ONCE(card->withdrawn, true);
	safedma_card_set_state(card, SAFEDMA_CARD_GONE);
	if (reached_memory)
		card_climb(card, &(struct climb){ .why = SAFEDMA_CODE_CARD_GONE,
						  .bystanders = SAFEDMA_CODE_CARD_GONE,
						  .device_locked = true });
	up_write(&card->ladder_lock);
}

void safedma_card_pause(struct safedma_card *card, enum safedma_code why)
{
	if (why != SAFEDMA_CODE_SUSPENDED && why != SAFEDMA_CODE_BUS_ERROR)
		why = SAFEDMA_CODE_CARD_RESET;
	down_write(&card->ladder_lock);
	if (card->published && !card->paused && !card_stays_gone(card)) {
		card->paused = true;
		if (!card->quarantined)
			safedma_card_set_state(card, SAFEDMA_CARD_PAUSED);
		card_climb(card,
			   &(struct climb){ .why = why, .bystanders = why, .device_locked = true });
	}
	up_write(&card->ladder_lock);
}

int safedma_card_resume(struct safedma_card *card)
{
	int ret = 0;

	down_write(&card->ladder_lock);
	if (card->paused && !card->withdrawn) {
		card->paused = false;
		/* A card that could not be reset while its link or power was down may be now. */
		if (card->quarantined)
			card_climb(card, &(struct climb){ .why = SAFEDMA_CODE_CARD_RESET,
							  .bystanders = SAFEDMA_CODE_CARD_RESET,
							  .device_locked = true });
		ret = card_revive(card);
	}
	up_write(&card->ladder_lock);
	return ret;
}

void safedma_ladder_give_up(struct safedma_card *card)
{
	down_write(&card->ladder_lock);
	card->paused = false;
	if (card->state == SAFEDMA_CARD_PAUSED)
		safedma_card_set_state(card, SAFEDMA_CARD_OFFLINE);
	safedma_for_each_channel(channel, card)
		safedma_engine_kick(&channel->engine);
	up_write(&card->ladder_lock);
}

void safedma_ladder_start(struct safedma_channel *channel, enum safedma_code why,
			  const struct safedma_origin *culprit)
{
	lockdep_assert_held(&channel->lock);
	if (why && !channel->cause) {
		channel->cause = why;
		channel->culprit = *culprit;
	}
	if (channel->stopping)
		return;
	WRITE_ONCE(channel->stopping, true);
	queue_work(safedma_workqueues[SAFEDMA_WORK_LADDERS], &channel->ladder_work);
}

void safedma_ladder_rest_stream(struct safedma_channel *channel)
{
	spin_lock_irq(&channel->lock);
	if (channel->kind == SAFEDMA_CHANNEL_STREAM && channel->used) {
		channel->wants_stop = true;
		safedma_ladder_start(channel, SAFEDMA_CODE_OK, NULL);
	}
	spin_unlock_irq(&channel->lock);
}

void safedma_ladder_cut_packet(struct safedma_channel *channel, unsigned int direction)
{
	if (direction == SAFEDMA_TO_CARD)
		safedma_ladder_rest_stream(channel);
}

/* The drain and stop() rungs. False if the whole card must climb. */
static bool channel_climb(struct safedma_channel *channel, enum safedma_code why,
			  const struct safedma_origin *culprit)
{
	struct safedma_card *card = channel->card;
	enum safedma_event_type rung = SAFEDMA_EVENT_TYPE_DRAINED;

	lockdep_assert_held_read(&card->ladder_lock);
	/* In any other state the whole card has climbed, and left nothing to do here. */
	if (card->state != SAFEDMA_CARD_READY)
		return true;
	if (!safedma_bus_present(card))
		return false;
	if (!wait_event_timeout(card->changed, !READ_ONCE(channel->doomed),
				msecs_to_jiffies(card->drain_ms)) ||
	    READ_ONCE(channel->wants_stop)) {
		if (channel_stop(channel, SAFEDMA_CODE_CHANNEL_STOPPED))
			rung = SAFEDMA_EVENT_TYPE_STOPPED;
		if (channel->unproven || !safedma_bus_present(card))
			return false;
		safedma_lease_release_seized(channel, SAFEDMA_CODE_OK);
	}
	if (why)
		rung_reached(card, channel->index, rung, why, culprit);
	return true;
}

/* Takes the next reason to climb, or lets pieces start again if there is none. */
static bool channel_next_climb(struct safedma_channel *channel, enum safedma_code *why,
			       struct safedma_origin *culprit)
{
	bool again;

	spin_lock_irq(&channel->lock);
	*why = channel->cause;
	*culprit = channel->culprit;
	again = channel->cause || channel->doomed || channel->wants_stop;
	channel->cause = SAFEDMA_CODE_OK;
	WRITE_ONCE(channel->stopping, again);
	spin_unlock_irq(&channel->lock);
	return again;
}

void safedma_ladder_work(struct work_struct *work)
{
	struct safedma_channel *channel = container_of(work, struct safedma_channel, ladder_work);
	struct safedma_card *card = channel->card;
	struct safedma_origin culprit;
	enum safedma_code why;

	while (channel_next_climb(channel, &why, &culprit)) {
		bool quiet;

		down_read(&card->ladder_lock);
		quiet = channel_climb(channel, why, &culprit);
		up_read(&card->ladder_lock);
		if (quiet)
			continue;

		down_write(&card->ladder_lock);
		/* Unless another climb of the whole card came between the two locks. */
		if (card->state == SAFEDMA_CARD_READY &&
		    (channel->unproven || !safedma_bus_present(card)))
			card_recover(card, why ?: SAFEDMA_CODE_CANCELLED);
		else if (card->state == SAFEDMA_CARD_READY)
			safedma_lease_release_seized(channel, SAFEDMA_CODE_OK);
		up_write(&card->ladder_lock);
	}
	wake_up_all(&card->changed);
	safedma_engine_kick(&channel->engine);
}
