// SPDX-License-Identifier: MIT
#include "daemon/base/settings.h"

#include <inttypes.h>
#include <safedma/session.h>
#include <string.h>

#include "common/error.h"
#include "common/number.h"

enum kind {
	KIND_PATH,
	KIND_BYTES,
	KIND_COUNT,
	KIND_SECONDS,
	KIND_FLAG,
};

#define FIELD(member) offsetof(struct settings, member)

static const struct {
	const char *name;
	enum kind kind;
	size_t offset;
} table[SETTING_COUNT] = {
	[SETTING_SOCKET] = { "socket", KIND_PATH, FIELD(socket) },
	[SETTING_CACHE] = { "cache", KIND_PATH, FIELD(cache_root) },
	[SETTING_CACHE_LIMIT] = { "cache-limit", KIND_BYTES, FIELD(cache_limit) },
	[SETTING_MAX_WORKERS] = { "max-workers", KIND_COUNT, FIELD(max_workers) },
	[SETTING_MAX_MEMORY] = { "max-memory", KIND_BYTES, FIELD(max_memory) },
	[SETTING_DRIVER_TIMEOUT] = { "driver-timeout", KIND_SECONDS, FIELD(driver_timeout_ns) },
	[SETTING_SPARES] = { "spares", KIND_FLAG, FIELD(keep_spares) },
	[SETTING_ALLOW_CONTAINERS] = { "allow-containers", KIND_FLAG, FIELD(allow_containers) },
	[SETTING_ALLOW_RESERVE] = { "allow-reserve", KIND_FLAG, FIELD(allow_reserve) },
};

struct settings settings;

void settings_init(struct settings *defaults)
{
	memset(defaults, 0, sizeof(*defaults));
	TEXT_COPY(defaults->socket, SAFEDMA_SYSTEM_SOCKET);
	defaults->keep_spares = true;
	defaults->allow_reserve = true;
	defaults->max_workers = 64;
	defaults->driver_timeout_ns = 10 * NS_PER_S;
}

const char *setting_name(enum setting setting)
{
	return table[setting].name;
}

static int path_parse(const char *text, const char *what, char path[PATH_MAX])
{
	if (!*text || strlen(text) >= PATH_MAX)
		return error_set(EINVAL, "%s must be a path of 1 to %d bytes, not of %zu", what,
				 PATH_MAX - 1, strlen(text));
	memcpy(path, text, strlen(text) + 1);
	return 0;
}

static int flag_parse(const char *text, const char *what, bool *flag)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*flag = i % 2;
			return 0;
		}
	}
	return error_set(EINVAL, "%s must be yes or no, not '%s'", what, text);
}

int setting_parse(struct settings *into, enum setting setting, const char *text, const char *what)
{
	void *field = (char *)into + table[setting].offset;

	switch (table[setting].kind) {
	case KIND_PATH:
		return path_parse(text, what, field);
	case KIND_BYTES:
		return number_parse_size(text, what, field);
	case KIND_COUNT:
		return number_parse_unsigned(text, what, 0, UINT32_MAX, field);
	case KIND_SECONDS:
		return number_parse_seconds(text, what, field);
	default:
		return flag_parse(text, what, field);
	}
}

void setting_print(FILE *stream, const struct settings *from, enum setting setting)
{
	const void *field = (const char *)from + table[setting].offset;

	switch (table[setting].kind) {
	case KIND_PATH:
		fputs(field, stream);
		break;
	case KIND_SECONDS:
		fprintf(stream, "%g", (double)*(const uint64_t *)field / NS_PER_S);
		break;
	case KIND_FLAG:
		fputs(*(const bool *)field ? "yes" : "no", stream);
		break;
	default:
		fprintf(stream, "%" PRIu64, *(const uint64_t *)field);
	}
}

const struct card_settings *settings_for_card(const struct settings *from, const char *address)
{
	for (size_t i = 0; i < from->card_count; i++) {
		if (!strcmp(from->cards[i].address, address))
			return &from->cards[i];
	}
	return NULL;
}
