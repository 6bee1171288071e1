/* SPDX-License-Identifier: MIT */
/* A file to read from start to end: a regular file, a pipe, a device, or "-" for stdin. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include <stdbool.h>

#include "common/util.h"

/* All zero is a closed input. */
struct input {
	/* For messages: the path, or "standard input". */
	const char *name;
	int fd;
	/* Whether @size is known before the end is reached. */
	bool sized;
	uint64_t size;
	/* Bytes read so far. */
	uint64_t position;
};

/* @path must outlive the input. */
__must_check int input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Reads @length bytes; *@got is less only at the end of the file. */
__must_check int input_read(struct input *input, void *data, size_t length, size_t *got);

/* The same, where an early end is an error. */
__must_check int input_read_exact(struct input *input, void *data, size_t length);

/* Makes an unread input sized. A pipe is drained into memory for that. */
__must_check int input_measure(struct input *input);

/* The same, where @judge may refuse a long pipe for its first bytes. */
typedef int input_judge(const char *name, const void *start, size_t size);
__must_check int input_measure_if(struct input *input, input_judge *judge);

/* Reads all of @path into memory to free(), with a NUL after it. Refuses over @limit bytes. */
__must_check int input_load(const char *path, size_t limit, char **data, size_t *size);

#endif
