// SPDX-License-Identifier: MIT
#include "daemon/system/listener.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "daemon/base/log.h"
#include "daemon/base/loop.h"
#include "daemon/base/settings.h"
#include "daemon/system/descriptors.h"
#include "protocol/wire.h"

#define ACCEPT_PAUSE_NS (200 * NS_PER_MS)
/* The socket is for its owner and its group. */
#define SOCKET_UMASK 0117

static struct {
	int socket;
	/* Given up for a moment to turn a client away, when there is no other descriptor. */
	int reserve;
	struct sockaddr_un address;
	bool owns_path;
	int (*accepted)(int socket);
	sd_event_source *source;
	sd_event_source *pause;
} listener = { .socket = -1, .reserve = -1 };

static bool client_turn_away(int errnum)
{
	int socket;

	fd_close(&listener.reserve);
	socket = accept4(listener.socket, NULL, NULL, SOCK_CLOEXEC);
	if (socket >= 0) {
		descriptors_refuse(errnum);
		log_error();
		wire_send_error(socket, WIRE_NO_WAIT);
		close(socket);
	}
	listener.reserve = open("/", O_PATH | O_CLOEXEC);
	return socket >= 0;
}

static int on_connection(sd_event_source *source, int fd, __maybe_unused uint32_t events,
			 __maybe_unused void *context)
{
	int socket = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
	int errnum = errno;

	if (socket >= 0) {
		listener.accepted(socket);
	} else if ((errnum == EMFILE || errnum == ENFILE) && client_turn_away(errnum)) {
		return 0;
	} else if (errnum != EAGAIN && errnum != EINTR && errnum != ECONNABORTED) {
		/* Trying again at once would only spin. */
		error_system(errnum, "cannot accept a client");
		log_error();
		sd_event_source_set_enabled(source, SD_EVENT_OFF);
		loop_arm_timer(listener.pause, monotonic_ns() + ACCEPT_PAUSE_NS);
	}
	return 0;
}

static int on_pause_over(__maybe_unused sd_event_source *source, __maybe_unused uint64_t now,
			 __maybe_unused void *context)
{
	return sd_event_source_set_enabled(listener.source, SD_EVENT_ON);
}

static int listener_inherit(int count)
{
	socklen_t size = sizeof(listener.address) - 1;

	if (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_SEQPACKET, 1, NULL, 0) <= 0) {
		error_set(EINVAL,
			  "the service manager did not pass one listening Unix socket of packets");
		return error_remedy("give the socket unit a single ListenSequentialPacket= line");
	}
	listener.socket = SD_LISTEN_FDS_START;
	if (getsockname(listener.socket, (struct sockaddr *)&listener.address, &size) ||
	    fcntl(listener.socket, F_SETFL, O_NONBLOCK))
		return error_system(errno, "cannot use the service manager's socket");
	return 0;
}

/* Whether the path is a socket that a daemon left behind when it was killed. */
static bool path_is_stale(const struct sockaddr_un *address)
{
	int probe = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct stat status;
	bool stale = probe >= 0 && !lstat(address->sun_path, &status) && S_ISSOCK(status.st_mode) &&
		     connect(probe, (const struct sockaddr *)address, sizeof(*address)) &&
		     errno == ECONNREFUSED;

	fd_close(&probe);
	return stale;
}

static int listener_bind(const char *path)
{
	struct sockaddr_un folder;
	mode_t mask;
	int ret = wire_address(&listener.address, path);

	if (ret)
		return ret;
	listener.socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener.socket < 0)
		return error_system(errno, "cannot make a socket");
	folder = listener.address;
	mkdir(dirname(folder.sun_path), 0755);
	if (path_is_stale(&listener.address))
		unlink(path);
	mask = umask(SOCKET_UMASK);
	listener.owns_path = !bind(listener.socket, (struct sockaddr *)&listener.address,
				   sizeof(listener.address));
	umask(mask);
	if (listener.owns_path && !listen(listener.socket, SOMAXCONN))
		return 0;
	if (error_system(errno, "cannot listen at %s", path) == -EADDRINUSE)
		return error_remedy(
			"another daemon or file is there: stop or remove it, or pass another --socket");
	return error_remedy("pass a --socket in a folder that this user can write to");
}

int listener_start(int (*accepted)(int socket))
{
	int count = sd_listen_fds(true);
	int ret = count ? listener_inherit(count) : listener_bind(settings.socket);

	listener.accepted = accepted;
	listener.reserve = open("/", O_PATH | O_CLOEXEC);
	if (!ret)
		ret = loop_add_timer(&listener.pause, on_pause_over, NULL);
	if (ret)
		return ret;
	return loop_watch(&listener.source, listener.socket, PRIORITY_REQUEST, on_connection, NULL);
}

void listener_stop(void)
{
	loop_remove(&listener.source);
	loop_remove(&listener.pause);
	if (listener.owns_path)
		unlink(listener.address.sun_path);
	fd_close(&listener.socket);
	fd_close(&listener.reserve);
}

const char *listener_path(void)
{
	return listener.address.sun_path;
}
