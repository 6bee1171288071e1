/* SPDX-License-Identifier: MIT */
/* The two XDMA designs of a guest with '--card xdma --card xdma-stream', and their model's knobs. */
#ifndef TESTS_XDMA_H
#define TESTS_XDMA_H

#include <fcntl.h>
#include <linux/aio_abi.h>

#include "../../kmod/cards/xdma/ioctl.h"
#include "child.h"
#include "mapped_channel.h"
#include "vm/models/xdma/knobs.h"

enum {
	H2C,
	C2H
};

extern const struct subject xdma_memory, xdma_stream;

#define assert_errno(call, errnum)               \
	do {                                     \
		assert_int_equal(call, -1);      \
		assert_int_equal(errno, errnum); \
	} while (0)

#define xdma_set(parameter, text) guest_set("safedma_xdma", parameter, text)

volatile uint32_t *xdma_knobs(const struct subject *design, size_t page);
#define card_knob(design, knob) (xdma_knobs(design, XDMA_CARD_KNOBS)[knob])
#define engine_knob(design, c2h, channel, knob) \
	(xdma_knobs(design, XDMA_ENGINE_KNOBS(c2h, channel))[knob])

/* @name is a node's, such as "c2h_0". The first gives -1 and errno on failure. */
int xdma_try_open(const struct subject *design, const char *name, int flags);
int xdma_open(const struct subject *design, const char *name, int flags);
void xdma_rebind(const struct subject *design);

/* Fresh bytes go through the nodes of channel @number, and come back. */
void xdma_assert_works(const struct subject *design, unsigned int number);

/* A handler that does nothing runs after @ms, and then each @ms again. 0 ends that. */
void xdma_signal_every(unsigned int ms);

/* The kernel's AIO, one request at a time. Reaping gives the next result. */
aio_context_t aio_open(void);
void aio_submit(aio_context_t context, struct iocb *request);
struct iocb aio_request(int fd, int operation, void *data, size_t bytes, off_t offset);
int64_t aio_reap(aio_context_t context);

/* One request through a new io_uring, which is returned. Reaping gives its result. */
int uring_submit(int fd, int operation, void *data, size_t bytes, off_t offset);
int uring_reap(int ring);

/* A test in a child. The model must see no misuse and no stray access, and is put back after it. */
int xdma_teardown(void **state);
#define xdma_test(test)                                                          \
	{                                                                        \
#test, child_test_run, NULL, xdma_teardown, &(struct child_test) \
		{                                                                \
			test                                                     \
		}                                                                \
	}

#endif
