/* SPDX-License-Identifier: MIT */
/* Why the calling thread's last call failed. A later call may change it, even if it succeeds. */
#ifndef SAFEDMA_ERROR_H
#define SAFEDMA_ERROR_H

#include <linux/safedma.h>
#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

/* The causes that the library adds. Each comment gives the errno, then "asked, allowed". */
enum safedma_library_code {
	/* ECONNREFUSED: no daemon answers, and none was to be started. */
	SAFEDMA_CODE_NO_DAEMON = 1000,
	/* ENOTCONN: the daemon has ended. */
	SAFEDMA_CODE_DISCONNECTED = 1001,
	/* ENOTCONN: the object belongs to the parent process. */
	SAFEDMA_CODE_FORKED = 1002,
	/* EPROTO: a malformed message; or the two sides' protocol versions. */
	SAFEDMA_CODE_PROTOCOL = 1003,
	/* ENODEV: no such device, or none that works. */
	SAFEDMA_CODE_NO_DEVICE = 1004,
	/* EBUSY: the device allows one process, and another holds it. */
	SAFEDMA_CODE_DEVICE_IN_USE = 1005,
	/* EDQUOT: the user's workers with this one, the limit. */
	SAFEDMA_CODE_WORKER_LIMIT = 1006,
	/* EDQUOT: the user's bytes with this buffer, the limit. */
	SAFEDMA_CODE_MEMORY_LIMIT = 1007,
	/* ENOMEM: the bytes asked for, the bytes that the device can give. */
	SAFEDMA_CODE_DEVICE_MEMORY = 1008,
	/* ENOEXEC: no image of the program fits the device. */
	SAFEDMA_CODE_NO_IMAGE = 1009,
	/* ENOEXEC: the source does not compile; see safedma_error_log(). */
	SAFEDMA_CODE_COMPILE = 1010,
	/* ENOENT: the program has no kernel of that name. */
	SAFEDMA_CODE_NO_KERNEL = 1011,
	/* EINVAL: the global size, the nearest that works below it (or else above it). */
	SAFEDMA_CODE_GLOBAL_SIZE = 1012,
	/* EINVAL: the local size, the limit or the required size. */
	SAFEDMA_CODE_LOCAL_SIZE = 1013,
	/* EINVAL: the count or size of arguments given, and that wanted. */
	SAFEDMA_CODE_ARGUMENTS = 1014,
	/* ERANGE: where the range ends, the buffer's size. */
	SAFEDMA_CODE_BUFFER_RANGE = 1015,
	/* ESTALE: the buffer went with its worker. */
	SAFEDMA_CODE_BUFFER_LOST = 1016,
	/* ETIMEDOUT: a job or a compile missed its deadline, and the worker was ended. */
	SAFEDMA_CODE_JOB_DEADLINE = 1017,
	/* EIO: a kernel faulted, or the worker crashed: the signal that ended it, if one did. */
	SAFEDMA_CODE_WORKER_LOST = 1018,
	/* ECANCELED: the job did not run, since one that it was queued behind failed. */
	SAFEDMA_CODE_DEPENDENCY = 1019,
	/* EPERM: the client is in a container, and the daemon does not allow those. */
	SAFEDMA_CODE_CONTAINER = 1020,

	/* ENODEV: the module is not loaded, or cannot be reached from this container. */
	SAFEDMA_CODE_NO_MODULE = 1100,
	/* ENOENT: the module has no card of that name. */
	SAFEDMA_CODE_NO_CARD = 1101,
	/* EACCES: the caller may not use the node or the socket. EPERM: it may not reset a card. */
	SAFEDMA_CODE_NO_PERMISSION = 1102,

	/* EINVAL or EFBIG: the side or the count of pixels, its limit. */
	SAFEDMA_CODE_PICTURE_SIZE = 1200,

	/* EINVAL: the count, the nearest that works below it (1 for a count of 0). */
	SAFEDMA_CODE_NTT_COUNT = 1210,
	/* EDOM: the index of the first element that is not below r, the count. */
	SAFEDMA_CODE_NTT_ELEMENT = 1211,

	/* EOVERFLOW: the slots that a card lost or cut; 0. */
	SAFEDMA_CODE_STREAM_LOSS = 1300,
	/* EDEADLK: the slots that the caller holds, the slots that there are. */
	SAFEDMA_CODE_SLOTS_HELD = 1301,
};

/* One line: what was asked, and what stood against it. Never NULL. */
const char *safedma_error_message(void);

/* What to do about it; empty when there is nothing to advise. Never NULL. */
const char *safedma_error_remedy(void);

/* Longer text, such as a compiler's log; usually empty. Never NULL. */
const char *safedma_error_log(void);

/*
 * The cause for programs to test, where the errno is too coarse; otherwise 0. Codes below 1000 are
 * those of enum safedma_code in <linux/safedma.h>, and the rest those above.
 */
uint32_t safedma_error_code(void);

/* "owner-left", "no-kernel" and so on. */
const char *safedma_code_name(uint32_t code);

/* The figure that was asked for and the one that is allowed, as the code defines them. */
uint64_t safedma_error_asked(void);
uint64_t safedma_error_allowed(void);

SAFEDMA_END_DECLS

#endif
