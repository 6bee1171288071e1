// SPDX-License-Identifier: MIT
// guest: --card sim
/* A driver's mistakes are refused, with the reason in the kernel's log, and leave nothing behind. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "subject.h"

static const struct subject misuse = {
	.bus = "platform",
	.device = "safedma_misuse",
	.module = "safedma_misuse",
};

static int load(void **state __maybe_unused)
{
	assert_int_equal(guest_run("modprobe safedma_misuse"), 0);
	subject_unbind(&misuse);
	return 0;
}

static int unload(void **state __maybe_unused)
{
	return guest_run("rmmod safedma_misuse");
}

static void expect_bind(const char *mistake, int errnum)
{
	int error;

	guest_set(misuse.module, "mistake", mistake);
	error = subject_try_bind(&misuse);
	if (error != subject_bind_error(errnum))
		fail_msg("%s: errno %d, not %d", mistake, -error, errnum);
	if (error)
		assert_int_equal(subject_status(&misuse).state, SAFEDMA_CARD_GONE);
}

static bool log_mentions(int log, const char *text)
{
	char record[1024];
	ssize_t length;

	while ((length = read(log, record, sizeof(record) - 1)) > 0) {
		record[length] = '\0';
		if (strstr(record, text))
			return true;
	}
	return false;
}

static void test_bad_descriptions_are_refused_with_the_reason(void **state __maybe_unused)
{
	static const struct {
		const char *mistake;
		const char *reason;
	} cases[] = {
		{ "no-version", "api_version is 0, not " },
		{ "future-version", "api_version" },
		{ "no-stop", "stop()" },
		{ "no-dma-bits", "dma_bits" },
		{ "too-many-dma-bits", "dma_bits" },
		{ "endless-drain", "drain_ms" },
		{ "no-channels", "channels" },
		{ "null-channels", "channels" },
		{ "too-many-channels", "channels" },
		{ "no-windows", "window" },
		{ "null-windows", "window" },
		{ "too-many-windows", "window" },
		{ "unknown-kind", "kind" },
		{ "no-direction", "direction" },
		{ "unknown-direction", "direction" },
		{ "odd-alignment", "alignment" },
		{ "huge-alignment", "alignment" },
		{ "odd-boundary", "boundary" },
		{ "tiny-boundary", "boundary" },
		{ "tiny-segments", "segments" },
		{ "tiny-pieces", "pieces" },
		{ "no-window-direction", "window" },
	};
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		lseek(log, 0, SEEK_END);
		expect_bind(cases[i].mistake, EINVAL);
		if (!log_mentions(log, cases[i].reason))
			fail_msg("%s: the log does not mention '%s'", cases[i].mistake,
				 cases[i].reason);
	}
	close(log);
}

static void test_bad_calls_are_refused(void **state __maybe_unused)
{
	expect_bind("registers-twice", EEXIST);
	expect_bind("publishes-twice", EINVAL);
	expect_bind("resizes-late", EINVAL);
	expect_bind("empty-descriptors", ENOMEM);
	expect_bind("huge-descriptors", ENOMEM);
	expect_bind("no-callbacks", EOPNOTSUPP);
	expect_bind("wraps-an-offset", EOVERFLOW);
	expect_bind("pins-no-direction", EINVAL);
	expect_bind("ends-nothing", ENOENT);
	expect_bind("cancels-nothing", ENOENT);
	expect_bind("pins-the-kernel", EFAULT);
	expect_bind("shares-nothing", EBADF);
}

static void test_invented_completions_are_counted(void **state __maybe_unused)
{
	expect_bind("invents-completions", 0);
	assert_int_equal(subject_counters(&misuse).stray_completions, 3);
	assert_int_equal(subject_counters(&misuse).transfers, 0);
	subject_unbind(&misuse);
}

static void test_withdrawn_card_stays_withdrawn(void **state __maybe_unused)
{
	struct safedma_card *card;

	expect_bind("withdraws-twice", 0);
	assert_true(safedma_card_open(misuse.device, &card) < 0);
	subject_unbind(&misuse);
}

static void test_card_without_a_reset_says_so_and_works_on(void **state __maybe_unused)
{
	expect_bind("none", 0);
	assert_string_equal(subject_status(&misuse).name, misuse.module);
	assert_int_equal(safedma_card_reset(misuse.device), -EOPNOTSUPP);
	assert_int_equal(subject_status(&misuse).state, SAFEDMA_CARD_READY);
	subject_unbind(&misuse);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bad_descriptions_are_refused_with_the_reason),
		cmocka_unit_test(test_bad_calls_are_refused),
		cmocka_unit_test(test_invented_completions_are_counted),
		cmocka_unit_test(test_withdrawn_card_stays_withdrawn),
		cmocka_unit_test(test_card_without_a_reset_says_so_and_works_on),
	};

	return cmocka_run_group_tests(tests, load, unload);
}
