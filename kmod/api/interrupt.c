// SPDX-License-Identifier: GPL-2.0-only
/* User interrupts. A line counts its interrupts, and each listener remembers how many it has seen. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/nospec.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "api/ioctl.h"

struct listener {
	struct safedma_card *card;
	unsigned int line;
	atomic64_t seen;
};

static struct safedma_interrupt_line *line_find(struct safedma_card *card, unsigned int index)
{
	const struct safedma_registers *registers = safedma_registers_of(card);

	if (index >= registers->nr_lines)
		return NULL;
	return &registers->lines[array_index_nospec(index, registers->nr_lines)];
}

void safedma_interrupt_raise(struct safedma_card *card, unsigned int index)
{
	struct safedma_interrupt_line *line = line_find(card, index);

	if (!line)
		return;
	atomic64_inc(&line->raised);
	wake_up_interruptible_poll(&line->wait, EPOLLIN | EPOLLRDNORM);
}

static bool line_has_news(const struct safedma_interrupt_line *line, const atomic64_t *seen)
{
	return atomic64_read(&line->raised) != atomic64_read(seen);
}

static bool card_gone(const struct safedma_card *card)
{
	return safedma_card_rule(card)->refusal == SAFEDMA_CODE_CARD_GONE;
}

/* A card that is not ready has its lines unmasked by restore(). */
static void line_unmask(struct safedma_card *card, unsigned int index)
{
	struct safedma_registers *registers = safedma_registers_of(card);

	if (!registers->unmask)
		return;
	down_read(&registers->gate);
	if (READ_ONCE(card->state) == SAFEDMA_STATE_READY)
		registers->unmask(card->driver_data, index);
	up_read(&registers->gate);
}

s64 safedma_interrupt_take(struct safedma_card *card, unsigned int index, atomic64_t *seen,
			   bool waits)
{
	struct safedma_interrupt_line *line = line_find(card, index);

	while (line) {
		s64 before = atomic64_read_acquire(seen);
		const s64 raised = atomic64_read(&line->raised);

		if (raised != before) {
			if (atomic64_try_cmpxchg(seen, &before, raised))
				return raised - before;
			continue;
		}
		if (card_gone(card))
			return -ENODEV;
		line_unmask(card, index);
		if (!waits)
			return -EAGAIN;
		if (wait_event_interruptible(line->wait, line_has_news(line, seen) || card_gone(card)))
			return -ERESTARTSYS;
	}
	return -ENOENT;
}

__poll_t safedma_interrupt_poll(struct safedma_card *card, unsigned int index,
				const atomic64_t *seen, struct file *file,
				struct poll_table_struct *table)
{
	struct safedma_interrupt_line *line = line_find(card, index);

	if (!line)
		return EPOLLERR;
	poll_wait(file, &line->wait, table);
	if (line_has_news(line, seen))
		return EPOLLIN | EPOLLRDNORM;
	line_unmask(card, index);
	return card_gone(card) ? EPOLLHUP : 0;
}

static ssize_t listener_read(struct file *file, char __user *to, size_t count, loff_t *offset)
{
	struct listener *listener = file->private_data;
	s64 raised;

	if (count < sizeof(raised))
		return -EINVAL;
	raised = safedma_interrupt_take(listener->card, listener->line, &listener->seen,
					!(file->f_flags & O_NONBLOCK));
	if (raised < 0)
		return raised;
	return copy_to_user(to, &raised, sizeof(raised)) ? -EFAULT : sizeof(raised);
}

static __poll_t listener_poll(struct file *file, poll_table *table)
{
	struct listener *listener = file->private_data;

	return safedma_interrupt_poll(listener->card, listener->line, &listener->seen, file, table);
}

static void listener_free(struct listener *listener)
{
	safedma_card_put(listener->card);
	kfree(listener);
}

static int listener_release(struct inode *inode, struct file *file)
{
	listener_free(file->private_data);
	return 0;
}

static const struct file_operations listener_operations = {
	.owner = THIS_MODULE,
	.read = listener_read,
	.poll = listener_poll,
	.release = listener_release,
};

static struct file *listener_open(struct safedma_card *card, unsigned int index)
{
	struct listener *listener = kmalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!listener)
		return NULL;
	listener->card = safedma_card_get(card);
	listener->line = index;
	atomic64_set(&listener->seen, atomic64_read(&line_find(card, index)->raised));
	file = anon_inode_getfile("[safedma-interrupt]", &listener_operations, listener, O_RDONLY);
	if (!IS_ERR(file))
		return file;
	listener_free(listener);
	return NULL;
}

int safedma_interrupt_ioctl_open(struct safedma_call *call)
{
	struct safedma_ioc_interrupt *args = &call->args.interrupt;
	struct safedma_card *card = call->client->card;
	struct file *file;
	int ret;

	if (!line_find(card, args->line))
		return safedma_fail_with(call->result, SAFEDMA_CODE_NO_INTERRUPT, args->line,
					 safedma_registers_of(card)->nr_lines);
	args->fd = get_unused_fd_flags(O_CLOEXEC);
	if (args->fd < 0)
		return safedma_fail(call->result, args->fd == -ENOMEM ? SAFEDMA_CODE_NO_MEMORY :
									SAFEDMA_CODE_MAX_DESCRIPTORS);
	file = listener_open(card, args->line);
	ret = file ? safedma_call_respond(call) : safedma_fail(call->result, SAFEDMA_CODE_NO_MEMORY);
	if (!ret) {
		fd_install(args->fd, file);
		return 0;
	}
	put_unused_fd(args->fd);
	if (file)
		fput(file);
	return ret;
}
