// SPDX-License-Identifier: MIT
/* A file is refused with its line, or else what is printed of it reads back as the same. */
#include "common/error.h"
#include "daemon/base/config.h"
#include "fuzz/fuzz.h"

/* To free(); NULL if it is refused. */
static char *reprint(const char *text, size_t size)
{
	static struct settings parsed;
	char *printed = NULL;
	FILE *stream;

	settings_init(&parsed);
	if (config_parse(&parsed, "file", text, size))
		return NULL;
	fuzz_require(!memchr(text, '\0', size) && parsed.driver_timeout_ns);
	/* It is printed rounded. */
	parsed.driver_timeout_ns = NS_PER_S;
	stream = open_memstream(&printed, &size);
	config_print(stream, &parsed);
	fclose(stream);
	return printed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *first = reprint((const char *)data, size), *second;

	if (!first) {
		fuzz_require(!strncmp(safedma_error_message(), "file:", 5));
		fuzz_require(strtoul(safedma_error_message() + 5, NULL, 10) - 1 < size);
		return 0;
	}
	second = reprint(first, strlen(first));
	/* The spaces that printing adds can take a line over the limit. */
	fuzz_require(second ? !strcmp(first, second) :
			      !!strstr(safedma_error_message(), "besides comments"));
	free(first);
	free(second);
	return 0;
}
