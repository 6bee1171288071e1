// SPDX-License-Identifier: MIT
#include "cli/launch/argument.h"
#include "common/number.h"
#include "fuzz/fuzz.h"

#define MAX_SIZE 100000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	uint64_t sizes[LAUNCH_DIMENSIONS], ns;
	struct argument argument;

	if (!argument_parse(&argument, text)) {
		bool is_file = argument_is_buffer(&argument) || argument.kind == ARGUMENT_STRUCT;

		fuzz_require(is_file ? *argument.path && strstr(text, argument.path) :
				       !argument.path);
		fuzz_require(argument.bytes || argument.kind == ARGUMENT_NULL ||
			     (is_file && argument.kind != ARGUMENT_OUT));
		fuzz_require(argument.value_bytes <= sizeof(argument.value));
		argument_free(&argument);
	}
	if (!argument_parse_sizes(text, "--global", MAX_SIZE, sizes)) {
		fuzz_require(sizes[0] && (sizes[1] || !sizes[2]));
		fuzz_require((sizes[0] <= MAX_SIZE) && (sizes[1] <= MAX_SIZE) &&
			     (sizes[2] <= MAX_SIZE));
	}
	fuzz_require(number_parse_seconds(text, "--timeout", &ns) || ns);
	free(text);
	return 0;
}
