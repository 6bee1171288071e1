// SPDX-License-Identifier: MIT
#include "lib/compute/session.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/sized.h"
#include "common/spawn.h"
#include "common/standard_fds.h"
#include "lib/permission.h"

#define KNOWN_FLAGS (SAFEDMA_CONNECT_EXISTING | SAFEDMA_CONNECT_PRIVATE)

struct safedma_session {
	_Atomic unsigned int references;
	unsigned int fork_depth;
	/* Pairs each request with its reply. */
	pthread_mutex_t lock;
	int socket;
	unsigned int version;
	/* 0 unless the daemon is private. */
	pid_t daemon;
	/* This process has settings that choose GPUs, and the daemon is too old to take them. */
	bool ignores_visibility;
	/* It has such settings, whose numbers mean other GPUs outside its control group. */
	bool is_confined;
};

static unsigned int fork_depth;

static void count_fork(void)
{
	fork_depth++;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}

bool session_is_inherited(const struct safedma_session *session)
{
	return session->fork_depth != fork_depth;
}

int session_check_owner(const struct safedma_session *session)
{
	if (!session_is_inherited(session))
		return 0;
	error_set(ENOTCONN, "the session belongs to the process that this one was forked from");
	error_remedy("call safedma_connect() again in the child");
	return error_figures(SAFEDMA_CODE_FORKED, 0, 0);
}

bool session_speaks(const struct safedma_session *session, unsigned int version)
{
	return session->version >= version;
}

int session_require(const struct safedma_session *session, unsigned int version, const char *what)
{
	if (session_speaks(session, version))
		return 0;
	error_set(EPROTO, "%s needs version %u of the protocol, and the daemon speaks %u", what,
		  version, session->version);
	error_remedy("upgrade safedmad, and restart it");
	return error_figures(SAFEDMA_CODE_PROTOCOL, version, session->version);
}

int session_error_disconnected(void)
{
	error_set(ENOTCONN, "the daemon has ended, and its workers with it");
	error_remedy("connect again, and open the device anew");
	return error_figures(SAFEDMA_CODE_DISCONNECTED, 0, 0);
}

int session_call(struct safedma_session *session, struct message *message,
		 enum message_type reply_type)
{
	int ret = session_check_owner(session);

	if (ret)
		return ret;
	standard_fds_hold();
	pthread_mutex_lock(&session->lock);
	ret = wire_call(session->socket, message, reply_type);
	pthread_mutex_unlock(&session->lock);
	return ret == -ECONNRESET ? session_error_disconnected() : ret;
}

void session_tell(const struct safedma_session *session, const struct message *message)
{
	if (!session_is_inherited(session))
		wire_send(session->socket, message, WIRE_NO_WAIT);
}

void session_hang_up(const struct safedma_session *session, int *socket)
{
	if (*socket >= 0 && !session_is_inherited(session))
		shutdown(*socket, SHUT_RDWR);
	fd_close(socket);
}

static int refuse_socket(int errnum, const char *path)
{
	error_system(errnum, "cannot reach the daemon at %s", path);
	if (errnum == EACCES)
		return permission_remedy(path,
					 "join the group that owns the socket, and log in again");
	if (errnum != ENOENT && errnum != ECONNREFUSED)
		return error_remedy("name the socket that safedmad listens on");
	error_set(ECONNREFUSED, "no daemon is running at %s", path);
	error_remedy(
		"start safedmad there; with no socket named, a job starts a daemon of its own");
	return error_figures(SAFEDMA_CODE_NO_DAEMON, 0, 0);
}

static int session_dial(struct safedma_session *session, const char *path)
{
	struct sockaddr_un address;
	int ret = wire_address(&address, path);

	if (ret)
		return ret;
	session->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (session->socket < 0)
		return error_system(errno, "cannot make a socket");
	if (!TEMP_FAILURE_RETRY(
		    connect(session->socket, (struct sockaddr *)&address, sizeof(address))))
		return 0;
	ret = refuse_socket(errno, path);
	fd_close(&session->socket);
	return ret;
}

static int session_start_daemon(struct safedma_session *session)
{
	char path[PATH_MAX], option[] = "--private";
	char *const argv[] = { path, option, NULL };

	return spawn_find("bin/safedmad", path) ?:
		       spawn_start(argv, false, &session->daemon, &session->socket);
}

static int session_reach(struct safedma_session *session,
			 const struct safedma_connect_options *options)
{
	const char *named = options->socket ?: secure_getenv("SAFEDMA_SOCKET");
	int ret;

	if (options->flags == SAFEDMA_CONNECT_PRIVATE && !options->socket)
		return session_start_daemon(session);
	if (options->flags & SAFEDMA_CONNECT_PRIVATE) {
		error_set(EINVAL, "the options ask for a private daemon, and for a running one");
		return error_remedy(
			"give SAFEDMA_CONNECT_PRIVATE with no socket and no other flag");
	}
	if (named && *named)
		return session_dial(session, named);
	if (session->is_confined && !options->flags)
		return session_start_daemon(session);
	ret = session_dial(session, SAFEDMA_SYSTEM_SOCKET);
	if (ret == -ECONNREFUSED && !options->flags)
		return session_start_daemon(session);
	return ret;
}

static int session_greet(struct safedma_session *session)
{
	struct message hello = { .type = MESSAGE_HELLO, .number = PROTOCOL_VERSION };
	int ret = session_call(session, &hello, MESSAGE_HELLO);

	session->version = hello.number;
	return ret;
}

/* A private daemon has inherited the settings. */
static int session_tell_visibility(struct safedma_session *session, struct message *visibility)
{
	if (session->daemon || !visibility_is_set(&visibility->visibility))
		return 0;
	session->ignores_visibility = !session_speaks(session, 2);
	return session->ignores_visibility ? 0 : session_call(session, visibility, MESSAGE_DONE);
}

int session_check_visibility(const struct safedma_session *session)
{
	if (session->daemon || !session->is_confined)
		return 0;
	error_set(
		EPERM,
		"a control group hides GPUs from this process, so its numbers for them mean others to the daemon");
	return error_remedy(
		"name no socket (SAFEDMA_SOCKET), so that a private daemon starts here");
}

bool session_ignores_visibility(const struct safedma_session *session)
{
	return session->ignores_visibility;
}

int safedma_connect(const struct safedma_connect_options *given, struct safedma_session **out)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct message visibility = { .type = MESSAGE_VISIBILITY };
	struct safedma_connect_options options;
	struct safedma_session *session;
	int ret = sized_import(&options, sizeof(options), given, "safedma_connect_options");

	*out = NULL;
	ret = ret ?: sized_check_flags(options.flags, KNOWN_FLAGS, "connect");
	ret = ret ?: visibility_read(&visibility.visibility);
	if (ret)
		return ret;
	session = malloc(sizeof(*session));
	if (!session)
		return error_no_memory();
	pthread_once(&once, watch_forks);
	standard_fds_hold();
	*session = (struct safedma_session){ .references = 1,
					     .fork_depth = fork_depth,
					     .lock = PTHREAD_MUTEX_INITIALIZER,
					     .socket = -1 };
	session->is_confined =
		visibility_is_set(&visibility.visibility) && visibility_is_confined();
	ret = session_reach(session, &options) ?: session_greet(session);
	ret = ret ?: session_tell_visibility(session, &visibility);
	if (ret) {
		session_put(session);
		return ret;
	}
	*out = session;
	return 0;
}

struct safedma_session *session_get(struct safedma_session *session)
{
	atomic_fetch_add(&session->references, 1);
	return session;
}

void session_put(struct safedma_session *session)
{
	if (!session || atomic_fetch_sub(&session->references, 1) > 1)
		return;
	session_hang_up(session, &session->socket);
	if (session->daemon && !session_is_inherited(session))
		TEMP_FAILURE_RETRY(waitpid(session->daemon, NULL, 0));
	free(session);
}

void safedma_disconnect(struct safedma_session *session)
{
	session_put(session);
}
