// SPDX-License-Identifier: MIT
#include "lib/test.h"

#include <string.h>

#include "cli/launch/argument.h"
#include "common/error.h"

static void paths_may_hold_colons_and_spaces(void **state __maybe_unused)
{
	static const struct {
		const char *text, *path;
		enum argument_kind kind;
		uint64_t bytes;
	} cases[] = {
		{ "in:a b:12", "a b:12", ARGUMENT_IN, 0 },
		{ "inout:in:x", "in:x", ARGUMENT_INOUT, 0 },
		{ "out:run 10:30:4K", "run 10:30", ARGUMENT_OUT, 4096 },
	};
	struct argument argument;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(argument_parse(&argument, cases[i].text), 0);
		assert_int_equal(argument.kind, cases[i].kind);
		assert_string_equal(argument.path, cases[i].path);
		assert_int_equal(argument.bytes, cases[i].bytes);
		argument_free(&argument);
	}
}

static void scalars_have_their_type_s_bytes(void **state __maybe_unused)
{
	static const struct {
		const char *text, *value;
		size_t bytes;
	} cases[] = {
		{ "u8:255", "\xff", 1 },
		{ "i16:-2", "\xfe\xff", 2 },
		{ "u32:0x01020304", "\4\3\2\1", 4 },
		{ "i64:-9223372036854775808", "\0\0\0\0\0\0\0\x80", 8 },
		{ "f32:2.5", "\0\0\x20\x40", 4 },
		{ "f32:-inf", "\0\0\x80\xff", 4 },
		/* By way of a double this would round down to 1. */
		{ "f32:1.00000005960464477539062501", "\1\0\x80\x3f", 4 },
		{ "f64:-2", "\0\0\0\0\0\0\0\xc0", 8 },
	};
	struct argument argument;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(argument_parse(&argument, cases[i].text), 0);
		assert_int_equal(argument.kind, ARGUMENT_SCALAR);
		assert_int_equal(argument.bytes, cases[i].bytes);
		assert_memory_equal(argument.value, cases[i].value, cases[i].bytes);
	}
}

static void a_refusal_quotes_the_argument(void **state __maybe_unused)
{
	static const char *const texts[] = { "7",	 "data.bin", "in:",	 "out:x",
					     "out::4",	 "out:x:0",  "out:x:-4", "local:0",
					     "u8:256",	 "u32:-1",   "i8:128",	 "i32:1.5",
					     "f32:1e39", "f32:",     "f32:2,",	 "f16:1" };
	struct argument argument;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_int_equal(argument_parse(&argument, texts[i]), -EINVAL);
		assert_non_null(strstr(safedma_error_message(), texts[i]));
		assert_null(argument.path);
	}
}

static void sizes_have_one_to_three_dimensions(void **state __maybe_unused)
{
	static const char *const refused[] = { "",	  "0",	 "4,",	  ",4",	     "4,0",
					       "1,2,3,4", "4x4", "1,024", "100,000", "5001" };
	uint64_t sizes[LAUNCH_DIMENSIONS];

	assert_int_equal(argument_parse_sizes("5000,3", "--global", 5000, sizes), 0);
	assert_true(sizes[0] == 5000 && sizes[1] == 3 && sizes[2] == 0);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(argument_parse_sizes(refused[i], "--global", 5000, sizes),
				 -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_may_hold_colons_and_spaces),
		cmocka_unit_test(scalars_have_their_type_s_bytes),
		cmocka_unit_test(a_refusal_quotes_the_argument),
		cmocka_unit_test(sizes_have_one_to_three_dimensions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
