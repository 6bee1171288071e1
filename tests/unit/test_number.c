// SPDX-License-Identifier: MIT
#include "lib/test.h"

#include <string.h>

#include "common/number.h"
#include "common/error.h"

static void whole_numbers_are_decimal_or_hexadecimal(void **state __maybe_unused)
{
	static const struct {
		const char *text;
		uint64_t value;
	} cases[] = {
		{ "0", 0 }, { "010", 10 }, { "0xfF", 255 }, { "18446744073709551615", UINT64_MAX }
	};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(number_parse_unsigned(cases[i].text, "n", 0, UINT64_MAX, &value),
				 0);
		assert_int_equal(value, cases[i].value);
	}
}

static void anything_but_a_whole_number_is_refused(void **state __maybe_unused)
{
	static const char *const texts[] = { "",
					     " 1",
					     "1 ",
					     "-1",
					     "1.0",
					     "1e3",
					     "1,000",
					     "0x",
					     "0x-1",
					     "x",
					     "18446744073709551616" };
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(number_parse_unsigned(texts[i], "n", 0, UINT64_MAX, &value),
				 -EINVAL);
	assert_int_equal(number_parse_unsigned("11", "--count", 1, 10, &value), -EINVAL);
	assert_string_equal(safedma_error_message(),
			    "--count must be a whole number from 1 to 10, not '11'");
}

static void signed_numbers_reach_both_ends_and_no_further(void **state __maybe_unused)
{
	static const char *const refused[] = { "-9223372036854775809", "9223372036854775808", "--1",
					       "-", "-18446744073709551615" };
	int64_t value;

	assert_int_equal(
		number_parse_signed("-9223372036854775808", "n", INT64_MIN, INT64_MAX, &value), 0);
	assert_true(value == INT64_MIN);
	assert_int_equal(
		number_parse_signed("+9223372036854775807", "n", INT64_MIN, INT64_MAX, &value), 0);
	assert_true(value == INT64_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(number_parse_signed(refused[i], "n", INT64_MIN, INT64_MAX, &value),
				 -EINVAL);
}

static void sizes_take_binary_units_alone(void **state __maybe_unused)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} cases[] = { { "4095", 4095 },
		      { "64k", 65536 },
		      { "3MiB", 3145728 },
		      { "5G", 5368709120 },
		      { "1T", 1099511627776 } };
	static const char *const refused[] = { "1MB", "1.5M", "M",   "1 M",
					       "1Mi", "1P",   "-1K", "16777216T" };
	uint64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(number_parse_size(cases[i].text, "n", &bytes), 0);
		assert_int_equal(bytes, cases[i].bytes);
	}
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(number_parse_size(refused[i], "n", &bytes), -EINVAL);
}

static void a_time_never_rounds_to_no_deadline(void **state __maybe_unused)
{
	static const char *const refused[] = { "0", "-1", "nan", "inf", "1s", "0,5", "", "1e30" };
	uint64_t ns;

	assert_int_equal(number_parse_seconds("0.25", "n", &ns), 0);
	assert_int_equal(ns, 250000000);
	assert_int_equal(number_parse_seconds("1e-20", "n", &ns), 0);
	assert_int_equal(ns, 1);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(number_parse_seconds(refused[i], "n", &ns), -EINVAL);
}

static void sizes_print_in_the_largest_unit(void **state __maybe_unused)
{
	assert_int_equal(strcmp(number_format_size(1023).text, "1023 B"), 0);
	assert_int_equal(strcmp(number_format_size(3 * MIB / 2).text, "1.5 MiB"), 0);
	assert_int_equal(strcmp(number_format_size(UINT64_MAX).text, "16777216 TiB"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_numbers_are_decimal_or_hexadecimal),
		cmocka_unit_test(anything_but_a_whole_number_is_refused),
		cmocka_unit_test(signed_numbers_reach_both_ends_and_no_further),
		cmocka_unit_test(sizes_take_binary_units_alone),
		cmocka_unit_test(a_time_never_rounds_to_no_deadline),
		cmocka_unit_test(sizes_print_in_the_largest_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
