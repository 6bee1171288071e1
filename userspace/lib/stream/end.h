/* SPDX-License-Identifier: MIT */
/* One end of a stream, unless that is the caller. Only a blocking descriptor ever waits here. */
#ifndef LIB_STREAM_END_H
#define LIB_STREAM_END_H

#include <poll.h>

#include "lib/stream/pool.h"

#define END_NAME_SIZE sizeof(((struct safedma_stream_info *)NULL)->source)

/* What move() can return besides 0, for no news, and a negative errno. */
enum end_news {
	END_MOVED = 1,
	/* The source has no more. */
	END_EXHAUSTED = 2,
};

struct end;

struct end_ops {
	/* Both optional. The first makes the pool reachable, and the second lets data move. */
	int (*attach)(struct end *end);
	int (*start)(struct end *end);
	/*
	 * A source fills the pool's idle slots, and appends them to @done. A sink takes slots from
	 * @waiting, and appends them to @done once it has passed them on.
	 */
	int (*move)(struct end *end, struct slot_list *waiting, struct slot_list *done);
	/* Optional, for a source: hands the idle slots to the card. move() meets a failure again. */
	int (*refill)(struct end *end);
	/* For a source that is stopped: appends all that has come already. */
	int (*flush)(struct end *end, struct slot_list *done);
	/* Optional, for a sink that has passed on its last slot. */
	int (*finish)(struct end *end);
	/* Returns once nothing reaches the slots any more. */
	void (*close)(struct end *end);
};

struct end {
	const struct end_ops *ops;
	char name[END_NAME_SIZE];
	uint32_t flags; /* enum safedma_stream_info_flags */
	/* That a card needs of its slots; 0 for any other end. */
	uint32_t alignment;
	/* Of a regular file; otherwise 0. */
	dev_t file_device;
	ino_t file_inode;
	/* Set by the stream before attach(). */
	struct pool *pool;
	/* A card is to reach the slots' peer regions. */
	bool is_direct;

	/* After a move() with no news: what to sleep on, with an fd of -1 for nothing. */
	struct pollfd watch;
	/* When move() will fail for a timeout; 0 for never. */
	uint64_t due_ns;
	/* The card's count so far: of overruns at a source, and of underruns at a sink. */
	uint64_t lost;
};

struct end_options {
	const char *name;
	uint32_t direction; /* SAFEDMA_FROM_CARD for any source, and SAFEDMA_TO_CARD for any sink */
	/* -1 to open the name. */
	int fd;
	const char *channel;
	uint64_t card_offset;
	uint32_t window;
	/* UINT64_MAX for none. */
	uint64_t limit;
	uint64_t timeout_ns;
};

/* These leave *@end to be closed, on failure too, unless it is NULL. */
__must_check int end_file_open(const struct end_options *options, struct end **end);
__must_check int end_card_open(const struct end_options *options, struct end **end);

#endif
