// SPDX-License-Identifier: MIT
#include <safedma/error.h>

#include "lib/card/wording.h"

static const char *library_code_name(enum safedma_library_code code)
{
	/* With no default, so that the compiler names a code that is missing. */
	switch (code) {
	case SAFEDMA_CODE_NO_DAEMON:
		return "no-daemon";
	case SAFEDMA_CODE_DISCONNECTED:
		return "disconnected";
	case SAFEDMA_CODE_FORKED:
		return "forked";
	case SAFEDMA_CODE_PROTOCOL:
		return "protocol";
	case SAFEDMA_CODE_NO_DEVICE:
		return "no-device";
	case SAFEDMA_CODE_DEVICE_IN_USE:
		return "device-in-use";
	case SAFEDMA_CODE_WORKER_LIMIT:
		return "worker-limit";
	case SAFEDMA_CODE_MEMORY_LIMIT:
		return "memory-limit";
	case SAFEDMA_CODE_DEVICE_MEMORY:
		return "device-memory";
	case SAFEDMA_CODE_NO_IMAGE:
		return "no-image";
	case SAFEDMA_CODE_COMPILE:
		return "compile";
	case SAFEDMA_CODE_NO_KERNEL:
		return "no-kernel";
	case SAFEDMA_CODE_GLOBAL_SIZE:
		return "global-size";
	case SAFEDMA_CODE_LOCAL_SIZE:
		return "local-size";
	case SAFEDMA_CODE_ARGUMENTS:
		return "arguments";
	case SAFEDMA_CODE_BUFFER_RANGE:
		return "buffer-range";
	case SAFEDMA_CODE_BUFFER_LOST:
		return "buffer-lost";
	case SAFEDMA_CODE_JOB_DEADLINE:
		return "job-deadline";
	case SAFEDMA_CODE_WORKER_LOST:
		return "worker-lost";
	case SAFEDMA_CODE_DEPENDENCY:
		return "dependency";
	case SAFEDMA_CODE_CONTAINER:
		return "container";
	case SAFEDMA_CODE_NO_MODULE:
		return "no-module";
	case SAFEDMA_CODE_NO_CARD:
		return "no-card";
	case SAFEDMA_CODE_NO_PERMISSION:
		return "no-permission";
	case SAFEDMA_CODE_PICTURE_SIZE:
		return "picture-size";
	case SAFEDMA_CODE_NTT_COUNT:
		return "ntt-count";
	case SAFEDMA_CODE_NTT_ELEMENT:
		return "ntt-element";
	case SAFEDMA_CODE_STREAM_LOSS:
		return "stream-loss";
	case SAFEDMA_CODE_SLOTS_HELD:
		return "slots-held";
	}
	return NULL;
}

const char *safedma_code_name(uint32_t code)
{
	return library_code_name(code) ?: wording_of_code(code)->name;
}
