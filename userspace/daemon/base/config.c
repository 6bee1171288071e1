// SPDX-License-Identifier: MIT
/*
 * inih takes its lines from next_line(), which mends what inih would get wrong without a word: it
 * joins an indented line to the value above, cuts a long one in two, stops at a NUL, drops what
 * follows a ']', and tells of a section only with its first key.
 */
#include "daemon/base/config.h"

#include <ctype.h>
#include <fcntl.h>
#include <ini.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/error.h"
#include "common/number.h"
#include "daemon/base/address.h"

#define CONFIG_VERSION 1
#define MAX_FILE_BYTES MIB
/* Without its comment. It fits inih's buffer. */
#define MAX_LINE_BYTES 190
#define NO_BREAK_SPACE "\xc2\xa0"
#define BOM "\xef\xbb\xbf"

enum section {
	SECTION_NONE,
	SECTION_DAEMON,
	SECTION_CARD,
};

struct span {
	const char *start;
	const char *end;
};

struct parser {
	struct settings *into;
	struct span rest;
	unsigned int line;
	/* A line that inih has been given and has not made a key of. */
	char pending[MAX_LINE_BYTES + 1];
	enum section section;
	int ret;
	/* Where each was first seen; 0 for not yet. */
	struct {
		unsigned int version;
		unsigned int daemon;
		unsigned int settings[SETTING_COUNT];
		unsigned int cards[SETTINGS_MAX_CARDS];
		unsigned int device;
	} lines;
};

static int note_once(const struct parser *parser, unsigned int *first, const char *what)
{
	if (!*first) {
		*first = parser->line;
		return 0;
	}
	error_set(EINVAL, "%s is given twice, first in line %u", what, *first);
	return error_remedy("keep one of the two");
}

static int version_take(struct parser *parser, const char *value)
{
	uint64_t version = 0;
	int ret = note_once(parser, &parser->lines.version, "version") ?:
			  number_parse_unsigned(value, "version", 1, UINT32_MAX, &version);

	if (ret || version <= CONFIG_VERSION)
		return ret;
	error_set(EINVAL, "the file is of version %" PRIu64 ", and this safedmad reads up to %d",
		  version, CONFIG_VERSION);
	return error_remedy("install a newer safedma, or write the file as safedma.conf(5) says");
}

static int refuse_daemon_key(const char *key)
{
	char names[256];

	for (size_t i = 0, used = 0; i < SETTING_COUNT; i++)
		used += snprintf(names + used, sizeof(names) - used, "%s%s", i ? ", " : "",
				 setting_name(i));
	error_set(EINVAL, "[daemon] has no key '%s'", key);
	if (!strcasecmp(key, "version"))
		return error_remedy("put it above the first section");
	return error_remedy("its keys are %s", names);
}

static int path_check(enum setting setting, const char *value)
{
	const size_t socket_bytes = sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1;

	if (*value != '/')
		return error_set(EINVAL, "%s must be a path that starts with /, unquoted, not '%s'",
				 setting_name(setting), value);
	if (setting == SETTING_SOCKET && strlen(value) > socket_bytes)
		return error_set(EINVAL, "socket must be a path of up to %zu bytes, not of %zu",
				 socket_bytes, strlen(value));
	return 0;
}

static int daemon_key_take(struct parser *parser, const char *key, const char *value)
{
	enum setting setting = 0;
	int ret;

	while (setting < SETTING_COUNT && strcasecmp(key, setting_name(setting)) != 0)
		setting++;
	if (setting == SETTING_COUNT)
		return refuse_daemon_key(key);
	ret = note_once(parser, &parser->lines.settings[setting], key);
	if (!ret && (setting == SETTING_SOCKET || setting == SETTING_CACHE))
		ret = path_check(setting, value);
	return ret ?: setting_parse(parser->into, setting, value, key);
}

static int card_key_take(struct parser *parser, const char *key, const char *value)
{
	struct card_settings *card = &parser->into->cards[parser->into->card_count - 1];

	if (strcasecmp(key, "device") != 0) {
		error_set(EINVAL, "[card %s] has no key '%s'", card->address, key);
		return error_remedy("its one key is device");
	}
	return note_once(parser, &parser->lines.device, key) ?:
		       address_parse_device(value, card->device, sizeof(card->device));
}

static int key_take(struct parser *parser, const char *key, const char *value)
{
	if (parser->section == SECTION_DAEMON)
		return daemon_key_take(parser, key, value);
	if (parser->section == SECTION_CARD)
		return card_key_take(parser, key, value);
	if (!strcasecmp(key, "version"))
		return version_take(parser, value);
	error_set(EINVAL, "'%s' stands above the first section, where only version can", key);
	return error_remedy("put it under [daemon] or [card ADDRESS]");
}

static int on_key(void *context, __maybe_unused const char *section, const char *key,
		  const char *value)
{
	struct parser *parser = context;

	parser->pending[0] = '\0';
	parser->ret = key_take(parser, key, value);
	return !parser->ret;
}

static int card_open(struct parser *parser, const char *address)
{
	struct settings *into = parser->into;
	struct card_settings card = { 0 };
	const struct card_settings *earlier;
	int ret = address_parse_card(address, card.address, sizeof(card.address));

	if (ret)
		return ret;
	earlier = settings_for_card(into, card.address);
	if (earlier)
		return note_once(parser, &parser->lines.cards[earlier - into->cards], card.address);
	if (into->card_count == SETTINGS_MAX_CARDS)
		return error_set(EINVAL, "a file can name up to %d cards", SETTINGS_MAX_CARDS);
	parser->section = SECTION_CARD;
	parser->lines.device = 0;
	parser->lines.cards[into->card_count] = parser->line;
	into->cards[into->card_count++] = card;
	return 0;
}

static int span_length(struct span span)
{
	return (int)(span.end - span.start);
}

static struct span span_trim(struct span span)
{
	while (span.start < span.end && isspace((unsigned char)*span.start))
		span.start++;
	while (span.start < span.end && isspace((unsigned char)span.end[-1]))
		span.end--;
	return span;
}

static int section_open(struct parser *parser, struct span line)
{
	const size_t word = strlen("card");
	char name[MAX_LINE_BYTES];
	struct span inner;

	if (line.end[-1] != ']') {
		error_set(EINVAL, "'%.*s' does not end in ]", span_length(line), line.start);
		return error_remedy("give a section's name a line of its own, such as [daemon]");
	}
	inner = span_trim((struct span){ line.start + 1, line.end - 1 });
	snprintf(name, sizeof(name), "%.*s", span_length(inner), inner.start);
	if (!strncasecmp(name, "card", word) && isblank((unsigned char)name[word]))
		return card_open(parser, name + word + strspn(name + word, " \t"));
	if (strcasecmp(name, "daemon") != 0) {
		error_set(EINVAL, "there is no section [%s]", name);
		return error_remedy(
			"the sections are [daemon] and [card ADDRESS], such as [card 0000:01:00.0]");
	}
	parser->section = SECTION_DAEMON;
	return note_once(parser, &parser->lines.daemon, "[daemon]");
}

/* A line ends in LF, CRLF or CR. */
static struct span line_cut(struct span *rest)
{
	struct span line = { rest->start, rest->start };

	while (line.end < rest->end && *line.end != '\n' && *line.end != '\r')
		line.end++;
	rest->start = line.end;
	if (rest->start < rest->end && *rest->start == '\r')
		rest->start++;
	if (rest->start < rest->end && *rest->start == '\n')
		rest->start++;
	return line;
}

static struct span line_without_comment(struct span line)
{
	for (const char *at = line.start; at < line.end; at++) {
		if ((*at == '#' || *at == ';') &&
		    (at == line.start || isspace((unsigned char)at[-1])))
			line.end = at;
	}
	return span_trim(line);
}

static int encoding_check(struct span line)
{
	if (span_length(line) >= 2 &&
	    (!memcmp(line.start, "\xff\xfe", 2) || !memcmp(line.start, "\xfe\xff", 2)))
		error_set(EINVAL, "the file is in UTF-16");
	else if (memchr(line.start, '\0', span_length(line)))
		error_set(EINVAL, "the line holds a NUL byte, as UTF-16 or a damaged file does");
	else
		return 0;
	return error_remedy("save it as UTF-8 text");
}

/* Leaves the line pending if it should be a key. */
static int line_take(struct parser *parser)
{
	struct span line = line_cut(&parser->rest);
	int ret = encoding_check(line);

	parser->line++;
	line = line_without_comment(line);
	if (ret || !span_length(line))
		return ret;
	if (span_length(line) > MAX_LINE_BYTES)
		return error_set(EINVAL, "the line has %d bytes besides comments, and may have %d",
				 span_length(line), MAX_LINE_BYTES);
	/* It comes with text from a web page, and any other message would seem to make no sense. */
	if (memmem(line.start, span_length(line), NO_BREAK_SPACE, strlen(NO_BREAK_SPACE))) {
		error_set(EINVAL, "the line holds a no-break space (U+00A0)");
		return error_remedy("type its spaces anew");
	}
	if (*line.start == '[')
		return section_open(parser, line);
	snprintf(parser->pending, sizeof(parser->pending), "%.*s", span_length(line), line.start);
	return 0;
}

static char *next_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;

	if (parser->pending[0]) {
		error_set(EINVAL, "'%s' is neither a key with its value nor a section",
			  parser->pending);
		parser->ret = error_remedy("write KEY = VALUE, or start a comment with #");
	}
	if (parser->ret || !span_length(parser->rest))
		return NULL;
	parser->ret = line_take(parser);
	snprintf(buffer, size, "%s", parser->pending);
	return buffer;
}

int config_parse(struct settings *into, const char *path, const char *text, size_t size)
{
	struct parser parser = { .into = into, .rest = { text, text + size } };

	if (size >= strlen(BOM) && !memcmp(text, BOM, strlen(BOM)))
		parser.rest.start += strlen(BOM);
	if (ini_parse_stream(next_line, &parser, on_key, &parser) < 0)
		return error_no_memory();
	return parser.ret ? error_context("%s:%u", path, parser.line) : 0;
}

/* A pipe could keep the daemon waiting, and would be empty at the next reload. */
static int file_read(int fd, const char *path, char text[MAX_FILE_BYTES + 1], size_t *size)
{
	struct stat status;
	ssize_t count;

	if (!fstat(fd, &status) && S_ISFIFO(status.st_mode))
		return error_set(EINVAL, "%s is a pipe, and a configuration must be a file", path);
	while ((count = read(fd, text + *size, MAX_FILE_BYTES + 1 - *size)) > 0)
		*size += count;
	if (count < 0)
		return error_system(errno, "cannot read %s", path);
	if (*size > MAX_FILE_BYTES)
		return error_set(EFBIG, "%s is over the %s that a configuration may have", path,
				 number_format_size(MAX_FILE_BYTES).text);
	return 0;
}

int config_read(struct settings *into, const char *path)
{
	int ret, fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	size_t size = 0;
	char *text;

	if (fd < 0)
		return error_system(errno, "cannot read %s", path);
	text = malloc(MAX_FILE_BYTES + 1);
	if (text)
		ret = file_read(fd, path, text, &size) ?: config_parse(into, path, text, size);
	else
		ret = error_no_memory();
	if (!ret)
		TEXT_COPY(into->file, path);
	free(text);
	close(fd);
	return ret;
}

void config_print(FILE *stream, const struct settings *from)
{
	fprintf(stream, "version = %d\n\n[daemon]\n", CONFIG_VERSION);
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		if (setting == SETTING_CACHE && !from->cache_root[0])
			continue;
		fprintf(stream, "%s = ", setting_name(setting));
		setting_print(stream, from, setting);
		fputc('\n', stream);
	}
	for (size_t i = 0; i < from->card_count; i++) {
		fprintf(stream, "\n[card %s]\n", from->cards[i].address);
		if (from->cards[i].device[0])
			fprintf(stream, "device = %s\n", from->cards[i].device);
	}
}
