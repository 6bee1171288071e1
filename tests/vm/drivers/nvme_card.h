/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * QEMU's NVMe controller as a scatter-gather card. A channel is an I/O queue pair, a piece is one
 * read or write command, and the window is the namespace.
 */
#ifndef NVME_CARD_H
#define NVME_CARD_H

#include <linux/completion.h>
#include <linux/io.h>
#include <linux/mutex.h>
#include <linux/nvme.h>
#include <linux/pci.h>
#include <linux/safedma.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#define CARD_CHANNELS		4
#define CARD_LIBRARY_CHANNEL	(CARD_CHANNELS - 1)
#define CARD_QUEUE_DEPTH	8
#define CARD_MAX_SEGMENTS	100
#define CARD_MAX_PIECE_BYTES	SZ_512K
#define CARD_BLOCK_SHIFT	9
#define CARD_NAMESPACE		1
#define PAIR_ENTRIES		(2 * CARD_QUEUE_DEPTH)

/* A submission queue and its completion queue. Pair 0 is the admin pair. */
struct queue_pair {
	u16 id;
	u16 tail;
	u16 head;
	u16 phase;
	void __iomem *tail_doorbell;
	void __iomem *head_doorbell;
	struct nvme_command *commands;
	struct nvme_completion *completions;
	dma_addr_t commands_address;
	dma_addr_t completions_address;
};

struct queue_slot {
	u64 ticket;	/* 0 while the slot is free */
	u32 length;
};

struct io_queue {
	struct nvme_card *nvme;
	bool created;	/* the controller may have the pair; only callbacks use this */
	struct nvme_sgl_desc (*lists)[CARD_MAX_SEGMENTS];
	dma_addr_t lists_address;
	struct delayed_work doorbell;
	struct completion ended;	/* for the library tier: a piece has, with this outcome */
	long outcome;
	bool waits_alone;	/* safedma hears of that only through wait() */

	spinlock_t lock;	/* guards what follows */
	bool running;
	struct queue_pair pair;
	struct queue_slot slots[CARD_QUEUE_DEPTH];
};

struct nvme_card {
	struct pci_dev *pci;
	struct safedma_card *card;
	void __iomem *registers;
	struct io_queue queues[CARD_CHANNELS];

	struct mutex admin_lock;	/* guards what follows */
	struct queue_pair admin;
	bool admin_stuck;	/* a command went unanswered, so only a reset proves anything */
};

int queue_pair_init(struct queue_pair *pair, struct nvme_card *nvme, u16 id);
void queue_pair_rewind(struct queue_pair *pair);
void queue_pair_push(struct queue_pair *pair, const struct nvme_command *command);
bool queue_pair_pop(struct queue_pair *pair, u16 *command_id, int *error);

int io_queue_init(struct nvme_card *nvme, unsigned int channel);
int io_queue_submit(struct io_queue *queue, const struct safedma_piece *piece);
void io_queue_forget(struct io_queue *queue);
int io_queue_delete(struct io_queue *queue);

struct safedma_check_config node_lend(struct nvme_card *nvme);
int devm_node_create(struct nvme_card *nvme);

int controller_disable(struct nvme_card *nvme);
int controller_enable(struct nvme_card *nvme);
int controller_ask(struct nvme_card *nvme, const struct nvme_command *command);
int controller_identify(struct nvme_card *nvme, u64 *namespace_bytes);

#endif
