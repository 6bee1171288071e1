/* SPDX-License-Identifier: MIT */
/* A job as it lies in a queue's slot. Buffers and kernels are the worker's handles. */
#ifndef PROTOCOL_COMMAND_H
#define PROTOCOL_COMMAND_H

#include "protocol/message.h"

enum command_type {
	COMMAND_NOTHING = 1,
	COMMAND_LAUNCH = 2,
	COMMAND_COPY = 3,
	COMMAND_FILL = 4,
	/* Holds the queue until another queue's job ends. */
	COMMAND_AWAIT = 5,
	/* Holds the queue until the library sets the slot's gate. */
	COMMAND_GATE = 6,
	/* From version 2. A fill whose value is the size of a pattern, which ends the command. */
	COMMAND_FILL_PATTERN = 7,
	/* From version 2. Serves a stream's chain until the library closes it. */
	COMMAND_CHAIN = 8,
};

enum command_flags {
	/* Report its end at once, and not with that of the jobs behind it. */
	COMMAND_REPORT = 1 << 0,
	COMMAND_TIMED = 1 << 1,
	/* Of a launch, from version 2, as is SAFEDMA_ARG_KIND_NULL. */
	COMMAND_COOPERATIVE = 1 << 2,
	/* A global offset ends the command. */
	COMMAND_OFFSET = 1 << 3,
};

struct command_argument {
	uint32_t kind; /* enum safedma_arg_kind */
	uint32_t buffer;
	/* Into the buffer; for a scalar, from the command's start. */
	uint64_t offset;
	uint64_t bytes;
};

struct command_launch {
	uint32_t kernel;
	uint32_t dimensions;
	/* 1 beyond the dimensions. */
	uint64_t global[3];
	uint32_t local[3];
	uint32_t argument_count;
};

struct command_place {
	uint32_t buffer;
	uint32_t reserved;
	uint64_t offset;
	uint64_t pitch;
};

struct command_copy {
	struct command_place to;
	struct command_place from;
	uint64_t row_bytes;
	uint64_t rows;
};

struct command_fill {
	uint32_t buffer;
	uint32_t value;
	uint64_t offset;
	uint64_t bytes;
};

struct command_await {
	uint64_t queue;
	uint64_t job;
};

#define COMMAND_SCALAR_ALIGNMENT 8

struct command {
	uint16_t type; /* enum command_type */
	uint16_t flags; /* enum command_flags */
	/* Only this many bytes count. */
	uint32_t size;
	/* A failure cancels the later jobs of its epoch. The first epoch is 1. */
	uint64_t epoch;
	union {
		struct command_launch launch;
		struct command_copy copy;
		struct command_fill fill;
		struct command_await await;
		/* The buffer that holds a struct shared_chain. */
		uint32_t chain;
	};
	/* A launch's scalars follow its last argument. */
	struct command_argument arguments[SAFEDMA_MAX_ARGS];
	char scalar_room[SAFEDMA_MAX_SCALAR_BYTES + SAFEDMA_MAX_ARGS * COMMAND_SCALAR_ALIGNMENT];
};

#define COMMAND_BASE_SIZE offsetof(struct command, arguments)
#define COMMAND_OFFSET_BYTES sizeof(uint64_t[3])

/* Adds @size bytes, for which the caller knows that there is room. */
void command_append(struct command *command, const void *bytes, size_t size);

/* Its last @size bytes. */
static inline const void *command_tail(const struct command *command, size_t size)
{
	return (const char *)command + command->size - size;
}

/*
 * Copies a slot that the client may still be writing, and then checks the copy: after it every
 * handle is within its table, and every scalar within the command. It does no I/O.
 */
__must_check int command_parse(struct command *command, const struct command *slot);

/* Turns this thread's error into that of a job which did not run, since @what failed with it. */
int error_dependency(const char *what);

#endif
