// SPDX-License-Identifier: GPL-2.0-only
/*
 * An accelerator walks host memory by itself, so no piece tells which bytes it may touch, or when it
 * has finished. A standing mapping is therefore one lease on the whole mapping, which no completion
 * ends. It holds a reference to the mapping, and drops that only with proof:
 *
 *   upright ─► doomed ─► asked ─┬─ revoke() returned 0 ──────────────────► released
 *                               └─ it failed: the whole card climbs ─┬───► released
 *                                                                    └─► quarantined
 *
 * Its owner or its exporter dooms one, and a climb of the whole card dooms all. Either way the driver
 * is asked exactly once. Addresses are granted under the lock under which a mapping is doomed, so
 * none is programmed after its revoke().
 */
#include <linux/slab.h>

#include "base/locks.h"
#include "compat/compat.h"
#include "core/standing.h"

/* Beyond the drain, how long a new one waits for the rest of a reset or for a resume. */
#define PAUSE_PATIENCE_MS 30000

struct safedma_standing {
	/* The owner has one, and so has the list that it is on. */
	struct kref refs;
	struct list_head node;
	struct safedma_mapping *mapping;
	struct safedma_origin origin;
	/* 0 while it is upright. */
	enum safedma_code doom;
	/* The ladder writes these three. */
	enum safedma_silence silence;
	bool quarantined;
	bool released;
};

void safedma_standings_init(struct safedma_standings *standings)
{
	mutex_init(&standings->lock);
	INIT_LIST_HEAD(&standings->upright);
	INIT_LIST_HEAD(&standings->doomed);
	INIT_LIST_HEAD(&standings->asked);
}

static void standing_free(struct kref *refs)
{
	kfree(container_of(refs, struct safedma_standing, refs));
}

static int card_check_ready(const struct safedma_card *card, struct safedma_result *result)
{
	if (READ_ONCE(card->state) == SAFEDMA_STATE_READY)
		return 0;
	return safedma_card_check(card, result) ?: safedma_fail(result, SAFEDMA_CODE_NOT_READY);
}

/* A card that is new shows as paused too, but only its own probe() could be waiting for it. */
static bool card_pauses(const struct safedma_card *card)
{
	return safedma_card_rule(card)->shown == SAFEDMA_CARD_PAUSED &&
	       READ_ONCE(card->state) != SAFEDMA_STATE_NEW;
}

static int standing_enlist(struct safedma_card *card, struct safedma_standing *standing,
			   struct safedma_result *result)
{
	struct safedma_mapping *mapping = standing->mapping;
	int ret;

	mutex_lock(&card->standings.lock);
	ret = card_check_ready(card, result);
	if (!ret && !safedma_mapping_enter(mapping))
		ret = safedma_fail(result, SAFEDMA_CODE_REVOKED);
	if (!ret) {
		if (mapping->directions & SAFEDMA_FROM_CARD)
			WRITE_ONCE(mapping->region->written, true);
		safedma_mapping_get(mapping)->standing = standing;
		kref_get(&standing->refs);
		list_add_tail(&standing->node, &card->standings.upright);
	}
	mutex_unlock(&card->standings.lock);
	return ret;
}

int safedma_standing_raise(struct safedma_mapping *mapping, struct safedma_result *result)
{
	struct safedma_standing *standing = kzalloc(sizeof(*standing), GFP_KERNEL_ACCOUNT);
	struct safedma_card *card = safedma_card_of_mapping(mapping);
	const long patience = msecs_to_jiffies(card->drain_ms + PAUSE_PATIENCE_MS);
	int ret;

	if (!standing)
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	kref_init(&standing->refs);
	standing->mapping = mapping;
	standing->silence = SAFEDMA_SILENCE_UNASKED;
	safedma_origin_capture(&standing->origin);
	if (safedma_wait_killable_timeout(card->changed, !card_pauses(card), patience) < 0)
		ret = safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
	else
		ret = standing_enlist(card, standing, result);
	if (ret)
		kfree(standing);
	return ret;
}

int safedma_standing_check(const struct safedma_mapping *mapping, struct safedma_result *result)
{
	const struct safedma_standing *standing = mapping->standing;
	const enum safedma_code why =
		READ_ONCE(standing->quarantined) ? SAFEDMA_CODE_QUARANTINED : READ_ONCE(standing->doom);

	return why ? safedma_fail_with(result, why, mapping->region->length, 0) : 0;
}

/* A card that is not ready is about to doom every mapping, so waiting for it would be no use. */
int safedma_standing_grant(struct safedma_mapping *mapping, dma_addr_t address,
			   int (*start)(void *context, dma_addr_t address), void *context, int *error,
			   struct safedma_result *result)
{
	struct safedma_card *card = safedma_card_of_mapping(mapping);
	int ret;

	mutex_lock(&card->standings.lock);
	ret = safedma_standing_check(mapping, result) ?: card_check_ready(card, result);
	if (!ret)
		*error = start(context, address);
	mutex_unlock(&card->standings.lock);
	return ret;
}

static void standing_doom(struct safedma_card *card, struct safedma_standing *standing,
			  enum safedma_code why)
{
	lockdep_assert_held(&card->standings.lock);
	WRITE_ONCE(standing->doom, why);
	list_move_tail(&standing->node, &card->standings.doomed);
}

/* None is upright on a withdrawn card, so the work is never queued after its last flush. */
static void standing_topple(struct safedma_card *card, struct safedma_standing *standing,
			    enum safedma_code why)
{
	if (standing->doom)
		return;
	standing_doom(card, standing, why);
	queue_work(safedma_workqueues[SAFEDMA_WORK_LADDERS], &card->standings.ladder_work);
}

static void standing_give_up(struct safedma_mapping *mapping, enum safedma_code why)
{
	struct safedma_card *card = safedma_card_of_mapping(mapping);

	mutex_lock(&card->standings.lock);
	standing_topple(card, mapping->standing, why);
	mutex_unlock(&card->standings.lock);
}

int safedma_standing_revoke(struct safedma_mapping *mapping, struct safedma_result *result)
{
	const struct safedma_standing *standing = mapping->standing;

	standing_give_up(mapping, SAFEDMA_CODE_CANCELLED);
	if (wait_event_state(safedma_card_of_mapping(mapping)->changed,
			     /* Pairs with standing_release(). */
			     smp_load_acquire(&standing->released) || READ_ONCE(standing->quarantined),
			     SAFEDMA_KILLABLE))
		return safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
	if (READ_ONCE(standing->released))
		return 0;
	return safedma_fail_with(result, SAFEDMA_CODE_QUARANTINED, mapping->region->length, 0);
}

void safedma_standing_abandon(struct safedma_mapping *mapping)
{
	standing_give_up(mapping, SAFEDMA_CODE_OWNER_LEFT);
	kref_put(&mapping->standing->refs, standing_free);
	mapping->standing = NULL;
}

/* By the list, since mapping->standing is the owner's, who may be leaving. */
void safedma_standing_evict(const struct safedma_mapping *mapping)
{
	struct safedma_card *card = safedma_card_of_mapping(mapping);
	struct safedma_standing *standing;

	mutex_lock(&card->standings.lock);
	list_for_each_entry(standing, &card->standings.upright, node) {
		if (standing->mapping == mapping) {
			standing_topple(card, standing, SAFEDMA_CODE_REVOKED);
			break;
		}
	}
	mutex_unlock(&card->standings.lock);
}

bool safedma_standings_seize(struct safedma_card *card, enum safedma_code why)
{
	struct safedma_standing *standing, *next;
	bool any;

	lockdep_assert_held_write(&card->ladder_lock);
	mutex_lock(&card->standings.lock);
	list_for_each_entry_safe(standing, next, &card->standings.upright, node)
		standing_doom(card, standing, why);
	any = !list_empty(&card->standings.doomed);
	mutex_unlock(&card->standings.lock);
	return any;
}

bool safedma_standings_ask_next(struct safedma_card *card)
{
	struct safedma_standings *standings = &card->standings;
	struct safedma_standing *standing;
	struct safedma_result failure;
	int error;

	lockdep_assert_held(&card->ladder_lock);
	mutex_lock(&standings->lock);
	standing = list_first_entry_or_null(&standings->doomed, struct safedma_standing, node);
	if (standing)
		list_move_tail(&standing->node, &standings->asked);
	mutex_unlock(&standings->lock);
	if (!standing)
		return false;

	error = standings->revoke(card->driver_data, standing->mapping);
	standing->silence = error ? SAFEDMA_SILENCE_REFUSED : SAFEDMA_SILENCE_PROVEN;
	if (error) {
		/* The reset that follows costs everyone, so the operator is told whose doing it is. */
		safedma_fail_with(&failure, SAFEDMA_CODE_CARD_ERROR, abs(error), 0);
		safedma_event_send(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED, &card->source,
				   SAFEDMA_NO_CHANNEL, &standing->origin, &failure);
	}
	return true;
}

enum safedma_code safedma_standings_unproven(const struct safedma_card *card)
{
	const struct safedma_standing *standing;

	list_for_each_entry(standing, &card->standings.asked, node) {
		if (standing->silence != SAFEDMA_SILENCE_PROVEN)
			return standing->doom;
	}
	return SAFEDMA_CODE_OK;
}

void safedma_standings_note_silence(struct safedma_card *card)
{
	struct safedma_standing *standing;

	lockdep_assert_held_write(&card->ladder_lock);
	list_for_each_entry(standing, &card->standings.asked, node)
		standing->silence = SAFEDMA_SILENCE_PROVEN;
}

static void standing_release(struct safedma_standing *standing)
{
	list_del(&standing->node);
	if (standing->quarantined)
		standing->mapping->quarantined = false;
	safedma_mapping_leave(standing->mapping);
	safedma_mapping_put(standing->mapping);
	/* After the put, so that an owner who has waited for this unpins in its own task. */
	smp_store_release(&standing->released, true);
	WRITE_ONCE(standing->quarantined, false);
	kref_put(&standing->refs, standing_free);
}

void safedma_standings_release(struct safedma_card *card, bool ending)
{
	struct safedma_standing *standing, *next;

	lockdep_assert_held(&card->ladder_lock);
	list_for_each_entry_safe(standing, next, &card->standings.asked, node) {
		if (standing->silence == SAFEDMA_SILENCE_PROVEN && (ending || !standing->quarantined))
			standing_release(standing);
		cond_resched();
	}
	wake_up_all(&card->changed);
}

static void list_quarantine(struct safedma_card *card, struct list_head *list)
{
	struct safedma_standing *standing;

	list_for_each_entry(standing, list, node) {
		safedma_card_quarantine_mapping(card, standing->mapping);
		WRITE_ONCE(standing->quarantined, true);
	}
}

/* Nothing has been asked of a card whose link is down, so some may only be doomed. */
void safedma_standings_quarantine(struct safedma_card *card)
{
	lockdep_assert_held_write(&card->ladder_lock);
	mutex_lock(&card->standings.lock);
	list_quarantine(card, &card->standings.doomed);
	list_quarantine(card, &card->standings.asked);
	mutex_unlock(&card->standings.lock);
}
