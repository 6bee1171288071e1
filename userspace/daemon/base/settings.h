/* SPDX-License-Identifier: MIT */
/* What the configuration and the options can set. A setting has one name in both. */
#ifndef DAEMON_SETTINGS_H
#define DAEMON_SETTINGS_H

#include <limits.h>
#include <linux/safedma.h>
#include <stdbool.h>

#include "common/util.h"

#define SETTINGS_MAX_CARDS 256

enum setting {
	SETTING_SOCKET,
	SETTING_CACHE,
	SETTING_CACHE_LIMIT,
	SETTING_MAX_WORKERS,
	SETTING_MAX_MEMORY,
	SETTING_DRIVER_TIMEOUT,
	SETTING_SPARES,
	SETTING_ALLOW_CONTAINERS,
	SETTING_ALLOW_RESERVE,
	SETTING_COUNT,
};

struct card_settings {
	char address[SAFEDMA_DEVICE_SIZE];
	/* A name or a bus address; empty for the nearest. */
	char device[32];
};

struct settings {
	/* It serves the one client that started it. */
	bool is_private;
	bool keep_spares;
	/* Serve clients whose root folder is not ours, though their workers' is. */
	bool allow_containers;
	bool allow_reserve;
	char socket[PATH_MAX];
	/* Holds a folder for each user; empty where the daemon's own user has the usual one. */
	char cache_root[PATH_MAX];
	/* Of each of those, in bytes; 0 for the default. */
	uint64_t cache_limit;
	/* For each user; 0 is no limit. */
	uint64_t max_workers;
	uint64_t max_memory;
	/* How long a probe or a new worker may make no progress. */
	uint64_t driver_timeout_ns;
	size_t card_count;
	struct card_settings cards[SETTINGS_MAX_CARDS];
	/* The configuration that was read; empty for none. */
	char file[PATH_MAX];
};

/* Those in force. */
extern struct settings settings;

void settings_init(struct settings *defaults);

const char *setting_name(enum setting setting);

/* An error starts with @what. */
__must_check int setting_parse(struct settings *into, enum setting setting, const char *text,
			       const char *what);

/* As setting_parse() takes it. */
void setting_print(FILE *stream, const struct settings *from, enum setting setting);

/* NULL if there are none for the card at that bus address. */
const struct card_settings *settings_for_card(const struct settings *from, const char *address);

#endif
