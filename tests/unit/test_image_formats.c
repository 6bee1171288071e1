// SPDX-License-Identifier: MIT
/* Cubins and fatbins here are nvcc's own: those that the build embeds for vadd. */
#include "lib/test.h"

#include "common/error.h"
#include "image/formats.h"
#include "common/embedded.h"

static const char ptx[] = "// a comment with .version 1.0 in it\n"
			  ".version 8.5 /* { */\n"
			  ".target texmode_independent, sm_90a, debug\n"
			  ".address_size 64\n"
			  ".visible .entry k(.param .u64 p)\n"
			  "{\n"
			  "	.pragma \"}\";\n"
			  "	ret;\n"
			  "}\n"
			  ".file 1 \"k.cu\"\n";

/* From a copy of the exact size, so that a sanitizer sees a read past the end. */
static int parse(struct image_list *list, const void *data, size_t size)
{
	void *copy = malloc(size ?: 1);
	int ret;

	memcpy(copy, data, size);
	ret = image_list_parse(list, copy, size);
	free(copy);
	return ret;
}

static struct bytes real_fatbin(void)
{
	if (!builtin_program_vadd.fatbin_size)
		skip();
	return (struct bytes){ builtin_program_vadd.fatbin, builtin_program_vadd.fatbin_size };
}

static struct bytes real_cubin(void)
{
	struct bytes fatbin = real_fatbin(), entry;
	const struct image *image;
	struct image_list list;
	const uint8_t *start;

	assert_int_equal(parse(&list, fatbin.data, fatbin.size), 0);
	for (image = list.images; image->kind != IMAGE_CUBIN;)
		image++;
	entry = (struct bytes){ fatbin.data + image->offset, image->size };
	image_list_free(&list);
	start = memmem(entry.data, entry.size, "\177ELF", 4);
	return bytes_from(entry, start - entry.data);
}

static void ptx_reads_the_same_with_a_mark_before_and_a_nul_after(void **state __maybe_unused)
{
	char marked[sizeof(ptx) + 3] = "\xef\xbb\xbf", *loadable;
	struct image_list list;
	size_t size;

	memcpy(marked + 3, ptx, sizeof(ptx));
	assert_int_equal(parse(&list, marked, sizeof(marked)), 0);
	assert_int_equal(list.format, IMAGE_FORMAT_PTX);
	assert_int_equal(list.count, 1);
	assert_int_equal(strcmp(image_name(list.images).text, "compute_90a PTX 8.5"), 0);
	loadable = image_extract(&list, list.images, marked, &size);
	assert_string_equal(loadable, ptx);
	free(loadable);
	image_list_free(&list);
}

static void ptx_cut_within_a_kernel_is_refused(void **state __maybe_unused)
{
	size_t first = strstr(ptx, ".visible") - ptx + 1, last = strstr(ptx, "}\n.file") - ptx;
	struct image_list list;

	for (size_t size = first; size <= last; size++)
		assert_int_equal(parse(&list, ptx, size), -ENOEXEC);
}

static void other_files_hold_no_image(void **state __maybe_unused)
{
	static const char source[] = "/* .version 8.0 */ __kernel void k(void) {}";
	struct image_list list;

	assert_int_equal(parse(&list, source, strlen(source)), 0);
	assert_true(list.format == IMAGE_FORMAT_SOURCE && !list.count);
	assert_int_equal(parse(&list, "poclbin\0\1", 9), 0);
	assert_true(list.format == IMAGE_FORMAT_UNKNOWN && !list.count);
}

static void each_image_of_a_fatbin_comes_out_as_a_fatbin_of_its_own(void **state __maybe_unused)
{
	struct bytes fatbin = real_fatbin();
	struct image_list list, alone;
	size_t size;

	assert_int_equal(parse(&list, fatbin.data, fatbin.size), 0);
	assert_true(list.count >= 2 && list.units == 1);
	for (size_t i = 0; i < list.count; i++) {
		void *data = image_extract(&list, &list.images[i], fatbin.data, &size);

		assert_int_equal(parse(&alone, data, size), 0);
		assert_true(alone.format == IMAGE_FORMAT_FATBIN && alone.count == 1);
		assert_int_equal(
			strcmp(image_name(alone.images).text, image_name(&list.images[i]).text), 0);
		assert_false(alone.images->empty);
		image_list_free(&alone);
		free(data);
	}
	image_list_free(&list);
}

static void a_cut_at_any_byte_is_refused(void **state __maybe_unused)
{
	const struct bytes files[] = { real_fatbin(), real_cubin() };
	struct image_list list;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		/* A payload is padded to 8 bytes, and the first 4 tell the format. */
		for (size_t size = 4; size <= files[i].size - 8; size++) {
			if (parse(&list, files[i].data, size) != -ENOEXEC)
				fail_msg("file %zu passes with %zu of %zu bytes", i, size,
					 files[i].size);
		}
	}
}

static void damage_is_refused_or_leaves_images_within_the_file(void **state __maybe_unused)
{
	const struct bytes files[] = { real_fatbin(), real_cubin() };
	unsigned int refused = 0;

	for (unsigned int round = 0; round < test_count(5000, 500000); round++) {
		const struct bytes *file = &files[round % ARRAY_SIZE(files)];
		uint8_t *copy = memcpy(malloc(file->size ?: 1), file->data, file->size);
		unsigned int seed = round;
		struct image_list list;

		for (int i = 0; i < 16; i++)
			copy[(uint64_t)rand_r(&seed) * file->size / (RAND_MAX + 1ULL)] =
				rand_r(&seed);
		refused += image_list_parse(&list, copy, file->size) == -ENOEXEC;
		for (size_t i = 0; i < list.count; i++) {
			if (list.images[i].offset > file->size ||
			    list.images[i].size > file->size - list.images[i].offset)
				fail_msg("seed %u: image %zu lies outside the file", round, i);
		}
		image_list_free(&list);
		free(copy);
	}
	assert_true(refused > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ptx_reads_the_same_with_a_mark_before_and_a_nul_after),
		cmocka_unit_test(ptx_cut_within_a_kernel_is_refused),
		cmocka_unit_test(other_files_hold_no_image),
		cmocka_unit_test(each_image_of_a_fatbin_comes_out_as_a_fatbin_of_its_own),
		cmocka_unit_test(a_cut_at_any_byte_is_refused),
		cmocka_unit_test(damage_is_refused_or_leaves_images_within_the_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
