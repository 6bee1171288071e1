// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/scratch.h"
#include "worker/backend/cache.h"

#define ROOMY MIB
#define ENTRY_SIZE (88 + 6 + 7)

static char binary[] = "binary", log_text[] = "warning";
static const struct cache_entry sample = { binary, 6, log_text };

static struct cache_key key_of(uint8_t byte)
{
	struct cache_key key;

	memset(key.bytes, byte, sizeof(key.bytes));
	return key;
}

static const char *name_of(uint8_t byte)
{
	static char name[CACHE_KEY_TEXT_SIZE];
	struct cache_key key = key_of(byte);

	cache_key_format(&key, name);
	return name;
}

static int store(uint8_t byte, uint64_t limit)
{
	struct cache_key key = key_of(byte);

	return cache_write(AT_FDCWD, &key, &sample, limit);
}

static int recall(uint8_t byte)
{
	struct cache_key key = key_of(byte);
	struct cache_entry entry;
	int ret = cache_read(AT_FDCWD, &key, &entry);

	if (!ret) {
		assert_int_equal(entry.size, sample.size);
		assert_memory_equal(entry.binary, sample.binary, sample.size);
		assert_string_equal(entry.log, sample.log);
	}
	cache_entry_clear(&entry);
	return ret;
}

static void age(const char *name, time_t seconds)
{
	const struct timespec times[] = { { seconds, 0 }, { seconds, 0 } };

	assert_int_equal(utimensat(AT_FDCWD, name, times, 0), 0);
}

/* The checksum is that of `printf binarywarning | sha256sum`. */
static void test_the_stored_layout_is_the_documented_one(__maybe_unused void **state)
{
	char bytes[ENTRY_SIZE + 1];
	int fd;

	assert_int_equal(store('k', ROOMY), 0);
	fd = open(name_of('k'), O_RDONLY);
	assert_int_equal(read(fd, bytes, sizeof(bytes)), ENTRY_SIZE);
	close(fd);
	assert_memory_equal(bytes,
			    "SAFEDMAC\1\0\0\0\7\0\0\0\6\0\0\0\0\0\0\0"
			    "kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk"
			    "\xee\xf9\x88\x2e\x57\x8c\x47\x1b\x3f\x94\xb9\x5a\x05\x72\xe3\xf5"
			    "\x22\x59\x80\xf7\xb6\x1a\x52\x31\xc4\xb1\xb0\x60\x61\xe5\xda\xea"
			    "binarywarning",
			    ENTRY_SIZE);
	assert_int_equal(recall('k'), 0);
	assert_int_equal(recall('j'), -ENOENT);
}

static void test_any_changed_byte_or_length_is_noticed(__maybe_unused void **state)
{
	for (off_t at = 0; at < ENTRY_SIZE; at++) {
		uint8_t byte;
		int fd;

		assert_int_equal(store(1, ROOMY), 0);
		fd = open(name_of(1), O_RDWR);
		assert_int_equal(pread(fd, &byte, 1, at), 1);
		byte ^= 0x40;
		assert_int_equal(pwrite(fd, &byte, 1, at), 1);
		close(fd);
		assert_int_equal(recall(1), -EBADMSG);

		assert_int_equal(store(1, ROOMY), 0);
		assert_int_equal(truncate(name_of(1), at ?: ENTRY_SIZE + 1), 0);
		assert_int_equal(recall(1), -EBADMSG);
	}
}

static void test_an_entry_under_another_name_is_not_believed(__maybe_unused void **state)
{
	char first[CACHE_KEY_TEXT_SIZE];

	memcpy(first, name_of(1), sizeof(first));
	assert_int_equal(store(1, ROOMY), 0);
	assert_int_equal(link(first, name_of(2)), 0);
	assert_int_equal(recall(2), -EBADMSG);
	assert_int_equal(mkfifo(name_of(3), 0600), 0);
	assert_int_equal(recall(3), -EBADMSG);
}

static void test_what_others_can_write_is_not_believed(__maybe_unused void **state)
{
	int folder = cache_folder_open("made/on/the/way");

	assert_true(folder >= 0);
	close(folder);
	assert_int_equal(chmod("made/on/the/way", 01777), 0);
	assert_int_equal(cache_folder_open("made/on/the/way"), -EPERM);

	assert_int_equal(store(1, ROOMY), 0);
	assert_int_equal(chmod(name_of(1), 0620), 0);
	assert_int_equal(recall(1), -EBADMSG);
}

static void test_what_another_user_owns_is_not_believed(__maybe_unused void **state)
{
	if (geteuid())
		skip();
	assert_int_equal(store(1, ROOMY), 0);
	assert_int_equal(chown(name_of(1), 65534, 65534), 0);
	assert_int_equal(recall(1), -EBADMSG);
	assert_int_equal(mkdir("theirs", 0700), 0);
	assert_int_equal(chown("theirs", 65534, 65534), 0);
	assert_int_equal(cache_folder_open("theirs"), -EPERM);
}

static void test_the_least_recently_used_entry_makes_room(__maybe_unused void **state)
{
	const uint64_t three_entries = 3 * 4096;

	scratch_write("notes.txt", "not the cache's");
	age("notes.txt", 1);
	for (uint8_t i = 1; i <= 3; i++) {
		assert_int_equal(store(i, three_entries), 0);
		age(name_of(i), 1000 + i);
	}
	assert_int_equal(recall(1), 0);
	assert_int_equal(store(4, three_entries), 0);
	assert_int_equal(recall(2), -ENOENT);
	assert_int_equal(recall(1) ?: recall(3) ?: recall(4), 0);
	assert_int_equal(access("notes.txt", F_OK), 0);

	assert_int_equal(store(5, 100), -EFBIG);
	assert_int_equal(recall(4), 0);
}

static void test_a_limit_on_file_size_raises_no_signal(__maybe_unused void **state)
{
	struct rlimit before, none;
	int ret;

	assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
	none = (struct rlimit){ 0, before.rlim_max };
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &none), 0);
	ret = store(1, ROOMY);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
	assert_int_equal(ret, -EFBIG);
	assert_int_equal(recall(1), -ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(test_the_stored_layout_is_the_documented_one),
		scratch_test(test_any_changed_byte_or_length_is_noticed),
		scratch_test(test_an_entry_under_another_name_is_not_believed),
		scratch_test(test_what_others_can_write_is_not_believed),
		scratch_test(test_what_another_user_owns_is_not_believed),
		scratch_test(test_the_least_recently_used_entry_makes_room),
		scratch_test(test_a_limit_on_file_size_raises_no_signal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
