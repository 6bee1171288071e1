// SPDX-License-Identifier: GPL-2.0-only
/* The driver's own node. read() and write() reach the card's memory without DMA. */
#include <linux/completion.h>
#include <linux/device.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "client.h"

static_assert(CLIENT_FIXED == SAFEDMA_IO_FIXED && CLIENT_ATOMIC == SAFEDMA_IO_ATOMIC &&
	      CLIENT_INTERRUPTIBLE == SAFEDMA_IO_INTERRUPTIBLE && CLIENT_MORE == SAFEDMA_IO_MORE);

struct client_slot {
	struct safedma_io io;
	struct completion done;
	unsigned int done_calls;
	bool submitted;
};

struct client_file {
	struct client *client;
	struct safedma_card *card;
	struct safedma_claim *claim;
	struct safedma_region *region;
	struct safedma_mapping *mapping;
	void *buffer;
	size_t buffer_bytes;
	struct client_slot slots[CLIENT_SLOTS];
};

static int client_claim(struct client_file *file, struct client_call *call)
{
	struct safedma_claim *claim;

	if (file->claim)
		return -EEXIST;
	claim = safedma_claim(file->card, call->slot, call->timeout_ms, &call->result);
	if (IS_ERR(claim))
		return PTR_ERR(claim);
	file->claim = claim;
	return 0;
}

static int client_map(struct client_file *file, struct client_call *call)
{
	struct safedma_mapping *mapping;
	struct safedma_region *region;

	if (file->region)
		return -EEXIST;
	if (call->address)
		region = safedma_pin(u64_to_user_ptr(call->address), call->length,
				     SAFEDMA_BOTH_WAYS, 0, &call->result);
	else
		region = safedma_region_alloc(file->card, call->length, &file->buffer,
					      &call->result);
	if (IS_ERR(region))
		return PTR_ERR(region);
	file->region = region;
	file->buffer_bytes = call->address ? 0 : call->length;
	mapping = safedma_map(file->card, region, SAFEDMA_BOTH_WAYS, &call->result);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	file->mapping = mapping;
	return 0;
}

static void client_done(struct safedma_io *io)
{
	struct client_slot *slot = container_of(io, struct client_slot, io);

	slot->done_calls++;
	complete_all(&slot->done);
}

static void client_tell(const struct client_slot *slot, struct client_call *call)
{
	call->result = slot->io.result;
	call->bytes = slot->io.bytes;
	call->time_ns = slot->io.time_ns;
	call->packet = slot->io.packet;
	call->done_calls = slot->done_calls;
}

/* What may not sleep is called with interrupts off, so that the debug kernel sees if it does. */
static int client_submit_io(struct client_file *file, struct client_slot *slot)
{
	const bool atomic = slot->io.flags & SAFEDMA_IO_ATOMIC;
	int error;

	if (atomic)
		local_irq_disable();
	error = safedma_submit(file->claim, &slot->io);
	if (atomic)
		local_irq_enable();
	slot->submitted = !error;
	return error;
}

static int client_transfer(struct client_file *file, struct client_slot *slot,
			   struct client_call *call, bool run)
{
	struct iovec first, *vectors = call->nr_vectors ? &first : NULL;
	struct iov_iter iter;
	ssize_t length = 0;
	int error;

	if (!file->claim || (slot->submitted && !completion_done(&slot->done)))
		return -EPROTO;
	if (call->nr_vectors)
		length = import_iovec(call->direction == SAFEDMA_TO_CARD ? WRITE : READ,
				      u64_to_user_ptr(call->address), call->nr_vectors, 1, &vectors,
				      &iter);
	if (length < 0)
		return length;
	*slot = (struct client_slot) {
		.io = {
			.direction = call->direction,
			.flags = call->flags,
			.card_offset = call->card_offset,
			.aperture = call->aperture,
			.timeout_ms = call->timeout_ms,
			.iter = call->nr_vectors ? &iter : NULL,
			.mapping = call->nr_vectors ? NULL : file->mapping,
			.offset = call->offset,
			.length = call->length,
			.hint = call->slot,
			.done = run ? NULL : client_done,
		},
	};
	init_completion(&slot->done);
	error = run ? safedma_run(file->claim, &slot->io) : client_submit_io(file, slot);
	if (!slot->submitted)
		client_tell(slot, call);
	WARN(call->nr_vectors && iov_iter_count(&iter) != length, "the iterator was advanced");
	kfree(vectors);
	return error;
}

static int client_copy_log(struct client *client, void __user *address)
{
	if (copy_to_user(address, &client->log, sizeof(client->log)))
		return -EFAULT;
	spin_lock_irq(&client->lock);
	client->log.count = 0;
	client->fifo_position = 0;
	spin_unlock_irq(&client->lock);
	return 0;
}

static int client_dispatch(struct client_file *file, unsigned int command, struct client_call *call)
{
	struct client_slot *slot = &file->slots[call->slot % CLIENT_SLOTS];
	void __user *address = u64_to_user_ptr(call->address);
	struct client *client = file->client;

	switch (command) {
	case CLIENT_CLAIM:
		return client_claim(file, call);
	case CLIENT_RELEASE:
		safedma_claim_release(file->claim);
		file->claim = NULL;
		return 0;
	case CLIENT_MAP:
		return client_map(file, call);
	case CLIENT_PEEK:
		if (call->length > file->buffer_bytes)
			return -EPROTO;
		return copy_to_user(address, file->buffer, call->length) ? -EFAULT : 0;
	case CLIENT_RUN:
	case CLIENT_SUBMIT:
		return client_transfer(file, slot, call, command == CLIENT_RUN);
	case CLIENT_CANCEL:
		if (!file->claim || !slot->submitted)
			return -EPROTO;
		local_irq_disable();
		safedma_io_cancel(file->claim, &slot->io);
		local_irq_enable();
		return 0;
	case CLIENT_WAIT:
		if (wait_for_completion_killable_timeout(&slot->done,
							 msecs_to_jiffies(call->timeout_ms)) <= 0)
			return -EINPROGRESS;
		client_tell(slot, call);
		return -(int)call->result.error;
	case CLIENT_HOLD:
		WRITE_ONCE(client->hold, call->flags);
		irq_work_queue(&client->interrupt);
		return 0;
	case CLIENT_FAIL:
		WRITE_ONCE(client->pieces_until_failure, call->slot);
		return 0;
	case CLIENT_LOG:
		return client_copy_log(client, address);
	default:
		return -ENOTTY;
	}
}

static long client_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	struct client_call __user *user = (struct client_call __user *)argument;
	struct client_call call;
	int error;

	if (copy_from_user(&call, user, sizeof(call)))
		return -EFAULT;
	error = client_dispatch(filp->private_data, command, &call);
	return copy_to_user(user, &call, sizeof(call)) ? -EFAULT : error;
}

static ssize_t client_read(struct file *filp, char __user *buffer, size_t length, loff_t *position)
{
	const struct client_file *file = filp->private_data;

	return simple_read_from_buffer(buffer, length, position, file->client->memory,
				       CLIENT_MEMORY_BYTES);
}

static ssize_t client_write(struct file *filp, const char __user *buffer, size_t length,
			    loff_t *position)
{
	const struct client_file *file = filp->private_data;

	return simple_write_to_buffer(file->client->memory, CLIENT_MEMORY_BYTES, position, buffer,
				      length);
}

static int client_open(struct inode *inode, struct file *filp)
{
	struct client_file *file = kzalloc(sizeof(*file), GFP_KERNEL);

	if (!file)
		return -ENOMEM;
	file->client = container_of(filp->private_data, struct client, node);
	file->card = safedma_card_get(file->client->card);
	for (unsigned int i = 0; i < CLIENT_SLOTS; i++)
		init_completion(&file->slots[i].done);
	filp->private_data = file;
	return 0;
}

static int client_release(struct inode *inode, struct file *filp)
{
	struct client_file *file = filp->private_data;

	safedma_claim_release(file->claim);
	for (struct client_slot *slot = file->slots; slot < file->slots + CLIENT_SLOTS; slot++) {
		if (slot->submitted)
			wait_for_completion(&slot->done);
		WARN(slot->done_calls != slot->submitted, "done() ran %u times", slot->done_calls);
	}
	safedma_unmap(file->mapping);
	safedma_unpin(file->region);
	safedma_card_put(file->card);
	kfree(file);
	return 0;
}

static const struct file_operations client_operations = {
	.owner = THIS_MODULE,
	.open = client_open,
	.release = client_release,
	.read = client_read,
	.write = client_write,
	.unlocked_ioctl = client_ioctl,
};

static void client_node_unregister(void *node)
{
	misc_deregister(node);
}

int devm_client_node_register(struct device *dev, struct client *client)
{
	client->node = (struct miscdevice) {
		.minor = MISC_DYNAMIC_MINOR,
		.name = CLIENT_NAME,
		.fops = &client_operations,
	};
	return misc_register(&client->node) ?:
	       devm_add_action_or_reset(dev, client_node_unregister, &client->node);
}
