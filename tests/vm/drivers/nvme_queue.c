// SPDX-License-Identifier: GPL-2.0-only
/* Queue pairs, and the I/O queues that carry pieces on them. */
#include <linux/interrupt.h>
#include <linux/module.h>

#include "nvme_card.h"

#define HOLD_POLL_MS	10

static bool hold;
module_param(hold, bool, 0644);
MODULE_PARM_DESC(hold, "Keep commands from the card, so that their pieces stay in flight");

int queue_pair_init(struct queue_pair *pair, struct nvme_card *nvme, u16 id)
{
	pair->id = id;
	pair->tail_doorbell = nvme->registers + NVME_REG_DBS + 2 * id * sizeof(u32);
	pair->head_doorbell = pair->tail_doorbell + sizeof(u32);
	pair->commands = safedma_descriptors_alloc(nvme->card,
						   PAIR_ENTRIES * sizeof(*pair->commands),
						   &pair->commands_address);
	pair->completions = safedma_descriptors_alloc(nvme->card,
						      PAIR_ENTRIES * sizeof(*pair->completions),
						      &pair->completions_address);
	return pair->commands && pair->completions ? 0 : -ENOMEM;
}

void queue_pair_rewind(struct queue_pair *pair)
{
	pair->tail = 0;
	pair->head = 0;
	pair->phase = 1;
	memset(pair->completions, 0, PAIR_ENTRIES * sizeof(*pair->completions));
}

void queue_pair_push(struct queue_pair *pair, const struct nvme_command *command)
{
	pair->commands[pair->tail] = *command;
	pair->tail = (pair->tail + 1) % PAIR_ENTRIES;
}

bool queue_pair_pop(struct queue_pair *pair, u16 *command_id, int *error)
{
	const struct nvme_completion *completion = &pair->completions[pair->head];
	u16 status = le16_to_cpu(READ_ONCE(completion->status));

	if ((status & 1) != pair->phase)
		return false;
	dma_rmb();
	*command_id = completion->command_id;
	*error = status >> 1 ? -EIO : 0;

	pair->head = (pair->head + 1) % PAIR_ENTRIES;
	if (!pair->head)
		pair->phase ^= 1;
	writel(pair->head, pair->head_doorbell);
	return true;
}

static void io_queue_wake(struct io_queue *queue, long outcome)
{
	WRITE_ONCE(queue->outcome, outcome);
	complete(&queue->ended);
}

static irqreturn_t io_queue_interrupt(int irq, void *data)
{
	struct io_queue *queue = data;
	int error;
	u16 id;

	spin_lock(&queue->lock);
	while (queue->running && queue_pair_pop(&queue->pair, &id, &error)) {
		struct queue_slot *slot = &queue->slots[id % CARD_QUEUE_DEPTH];

		if (!queue->waits_alone)
			safedma_complete(queue->nvme->card, slot->ticket, error,
					 error ? 0 : slot->length);
		io_queue_wake(queue, error ?: (long)slot->length);
		slot->ticket = 0;
	}
	spin_unlock(&queue->lock);
	return IRQ_HANDLED;
}

static void io_queue_ring(struct io_queue *queue)
{
	lockdep_assert_held(&queue->lock);

	if (READ_ONCE(hold))
		schedule_delayed_work(&queue->doorbell, msecs_to_jiffies(HOLD_POLL_MS));
	else
		writel(queue->pair.tail, queue->pair.tail_doorbell);
}

static void io_queue_ring_late(struct work_struct *work)
{
	struct io_queue *queue = container_of(work, struct io_queue, doorbell.work);

	spin_lock_irq(&queue->lock);
	if (queue->running)
		io_queue_ring(queue);
	spin_unlock_irq(&queue->lock);
}

static void io_queue_cancel_ring(void *data)
{
	struct io_queue *queue = data;

	cancel_delayed_work_sync(&queue->doorbell);
}

int io_queue_init(struct nvme_card *nvme, unsigned int channel)
{
	struct io_queue *queue = &nvme->queues[channel];
	struct device *dev = &nvme->pci->dev;
	int error;

	queue->lists = safedma_descriptors_alloc(nvme->card,
						 CARD_QUEUE_DEPTH * sizeof(*queue->lists),
						 &queue->lists_address);
	if (!queue->lists)
		return -ENOMEM;
	error = queue_pair_init(&queue->pair, nvme, channel + 1);
	if (error)
		return error;
	INIT_DELAYED_WORK(&queue->doorbell, io_queue_ring_late);
	error = devm_add_action(dev, io_queue_cancel_ring, queue);
	if (error)
		return error;
	return devm_request_irq(dev, pci_irq_vector(nvme->pci, queue->pair.id), io_queue_interrupt,
				0, KBUILD_MODNAME, queue);
}

static int io_queue_create(struct io_queue *queue)
{
	struct queue_pair *pair = &queue->pair;
	const struct nvme_command completions = { .create_cq = {
		.opcode = nvme_admin_create_cq,
		.prp1 = cpu_to_le64(pair->completions_address),
		.cqid = cpu_to_le16(pair->id),
		.qsize = cpu_to_le16(PAIR_ENTRIES - 1),
		.cq_flags = cpu_to_le16(NVME_QUEUE_PHYS_CONTIG | NVME_CQ_IRQ_ENABLED),
		.irq_vector = cpu_to_le16(pair->id),
	} };
	const struct nvme_command commands = { .create_sq = {
		.opcode = nvme_admin_create_sq,
		.prp1 = cpu_to_le64(pair->commands_address),
		.sqid = cpu_to_le16(pair->id),
		.qsize = cpu_to_le16(PAIR_ENTRIES - 1),
		.sq_flags = cpu_to_le16(NVME_QUEUE_PHYS_CONTIG),
		.cqid = cpu_to_le16(pair->id),
	} };
	int error;

	queue_pair_rewind(pair);
	queue->created = true;
	error = controller_ask(queue->nvme, &completions) ?: controller_ask(queue->nvme, &commands);
	if (error)
		return error;

	spin_lock_irq(&queue->lock);
	queue->running = true;
	spin_unlock_irq(&queue->lock);
	return 0;
}

static void io_queue_push(struct io_queue *queue, u16 id, const struct safedma_piece *piece)
{
	const struct nvme_command command = { .rw = {
		.opcode = piece->direction == SAFEDMA_TO_CARD ? nvme_cmd_write : nvme_cmd_read,
		.flags = NVME_CMD_SGL_METABUF,
		.command_id = id,
		.nsid = cpu_to_le32(CARD_NAMESPACE),
		.dptr.sgl = {
			.addr = cpu_to_le64(queue->lists_address + id * sizeof(*queue->lists)),
			.length = cpu_to_le32(piece->nr_segments * sizeof(struct nvme_sgl_desc)),
			.type = NVME_SGL_FMT_LAST_SEG_DESC << 4,
		},
		.slba = cpu_to_le64(piece->card_offset >> CARD_BLOCK_SHIFT),
		.length = cpu_to_le16((piece->length >> CARD_BLOCK_SHIFT) - 1),
	} };
	unsigned int i;

	for (i = 0; i < piece->nr_segments; i++)
		queue->lists[id][i] = (struct nvme_sgl_desc) {
			.addr = cpu_to_le64(piece->segments[i].address),
			.length = cpu_to_le32(piece->segments[i].length),
			.type = NVME_SGL_FMT_DATA_DESC << 4,
		};
	queue->slots[id] = (struct queue_slot) { .ticket = piece->ticket, .length = piece->length };
	queue_pair_push(&queue->pair, &command);
}

/* A stop deletes the pair, and the next piece creates it again. */
int io_queue_submit(struct io_queue *queue, const struct safedma_piece *piece)
{
	int error = queue->running ? 0 : io_queue_create(queue);
	u16 id = 0;

	if (error)
		return error;

	spin_lock_irq(&queue->lock);
	while (id < CARD_QUEUE_DEPTH && queue->slots[id].ticket)
		id++;
	if (id < CARD_QUEUE_DEPTH) {
		io_queue_push(queue, id, piece);
		io_queue_ring(queue);
	} else {
		error = -ENOSPC;
	}
	spin_unlock_irq(&queue->lock);
	return error;
}

void io_queue_forget(struct io_queue *queue)
{
	spin_lock_irq(&queue->lock);
	queue->running = false;
	memset(queue->slots, 0, sizeof(queue->slots));
	io_queue_wake(queue, -ECONNRESET);
	spin_unlock_irq(&queue->lock);
}

/* The controller answers a deletion only when each of the queue's commands has ended. */
int io_queue_delete(struct io_queue *queue)
{
	struct nvme_command command = { .delete_queue.qid = cpu_to_le16(queue->pair.id) };
	int error;

	if (!queue->created)
		return READ_ONCE(queue->nvme->admin_stuck) ? -EIO : 0;

	command.delete_queue.opcode = nvme_admin_delete_sq;
	error = controller_ask(queue->nvme, &command);
	if (error)
		return error;
	command.delete_queue.opcode = nvme_admin_delete_cq;
	error = controller_ask(queue->nvme, &command);
	if (!error)
		queue->created = false;
	return error;
}
