// SPDX-License-Identifier: MIT
#include "daemon/base/log.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>

#include "common/error.h"
#include "common/escape.h"

/* The last two digits of a MESSAGE_ID are the event's type, or 00 for an error that is no event. */
#define MESSAGE_ID_STEM "330c88ef2ff74679a1c13c76c2f2b1"

/* No longer than a pipe with any room takes at once. */
struct entry {
	char text[PIPE_BUF];
	size_t length;
};

/* Entries that the reader had no room for, since the last one that it took. */
static uint64_t dropped;

/* Escaping leaves no newline, so nobody's text can start a line or a field. */
static __printf(2, 3) void entry_add(struct entry *entry, const char *format, ...)
{
	size_t room = sizeof(entry->text) - entry->length;
	char line[2048], *escaped;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	escaped = escape_text(line, strlen(line), ESCAPE_CONTROLS);
	if (escaped && room > 1)
		entry->length += snprintf(entry->text + entry->length, room, "%.*s\n",
					  (int)room - 2, escaped);
	free(escaped);
}

static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char ours[48];

	if (!stream || fstat(STDERR_FILENO, &status))
		return false;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return !strcmp(stream, ours);
}

/* Not sd_journal_send(), which waits while the journal is behind. False if it is out of reach. */
static bool journal_write(const struct entry *entry)
{
	static const struct sockaddr_un journal = { AF_UNIX, "/run/systemd/journal/socket" };
	static int fd = -1;

	if (fd < 0)
		fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (sendto(fd, entry->text, entry->length, MSG_NOSIGNAL, (const struct sockaddr *)&journal,
		   sizeof(journal)) >= 0)
		dropped = 0;
	else if (errno == EAGAIN)
		dropped++;
	else
		return false;
	return true;
}

static void stderr_write(const char *message, const char *remedy)
{
	struct pollfd reader = { .fd = STDERR_FILENO, .events = POLLOUT };
	struct entry entry = { .length = 0 };

	if (dropped)
		entry_add(&entry, "safedmad: entries that the log had no room for: %" PRIu64,
			  dropped);
	entry_add(&entry, "safedmad: %s", message);
	if (remedy && *remedy)
		entry_add(&entry, "  %s", remedy);
	if (poll(&reader, 1, 0) > 0 && write(STDERR_FILENO, entry.text, entry.length) > 0)
		dropped = 0;
	else
		dropped++;
}

static int event_priority(const struct safedma_daemon_event *event)
{
	switch (event->type) {
	case 0:
	case SAFEDMA_DAEMON_EVENT_DEVICE_BROKEN:
	case SAFEDMA_DAEMON_EVENT_DRIVER_BROKEN:
	case SAFEDMA_DAEMON_EVENT_RELOAD_REFUSED:
		return LOG_ERR;
	default:
		return event->errnum ? LOG_WARNING : LOG_INFO;
	}
}

static void entry_add_fields(struct entry *entry, const struct safedma_daemon_event *event,
			     const struct log_details *details)
{
	entry_add(entry, "PRIORITY=%d", details->is_grave ? LOG_ERR : event_priority(event));
	entry_add(entry, "SYSLOG_IDENTIFIER=safedmad");
	entry_add(entry, "MESSAGE_ID=" MESSAGE_ID_STEM "%02x", event->type);
	if (dropped)
		entry_add(entry, "SAFEDMA_DROPPED=%" PRIu64, dropped);
	if (event->type)
		entry_add(entry, "SAFEDMA_EVENT=%s", safedma_daemon_event_name(event->type));
	if (details->module_event)
		entry_add(entry, "SAFEDMA_MODULE_EVENT=%s", details->module_event);
	if (event->subject[0])
		entry_add(entry, "SAFEDMA_SUBJECT=%s", event->subject);
	if (event->pid) {
		entry_add(entry, "SAFEDMA_PID=%u", event->pid);
		entry_add(entry, "SAFEDMA_UID=%u", event->uid);
	}
	if (event->errnum)
		entry_add(entry, "ERRNO=%d", event->errnum);
	if (event->code)
		entry_add(entry, "SAFEDMA_CODE=%s", safedma_code_name(event->code));
	if (event->asked || event->allowed) {
		entry_add(entry, "SAFEDMA_ASKED=%" PRIu64, event->asked);
		entry_add(entry, "SAFEDMA_ALLOWED=%" PRIu64, event->allowed);
	}
	if (details->remedy && *details->remedy)
		entry_add(entry, "SAFEDMA_REMEDY=%s", details->remedy);
}

static void log_write(const char *message, const struct safedma_daemon_event *event,
		      const struct log_details *details)
{
	struct entry entry = { .length = 0 };

	if (stderr_is_journal()) {
		entry_add_fields(&entry, event, details);
		entry_add(&entry, "MESSAGE=%s", message);
		if (journal_write(&entry))
			return;
	}
	stderr_write(message, details->remedy);
}

void log_event(const struct safedma_daemon_event *event, const struct log_details *details)
{
	char who[48] = "", message[sizeof(*event) + sizeof(who)];

	if (event->pid)
		snprintf(who, sizeof(who), " pid %u uid %u", event->pid, event->uid);
	snprintf(message, sizeof(message), "%s%s%s%s: %s", safedma_daemon_event_name(event->type),
		 event->subject[0] ? " " : "", event->subject, who, event->message);
	log_write(message, event, details);
}

void log_error(void)
{
	struct error_record error;

	error_save(&error);
	log_write(error.message,
		  &(struct safedma_daemon_event){ .errnum = error.errnum, .code = error.code },
		  &(struct log_details){ .remedy = error.remedy });
}
