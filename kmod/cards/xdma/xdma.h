/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The driver has two halves. main.c, engine.c and interrupt.c work the hardware, and stop when the
 * card is withdrawn. The other files are the /dev/xdmaN_* nodes, which are a client of safedma like
 * any program. They reach the card only through it, so an open file may outlive the card.
 */
#ifndef XDMA_H
#define XDMA_H

#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/pci.h>
#include <linux/safedma.h>
#include <linux/workqueue.h>

#include "hardware.h"

#define XDMA_MAX_CARDS 64
#define XDMA_MAX_DEPTH 256
#define XDMA_MAX_ENGINES (2 * XDMA_CHANNELS_EACH_WAY)

/* The hint of a transfer that the engine repeats until it is stopped. */
#define XDMA_HINT_REPEAT 1

enum xdma_bar { XDMA_BAR_USER, XDMA_BAR_CONTROL, XDMA_BAR_BYPASS, XDMA_BARS };

/* A piece that the engine has been given. Its descriptors lie in the slot of the same number. */
struct xdma_slot {
	u64 ticket;
	u32 bytes;
	u32 descriptors;
	bool fixed;
	bool repeats;
};

struct xdma_engine {
	struct xdma *xdma;
	void __iomem *registers;
	/* safedma's channel, which is also the engine's bit and vector among the interrupts. */
	unsigned int index;
	unsigned int number;
	bool to_host;
	bool stream;
	/* It runs on from piece to piece, and does not stop after each. */
	bool credits;
	/* Of addresses, by whether the card's is fixed. If so, it holds for lengths too. */
	u8 alignment[2];
	char name[8];

	unsigned int depth;
	unsigned int slot_descriptors;
	struct xdma_descriptor *descriptors;
	/* Only a C2H stream writes them, so elsewhere they are zeroes. */
	struct xdma_receipt *receipts;
	dma_addr_t descriptors_address;
	dma_addr_t receipts_address;
	struct delayed_work poller;
	ktime_t submit_time;

	/* Guards the rest, and the channel's registers. */
	spinlock_t lock;
	enum { XDMA_IDLE, XDMA_RUNNING, XDMA_HALTING, XDMA_STOPPING } state;
	struct xdma_slot slots[XDMA_MAX_DEPTH];
	unsigned int oldest;
	unsigned int queued;
	/* Since Run was set: the card's count of descriptors, those of ended pieces, and any errors. */
	u32 completed;
	u32 retired;
	u32 errors;
	/* Whether the piece that ended last did so within a packet, and whether it began in one. */
	bool mid_packet;
	bool began_mid_packet;
	/* No piece has come since stop() or an error, so the next begins a packet. */
	bool stopped;
};

/* What the files that are open on one h2c or c2h node share. */
struct xdma_channel {
	const struct xdma_engine *engine;
	struct safedma_port *port;
	struct safedma_claim *claim;
	bool fixed;
	bool by_packet;

	/* Guards the rest. */
	struct mutex lock;
	unsigned int files;
	const struct file *measurer;
	struct safedma_io measurement;
	struct completion measurement_over;
};

struct xdma {
	/* The binding holds one, and so does each open file. */
	struct kref refs;
	struct pci_dev *pci;
	struct safedma_card *card;
	void __iomem *registers;
	/* The index of each BAR's register window, or -1. */
	int windows[XDMA_BARS];
	/* The card address at which the memory window starts. */
	u64 base;
	bool polled;
	bool offline;
	/* Held by the handler that all interrupts share, and to set the next. */
	spinlock_t interrupt_lock;
	bool muted;

	unsigned int nr_engines;
	struct xdma_engine engines[XDMA_MAX_ENGINES];

	/* N of xdmaN. */
	u32 index;
	struct xdma_channel channels[XDMA_MAX_ENGINES];
	struct xdma_line {
		struct xdma *xdma;
		/* How many of its interrupts the node has given out. */
		atomic64_t seen;
	} lines[XDMA_USER_INTERRUPTS];
	/* Keeps one JTAG scan from another. */
	struct mutex jtag_lock;
};

/* main.c */
void xdma_put(void *xdma);
int xdma_set_offline(struct xdma *xdma, bool offline);

/* engine.c */
bool xdma_engine_find(struct xdma *xdma, bool to_host, unsigned int number,
		      struct safedma_channel_config *config);
int xdma_engine_alloc(struct xdma_engine *engine);
int xdma_engine_prepare(struct xdma_engine *engine);
void xdma_engine_service(struct xdma_engine *engine);
int xdma_engine_stop(void *driver_data, unsigned int channel);

/* interrupt.c */
int xdma_interrupts_request(struct xdma *xdma);
void xdma_interrupts_enable(struct xdma *xdma);
void xdma_mute(void *driver_data);
void xdma_interrupt_unmask(void *driver_data, unsigned int line);

/* node.c */
loff_t xdma_node_seek(struct file *file, loff_t offset, int whence);
int xdma_nodes_add(struct xdma *xdma);
int xdma_nodes_init(void);
void xdma_nodes_uninit(void);

/* channel.c. A channel's file has the channel as its private data. */
extern const struct file_operations xdma_channel_operations;
int xdma_channel_init(struct xdma_channel *channel, const struct xdma_engine *engine);

static inline unsigned int xdma_direction(const struct xdma_engine *engine)
{
	return engine->to_host ? SAFEDMA_FROM_CARD : SAFEDMA_TO_CARD;
}

/* Of the channel's block in the control BAR. */
static inline unsigned int xdma_engine_offset(const struct xdma_engine *engine)
{
	return XDMA_BLOCK(engine->to_host, engine->number);
}

#endif
