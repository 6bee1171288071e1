// SPDX-License-Identifier: GPL-2.0-only
#include <linux/file.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "api/ioctl.h"
#include "api/node.h"
#include "api/session.h"
#include "core/card.h"
#include "engine/claim.h"
#include "engine/queue.h"
#include "memory/mapping.h"

static void session_free(struct kref *refs)
{
	struct safedma_session *session = container_of(refs, struct safedma_session, refs);

	safedma_queue_discard(session);
	if (session->card)
		safedma_card_put(session->card);
	kfree(session);
}

struct safedma_session *safedma_session_get(struct safedma_session *session)
{
	kref_get(&session->refs);
	return session;
}

void safedma_session_put(struct safedma_session *session)
{
	kref_put(&session->refs, session_free);
}

static int session_open(struct inode *inode, struct file *file)
{
	struct safedma_card *card = safedma_node_card(inode);
	struct safedma_session *session;
	struct safedma_result result;
	struct safedma_account *account = safedma_account_current(&result);

	if (IS_ERR(account) || safedma_account_charge(account, SAFEDMA_QUOTA_FILES, 1, &result)) {
		safedma_event_refused(card, &result);
		return safedma_errno(&result);
	}
	session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session) {
		safedma_account_credit(account, SAFEDMA_QUOTA_FILES, 1);
		return -ENOMEM;
	}
	session->account = account;
	kref_init(&session->refs);
	xa_init_flags(&session->regions, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&session->mappings, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	spin_lock_init(&session->lock);
	INIT_LIST_HEAD(&session->completed);
	init_waitqueue_head(&session->wait);
	if (card) {
		session->card = safedma_card_get(card);
		mutex_lock(&card->lists_lock);
		list_add(&session->card_node, &card->sessions);
		mutex_unlock(&card->lists_lock);
	}
	file->private_data = session;
	return nonseekable_open(inode, file);
}

/* Drops only the file's own references. What a card still holds is kept by its leases. */
static int session_release(struct inode *inode, struct file *file)
{
	struct safedma_session *session = file->private_data;
	struct safedma_card *card = session->card;
	struct safedma_mapping *mapping;
	struct safedma_region *region;
	unsigned long id;

	if (card) {
		safedma_claim_drop_all(session);
		mutex_lock(&card->lists_lock);
		list_del(&session->card_node);
		mutex_unlock(&card->lists_lock);
	}
	xa_for_each(&session->mappings, id, mapping) {
		safedma_mapping_put(mapping);
		cond_resched();
	}
	xa_for_each(&session->regions, id, region) {
		safedma_region_put(region);
		cond_resched();
	}
	xa_destroy(&session->mappings);
	xa_destroy(&session->regions);
	safedma_account_credit(session->account, SAFEDMA_QUOTA_FILES, 1);
	safedma_session_put(session);
	return 0;
}

bool safedma_session_hung_up(const struct safedma_session *session)
{
	lockdep_assert_held(&session->lock);
	return session->card && !session->pending &&
	       READ_ONCE(session->card->state) == SAFEDMA_CARD_GONE;
}

static __poll_t session_poll(struct file *file, poll_table *table)
{
	struct safedma_session *session = file->private_data;
	__poll_t events = 0;

	poll_wait(file, &session->wait, table);
	spin_lock(&session->lock);
	if (!list_empty(&session->completed) || session->rings_ready[SAFEDMA_FROM_CARD])
		events |= EPOLLIN | EPOLLRDNORM;
	if (session->rings_ready[SAFEDMA_TO_CARD])
		events |= EPOLLOUT | EPOLLWRNORM;
	if (list_empty(&session->completed) && safedma_session_hung_up(session))
		events |= EPOLLHUP;
	spin_unlock(&session->lock);
	return events;
}

const struct file_operations safedma_session_operations = {
	.owner = THIS_MODULE,
	.open = session_open,
	.release = session_release,
	.poll = session_poll,
	.unlocked_ioctl = safedma_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

void safedma_session_wake_all(struct safedma_card *card)
{
	struct safedma_session *session;

	mutex_lock(&card->lists_lock);
	list_for_each_entry(session, &card->sessions, card_node)
		wake_up_all(&session->wait);
	mutex_unlock(&card->lists_lock);
}

bool safedma_session_open_both_ways(const struct file *file)
{
	return file->f_mode & FMODE_READ && file->f_mode & FMODE_WRITE;
}

struct safedma_region *safedma_session_region(int fd, u32 id, struct safedma_result *result)
{
	struct file *file = fget(fd);
	struct safedma_session *session;
	struct safedma_region *region;

	if (!file || file->f_op != &safedma_session_operations ||
	    !safedma_session_open_both_ways(file)) {
		if (file)
			fput(file);
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_BAD_FD, fd, 0));
	}
	session = file->private_data;
	xa_lock(&session->regions);
	region = xa_load(&session->regions, id);
	if (region)
		kref_get(&region->refs);
	xa_unlock(&session->regions);
	fput(file);
	return region ?: ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_NO_REGION, id, 0));
}

struct safedma_mapping *safedma_session_mapping(struct safedma_session *session, u32 id,
						struct safedma_result *result)
{
	struct safedma_mapping *mapping;

	xa_lock(&session->mappings);
	mapping = xa_load(&session->mappings, id);
	if (mapping)
		safedma_mapping_get(mapping);
	xa_unlock(&session->mappings);
	return mapping ?: ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_NO_MAPPING, id, 0));
}
