/* SPDX-License-Identifier: GPL-2.0-only */
/* What user space sees of the module: its nodes and their open files, sysfs and netlink. */
#ifndef SAFEDMA_NODE_H
#define SAFEDMA_NODE_H

#include <linux/cdev.h>
#include <linux/fs.h>
#include <linux/xarray.h>

#include "api/registers.h"
#include "engine/client.h"

/* A card as it is allocated. It has a node in /dev/safedma while it is published. */
struct safedma_node {
	struct safedma_engines engines;
	/* What its driver was built with. */
	unsigned int api_version;
	struct cdev cdev;
	struct safedma_registers registers;
	/* Guards the list. */
	struct mutex lock;
	struct list_head sessions;
};

static inline struct safedma_node *safedma_node_of(const struct safedma_card *card)
{
	return container_of(card, struct safedma_node, engines.card);
}

static inline struct safedma_registers *safedma_registers_of(const struct safedma_card *card)
{
	return &safedma_node_of(card)->registers;
}

/* The card that a driver registered for @dev, or NULL. The caller holds the device lock. */
struct safedma_card *safedma_card_of(struct device *dev);

/* A card without a DMA engine has had no masks set, and needs no memory. */
static inline int __must_check safedma_card_check_mapping(const struct safedma_card *card,
							  struct safedma_result *result)
{
	return safedma_card_does_dma(card) ? safedma_card_check(card, result) :
					     safedma_fail(result, SAFEDMA_CODE_NO_CHANNEL);
}

/* Reports that the calling process was refused. @card may be NULL. */
static inline void safedma_card_refused(const struct safedma_card *card,
					const struct safedma_result *result)
{
	safedma_event_refused(card ? &card->source : NULL, result);
}

/* Ends a driver's call whose failure no transfer has reported, and returns its errno. */
int safedma_vendor_finish(const struct safedma_card *card, const struct safedma_result *ours,
			  struct safedma_result *theirs);

int __must_check safedma_node_init(void);
void safedma_node_uninit(void);

int __must_check safedma_node_add(struct safedma_card *card);
void safedma_node_remove(struct safedma_card *card);

/* NULL for the control node. */
struct safedma_card *safedma_node_card(const struct inode *inode);

/* For struct safedma_card_hooks. */
void safedma_node_state_changed(struct safedma_card *card);

/* An open node, and what belongs to it. */
struct safedma_session {
	struct safedma_client client;
	struct list_head card_node;
	struct xarray regions;
	struct xarray mappings;
};

extern const struct file_operations safedma_session_operations;

bool safedma_session_open_both_ways(const struct file *file);

/* What poll() gives. */
__poll_t safedma_session_events(struct safedma_session *session);

/* Each returns a reference. */
struct safedma_region *__must_check safedma_session_region(int fd, u32 id,
							   struct safedma_result *result);
struct safedma_mapping *__must_check safedma_session_mapping(struct safedma_session *session, u32 id,
							     struct safedma_result *result);

/* What /sys/class/safedma shows. */
extern const struct attribute_group *safedma_card_groups[];
extern const struct attribute_group *safedma_control_groups[];

int __must_check safedma_netlink_init(void);
void safedma_netlink_uninit(void);

/* Fails only without memory. A listener that falls behind sees a gap in @sequence. */
int __must_check safedma_netlink_send_event(const struct safedma_event *event, u64 sequence);

#endif
