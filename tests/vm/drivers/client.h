/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLIENT_H
#define CLIENT_H

#include <linux/irq_work.h>
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/spinlock.h>

#include "client_user.h"

struct client_report {
	u64 ticket;
	int error;
	u32 bytes;
};

struct client {
	struct safedma_card *card;
	struct device *dma_device;
	struct miscdevice node;
	struct irq_work interrupt;
	u8 *memory;

	spinlock_t lock;	/* guards what follows */
	bool hold;
	u32 pieces_until_failure;
	/* Fixed and stream pieces follow each other from the start of the memory. */
	u32 fifo_position;
	struct client_log log;
	DECLARE_KFIFO(reports[CLIENT_NR_CHANNELS], struct client_report, CLIENT_DEPTH);
};

int devm_client_node_register(struct device *dev, struct client *client);

#endif
