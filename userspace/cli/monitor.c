// SPDX-License-Identifier: MIT
/* safedma monitor */
#include <safedma/card.h>
#include <safedma/compute.h>

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "cli/command.h"
#include "cli/report.h"
#include "cli/text.h"
#include "common/deadline.h"
#include "common/error.h"

/* How often to look for a module or a daemon that was not there. */
#define RETRY_NS NS_PER_S

struct monitor {
	bool json;
	const char *type;
	/* 0 for no end. */
	uint64_t wanted;
	uint64_t shown;
	uint64_t deadline;
	struct safedma_events *module;
	struct safedma_session *session;
	struct safedma_daemon_events *daemon;
};

/* A refused length may be any 64-bit figure, and jansson's integers are signed. */
static json_t *figure_json(uint64_t figure)
{
	return figure <= INT64_MAX ? json_integer((json_int_t)figure) : json_real((double)figure);
}

static json_t *number_or_null(bool applies, uint32_t number)
{
	return applies ? json_integer(number) : json_null();
}

#define EVENT_FORMAT "{si ss ss sI sI sI so so so so so so so so so so so so so}"

static json_t *module_event_json(const struct safedma_event *event)
{
	const bool has_process = event->flags & SAFEDMA_EVENT_HAS_PROCESS;

	/* clang-format off */
	return json_pack(EVENT_FORMAT,
		"version", REPORT_VERSION,
		"source", "module",
		"type", safedma_event_name(event->type),
		"sequence", (json_int_t)event->sequence,
		"time_ns", (json_int_t)event->realtime_ns,
		"missed", (json_int_t)event->dropped,
		"subject", event->flags & SAFEDMA_EVENT_HAS_CARD ? json_sprintf("card%u", event->card) : json_null(),
		"bus_device", report_text_or_null(event->device),
		"channel", number_or_null(event->flags & SAFEDMA_EVENT_HAS_CHANNEL, event->channel),
		"pid", number_or_null(has_process, event->pid),
		"uid", number_or_null(has_process, event->uid),
		"command", report_text_or_null(event->command),
		"code", number_or_null(event->code, event->code),
		"cause", report_text_or_null(event->code ? safedma_code_name(event->code) : ""),
		"errno", number_or_null(event->errnum, event->errnum),
		"asked", figure_json(event->asked),
		"allowed", figure_json(event->allowed),
		"message", text_json(event->message),
		"remedy", report_text_or_null(event->remedy));
	/* clang-format on */
}

static json_t *daemon_event_json(const struct safedma_daemon_event *event)
{
	/* clang-format off */
	return json_pack(EVENT_FORMAT,
		"version", REPORT_VERSION,
		"source", "daemon",
		"type", safedma_daemon_event_name(event->type),
		"sequence", (json_int_t)event->sequence,
		"time_ns", (json_int_t)event->realtime_ns,
		"missed", (json_int_t)event->dropped,
		"subject", report_text_or_null(event->subject),
		"bus_device", json_null(),
		"channel", json_null(),
		"pid", number_or_null(event->pid, event->pid),
		"uid", number_or_null(event->pid, event->uid),
		"command", json_null(),
		"code", number_or_null(event->code, event->code),
		"cause", report_text_or_null(event->code ? safedma_code_name(event->code) : ""),
		"errno", number_or_null(event->errnum, event->errnum),
		"asked", figure_json(event->asked),
		"allowed", figure_json(event->allowed),
		"message", text_json(event->message),
		"remedy", json_null());
	/* clang-format on */
}

static __must_check int event_print(const json_t *event)
{
	const char *subject = report_text(event, "subject");
	const char *command = report_text(event, "command");
	const uint64_t time_ns = report_number(event, "time_ns");
	const time_t seconds = (time_t)(time_ns / NS_PER_S);
	char clock[16] = "", channel[32] = "", process[128] = "", line[1024];
	struct tm local;

	if (!*subject)
		subject = report_text(event, "bus_device");
	if (!*subject)
		subject = report_text(event, "source");
	if (localtime_r(&seconds, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	if (json_is_integer(json_object_get(event, "channel")))
		snprintf(channel, sizeof(channel), " channel %llu",
			 report_number(event, "channel"));
	if (json_is_integer(json_object_get(event, "pid")))
		snprintf(process, sizeof(process), " [%s%spid %llu, uid %llu]", command,
			 *command ? ", " : "", report_number(event, "pid"),
			 report_number(event, "uid"));
	snprintf(line, sizeof(line), "%s.%03llu %s%s %s%s: %s", clock,
		 time_ns % NS_PER_S / NS_PER_MS, subject, channel, report_text(event, "type"),
		 process, report_text(event, "message"));
	text_print_line(stdout, "", line);
	text_print_block(stdout, "  ", report_text(event, "remedy"));
	return fflush(stdout) ? error_system(errno, "cannot write the events") : 0;
}

/* Takes over @event. */
static __must_check int monitor_show(struct monitor *monitor, json_t *event)
{
	int ret = 0;

	if (!event)
		return error_no_memory();
	if (report_number(event, "missed"))
		command_note("missed %llu of the %s's events: they came faster than they were read",
			     report_number(event, "missed"), report_text(event, "source"));
	if (!monitor->type || !strcmp(monitor->type, report_text(event, "type"))) {
		monitor->shown++;
		ret = monitor->json ? text_print_json(json_incref(event), true) :
				      event_print(event);
	}
	json_decref(event);
	return ret;
}

static void monitor_leave_daemon(struct monitor *monitor)
{
	safedma_daemon_events_close(monitor->daemon);
	safedma_disconnect(monitor->session);
	monitor->daemon = NULL;
	monitor->session = NULL;
}

/* The module comes last, so that its error stands if there is nothing to listen to. */
static __must_check int monitor_connect(struct monitor *monitor)
{
	const struct safedma_connect_options options = { .size = sizeof(options),
							 .flags = SAFEDMA_CONNECT_EXISTING };
	const int sources = !!monitor->module + !!monitor->daemon;
	int ret = 0;

	if (!monitor->daemon && !safedma_connect(&options, &monitor->session) &&
	    safedma_daemon_events_open(monitor->session, &monitor->daemon))
		monitor_leave_daemon(monitor);
	if (!monitor->module)
		ret = safedma_events_open(&monitor->module);
	if (!!monitor->module + !!monitor->daemon > sources)
		command_note("listening to %s%s%s", monitor->module ? "the module" : "",
			     monitor->module && monitor->daemon ? " and " : "",
			     monitor->daemon ? "the daemon" : "");
	return monitor->daemon ? 0 : ret;
}

/* Both readers return 1 if they found an event. */
static __must_check int monitor_read_module(struct monitor *monitor)
{
	struct safedma_event event = { .size = sizeof(event) };
	int ret = monitor->module ? safedma_events_read(monitor->module, &event) : -EAGAIN;

	if (ret)
		return ret == -EAGAIN ? 0 : ret;
	return monitor_show(monitor, module_event_json(&event)) ?: 1;
}

static __must_check int monitor_read_daemon(struct monitor *monitor)
{
	struct safedma_daemon_event event = { .size = sizeof(event) };
	int ret = monitor->daemon ? safedma_daemon_events_read(monitor->daemon, &event) : -EAGAIN;

	if (ret == -ENOTCONN) {
		command_note("the daemon has ended");
		monitor_leave_daemon(monitor);
		return 0;
	}
	if (ret)
		return ret == -EAGAIN ? 0 : ret;
	/* The daemon passes on the module's events, for listeners in containers. */
	if (event.type == SAFEDMA_DAEMON_EVENT_MODULE && monitor->module)
		return 1;
	return monitor_show(monitor, daemon_event_json(&event)) ?: 1;
}

static void monitor_sleep(struct monitor *monitor)
{
	struct pollfd sources[] = {
		{ monitor->module ? safedma_events_fd(monitor->module) : -1, POLLIN, 0 },
		{ monitor->daemon ? safedma_daemon_events_fd(monitor->daemon) : -1, POLLIN, 0 },
	};
	const uint64_t wait_ns = MIN(deadline_left(monitor->deadline), RETRY_NS);

	poll(sources, ARRAY_SIZE(sources), (int)(wait_ns / NS_PER_MS) + 1);
}

static bool monitor_has_enough(const struct monitor *monitor)
{
	return monitor->wanted && monitor->shown == monitor->wanted;
}

static __must_check int monitor_listen(struct monitor *monitor)
{
	uint64_t retry = deadline_after(RETRY_NS);

	while (!monitor_has_enough(monitor) && deadline_left(monitor->deadline)) {
		int from_module = monitor_read_module(monitor);
		int from_daemon = 0;

		if (from_module >= 0 && !monitor_has_enough(monitor))
			from_daemon = monitor_read_daemon(monitor);
		if (from_module < 0 || from_daemon < 0)
			return MIN(from_module, from_daemon);
		if (!from_module && !from_daemon)
			monitor_sleep(monitor);
		if (!deadline_left(retry)) {
			int ret = monitor_connect(monitor);

			if (ret && safedma_error_code() != SAFEDMA_CODE_NO_MODULE)
				return ret;
			retry = deadline_after(RETRY_NS);
		}
	}
	if (monitor->shown >= monitor->wanted)
		return 0;
	return error_set(ETIMEDOUT, "the timeout passed after %" PRIu64 " of %" PRIu64 " events",
			 monitor->shown, monitor->wanted);
}

static bool type_is_known(const char *name)
{
	/* The name of any number that is no type. */
	if (!strcmp(name, safedma_event_name(UINT8_MAX)))
		return false;
	for (unsigned int type = 0; type < UINT8_MAX; type++) {
		if (!strcmp(name, safedma_event_name(type)) ||
		    !strcmp(name, safedma_daemon_event_name(type)))
			return true;
	}
	return false;
}

static __must_check int monitor_parse(struct monitor *monitor, int argc, char **argv)
{
	uint64_t timeout_ns = SAFEDMA_FOREVER;
	const struct option_row rows[] = {
		OPTION_JSON(&monitor->json),
		OPTION_TEXT("--type", &monitor->type),
		OPTION_NUMBER("--count", &monitor->wanted, 1, UINT64_MAX),
		OPTION_SECONDS("--timeout", &timeout_ns),
		{},
	};

	if (options_parse(argc, argv, rows, NULL))
		return EXIT_USAGE;
	if (monitor->type && !type_is_known(monitor->type))
		return command_usage("no event has the type '%s'", monitor->type);
	monitor->deadline = deadline_after(timeout_ns);
	return EXIT_DONE;
}

static int monitor_run(int argc, char **argv)
{
	struct monitor monitor = { 0 };
	int ret = monitor_parse(&monitor, argc, argv);

	if (ret)
		return ret;
	if (monitor_connect(&monitor))
		ret = error_context("no daemon answers, and there are no other events");
	else
		ret = monitor_listen(&monitor);
	monitor_leave_daemon(&monitor);
	safedma_events_close(monitor.module);
	return command_finish(ret);
}

static const struct command monitor_command = {
	.name = "monitor",
	.synopsis = "[--json] [--type TYPE] [--count N] [--timeout SECONDS]",
	.summary = "Show the module's and the daemon's events as they happen",
	.help = "  --json             print one JSON object a line\n"
		"  --type TYPE        only events of this type, such as transfer-failed\n"
		"  --count N          end after N events\n"
		"  --timeout SECONDS  end after this time; a failure if --count has not been reached\n"
		"\nIt says 'safedma: listening to ...' on stderr once no event can be missed.\n",
	.run = monitor_run,
};
COMMAND_REGISTER(monitor_command);
