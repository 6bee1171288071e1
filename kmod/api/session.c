// SPDX-License-Identifier: GPL-2.0-only
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "api/ioctl.h"
#include "engine/ring.h"

static void session_free(struct safedma_client *client)
{
	kfree(container_of(client, struct safedma_session, client));
}

static int session_open(struct inode *inode, struct file *file)
{
	struct safedma_card *card = safedma_node_card(inode);
	struct safedma_session *session;
	struct safedma_result result;
	struct safedma_account *account = safedma_account_current(&result);

	if (IS_ERR(account) || safedma_account_charge(account, SAFEDMA_QUOTA_FILES, 1, &result)) {
		safedma_card_refused(card, &result);
		return safedma_errno(&result);
	}
	session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session) {
		safedma_account_credit(account, SAFEDMA_QUOTA_FILES, 1);
		return -ENOMEM;
	}
	safedma_client_init(&session->client, card, account, session_free);
	xa_init_flags(&session->regions, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&session->mappings, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	if (card) {
		struct safedma_node *node = safedma_node_of(card);

		mutex_lock(&node->lock);
		list_add(&session->card_node, &node->sessions);
		mutex_unlock(&node->lock);
	}
	file->private_data = session;
	return nonseekable_open(inode, file);
}

static void session_leave_card(struct safedma_session *session)
{
	struct safedma_card *card = session->client.card;
	struct safedma_node *node = safedma_node_of(card);

	/* No ioctl of the session's is running any more, so what it owns cannot change. */
	safedma_for_each_channel(channel, card) {
		struct safedma_engine *engine = safedma_engine_of(channel);

		if (READ_ONCE(engine->owner) != &session->client)
			continue;
		safedma_engine_lock(engine);
		safedma_claim_drop(engine, SAFEDMA_CODE_OWNER_LEFT);
	}
	mutex_lock(&node->lock);
	list_del(&session->card_node);
	mutex_unlock(&node->lock);
}

/* Drops only the file's own references. What a card still holds is kept by its leases. */
static int session_release(struct inode *inode, struct file *file)
{
	struct safedma_session *session = file->private_data;
	struct safedma_mapping *mapping;
	struct safedma_region *region;
	unsigned long id;

	if (session->client.card)
		session_leave_card(session);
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
	safedma_account_credit(session->client.account, SAFEDMA_QUOTA_FILES, 1);
	safedma_client_put(&session->client);
	return 0;
}

__poll_t safedma_session_events(struct safedma_session *session)
{
	struct safedma_client *client = &session->client;
	__poll_t events;
	bool busy;

	spin_lock(&client->lock);
	busy = client->pending || !list_empty(&client->completed);
	events = safedma_rings_poll(client, &busy);
	if (!list_empty(&client->completed))
		events |= EPOLLIN | EPOLLRDNORM;
	if (!busy && client->card && safedma_card_rule(client->card)->refusal == SAFEDMA_CODE_CARD_GONE)
		events |= EPOLLHUP;
	spin_unlock(&client->lock);
	return events;
}

static __poll_t session_poll(struct file *file, poll_table *table)
{
	struct safedma_session *session = file->private_data;

	poll_wait(file, &session->client.wait, table);
	return safedma_session_events(session);
}

/* Page N of a card's node is the start of what channel N's ring shares. Registers lie far above. */
static int session_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct safedma_session *session = file->private_data;
	struct safedma_engine *engine;
	struct safedma_result result;
	int ret;

	if (!session->client.card)
		return -ENODEV;
	if (safedma_registers_own_page(vma->vm_pgoff))
		return safedma_session_open_both_ways(file) ?
		       safedma_registers_mmap_node(session->client.card, vma) : -EACCES;
	if (vma->vm_pgoff >= SAFEDMA_MAX_CHANNELS)
		return -ENOENT;
	engine = safedma_claim_lock(&session->client, vma->vm_pgoff, &result);
	if (IS_ERR(engine))
		return PTR_ERR(engine);
	ret = engine->ring ? safedma_ring_mmap(engine->ring, vma) : -ENOENT;
	safedma_engine_unlock(engine);
	return ret;
}

const struct file_operations safedma_session_operations = {
	.owner = THIS_MODULE,
	.open = session_open,
	.release = session_release,
	.poll = session_poll,
	.mmap = session_mmap,
	.unlocked_ioctl = safedma_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

void safedma_node_state_changed(struct safedma_card *card)
{
	struct safedma_node *node = safedma_node_of(card);
	struct safedma_session *session;

	safedma_registers_follow_state(card);
	if (safedma_card_rule(card)->refusal != SAFEDMA_CODE_CARD_GONE)
		return;
	mutex_lock(&node->lock);
	list_for_each_entry(session, &node->sessions, card_node)
		wake_up_all(&session->client.wait);
	mutex_unlock(&node->lock);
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
