/* SPDX-License-Identifier: MIT */
/* A digest of everything that can change what a compiler makes. */
#ifndef WORKER_BACKEND_KEY_H
#define WORKER_BACKEND_KEY_H

#include <sha2.h>

#include "worker/backend.h"

struct cache_key {
	uint8_t bytes[SHA256_DIGEST_LENGTH];
};

struct cache_key_input {
	const struct backend_device_info *device;
	/* Any address in the driver's library, and in the compiler's or NULL. */
	const void *driver;
	const void *compiler;
	const void *data;
	size_t size;
	/* For source, whose macros, options and headers count too; otherwise NULL. */
	const struct backend_build *source_build;
};

/* Fails when the headers cannot be told, as where a macro names one. */
__must_check int cache_key_make(struct cache_key *key, const struct cache_key_input *input);

/* Whether the device's compiler takes options from that NAME=VALUE of the environment. */
bool environment_adds_options(const char *setting, const struct backend_device_info *device);

#define CACHE_KEY_TEXT_SIZE SHA256_DIGEST_STRING_LENGTH
void cache_key_format(const struct cache_key *key, char text[CACHE_KEY_TEXT_SIZE]);

#endif
