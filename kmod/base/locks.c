// SPDX-License-Identifier: GPL-2.0-only
#include <linux/lockdep.h>

#include "base/locks.h"
#include "core/card.h"

#ifdef CONFIG_LOCKDEP
static struct lockdep_map user_access = STATIC_LOCKDEP_MAP_INIT("safedma_user_access", &user_access);

void safedma_locks_teach(struct safedma_card *card)
{
	struct safedma_channel *channel = &card->channels[0];

	lock_map_acquire(&user_access);
	down_write(&card->ladder_lock);
	mutex_lock(&channel->engine.lock);
	mutex_lock(&channel->start_lock);
	down_write(&card->dma_lock);
	mutex_lock(&card->lists_lock);
	spin_lock_irq(&channel->lock);

	spin_unlock_irq(&channel->lock);
	mutex_unlock(&card->lists_lock);
	up_write(&card->dma_lock);
	mutex_unlock(&channel->start_lock);
	mutex_unlock(&channel->engine.lock);
	up_write(&card->ladder_lock);
	lock_map_release(&user_access);
}

void safedma_locks_assert_none(void)
{
	lock_map_acquire(&user_access);
	lock_map_release(&user_access);
}
#else
void safedma_locks_teach(struct safedma_card *card)
{
}

void safedma_locks_assert_none(void)
{
}
#endif
