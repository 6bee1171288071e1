// SPDX-License-Identifier: GPL-2.0-only
/*
 * The library tier's channel, behind a node of sim's own. Each ioctl is one call into safedma, and
 * closing does not wait for the card, so that a test can play a careless driver.
 */
#include <linux/device.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/wait_bit.h>

#include "sim.h"

static unsigned int library_timeout_ms = 30000;
module_param(library_timeout_ms, uint, 0644);
MODULE_PARM_DESC(library_timeout_ms, "How long read() and write() wait for the card");

static bool library_waits;
module_param(library_waits, bool, 0644);
MODULE_PARM_DESC(library_waits, "read() and write() wait for each piece themselves, under a lock");

#define WAIT_STATE (TASK_KILLABLE | TASK_FREEZABLE)

enum sim_file_bit {
	/* Not a mutex, which may be neither held nor waited for by a task that freezes. */
	SIM_FILE_LOCKED,
	SIM_FILE_RUNNING,
};

struct sim_file {
	struct sim *sim;
	struct safedma_card *card;

	unsigned long bits;

	/* Under SIM_FILE_LOCKED. */
	struct safedma_mapping *mapping;
	u64 begun;		/* the ticket that SIM_IOC_END ends */

	/* Under the card's driver_lock: the piece last started, and its bytes or errno. */
	struct list_head link;
	u64 ticket;
	long outcome;
};

static int sim_file_lock(struct sim_file *file)
{
	return wait_on_bit_lock(&file->bits, SIM_FILE_LOCKED, WAIT_STATE);
}

static void sim_file_unlock(struct sim_file *file)
{
	clear_and_wake_up_bit(SIM_FILE_LOCKED, &file->bits);
}

static void sim_file_settle(struct sim_file *file, long outcome)
{
	lockdep_assert_held(&file->sim->driver_lock);

	if (!test_bit(SIM_FILE_RUNNING, &file->bits))
		return;
	file->outcome = outcome;
	clear_and_wake_up_bit(SIM_FILE_RUNNING, &file->bits);
}

void sim_node_settle(struct sim *sim, u64 ticket, long outcome)
{
	struct sim_file *file;

	list_for_each_entry(file, &sim->node_files, link) {
		if (file->ticket == ticket)
			sim_file_settle(file, outcome);
	}
}

/* No completion will come for what is still running. */
void sim_node_wake_all(struct sim *sim)
{
	struct sim_file *file;

	spin_lock_irq(&sim->driver_lock);
	list_for_each_entry(file, &sim->node_files, link)
		sim_file_settle(file, -ECONNRESET);
	spin_unlock_irq(&sim->driver_lock);
}

static int sim_file_start(void *context, const struct safedma_piece *piece)
{
	struct sim_file *file = context;

	spin_lock_irq(&file->sim->driver_lock);
	file->ticket = piece->ticket;
	set_bit(SIM_FILE_RUNNING, &file->bits);
	spin_unlock_irq(&file->sim->driver_lock);
	return sim_engine_start(file->sim, piece, false);
}

static long sim_file_wait_for(struct sim_file *file, unsigned int ms)
{
	int error = wait_on_bit_timeout(&file->bits, SIM_FILE_RUNNING, WAIT_STATE,
					msecs_to_jiffies(ms));

	return error == -EAGAIN ? -ETIMEDOUT : error ?: file->outcome;
}

static long sim_file_wait(void *file)
{
	return sim_file_wait_for(file, READ_ONCE(library_timeout_ms));
}

/* One that safedma queues and waits for. */
static struct safedma_request sim_file_request(struct sim_file *file, unsigned int direction,
					       u64 length, u64 card_offset, u32 timeout_ms)
{
	struct safedma_request request = {
		.channel = SIM_CHANNEL_LIBRARY,
		.direction = direction,
		.length = length,
		.window = SIM_WINDOW_MEMORY,
		.card_offset = card_offset,
		.start = sim_engine_submit,
		.context = file->sim,
	};

	sim_request_limit(&request, timeout_ms);
	return request;
}

static void sim_file_wait_itself(struct sim_file *file, struct safedma_request *request)
{
	request->start = sim_file_start;
	request->wait = sim_file_wait;
	request->context = file;
}

static ssize_t sim_file_oneshot_waiting(struct sim_file *file, const char __user *buffer,
					struct safedma_request *request)
{
	ssize_t moved;

	sim_file_wait_itself(file, request);
	if (sim_file_lock(file))
		return -EINTR;
	moved = file->begun ? -EBUSY : safedma_oneshot(file->card, buffer, request, NULL);
	sim_file_unlock(file);
	return moved;
}

static ssize_t sim_file_transfer(struct sim_file *file, const char __user *buffer, size_t length,
				 loff_t *position, unsigned int direction)
{
	struct safedma_request request =
		sim_file_request(file, direction, length, *position, READ_ONCE(library_timeout_ms));
	ssize_t moved;

	if (SIM_CAN_QUEUE && !READ_ONCE(library_waits))
		moved = safedma_oneshot(file->card, buffer, &request, NULL);
	else
		moved = sim_file_oneshot_waiting(file, buffer, &request);
	if (moved > 0)
		*position += moved;
	return moved;
}

static ssize_t sim_node_read(struct file *filp, char __user *buffer, size_t length,
			     loff_t *position)
{
	return sim_file_transfer(filp->private_data, buffer, length, position, SAFEDMA_FROM_CARD);
}

static ssize_t sim_node_write(struct file *filp, const char __user *buffer, size_t length,
			      loff_t *position)
{
	return sim_file_transfer(filp->private_data, buffer, length, position, SAFEDMA_TO_CARD);
}

static long sim_file_map(struct sim_file *file, struct sim_ioc *ioc, bool dmabuf)
{
	struct safedma_mapping *mapping;
	struct safedma_region *region;

	if (file->mapping)
		return -EBUSY;
	if (dmabuf)
		region = safedma_pin_dmabuf(ioc->card_offset, ioc->address, ioc->length,
					    ioc->directions, 0, &ioc->result);
	else
		region = safedma_pin(u64_to_user_ptr(ioc->address), ioc->length, ioc->directions, 0,
				     &ioc->result);
	if (IS_ERR(region))
		return PTR_ERR(region);
	mapping = safedma_map(file->card, region, ioc->directions, &ioc->result);
	safedma_unpin(region);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	file->mapping = mapping;
	return 0;
}

static long sim_file_unmap(struct sim_file *file)
{
	if (!file->mapping)
		return -ENOENT;
	safedma_unmap(file->mapping);
	file->mapping = NULL;
	file->begun = 0;
	return 0;
}

static struct safedma_request sim_file_ioc_request(struct sim_file *file, const struct sim_ioc *ioc)
{
	struct safedma_request request = sim_file_request(file, ioc->directions, ioc->length,
							  ioc->card_offset, ioc->timeout_ms);

	request.offset = ioc->address;
	return request;
}

static long sim_file_move(struct sim_file *file, struct sim_ioc *ioc)
{
	const struct safedma_request request = sim_file_ioc_request(file, ioc);

	return file->mapping ? safedma_move(file->mapping, &request, &ioc->result) : -ENOENT;
}

static long sim_file_begin(struct sim_file *file, struct sim_ioc *ioc)
{
	struct safedma_request request = sim_file_ioc_request(file, ioc);
	u64 ticket;
	long length;

	if (!file->mapping)
		return -ENOENT;
	if (file->begun)
		return -EBUSY;
	sim_file_wait_itself(file, &request);
	length = safedma_begin(file->mapping, &request, &ticket, &ioc->result);
	if (length > 0)
		file->begun = ticket;
	return length;
}

/* @outcome: the bytes that the card moved, or why it is not waited for any longer. */
static long sim_file_end(struct sim_file *file, long outcome, struct sim_ioc *ioc)
{
	u64 ticket = file->begun;

	file->begun = 0;
	if (outcome < 0)
		return safedma_cancel(file->card, ticket, outcome, &ioc->result);
	return safedma_end(file->card, ticket, outcome, &ioc->result);
}

static long sim_file_dispatch(struct sim_file *file, unsigned int command, struct sim_ioc *ioc)
{
	switch (command) {
	case SIM_IOC_MAP:
	case SIM_IOC_MAP_DMABUF:
		return sim_file_map(file, ioc, command == SIM_IOC_MAP_DMABUF);
	case SIM_IOC_UNMAP:
		return sim_file_unmap(file);
	case SIM_IOC_MOVE:
		return sim_file_move(file, ioc);
	case SIM_IOC_BEGIN:
		return sim_file_begin(file, ioc);
	case SIM_IOC_END:
		if (!file->begun)
			return -ENOENT;
		return sim_file_end(file, sim_file_wait_for(file, ioc->timeout_ms), ioc);
	case SIM_IOC_CANCEL:
		return file->begun ? sim_file_end(file, -ECANCELED, ioc) : -ENOENT;
	default:
		return -ENOTTY;
	}
}

static long sim_node_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	struct sim_ioc __user *user = (struct sim_ioc __user *)argument;
	struct sim_file *file = filp->private_data;
	struct sim_ioc ioc;
	long answer;

	if (_IOC_TYPE(command) != SAFEDMA_IOC_TYPE)
		return -ENOTTY;
	if (copy_from_user(&ioc, user, sizeof(ioc)))
		return -EFAULT;
	ioc.result = (struct safedma_result) {};

	if (sim_file_lock(file))
		return -EINTR;
	answer = sim_file_dispatch(file, command, &ioc);
	sim_file_unlock(file);
	return copy_to_user(&user->result, &ioc.result, sizeof(ioc.result)) ? -EFAULT : answer;
}

/* misc_deregister() waits for this, so the card is still registered. */
static int sim_node_open(struct inode *inode, struct file *filp)
{
	struct sim *sim = container_of(filp->private_data, struct sim, node);
	struct sim_file *file = kzalloc(sizeof(*file), GFP_KERNEL);

	if (!file)
		return -ENOMEM;
	file->sim = sim;
	file->card = safedma_card_get(sim->card);
	spin_lock_irq(&sim->driver_lock);
	list_add(&file->link, &sim->node_files);
	spin_unlock_irq(&sim->driver_lock);
	filp->private_data = file;
	return 0;
}

static int sim_node_release(struct inode *inode, struct file *filp)
{
	struct sim_file *file = filp->private_data;

	sim_file_unmap(file);
	spin_lock_irq(&file->sim->driver_lock);
	list_del(&file->link);
	spin_unlock_irq(&file->sim->driver_lock);
	safedma_card_put(file->card);
	kfree(file);
	return 0;
}

static const struct file_operations sim_node_operations = {
	.owner = THIS_MODULE,
	.open = sim_node_open,
	.release = sim_node_release,
	.read = sim_node_read,
	.write = sim_node_write,
	.llseek = no_seek_end_llseek,
	.unlocked_ioctl = sim_node_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static void sim_node_unregister(void *node)
{
	misc_deregister(node);
}

int devm_sim_node_register(struct sim *sim)
{
	sim->node = (struct miscdevice) {
		.minor = MISC_DYNAMIC_MINOR,
		.name = SIM_NODE_NAME,
		.fops = &sim_node_operations,
		.parent = sim->dev,
	};
	return misc_register(&sim->node) ?:
	       devm_add_action_or_reset(sim->dev, sim_node_unregister, &sim->node);
}
