/* SPDX-License-Identifier: GPL-2.0-only */
/* A bridge makes one safedma card of some channels of one dmaengine driver, its provider. */
#ifndef SAFEDMA_DMAENGINE_BRIDGE_H
#define SAFEDMA_DMAENGINE_BRIDGE_H

#include <linux/dmaengine.h>
#include <linux/platform_device.h>
#include <linux/safedma.h>
#include <linux/scatterlist.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#define BRIDGE_MAX_CHANNELS 16
#define BRIDGE_QUEUE_DEPTH 16
/* A copy takes a descriptor for each, and zynqmp_dma has 32 for this piece and the last. */
#define BRIDGE_MAX_SEGMENTS 16

enum bridge_mode {
	/* A slave channel that is wired to its peripheral. */
	BRIDGE_STREAM,
	/* A slave channel on one register. */
	BRIDGE_FIFO,
	/* A slave channel whose address advances through the card's own address space. */
	BRIDGE_ADVANCING,
	/* A memcpy channel, with the window at one end. */
	BRIDGE_COPY,
};

/* A piece, kept here because it may outlast the stop() that ends its description. */
struct bridge_job {
	/* 0 once safedma expects no completion. */
	u64 ticket;
	u64 address;
	u32 length;
	bool to_card;
	unsigned int nr_segments;
	struct scatterlist segments[BRIDGE_MAX_SEGMENTS];
};

struct bridge_channel {
	struct bridge *bridge;
	struct dma_chan *chan;
	const char *name;
	enum bridge_mode mode;
	unsigned int directions;

	/* Guards the rest. It is never held around a call of the provider. */
	spinlock_t lock;
	/* A circle of @count jobs from @first on. The provider has the first, and no other. */
	struct bridge_job jobs[BRIDGE_QUEUE_DEPTH];
	unsigned int first;
	unsigned int count;
	/* Our code stays while the provider may call back. */
	bool pins_module;
	/* The first job: whether it is still being handed over, and what its descriptors have said. */
	bool starting;
	unsigned int unfinished;
	int error;
	u32 residue;
	wait_queue_head_t changed;
};

struct bridge {
	struct device *dev;
	struct device *dma_device;
	struct safedma_card *card;
	struct bridge_channel *channels[BRIDGE_MAX_CHANNELS];
	unsigned int nr_channels;

	/* The window, or with a size of 0 none. Copies reach it at @mapped. */
	u64 base;
	u64 size;
	dma_addr_t mapped;
	bool is_mapped;

	bool trusts_terminate;
	/* Until then, an engine may still run a descriptor of an earlier binding. */
	bool registered;
	/* The card is quarantined for a descriptor that may yet complete. */
	bool overdue;
	struct delayed_work watch;
};

/* channel.c */
void bridge_channel_init(struct bridge_channel *channel);
int bridge_channel_configure(struct bridge_channel *channel, u64 address);
int bridge_channel_submit(void *driver_data, const struct safedma_piece *piece);
int bridge_channel_stop(void *driver_data, unsigned int index);
bool bridge_channel_is_idle(struct bridge_channel *channel);
/* Once the provider's channel has been released. */
void bridge_channel_expect_no_call(struct bridge_channel *channel);

/* card.c */
int bridge_probe(struct platform_device *device);

/* adoption.c: logs the reason, keeps it for `safedma card adopt`, and returns @error. */
__printf(3, 4) int bridge_refuse(struct bridge *bridge, int error, const char *format, ...);

#endif
