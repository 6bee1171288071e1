// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/scratch.h"
#include "worker/backend/key.h"

static const char *const folders[] = { "first", "second" };
static const struct backend_build plain_build = { .include_folders = folders,
						  .include_folder_count = 2 };
static const struct backend_device_info card = {
	.name = "A", .driver_version = "12.2", .compiler = "NVRTC 12.2", .architecture = 86
};

static int key_try(struct cache_key *key, const char *source, const struct backend_build *build,
		   const struct backend_device_info *device)
{
	const struct cache_key_input input = {
		.device = device, .data = source, .size = strlen(source), .source_build = build
	};

	mkdir("first", 0700);
	mkdir("second", 0700);
	return cache_key_make(key, &input);
}

/* Whether the key differs from the one before. */
static bool changes_for(const char *source, const struct backend_build *build,
			const struct backend_device_info *device)
{
	static struct cache_key last;
	struct cache_key before = last;

	assert_int_equal(key_try(&last, source, build, device), 0);
	return memcmp(&before, &last, sizeof(last)) != 0;
}

static bool changes(const char *source)
{
	return changes_for(source, &plain_build, &card);
}

static void test_the_device_the_driver_and_the_compiler_count(__maybe_unused void **state)
{
	struct backend_device_info other = card;

	changes("x");
	assert_false(changes_for("x", &plain_build, &other));
	other.architecture = 89;
	assert_true(changes_for("x", &plain_build, &other));
	other.name[0] = 'B';
	assert_true(changes_for("x", &plain_build, &other));
	other.driver_version[3] = '4';
	assert_true(changes_for("x", &plain_build, &other));
	other.compiler[9] = '4';
	assert_true(changes_for("x", &plain_build, &other));
	other.ordinal = 3;
	assert_false(changes_for("x", &plain_build, &other));
	assert_true(changes_for("y", &plain_build, &other));
}

static void test_macros_count_and_do_not_run_together(__maybe_unused void **state)
{
	const char *defines[] = { "AB", "C" };
	const struct backend_build build = { .defines = defines, .define_count = 2 };

	changes("x");
	assert_true(changes_for("x", &build, &card));
	defines[0] = "A";
	defines[1] = "BC";
	assert_true(changes_for("x", &build, &card));
}

static void test_a_header_counts_however_it_is_included(__maybe_unused void **state)
{
	static const char *const sources[] = {
		"#include \"h.h\"",
		"#include<h.h>",
		"\xef\xbb\xbf  #\tinclude /* a\ncomment */ \"h.h\"\r\n",
		"#inc\\\r\nlude \\\n\"h.h\"",
		"#include_next <h.h>",
		"char *s = \"/*\";\n#include \"h.h\"\n/* */",
		"#if __has_include( \"h.h\" )\n#endif",
		"#include \"../second/h.h\"",
	};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		changes(sources[i]);
		scratch_write("second/h.h", "1");
		assert_true(changes(sources[i]));
		scratch_write("second/h.h", "2");
		assert_true(changes(sources[i]));
		scratch_write("second/unused.h", sources[i]);
		assert_false(changes(sources[i]));
		assert_int_equal(unlink("second/h.h"), 0);
	}
}

static void test_nested_circular_and_shadowing_headers_count(__maybe_unused void **state)
{
	const char *source = "#include \"sub/outer.h\"";

	changes(source);
	assert_int_equal(mkdir("second/sub", 0700), 0);
	scratch_write("second/sub/outer.h", "#include \"inner.h\"");
	scratch_write("second/sub/inner.h", "#include \"outer.h\"\n1");
	changes(source);
	scratch_write("second/sub/inner.h", "#include \"outer.h\"\n2");
	assert_true(changes(source));
	assert_int_equal(mkdir("first/sub", 0700), 0);
	scratch_write("first/sub/outer.h", "");
	assert_true(changes(source));
}

static void
test_a_header_linked_into_two_folders_has_two_sets_of_neighbours(__maybe_unused void **state)
{
	const char *source = "#include \"a/h.h\"\n#include \"b/h.h\"";

	changes(source);
	assert_int_equal(mkdir("first/a", 0700) ?: mkdir("first/b", 0700), 0);
	scratch_write("first/a/h.h", "#include \"near.h\"");
	assert_int_equal(link("first/a/h.h", "first/b/h.h"), 0);
	changes(source);
	scratch_write("first/b/near.h", "1");
	assert_true(changes(source));
}

static void test_moving_the_headers_keeps_the_key(__maybe_unused void **state)
{
	const char *const moved[] = { "elsewhere" };
	const struct backend_build build = { .include_folders = moved, .include_folder_count = 1 };

	changes("");
	scratch_write("first/h.h", "1");
	changes("#include <h.h>");
	assert_int_equal(rename("first", "elsewhere"), 0);
	assert_false(changes_for("#include <h.h>", &build, &card));
}

static void test_there_is_no_key_where_the_headers_cannot_be_told(__maybe_unused void **state)
{
	struct cache_key key;

	assert_int_equal(key_try(&key, "# include HEADER", &plain_build, &card), -ENOTSUP);
	assert_int_equal(key_try(&key, "#if __has_include(HEADER)", &plain_build, &card), -ENOTSUP);
	assert_int_equal(mkfifo("first/pipe.h", 0600), 0);
	assert_int_equal(key_try(&key, "#include <pipe.h>", &plain_build, &card), -EINVAL);
	assert_int_equal(key_try(&key,
				 "// We #include nothing.\n#ifdef __has_include\nint included;",
				 &plain_build, &card),
			 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(test_the_device_the_driver_and_the_compiler_count),
		scratch_test(test_macros_count_and_do_not_run_together),
		scratch_test(test_a_header_counts_however_it_is_included),
		scratch_test(test_nested_circular_and_shadowing_headers_count),
		scratch_test(test_a_header_linked_into_two_folders_has_two_sets_of_neighbours),
		scratch_test(test_moving_the_headers_keeps_the_key),
		scratch_test(test_there_is_no_key_where_the_headers_cannot_be_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
