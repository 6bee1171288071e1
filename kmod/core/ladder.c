// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every way of ending DMA early climbs the same ladder, and stops at the first rung that proves
 * the card quiet:
 *
 *   drain ─► stop() ─► reset() ─► function reset ─► quarantine
 *
 * A card that is physically absent is quiet too. Nothing else is proof: with bus mastering off, DMA
 * only waits, and an unmapped address may still be in the IOMMU's cache, if there is an IOMMU.
 * Proof is written down as a channel's silence, in channel_stop() and card_note_silence() alone.
 *
 * The first two rungs concern one channel. They run in its work item with the ladder lock held for
 * reading, so other channels go on and whoever asked need not wait. The rest concern the whole
 * card and hold that lock for writing. They begin by draining and stopping every channel, which
 * spares most bystanders and tells the driver to forget its pieces. Unbind, suspend and bus errors
 * enter there directly, in the thread that holds the device lock.
 *
 * A standing mapping climbs in the same way, with no drain, and with revoke() in place of stop().
 *
 * A quarantine belongs to the bus device, not to the driver. Its record is the card itself, which
 * stays in the registry after its driver has gone, so that beginning one allocates nothing.
 */
#include <linux/module.h>

#include "base/locks.h"
#include "core/ladder.h"
#include "core/lease.h"
#include "core/standing.h"

/* The kernel waits a minute for a device after a reset. If that fails, it may call nobody. */
#define FROZEN_PATIENCE (70 * HZ)

static void rung_reached(struct safedma_card *card, int channel, enum safedma_event_type rung,
			 enum safedma_code why, const struct safedma_origin *culprit, u64 bytes)
{
	static const u8 counters[] = {
		[SAFEDMA_EVENT_TYPE_DRAINED] = SAFEDMA_A_COUNTER_DRAINS,
		[SAFEDMA_EVENT_TYPE_STOPPED] = SAFEDMA_A_COUNTER_STOPS,
		[SAFEDMA_EVENT_TYPE_RESET] = SAFEDMA_A_COUNTER_RESETS,
		[SAFEDMA_EVENT_TYPE_FUNCTION_RESET] = SAFEDMA_A_COUNTER_FUNCTION_RESETS,
		[SAFEDMA_EVENT_TYPE_QUARANTINED] = SAFEDMA_A_COUNTER_QUARANTINES,
		[SAFEDMA_EVENT_TYPE_PARKED] = SAFEDMA_A_COUNTER_STOPS,
	};
	struct safedma_result result;

	if (counters[rung])
		safedma_card_count(card, counters[rung], 1);
	safedma_fail_with(&result, why, bytes, 0);
	safedma_event_send(rung, &card->source, channel, culprit, &result);
}

static void card_rung_reached(struct safedma_card *card, enum safedma_event_type rung,
			      enum safedma_code why)
{
	rung_reached(card, SAFEDMA_NO_CHANNEL, rung, why, NULL, 0);
}

static bool card_present(const struct safedma_card *card)
{
	if (card->ops.present)
		return card->ops.present(card->driver_data);
	return safedma_bus_present(&card->bus);
}

/* Asks the driver about the leases that have been seized. */
static void channel_stop(struct safedma_channel *channel)
{
	struct safedma_card *card = channel->card;

	channel->silence = card->ops.stop(card->driver_data, channel->index) ?
				   SAFEDMA_SILENCE_REFUSED :
				   SAFEDMA_SILENCE_PROVEN;
}

/* After a reset that worked, or for a card that is not there. */
static void card_note_silence(struct safedma_card *card)
{
	safedma_for_each_channel(channel, card)
		channel->silence = SAFEDMA_SILENCE_PROVEN;
	safedma_standings_note_silence(card);
}

static bool card_silent(const struct safedma_card *card)
{
	safedma_for_each_channel(channel, card) {
		if (channel->silence != SAFEDMA_SILENCE_PROVEN)
			return false;
	}
	return !safedma_standings_unproven(card);
}

static bool card_idle(const struct safedma_card *card)
{
	safedma_for_each_channel(channel, card) {
		if (READ_ONCE(channel->active))
			return false;
	}
	return true;
}

static void quarantine_begin(struct safedma_card *card, enum safedma_code why)
{
	u64 bytes;

	__module_get(THIS_MODULE);
	safedma_bus_contain(&card->bus);
	safedma_lease_quarantine_seized(card);
	safedma_standings_quarantine(card);
	safedma_card_step(card, SAFEDMA_STEP_UNPROVEN);

	bytes = atomic64_read(&card->quarantined_bytes);
	rung_reached(card, SAFEDMA_NO_CHANNEL, SAFEDMA_EVENT_TYPE_QUARANTINED, why, NULL, bytes);
	dev_err_ratelimited(card->bus.dev,
			    "safedma: not proven quiet: %llu bytes stay pinned until it is reset\n",
			    bytes);
	safedma_lease_report_quarantined(card);
}

static void quarantine_end(struct safedma_card *card)
{
	safedma_standings_release(card, true);
	safedma_lease_release_quarantined(card);
	safedma_dma_descriptors_free(&card->dma);
	safedma_card_step(card, SAFEDMA_STEP_QUIET);
	card_rung_reached(card, SAFEDMA_EVENT_TYPE_QUARANTINE_ENDED, SAFEDMA_CODE_OK);
	/* Our code stays meanwhile: a driver is calling, or work that unloading waits for. */
	module_put(THIS_MODULE);
}

void safedma_ladder_end_quarantine(struct safedma_card *card)
{
	card_note_silence(card);
	quarantine_end(card);
}

/* Its callbacks run under pci_bus_sem. A bus reset would take that again, and hang with a hot plug. */
static bool called_by_recovery(const struct safedma_card *card, bool device_locked)
{
	return device_locked && card->in_recovery;
}

static int card_function_reset(struct safedma_card *card, bool device_locked)
{
	if (card->ops.function_reset)
		return card->ops.function_reset(card->driver_data);
	if (called_by_recovery(card, device_locked) && !safedma_bus_has_own_reset(&card->bus))
		return -EBUSY;
	return safedma_bus_function_reset(&card->bus, device_locked);
}

int safedma_ladder_reset(struct safedma_card *card, enum safedma_code why, bool device_locked)
{
	enum safedma_event_type rung = SAFEDMA_EVENT_TYPE_RESET;

	if (!card->ops.reset || card->ops.reset(card->driver_data)) {
		const int ret = card_function_reset(card, device_locked);

		if (ret)
			return ret == -EOPNOTSUPP && !card->ops.reset ? ret : -ENOTRECOVERABLE;
		rung = SAFEDMA_EVENT_TYPE_FUNCTION_RESET;
	}
	card_rung_reached(card, rung, why);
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

/* The drain and stop() rungs on every channel, and revoke() for every standing mapping. */
static void card_stop(struct safedma_card *card, const struct climb *climb)
{
	const bool quarantined = safedma_card_rule(card)->quarantined;
	bool stopped_any = safedma_standings_seize(card, climb->bystanders);
	const bool was_busy = stopped_any || !card_idle(card);

	if (was_busy && card_present(card))
		wait_event_timeout(card->changed, card_idle(card), msecs_to_jiffies(card->drain_ms));
	safedma_for_each_channel(channel, card) {
		/* No piece has started in a quarantine. */
		if (!quarantined)
			stopped_any |= safedma_lease_seize_all(channel, climb->bystanders);
		if (channel->silence == SAFEDMA_SILENCE_UNASKED)
			channel_stop(channel);
	}
	while (safedma_standings_ask_next(card))
		cond_resched();
	if (was_busy && !climb->reset && card_silent(card) && card_present(card))
		card_rung_reached(card,
				  stopped_any ? SAFEDMA_EVENT_TYPE_STOPPED :
						SAFEDMA_EVENT_TYPE_DRAINED,
				  climb->why);
}

/*
 * A bus reset takes pci_bus_sem, under which error recovery waits for the ladder lock. Both hold the
 * device lock meanwhile, so they never meet; but lockdep does not follow that lock.
 */
static int climb_reset(struct safedma_card *card, const struct climb *climb)
{
	int ret;

	if (called_by_recovery(card, climb->device_locked))
		return safedma_ladder_reset(card, climb->why, true);
	lock_set_subclass(&card->ladder_lock.dep_map, SINGLE_DEPTH_NESTING, _THIS_IP_);
	ret = safedma_ladder_reset(card, climb->why, climb->device_locked);
	lock_set_subclass(&card->ladder_lock.dep_map, 0, _THIS_IP_);
	return ret;
}

static void card_interrupt(struct safedma_card *card, enum safedma_code why)
{
	safedma_for_each_channel(channel, card) {
		flush_work(&channel->finish_work);
		card->hooks->interrupted(channel, why, true);
	}
}

static void card_resume_channels(struct safedma_card *card)
{
	safedma_for_each_channel(channel, card)
		card->hooks->resumed(channel);
}

/*
 * The caller has barred new pieces by changing the state. On return the card holds no lease, and is
 * quiet or quarantined. Returns what became of the resets, or -ENODEV if the card is absent.
 */
static int card_climb(struct safedma_card *card, const struct climb *climb)
{
	const bool quarantined = safedma_card_rule(card)->quarantined;
	enum safedma_code verdict = SAFEDMA_CODE_OK;
	int ret = 0;

	lockdep_assert_held_write(&card->ladder_lock);
	card_stop(card, climb);
	WRITE_ONCE(card->climbs, card->climbs + 1);
	if (card->mute)
		card->mute(card->driver_data);
	if (card_present(card) && (climb->reset || !card_silent(card))) {
		ret = climb_reset(card, climb);
		if (!ret)
			card_note_silence(card);
	}
	/* Asked again, since a card may vanish meanwhile. */
	if (!card_present(card)) {
		/* If only its link was down, it may come back with its engines still running. */
		safedma_bus_contain(&card->bus);
		card_note_silence(card);
		card_rung_reached(card, SAFEDMA_EVENT_TYPE_ABSENT, climb->why);
		safedma_card_step(card, SAFEDMA_STEP_ABSENT);
		verdict = SAFEDMA_CODE_CARD_GONE;
		ret = -ENODEV;
	}

	WRITE_ONCE(card->climbs, card->climbs + 1);
	safedma_for_each_channel(channel, card) {
		if (channel->silence == SAFEDMA_SILENCE_PROVEN)
			safedma_lease_release_seized(channel, verdict);
	}
	safedma_standings_release(card, false);
	if (quarantined && card_silent(card))
		quarantine_end(card);
	else if (!quarantined && !card_silent(card))
		quarantine_begin(card, climb->why);
	card_interrupt(card, verdict ?: climb->bystanders);
	return ret;
}

/* Puts a card that has climbed back to work, if it can be. */
static int card_revive(struct safedma_card *card)
{
	struct safedma_result result;

	if (card->state == SAFEDMA_STATE_RESETTING) {
		safedma_bus_uncontain(&card->bus);
		safedma_card_step(card, card->ops.restore && card->ops.restore(card->driver_data) ?
						SAFEDMA_STEP_NOT_RESTORED :
						SAFEDMA_STEP_RESTORED);
	}
	card_resume_channels(card);
	return safedma_card_check(card, &result);
}

static int card_recover(struct safedma_card *card, enum safedma_code why)
{
	const struct climb climb = { why, SAFEDMA_CODE_CARD_RESET, .reset = true };
	int ret;

	if (!safedma_card_step(card, SAFEDMA_STEP_RESET))
		return -EBUSY;
	ret = card_climb(card, &climb);
	return card_revive(card) ?: ret;
}

static bool card_stays_absent(const struct safedma_card *card)
{
	return card->state == SAFEDMA_STATE_ABSENT && !card_present(card);
}

int safedma_ladder_reset_on_request(struct safedma_card *card)
{
	if (card_stays_absent(card))
		return -ENODEV;
	/* A card that answers again has lost its settings along with its link. */
	if (card->state == SAFEDMA_STATE_ABSENT)
		safedma_bus_recall(&card->bus);
	return card_recover(card, SAFEDMA_CODE_CARD_RESET);
}

bool safedma_ladder_withdraw(struct safedma_card *card)
{
	const struct climb climb = { SAFEDMA_CODE_CARD_GONE, SAFEDMA_CODE_CARD_GONE,
				     .device_locked = true };
	bool may_reach_memory;

	/* A card that was found absent has climbed already; one that never ran has nothing to stop. */
	mutex_lock(&card->dma.lists_lock);
	may_reach_memory = card->state == SAFEDMA_STATE_NEW ?
				   !list_empty(&card->dma.descriptors) :
				   safedma_card_rule(card)->shown != SAFEDMA_CARD_GONE;
	mutex_unlock(&card->dma.lists_lock);

	if (!safedma_card_step(card, SAFEDMA_STEP_WITHDRAW))
		return false;
	card->in_recovery = false;
	if (may_reach_memory)
		card_climb(card, &climb);
	else
		card_interrupt(card, SAFEDMA_CODE_CARD_GONE);
	return true;
}

static bool card_frozen(const struct safedma_card *card)
{
	return card->state == SAFEDMA_STATE_FROZEN || card->state == SAFEDMA_STATE_FROZEN_QUARANTINED;
}

/* The climb has to wait. The leases are seized now, since a reset link makes an engine look done. */
static void card_freeze(struct safedma_card *card)
{
	if (!safedma_card_step(card, SAFEDMA_STEP_FREEZE) || safedma_card_rule(card)->quarantined)
		return;
	WRITE_ONCE(card->climbs, card->climbs + 1);
	safedma_for_each_channel(channel, card)
		safedma_lease_seize_all(channel, SAFEDMA_CODE_BUS_ERROR);
	safedma_standings_seize(card, SAFEDMA_CODE_BUS_ERROR);
	mod_delayed_work(safedma_workqueues[SAFEDMA_WORK_LADDERS], &card->frozen_work,
			 FROZEN_PATIENCE);
}

void safedma_ladder_frozen_work(struct work_struct *work)
{
	struct safedma_card *card =
		container_of(to_delayed_work(work), struct safedma_card, frozen_work);

	down_write(&card->ladder_lock);
	if (card->state == SAFEDMA_STATE_FROZEN) {
		quarantine_begin(card, SAFEDMA_CODE_BUS_ERROR);
		card_interrupt(card, SAFEDMA_CODE_BUS_ERROR);
		card_resume_channels(card);
	}
	up_write(&card->ladder_lock);
}

static void card_pause(struct safedma_card *card, enum safedma_code why)
{
	if (safedma_card_step(card, SAFEDMA_STEP_PAUSE))
		card_climb(card, &(struct climb){ why, why, .device_locked = true });
}

void safedma_card_pause(struct safedma_card *card, enum safedma_code why)
{
	if (why != SAFEDMA_CODE_SUSPENDED && why != SAFEDMA_CODE_BUS_ERROR)
		why = SAFEDMA_CODE_CARD_RESET;
	down_write(&card->ladder_lock);
	card->in_recovery = why == SAFEDMA_CODE_BUS_ERROR;
	if (safedma_bus_frozen(&card->bus))
		card_freeze(card);
	else if (!card_stays_absent(card))
		card_pause(card, why);
	up_write(&card->ladder_lock);
}

int safedma_card_resume(struct safedma_card *card)
{
	int ret = 0;

	down_write(&card->ladder_lock);
	if (card_frozen(card))
		card_pause(card, SAFEDMA_CODE_BUS_ERROR);
	if (safedma_card_step(card, SAFEDMA_STEP_RESUME)) {
		/* A card that could not be reset while its link or power was down may be now. */
		if (safedma_card_rule(card)->quarantined)
			card_climb(card, &(struct climb){ SAFEDMA_CODE_CARD_RESET,
							  SAFEDMA_CODE_CARD_RESET,
							  .device_locked = true });
		ret = card_revive(card);
		/* Now for the reset that had to wait. */
		if (card->in_recovery && safedma_card_rule(card)->quarantined)
			safedma_card_queue_reset(card);
	}
	card->in_recovery = false;
	up_write(&card->ladder_lock);
	return ret;
}

void safedma_ladder_give_up(struct safedma_card *card)
{
	down_write(&card->ladder_lock);
	if (safedma_card_step(card, SAFEDMA_STEP_RESUME)) {
		safedma_card_step(card, SAFEDMA_STEP_NOT_RESTORED);
		card_resume_channels(card);
	}
	up_write(&card->ladder_lock);
}

/* The drain and stop() rungs. False if the whole card must climb. */
static bool channel_climb(struct safedma_channel *channel, enum safedma_code why,
			  const struct safedma_origin *culprit)
{
	struct safedma_card *card = channel->card;
	enum safedma_event_type rung = SAFEDMA_EVENT_TYPE_DRAINED;
	u64 parked_bytes = 0;

	lockdep_assert_held_read(&card->ladder_lock);
	/* In any other state every lease has been seized, which leaves nothing to do here. */
	if (card->state != SAFEDMA_STATE_READY)
		return true;
	if (!card_present(card))
		return false;
	if (!wait_event_timeout(card->changed, !READ_ONCE(channel->doomed),
				msecs_to_jiffies(card->drain_ms)) ||
	    READ_ONCE(channel->wants_stop)) {
		if (safedma_lease_seize_all(channel, SAFEDMA_CODE_CHANNEL_STOPPED))
			rung = SAFEDMA_EVENT_TYPE_STOPPED;
		flush_work(&channel->finish_work);
		safedma_lease_allow_parking(channel);
		channel_stop(channel);
		if (safedma_lease_end_parking(channel)) {
			rung = SAFEDMA_EVENT_TYPE_PARKED;
			parked_bytes = (u64)READ_ONCE(channel->parked_pages) << PAGE_SHIFT;
		}
		if (channel->silence != SAFEDMA_SILENCE_PROVEN || !card_present(card))
			return false;
		safedma_lease_release_seized(channel, SAFEDMA_CODE_OK);
		card->hooks->interrupted(channel, SAFEDMA_CODE_CHANNEL_STOPPED, false);
	}
	if (why || parked_bytes)
		rung_reached(card, channel->index, rung, why, why ? culprit : NULL, parked_bytes);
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

/* Between the two holds of the lock, the whole card may have climbed or a card may have come back. */
static void channel_escalate(struct safedma_channel *channel, enum safedma_code why)
{
	struct safedma_card *card = channel->card;

	lockdep_assert_held_write(&card->ladder_lock);
	if (card->state != SAFEDMA_STATE_READY)
		return;
	if (channel->silence != SAFEDMA_SILENCE_PROVEN || !card_present(card)) {
		card_recover(card, why ?: SAFEDMA_CODE_CANCELLED);
	} else {
		safedma_lease_release_seized(channel, SAFEDMA_CODE_OK);
		card->hooks->interrupted(channel, SAFEDMA_CODE_CHANNEL_STOPPED, false);
	}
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
		channel_escalate(channel, why);
		up_write(&card->ladder_lock);
	}
	wake_up_all(&card->changed);
	card->hooks->resumed(channel);
}

/* In any state but READY a climb of the whole card has dealt with every mapping, or is to come. */
void safedma_ladder_standings_work(struct work_struct *work)
{
	struct safedma_card *card = container_of(work, struct safedma_card, standings.ladder_work);
	bool asked, quiet;

	do {
		down_read(&card->ladder_lock);
		asked = card->state == SAFEDMA_STATE_READY && safedma_standings_ask_next(card);
		if (asked)
			safedma_standings_release(card, false);
		quiet = !asked || !safedma_standings_unproven(card);
		up_read(&card->ladder_lock);
		if (quiet)
			continue;
		down_write(&card->ladder_lock);
		if (card->state == SAFEDMA_STATE_READY && safedma_standings_unproven(card))
			card_recover(card, safedma_standings_unproven(card));
		up_write(&card->ladder_lock);
	} while (asked);
}
