/* SPDX-License-Identifier: MIT */
/* What every command does beside a running stream: it stops it at a signal, and says how it goes. */
#ifndef CLI_STREAM_WATCH_H
#define CLI_STREAM_WATCH_H

#include <jansson.h>
#include <safedma/stream.h>

#include "common/util.h"

#define STREAM_CARD_NAME_SIZE 16

/* Any name that a card has becomes "cardN", which is also the name of its paired device. */
__must_check int stream_card_name(const char *given, char name[STREAM_CARD_NAME_SIZE]);

/* A first SIGINT or SIGTERM then stops @stream in good order. Pass NULL before it is freed. */
void stream_stop_at_signals(struct safedma_stream *stream);

/* The present figures. Each slow path that they show for the first time gets a note. */
struct safedma_stream_info stream_look(struct safedma_stream *stream);

/* For --json and for the status. NULL without memory. */
json_t *stream_json(const struct safedma_stream_info *info);

struct stream_text {
	char text[24];
};

/* "8.1 us", "12 ms" and so on. Use it within one expression. */
struct stream_text stream_time_text(uint64_t ns);

#endif
