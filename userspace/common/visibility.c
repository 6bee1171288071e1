// SPDX-License-Identifier: MIT
#include "common/visibility.h"

#include <envz.h>
#include <glob.h>
#include <string.h>

#include "common/error.h"

/* NVIDIA's, AMD's and Intel's. The first that is set is the one that messages quote. */
static const char *const names[] = {
	"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
	"ZE_AFFINITY_MASK",	"CUDA_DEVICE_ORDER",
};

int visibility_read(struct visibility *visibility)
{
	size_t used = 0;

	memset(visibility, 0, sizeof(*visibility));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *value = getenv(names[i]);

		if (!value)
			continue;
		used += snprintf(visibility->settings + used, sizeof(visibility->settings) - used,
				 "%s=%s", names[i], value);
		if (++used < sizeof(visibility->settings))
			continue;
		error_set(E2BIG,
			  "%s is too long: the variables that choose GPUs may have %zu bytes",
			  names[i], sizeof(visibility->settings) - 2);
		return error_remedy("list the devices by number, or by the start of their UUIDs");
	}
	return 0;
}

int visibility_apply(const struct visibility *visibility)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *value =
			envz_get(visibility->settings, sizeof(visibility->settings), names[i]);

		if (value ? setenv(names[i], value, 1) : unsetenv(names[i]))
			return error_no_memory();
	}
	return 0;
}

bool visibility_is_confined(void)
{
	bool denied = false;
	glob_t nodes;

	if (glob("/dev/{nvidia[0-9]*,dri/renderD*}", GLOB_BRACE | GLOB_NOSORT, NULL, &nodes))
		return false;
	/* A node's own mode would give EACCES. */
	for (size_t i = 0; i < nodes.gl_pathc; i++)
		denied |= access(nodes.gl_pathv[i], R_OK) && errno == EPERM;
	globfree(&nodes);
	return denied;
}
