// SPDX-License-Identifier: MIT
#include "lib/each_device.h"

#include <safedma/compute.h>
#include <stdio.h>

#define NAME_SIZE 128

struct device_test {
	char name[NAME_SIZE];
	char device[NAME_SIZE];
};

static struct safedma_session *session;

static int device_open(void **state)
{
	const struct device_test *test = *state;

	assert_succeeds(
		safedma_device_open(session, test->device, NULL, (struct safedma_device **)state));
	return 0;
}

static int device_close(void **state)
{
	safedma_device_close(*state);
	return 0;
}

/* As one group, since a program has one TAP plan. */
static int devices_run(const struct safedma_device_list *list, const struct CMUnitTest *tests,
		       size_t count)
{
	size_t most = safedma_device_list_count(list) * count, used = 0;
	struct device_test *states = calloc(most, sizeof(*states));
	struct CMUnitTest *all = calloc(most, sizeof(*all));
	int status = EXIT_FAILURE;

	for (size_t i = 0; states && all && i < most; i++) {
		struct safedma_device_info info = { .size = sizeof(info) };
		const struct CMUnitTest *test = &tests[i % count];
		struct device_test *state = &states[used];

		if (safedma_device_list_device(list, i / count, &info) ||
		    info.health != SAFEDMA_HEALTH_OK)
			continue;
		snprintf(state->name, NAME_SIZE, "%s on %s", test->name, info.name);
		snprintf(state->device, NAME_SIZE, "%s", info.name);
		all[used++] = (struct CMUnitTest){ state->name, test->test_func, device_open,
						   device_close, state };
	}
	if (!used)
		print_error("there is no device; install pocl-opencl-icd\n");
	else if (!_cmocka_run_group_tests("devices", all, used, NULL, NULL))
		status = EXIT_SUCCESS;
	free(all);
	free(states);
	return status;
}

int each_device_run(const struct CMUnitTest *tests, size_t count)
{
	struct safedma_device_list *list = NULL;
	int status = EXIT_FAILURE;

	if (safedma_connect(NULL, &session) || safedma_device_list_get(session, &list))
		print_error("%s\n", safedma_error_message());
	else
		status = devices_run(list, tests, count);
	safedma_device_list_free(list);
	safedma_disconnect(session);
	return status;
}
