/* SPDX-License-Identifier: GPL-2.0-only */
/* One ioctl in progress. */
#ifndef SAFEDMA_IOCTL_H
#define SAFEDMA_IOCTL_H

#include "api/node.h"

struct safedma_call {
	struct safedma_session *session;
	/* The session's. */
	struct safedma_client *client;
	void __user *user;
	/* How much of the struct both sides know. */
	size_t size;
	bool responded;
	/* The failure is a transfer's, and has had its event. */
	bool reported;
	/* The header's own, for handlers to fill. */
	struct safedma_result *result;

	union {
		struct safedma_header header;
		struct safedma_ioc_region region;
		struct safedma_ioc_release release;
		struct safedma_ioc_mapping mapping;
		struct safedma_ioc_card_info card_info;
		struct safedma_ioc_channel_info channel_info;
		struct safedma_ioc_window_info window_info;
		struct safedma_ioc_claim claim;
		struct safedma_ioc_channel channel;
		struct safedma_ioc_submit submit;
		struct safedma_ioc_reap reap;
		struct safedma_ioc_cancel cancel;
		struct safedma_ioc_oneshot oneshot;
		struct safedma_ioc_ring ring;
		struct safedma_ioc_slot slot;
		struct safedma_ioc_registers_info registers_info;
		struct safedma_ioc_register register_access;
		struct safedma_ioc_interrupt interrupt;
	} args;
};

long safedma_ioctl(struct file *file, unsigned int command, unsigned long argument);

/* Copies the struct back early, for a handler that must undo its work if that fails. */
int __must_check safedma_call_respond(struct safedma_call *call);

int __must_check safedma_struct_check_size(size_t their_size, size_t min_size, size_t our_size,
					   struct safedma_result *result);

/* Reads a struct that may have grown, or that may be from before it grew. */
int __must_check safedma_struct_read(void *ours, size_t our_size, size_t min_size,
				     const void __user *theirs, size_t their_size,
				     struct safedma_result *result);

/* The handlers in handle.c. */
int __must_check safedma_handle_create_region(struct safedma_call *call);
int __must_check safedma_handle_release_region(struct safedma_call *call);
int __must_check safedma_handle_create_mapping(struct safedma_call *call);
int __must_check safedma_handle_release_mapping(struct safedma_call *call);
int __must_check safedma_info_card(struct safedma_call *call);
int __must_check safedma_info_channel(struct safedma_call *call);
int __must_check safedma_info_window(struct safedma_call *call);

/* Those in channel.c. */
int __must_check safedma_ioctl_claim(struct safedma_call *call);
int __must_check safedma_ioctl_release_channel(struct safedma_call *call);
int __must_check safedma_ioctl_submit(struct safedma_call *call);
int __must_check safedma_ioctl_reap(struct safedma_call *call);
int __must_check safedma_ioctl_cancel(struct safedma_call *call);
int __must_check safedma_ioctl_oneshot(struct safedma_call *call);
int __must_check safedma_ioctl_create_ring(struct safedma_call *call);
int __must_check safedma_ioctl_release_ring(struct safedma_call *call);
int __must_check safedma_ioctl_take(struct safedma_call *call);
int __must_check safedma_ioctl_give(struct safedma_call *call);

/* Those in registers.c and interrupt.c. */
int __must_check safedma_registers_ioctl_info(struct safedma_call *call);
int __must_check safedma_registers_ioctl_read(struct safedma_call *call);
int __must_check safedma_registers_ioctl_write(struct safedma_call *call);
int __must_check safedma_interrupt_ioctl_open(struct safedma_call *call);

#endif
