/* SPDX-License-Identifier: MIT */
/* Getting a worker, talking to it, and learning that it is lost. */
#ifndef LIB_COMPUTE_TETHER_H
#define LIB_COMPUTE_TETHER_H

#include "common/deadline.h"
#include "lib/compute/objects.h"

/* Asks the supervisor for a worker. Once one is granted, the device's info is that of @grant. */
__must_check int tether_acquire(struct safedma_device *device, const struct message_open *request,
				struct message_grant *grant);
void tether_release(struct safedma_device *device);

/* Gives the worker up, with this thread's error as the cause, which it returns. */
int tether_lose(struct safedma_device *device);

/* Takes note of a loss that the supervisor has announced. It costs no system call otherwise. */
void tether_refresh(struct safedma_device *device);

/* Sees that the device has a worker, getting a new one if need be. */
__must_check int tether_ensure(struct safedma_device *device);

/* Whether the present worker is that of @generation. */
static inline bool tether_is_current(const struct safedma_device *device, uint64_t generation)
{
	return device->tether.shared && device->tether.generation == generation;
}

/*
 * These need a worker. If it is lost meanwhile they fail its jobs, release the tether and return
 * the cause. A wait that lasts until @until_ns is -EAGAIN, and sets no error.
 */
__must_check int tether_wait(struct safedma_device *device, int fd, uint64_t until_ns);
__must_check int tether_send(struct safedma_device *device, const struct message *message);
__must_check int tether_receive(struct safedma_device *device, struct message *message,
				uint64_t until_ns);
__must_check int tether_call(struct safedma_device *device, struct message *message,
			     enum message_type reply_type);

/* Keeps the daemon's other clients off the present worker's device, or gives that up. */
__must_check int tether_reserve(struct safedma_device *device, bool wanted);

/* Writes a deadline @timeout_ns from now, or none for 0. Then tether_watch() what it returns. */
uint64_t deadline_publish(struct shared_deadline *deadline, uint64_t timeout_ns);
void tether_watch(struct safedma_device *device, uint64_t at_ns);

#endif
