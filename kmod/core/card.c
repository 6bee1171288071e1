// SPDX-License-Identifier: GPL-2.0-only
#include <linux/nospec.h>

#include "core/card.h"

#define ON(step, state)[SAFEDMA_STEP_##step] = SAFEDMA_STATE_##state
#define STATE(name, shown_as, refused_with, ...) \
	[SAFEDMA_STATE_##name] = { SAFEDMA_CARD_##shown_as, SAFEDMA_CODE_##refused_with, __VA_ARGS__ }

/* A piece starts only in READY, and no step leads there from a quarantine without QUIET. */
const struct safedma_state_rule safedma_state_rules[] = {
	/* Registered, and not yet published. */
	STATE(NEW, PAUSED, OK,
	      .next = { ON(PUBLISH, READY), ON(WITHDRAW, WITHDRAWN) }),
	STATE(READY, READY, OK,
	      .next = { ON(RESET, RESETTING), ON(PAUSE, PAUSED), ON(FREEZE, FROZEN),
			ON(WITHDRAW, WITHDRAWN) }),
	/* It lasts only while the ladder lock is held. */
	STATE(RESETTING, PAUSED, OK,
	      .next = { ON(RESTORED, READY), ON(NOT_RESTORED, OFFLINE), ON(UNPROVEN, QUARANTINED),
			ON(ABSENT, ABSENT) }),
	/* Quiet, but its driver could not bring it back. */
	STATE(OFFLINE, OFFLINE, CARD_OFFLINE,
	      .next = { ON(RESET, RESETTING), ON(PAUSE, PAUSED), ON(FREEZE, FROZEN),
			ON(WITHDRAW, WITHDRAWN) }),
	/* It did not answer. If only its link was down, it may again. */
	STATE(ABSENT, GONE, CARD_GONE,
	      .next = { ON(RESET, RESETTING), ON(PAUSE, PAUSED), ON(FREEZE, FROZEN),
			ON(WITHDRAW, WITHDRAWN) }),
	STATE(QUARANTINED, QUARANTINED, QUARANTINED, .quarantined = true,
	      .next = { ON(RESET, QUARANTINED), ON(PAUSE, PAUSED_QUARANTINED),
			ON(FREEZE, FROZEN_QUARANTINED), ON(WITHDRAW, WITHDRAWN_QUARANTINED),
			ON(QUIET, RESETTING), ON(ABSENT, ABSENT) }),

	/* Between a pause and its resume. */
	STATE(PAUSED, PAUSED, OK,
	      .next = { ON(RESUME, RESETTING), ON(WITHDRAW, WITHDRAWN),
			ON(UNPROVEN, PAUSED_QUARANTINED), ON(ABSENT, PAUSED_ABSENT) }),
	STATE(PAUSED_ABSENT, GONE, CARD_GONE,
	      .next = { ON(RESUME, ABSENT), ON(WITHDRAW, WITHDRAWN) }),
	STATE(PAUSED_QUARANTINED, QUARANTINED, QUARANTINED, .quarantined = true,
	      .next = { ON(RESUME, QUARANTINED), ON(WITHDRAW, WITHDRAWN_QUARANTINED),
			ON(QUIET, PAUSED), ON(ABSENT, PAUSED_ABSENT) }),

	/* Its link has failed, and it must not be touched until the kernel has dealt with that. */
	STATE(FROZEN, PAUSED, OK,
	      .next = { ON(PAUSE, PAUSED), ON(WITHDRAW, WITHDRAWN),
			ON(UNPROVEN, FROZEN_QUARANTINED) }),
	STATE(FROZEN_QUARANTINED, QUARANTINED, QUARANTINED, .quarantined = true,
	      .next = { ON(PAUSE, PAUSED_QUARANTINED), ON(WITHDRAW, WITHDRAWN_QUARANTINED) }),

	/* The driver is leaving, and still has its descriptor memory. */
	STATE(WITHDRAWN, GONE, CARD_GONE, .withdrawn = true,
	      .next = { ON(UNREGISTER, UNREGISTERED), ON(UNPROVEN, WITHDRAWN_QUARANTINED) }),
	STATE(WITHDRAWN_QUARANTINED, QUARANTINED, CARD_GONE, .quarantined = true, .withdrawn = true,
	      .next = { ON(UNREGISTER, UNREGISTERED_QUARANTINED), ON(QUIET, WITHDRAWN),
			ON(ABSENT, WITHDRAWN) }),

	/* The driver has gone. Only a quarantine keeps the card in the registry. */
	STATE(UNREGISTERED, GONE, CARD_GONE, .withdrawn = true),
	STATE(UNREGISTERED_QUARANTINED, QUARANTINED, CARD_GONE, .quarantined = true,
	      .withdrawn = true, .next = { ON(QUIET, UNREGISTERED) }),
};

bool safedma_card_step(struct safedma_card *card, enum safedma_step step)
{
	const struct safedma_state_rule *before = safedma_card_rule(card);
	const struct safedma_state_rule *after = &safedma_state_rules[before->next[step]];

	lockdep_assert_held_write(&card->ladder_lock);
	if (!before->next[step])
		return false;
	WRITE_ONCE(card->state, before->next[step]);
	wake_up_all(&card->changed);
	card->hooks->state_changed(card);
	/* A card's coming and going have events of their own. */
	if (after->shown != before->shown && step != SAFEDMA_STEP_PUBLISH && !after->withdrawn)
		safedma_event_send(SAFEDMA_EVENT_TYPE_STATE, &card->source, SAFEDMA_NO_CHANNEL, NULL,
				   &(struct safedma_result){ .asked = after->shown });
	return true;
}

struct safedma_card *safedma_card_get(struct safedma_card *card)
{
	get_device(&card->dev);
	return card;
}

void safedma_card_put(struct safedma_card *card)
{
	put_device(&card->dev);
}

u64 safedma_card_parked_bytes(const struct safedma_card *card)
{
	u64 bytes = 0;

	safedma_for_each_channel(channel, card)
		bytes += READ_ONCE(channel->parked_pages);
	return bytes << PAGE_SHIFT;
}

const struct safedma_window *safedma_window_find(const struct safedma_card *card, unsigned int index,
						 struct safedma_result *result)
{
	if (index >= card->nr_windows)
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_NO_WINDOW, index,
						 card->nr_windows));
	return &card->windows[array_index_nospec(index, card->nr_windows)];
}
