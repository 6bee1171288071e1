/* SPDX-License-Identifier: GPL-2.0-only */
/* A channel as a driver's own node reads and writes it. port.c and relay.c share this. */
#ifndef SAFEDMA_PORT_H
#define SAFEDMA_PORT_H

#include <linux/fs.h>
#include <linux/safedma.h>

struct safedma_relay {
	/* These belong to the first of the calls. */
	struct safedma_relay_buffer {
		struct safedma_mapping *mapping;
		void *memory;
		size_t size;
	} buffers[2];
	/* The buffer that was submitted last, in this transfer, whose result no read has taken yet. */
	unsigned int latest;
	struct safedma_io io;
	bool uncollected;
	const void *unread;
	size_t unread_bytes;
	bool unread_ends_packet;
	/* That transfer left its packet open, which began when the card had climbed so often. */
	bool packet_open;
	unsigned int climbs;

	/* Guards the rest. */
	spinlock_t lock;
	struct list_head calls;
	bool in_flight;
	unsigned long progress_time;
	wait_queue_head_t wait;
};

struct safedma_port {
	struct safedma_card *card;
	unsigned int channel;
	unsigned int direction;
	unsigned int flags;
	u32 alignment;
	int (*errno_of)(const struct safedma_result *result);
	struct safedma_relay relay;

	/* Guards the rest. The claim is constant while a file is open. */
	struct mutex lock;
	unsigned int files;
	struct safedma_claim *claim;
};

/* @cancel finds @call as the iocb's private data. It cannot run once the iocb is completed. */
void safedma_port_allow_cancel(struct kiocb *iocb, void *call, int (*cancel)(struct kiocb *iocb));

void safedma_relay_init(struct safedma_relay *relay);
int __must_check safedma_relay_open(struct safedma_port *port);
ssize_t safedma_relay_run(struct safedma_port *port, const struct safedma_io *io);
ssize_t safedma_relay_queue(struct safedma_port *port, struct kiocb *iocb,
			    const struct safedma_io *io);
void safedma_relay_uninit(struct safedma_relay *relay);

#endif
