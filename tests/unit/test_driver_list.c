// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/backend_info.h"
#include "lib/scratch.h"

/* The OpenCL libraries, each followed by a semicolon. */
static const char *listed(const char *vendors, const char *filenames)
{
	static char text[1024];
	struct backend_driver drivers[16];
	size_t count, used = 0;

	setenv("OCL_ICD_VENDORS", vendors, 1);
	setenv("OCL_ICD_FILENAMES", filenames, 1);
	count = backend_driver_list(drivers, ARRAY_SIZE(drivers));
	assert_int_equal(drivers[0].type, BACKEND_CUDA);
	text[0] = '\0';
	for (size_t i = 1; i < count; i++)
		used += snprintf(text + used, sizeof(text) - used, "%s;", drivers[i].library);
	return text;
}

static void test_vendors_may_be_a_folder_a_file_or_a_library(__maybe_unused void **state)
{
	assert_int_equal(mkdir("vendors", 0700), 0);
	assert_string_equal(listed("vendors", ""), "");
	scratch_write("vendors/b.icd", " /opt/my card/libb.so \r\nmore");
	scratch_write("vendors/a.icd", "liba.so");
	scratch_write("vendors/a.icd.disabled", "libc.so");
	assert_string_equal(listed("vendors", ""), "liba.so;/opt/my card/libb.so;");
	assert_string_equal(listed("vendors/a.icd", ""), "liba.so;");
	assert_string_equal(listed("libd.so.1", ""), "libd.so.1;");
}

static void test_a_driver_named_twice_is_listed_once(__maybe_unused void **state)
{
	scratch_write("pocl.icd", "libpocl.so.2.10.0\n");
	assert_string_equal(listed(".", ":libpocl.so.2::libpocl.so.21"),
			    "libpocl.so.2;libpocl.so.21;");
}

static void test_nvidia_is_tried_without_a_file(__maybe_unused void **state)
{
	const char *name = "libnvidia-opencl.so.1;";
	const char *found = strstr(listed("", ""), name);

	assert_non_null(found);
	assert_null(strstr(found + 1, name));
}

static void test_one_card_is_known_by_its_uuid_or_else_its_address(__maybe_unused void **state)
{
	struct backend_device_info a = { 0 }, b = { 0 };

	assert_false(backend_device_same_card(&a, &b));
	a = (struct backend_device_info){ .pci_address = "0000:01:00.0", .uuid = { 1 } };
	b = (struct backend_device_info){ .pci_address = "0000:01:00.0" };
	assert_true(backend_device_same_card(&a, &b));
	b.uuid[0] = 2;
	assert_false(backend_device_same_card(&a, &b));
	b = (struct backend_device_info){ .uuid = { 1 } };
	assert_true(backend_device_same_card(&a, &b));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(test_vendors_may_be_a_folder_a_file_or_a_library),
		scratch_test(test_a_driver_named_twice_is_listed_once),
		cmocka_unit_test(test_nvidia_is_tried_without_a_file),
		cmocka_unit_test(test_one_card_is_known_by_its_uuid_or_else_its_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
