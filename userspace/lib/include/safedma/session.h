/* SPDX-License-Identifier: MIT */
/* A connection to the daemon. <safedma/compute.h> states the rules for threads and lifetimes. */
#ifndef SAFEDMA_SESSION_H
#define SAFEDMA_SESSION_H

#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

#define SAFEDMA_SYSTEM_SOCKET "/run/safedma/socket"

/* What safedma_error_code() adds for compute: the errno, then the figures "asked, allowed". */
enum safedma_compute_code {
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
	/* EIO: a kernel faulted, or the worker crashed. */
	SAFEDMA_CODE_WORKER_LOST = 1018,
	/* ECANCELED: the job did not run, since one that it was queued behind failed. */
	SAFEDMA_CODE_DEPENDENCY = 1019,
};

struct safedma_session;

enum safedma_connect_flags {
	/* Fail with SAFEDMA_CODE_NO_DAEMON instead of starting a private daemon. */
	SAFEDMA_CONNECT_EXISTING = 1 << 0,
	/* Start a private daemon even if another is running. */
	SAFEDMA_CONNECT_PRIVATE = 1 << 1,
};

struct safedma_connect_options {
	uint32_t size;
	uint32_t flags;
	/* This socket and no other. */
	const char *socket;
};

/*
 * Connects to the socket that @options (which may be NULL) or else $SAFEDMA_SOCKET names. If
 * neither names one: to the system's daemon, or with none running to a private one, which ends
 * with the session.
 */
SAFEDMA_MUST_CHECK int safedma_connect(const struct safedma_connect_options *options,
				       struct safedma_session **session);
void safedma_disconnect(struct safedma_session *session);

SAFEDMA_END_DECLS

#endif
