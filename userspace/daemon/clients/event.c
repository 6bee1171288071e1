// SPDX-License-Identifier: MIT
#include "daemon/clients/event.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/settings.h"

#define MAX_STREAMS_PER_CLIENT 4

struct stream {
	LIST_ENTRY(stream) link;
	const struct client *client;
	int socket;
	sd_event_source *hang_up;
	uint64_t dropped;
};

static LIST_HEAD(, stream) streams;

/* A private daemon shares its client's stderr, and that client is told all that concerns it. */
static bool is_for_the_log(const struct safedma_daemon_event *event)
{
	return !settings.is_private && event->type != SAFEDMA_DAEMON_EVENT_WORKER_STARTED &&
	       event->type != SAFEDMA_DAEMON_EVENT_WORKER_ENDED;
}

void event_publish(struct safedma_daemon_event *event, const struct log_details *details)
{
	static uint64_t sequence;
	struct message message = { .type = MESSAGE_EVENT };
	struct error_record error;
	struct stream *stream;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	event->size = sizeof(*event);
	event->sequence = ++sequence;
	event->realtime_ns = event->realtime_ns ?: now.tv_sec * NS_PER_S + now.tv_nsec;
	if (is_for_the_log(event))
		log_event(event, details);

	error_save(&error);
	LIST_FOREACH(stream, &streams, link) {
		if ((event->pid || event->uid) && !client_sees(stream->client, event->uid))
			continue;
		message.event = *event;
		message.event.dropped += stream->dropped;
		stream->dropped = wire_send(stream->socket, &message, WIRE_NO_WAIT) ?
					  message.event.dropped + 1 :
					  0;
	}
	error_restore(&error);
}

static struct safedma_daemon_event event_about(enum safedma_daemon_event_type type,
					       const char *subject, const struct client *client)
{
	struct safedma_daemon_event event = { .type = type,
					      .pid = client ? client->peer.pid : 0,
					      .uid = client ? client->peer.uid : 0 };

	TEXT_COPY(event.subject, subject);
	return event;
}

void event_note(enum safedma_daemon_event_type type, const char *subject,
		const struct client *client, const char *format, ...)
{
	struct safedma_daemon_event event = event_about(type, subject, client);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(event.message, sizeof(event.message), format, arguments);
	va_end(arguments);
	event_publish(&event, &(struct log_details){ 0 });
}

void event_failure(enum safedma_daemon_event_type type, const char *subject,
		   const struct client *client)
{
	struct safedma_daemon_event event = event_about(type, subject, client);
	struct error_record error;

	error_save(&error);
	event.errnum = error.errnum;
	event.code = error.code;
	event.asked = error.asked;
	event.allowed = error.allowed;
	TEXT_COPY(event.message, error.message);
	event_publish(&event, &(struct log_details){ .remedy = error.remedy });
}

void event_refusal(const char *subject, struct counters *counters, const struct client *client)
{
	counters_add(counters, COUNTER_REFUSALS, 1);
	event_failure(SAFEDMA_DAEMON_EVENT_REFUSED, subject, client);
}

static void stream_free(struct stream *stream)
{
	LIST_REMOVE(stream, link);
	loop_remove(&stream->hang_up);
	fd_close(&stream->socket);
	free(stream);
}

static int on_hang_up(__maybe_unused sd_event_source *source, __maybe_unused int fd,
		      __maybe_unused uint32_t events, void *context)
{
	stream_free(context);
	return 0;
}

static int stream_open(const struct client *client, struct message *reply)
{
	struct stream *stream;
	unsigned int count = 0;
	int pair[2], ret;

	LIST_FOREACH(stream, &streams, link)
		count += stream->client == client;
	if (count == MAX_STREAMS_PER_CLIENT) {
		error_set(EMFILE, "a session has at most %d streams of events",
			  MAX_STREAMS_PER_CLIENT);
		return error_remedy("close one");
	}
	stream = calloc(1, sizeof(*stream));
	if (!stream)
		return error_no_memory();
	*stream = (struct stream){ .client = client, .socket = -1 };
	LIST_INSERT_HEAD(&streams, stream, link);
	ret = wire_pair(pair);
	if (!ret) {
		stream->socket = pair[0];
		reply->fds[reply->fd_count++] = pair[1];
		ret = loop_watch(&stream->hang_up, stream->socket, PRIORITY_END, on_hang_up,
				 stream);
	}
	if (ret)
		stream_free(stream);
	return ret;
}

void event_subscribe(struct client *client)
{
	struct message reply = { .type = MESSAGE_STREAM };

	if (stream_open(client, &reply))
		client_refuse(client);
	else
		client_reply(client, &reply);
	wire_release(&reply);
}

void events_release_client(const struct client *client)
{
	struct stream *stream, *next;

	for (stream = LIST_FIRST(&streams); stream; stream = next) {
		next = LIST_NEXT(stream, link);
		if (stream->client == client)
			stream_free(stream);
	}
}
