/* SPDX-License-Identifier: MIT */
#ifndef LIB_COMPUTE_SESSION_H
#define LIB_COMPUTE_SESSION_H

#include "protocol/wire.h"

struct safedma_session *session_get(struct safedma_session *session);
void session_put(struct safedma_session *session);

/* True in a child of the process that connected. It costs no system call. */
bool session_is_inherited(const struct safedma_session *session);
__must_check int session_check_owner(const struct safedma_session *session);

/* Whether the daemon and its workers know that version of the protocol, which @what needs. */
bool session_speaks(const struct safedma_session *session, unsigned int version);
__must_check int session_require(const struct safedma_session *session, unsigned int version,
				 const char *what);

/* Fails where the daemon would take CUDA_VISIBLE_DEVICES and its like to mean other GPUs. */
__must_check int session_check_visibility(const struct safedma_session *session);
/* Whether they are set, and the daemon is too old to know of them. */
bool session_ignores_visibility(const struct safedma_session *session);

/* Sends @message to the supervisor and replaces it with the reply. */
__must_check int session_call(struct safedma_session *session, struct message *message,
			      enum message_type reply_type);

/* Sends a message that has no reply, unless that would mean waiting. */
void session_tell(const struct safedma_session *session, const struct message *message);

/* Closes a socket so that its peer sees it even while a forked child has a copy. */
void session_hang_up(const struct safedma_session *session, int *socket);

int session_error_disconnected(void);

#endif
