// SPDX-License-Identifier: MIT
/* Each of the module's codes and events has words of its own, with the figures filled in. */
#include <safedma/card.h>

#include <errno.h>
#include <string.h>

#include "lib/card/code.h"
#include "lib/test.h"

#define HIGHEST_CODE 999

static void assert_finished(const char *text, size_t size)
{
	assert_null(strpbrk(text, "{}"));
	assert_true(strlen(text) < size - 1);
}

static void the_largest_figures_fit_every_message(void **state __maybe_unused)
{
	for (uint32_t type = 0; type <= SAFEDMA_EVENT_TYPE_PARKED + 1; type++) {
		for (uint32_t code = 0; code <= HIGHEST_CODE; code++) {
			struct safedma_event event = { .type = type,
						       .code = code,
						       .asked = UINT64_MAX,
						       .allowed = UINT64_MAX };

			code_describe_event(&event);
			assert_true(*event.message);
			assert_finished(event.message, sizeof(event.message));
			assert_finished(event.remedy, sizeof(event.remedy));
		}
		assert_int_equal(!strcmp(safedma_event_name(type), "unknown"),
				 type > SAFEDMA_EVENT_TYPE_PARKED);
	}
}

static void figures_take_their_forms(void **state __maybe_unused)
{
	assert_int_equal(code_refuse(SAFEDMA_CODE_MEMLOCK, EDQUOT, 9 * MIB + 1, 8 * MIB), -EDQUOT);
	assert_string_equal(
		safedma_error_message(),
		"this user would have 9437185 bytes pinned, over the memlock limit of 8388608");
	assert_non_null(strstr(safedma_error_remedy(), "'ulimit -l 9217'"));
	assert_int_equal(safedma_error_code(), SAFEDMA_CODE_MEMLOCK);

	code_refuse(SAFEDMA_CODE_CARD_ERROR, EIO, EREMOTEIO, 5);
	assert_string_equal(safedma_error_message(),
			    "the card's driver reported 'Remote I/O error' after 5 bytes");
	code_refuse(SAFEDMA_CODE_DIRECTION_DENIED, EACCES, SAFEDMA_BOTH_WAYS, SAFEDMA_TO_CARD);
	assert_string_equal(safedma_error_message(),
			    "data is to move both ways, but may only move to the card");
	code_refuse(SAFEDMA_CODE_UNKNOWN_FLAGS, EOPNOTSUPP, 0x11, 1);
	assert_string_equal(safedma_error_message(),
			    "flags 0x11 hold more than the 0x1 that the module knows");
}

static void a_newer_modules_code_keeps_its_errno_and_figures(void **state __maybe_unused)
{
	assert_int_equal(code_refuse(HIGHEST_CODE, EXDEV, 3, 4), -EXDEV);
	assert_non_null(strstr(safedma_error_message(), "3 and 4"));
	assert_int_equal(safedma_error_code(), HIGHEST_CODE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_largest_figures_fit_every_message),
		cmocka_unit_test(figures_take_their_forms),
		cmocka_unit_test(a_newer_modules_code_keeps_its_errno_and_figures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
