// SPDX-License-Identifier: MIT
/* The command's input and output files. Each test runs in an empty folder. */
#include "lib/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cli/input.h"
#include "cli/output.h"
#include "common/error.h"

static void draft(struct output *output, const char *path, const char *text)
{
	assert_int_equal(output_open(output, path), 0);
	assert_int_equal(output_write(output, text, strlen(text)), 0);
}

static void put(const char *path, const char *text)
{
	struct output output;

	draft(&output, path, text);
	assert_int_equal(output_commit(&output), 0);
	output_close(&output);
}

static void assert_holds(const char *path, const char *text)
{
	size_t size;
	char *data;

	assert_int_equal(input_load(path, MIB, &data, &size), 0);
	assert_int_equal(size, strlen(text));
	assert_string_equal(data, text);
	free(data);
}

static int entries_count(void)
{
	DIR *folder = opendir(".");
	int count = -2;

	while (folder && readdir(folder))
		count++;
	if (folder)
		closedir(folder);
	return count;
}

static void a_file_changes_only_at_the_commit(void **state __maybe_unused)
{
	struct output output;

	put("file", "old");
	draft(&output, "file", "dropped");
	assert_holds("file", "old");
	output_close(&output);
	assert_holds("file", "old");
	put("file", "new");
	assert_holds("file", "new");
	assert_int_equal(entries_count(), 1);
}

static void a_signal_leaves_the_old_file_and_nothing_else(void **state __maybe_unused)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };

	put("file", "old");
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		pid_t child = fork();
		struct output output;
		int status;

		if (!child) {
			signal(signals[i], SIG_DFL);
			draft(&output, "file", "half");
			_exit(raise(signals[i]));
		}
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_true(WIFSIGNALED(status));
		assert_holds("file", "old");
		assert_int_equal(entries_count(), 1);
	}
}

static void the_mode_is_kept_or_else_follows_the_umask(void **state __maybe_unused)
{
	mode_t old_mask = umask(027);
	struct stat status;

	put("file", "old");
	umask(old_mask);
	assert_int_equal(stat("file", &status), 0);
	assert_int_equal(status.st_mode & ACCESSPERMS, 0640);
	assert_int_equal(chmod("file", 0705), 0);
	put("file", "new");
	assert_int_equal(stat("file", &status), 0);
	assert_int_equal(status.st_mode & ACCESSPERMS, 0705);
}

static void links_are_followed_even_to_a_new_file(void **state __maybe_unused)
{
	struct output a, b;
	struct stat status;

	assert_int_equal(mkdir("folder", 0700), 0);
	assert_int_equal(symlink("../file", "folder/link"), 0);
	put("folder/link", "first");
	put("folder/link", "second");
	assert_holds("file", "second");
	assert_int_equal(lstat("folder/link", &status), 0);
	assert_true(S_ISLNK(status.st_mode));

	draft(&a, "folder/link", "");
	draft(&b, "file", "");
	assert_true(output_same_target(&a, &b));
	output_close(&a);
	output_close(&b);

	assert_int_equal(symlink("loop", "loop"), 0);
	assert_int_equal(output_open(&a, "loop"), -ELOOP);
	assert_int_equal(output_open(&a, "folder"), -EISDIR);
}

static void a_pipe_is_written_and_measured_in_place(void **state __maybe_unused)
{
	struct input input;
	char path[32], text[8] = "";
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	snprintf(path, sizeof(path), "/dev/fd/%d", ends[1]);
	put(path, "piped");
	snprintf(path, sizeof(path), "/dev/fd/%d", ends[0]);
	assert_int_equal(input_open(&input, path), 0);
	close(ends[0]);
	close(ends[1]);
	assert_false(input.sized);
	assert_int_equal(input_measure(&input), 0);
	assert_int_equal(input.size, 5);
	assert_int_equal(input_read_exact(&input, text, 6), -ENODATA);
	assert_string_equal(text, "piped");
	input_close(&input);
}

static void a_descriptor_s_file_is_added_to_and_not_replaced(void **state __maybe_unused)
{
	char path[32];
	int fd;

	put("log", "before ");
	fd = open("log", O_WRONLY | O_APPEND | O_CLOEXEC);
	snprintf(path, sizeof(path), "/dev/fd/%d", fd);
	put(path, "after");
	close(fd);
	assert_holds("log", "before after");
}

static void an_endless_input_is_refused_at_the_limit(void **state __maybe_unused)
{
	size_t size;
	char *data;

	assert_int_equal(input_load("/dev/zero", MIB, &data, &size), -EFBIG);
	put("file", "12345");
	assert_int_equal(input_load("file", 4, &data, &size), -EFBIG);
	assert_int_equal(input_load("file", 5, &data, &size), 0);
	free(data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_file_changes_only_at_the_commit),
		scratch_test(a_signal_leaves_the_old_file_and_nothing_else),
		scratch_test(the_mode_is_kept_or_else_follows_the_umask),
		scratch_test(links_are_followed_even_to_a_new_file),
		scratch_test(a_pipe_is_written_and_measured_in_place),
		scratch_test(a_descriptor_s_file_is_added_to_and_not_replaced),
		scratch_test(an_endless_input_is_refused_at_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
