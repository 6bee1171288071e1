// SPDX-License-Identifier: GPL-2.0-only
/* The last channel in the library tier: a file in debugfs that one process at a time may read. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "nvme_card.h"

#define WAIT_SECONDS	120

static int node_start(void *context, const struct safedma_piece *piece)
{
	struct io_queue *queue = context;

	reinit_completion(&queue->ended);
	return io_queue_submit(queue, piece);
}

static long node_wait(void *context)
{
	struct io_queue *queue = context;
	long left = wait_for_completion_killable_timeout(&queue->ended, WAIT_SECONDS * HZ);

	return left > 0 ? READ_ONCE(queue->outcome) : left ?: -ETIMEDOUT;
}

struct safedma_check_config node_lend(struct nvme_card *nvme)
{
	struct io_queue *queue = &nvme->queues[CARD_LIBRARY_CHANNEL];

	queue->waits_alone = true;
	return (struct safedma_check_config){ node_start, node_wait, queue };
}

static ssize_t node_read(struct file *file, char __user *buffer, size_t length, loff_t *position)
{
	struct nvme_card *nvme = file->private_data;
	const struct safedma_request request = {
		.channel = CARD_LIBRARY_CHANNEL,
		.direction = SAFEDMA_FROM_CARD,
		.length = length,
		.card_offset = *position,
		.start = node_start,
		.wait = node_wait,
		.context = &nvme->queues[CARD_LIBRARY_CHANNEL],
	};
	ssize_t moved = safedma_oneshot(nvme->card, buffer, &request, NULL);

	if (moved > 0)
		*position += moved;
	return moved;
}

static const struct file_operations node_operations = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.read = node_read,
};

/* It waits for a reader, whom withdrawing the card has woken by then. */
static void node_remove(void *file)
{
	debugfs_remove(file);
}

int devm_node_create(struct nvme_card *nvme)
{
	return devm_add_action_or_reset(&nvme->pci->dev, node_remove,
					debugfs_create_file(KBUILD_MODNAME, 0400, NULL, nvme,
							    &node_operations));
}
