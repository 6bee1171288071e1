// SPDX-License-Identifier: MIT
/* safedma status */
#include <string.h>

#include "cli/command.h"
#include "common/number.h"
#include "cli/report.h"
#include "cli/status/gather.h"
#include "cli/stream/watch.h"
#include "cli/table.h"
#include "cli/text.h"

static struct number_text size_of(const json_t *object, const char *key)
{
	return number_format_size(report_number(object, key));
}

static void module_print(const json_t *module)
{
	if (json_is_null(module))
		puts("module: not loaded, or out of this container's reach; jobs run without it");
	else
		printf("module: %llu regions, %s pinned, %llu events dropped\n",
		       report_number(module, "regions"), size_of(module, "pinned_bytes").text,
		       report_number(module, "events_dropped"));
}

static int cards_print(const json_t *cards)
{
	struct table table = {
		.headings = { "CARD", "NAME", "BUS DEVICE", "STATE", "IOMMU", "TRANSFERS", "FAILED",
			      "MOVED", "BOUNCED", "QUARANTINED", "PARKED" },
	};
	const json_t *card;
	size_t i;

	json_array_foreach(cards, i, card) {
		const json_t *counters = json_object_get(card, "counters");
		uint64_t moved = report_number(counters, "bytes_to_card") +
				 report_number(counters, "bytes_from_card");

		table_add(&table, "%s", report_text_or_dash(card, "card"));
		table_add(&table, "%s", report_text_or_dash(card, "name"));
		table_add(&table, "%s", report_text(card, "bus_device"));
		table_add(&table, "%s", report_text(card, "state"));
		table_add(&table, "%s", report_flag(card, "iommu") ? "yes" : "no");
		table_add(&table, "%llu", report_number(counters, "transfers"));
		table_add(&table, "%llu", report_number(counters, "failures"));
		table_add(&table, "%s", number_format_size(moved).text);
		table_add(&table, "%s", size_of(counters, "bounced_bytes").text);
		table_add(&table, "%s", size_of(card, "quarantined_bytes").text);
		table_add(&table, "%s", size_of(card, "parked_bytes").text);
	}
	return table_print(&table, "  ");
}

static void daemon_print(const json_t *daemon)
{
	char line[512];

	if (json_is_null(daemon)) {
		puts("daemon: not running");
		return;
	}
	snprintf(line, sizeof(line),
		 "safedmad %s, pid %llu, at %s, up %llu s, %llu workers started and %llu lost",
		 report_text(daemon, "version"), report_number(daemon, "pid"),
		 report_text_or_dash(daemon, "socket"), report_number(daemon, "uptime_seconds"),
		 report_number(daemon, "workers_started"), report_number(daemon, "workers_lost"));
	text_print_line(stdout, "daemon: ", line);
}

static int devices_print(const json_t *devices)
{
	struct table table = {
		.headings = { "DEVICE", "STATE", "WORKERS", "BUFFERS", "JOBS DONE",
			      "WORKERS LOST" },
	};
	const json_t *device;
	size_t i;

	json_array_foreach(devices, i, device) {
		table_add(&table, "%s", report_text(device, "name"));
		table_add(&table, "%s", report_text(device, "health"));
		table_add(&table, "%llu", report_number(device, "worker_count"));
		table_add(&table, "%s", size_of(device, "buffer_bytes").text);
		table_add(&table, "%llu", report_number(device, "jobs_done"));
		table_add(&table, "%llu", report_number(device, "workers_lost"));
	}
	return table_print(&table, "  ");
}

static int pairings_print(const json_t *pairings)
{
	struct table table = { .headings = { "CARD", "DEVICE", "SLOTS IN", "REASON" } };
	const json_t *pairing;
	size_t i;

	json_array_foreach(pairings, i, pairing) {
		table_add(&table, "%s", report_text(pairing, "card"));
		table_add(&table, "%s", report_text_or_dash(pairing, "device"));
		table_add(&table, "%s",
			  report_flag(pairing, "may_be_direct") ? "GPU memory, if in reach" :
								  "host memory");
		table_add(&table, "%s", report_text(pairing, "reason"));
	}
	if (table.count)
		puts("pairings:");
	return table_print(&table, "  ");
}

static const json_t *client_of(const json_t *report, const json_t *worker)
{
	const json_t *client;
	size_t i;

	json_array_foreach(json_object_get(report, "clients"), i, client) {
		if (json_equal(json_object_get(client, "id"), json_object_get(worker, "client")))
			return client;
	}
	return NULL;
}

static int workers_print(const json_t *report)
{
	struct table table = {
		.headings = { "WORKER", "PID", "DEVICE", "STATE", "CLIENT", "JOBS DONE", "QUEUED",
			      "STAGED" },
	};
	const json_t *worker;
	size_t i;

	json_array_foreach(json_object_get(report, "workers"), i, worker) {
		const json_t *client = client_of(report, worker);

		table_add(&table, "%llu", report_number(worker, "id"));
		table_add(&table, "%llu", report_number(worker, "pid"));
		table_add(&table, "%s", report_text(worker, "device"));
		table_add(&table, "%s", report_text(worker, "state"));
		if (client)
			table_add(&table, "%s (pid %llu, uid %llu)", report_text(client, "command"),
				  report_number(client, "pid"), report_number(client, "uid"));
		else
			table_add(&table, "-");
		table_add(&table, "%llu", report_number(worker, "jobs_done"));
		table_add(&table, "%llu", report_number(worker, "jobs_queued"));
		table_add(&table, "%s", size_of(worker, "staged_bytes").text);
	}
	if (table.count)
		puts("workers:");
	return table_print(&table, "  ");
}

static const char *buffer_way(const json_t *buffer)
{
	if (!strcmp(report_text(buffer, "kind"), "resident"))
		return "on the device";
	if (!strcmp(report_text(buffer, "kind"), "staged"))
		return "staged by the library";
	return report_flag(buffer, "registered") ? "zero copy" : "staged by the driver";
}

static int buffers_print(const json_t *buffers)
{
	struct table table = { .headings = { "WORKER", "BUFFER", "KIND", "SIZE", "REGION",
					     "WAY" } };
	const json_t *buffer;
	size_t i;

	json_array_foreach(buffers, i, buffer) {
		table_add(&table, "%llu", report_number(buffer, "worker"));
		table_add(&table, "%llu", report_number(buffer, "id"));
		table_add(&table, "%s", report_text(buffer, "kind"));
		table_add(&table, "%s", size_of(buffer, "bytes").text);
		table_add(&table, "%s", report_flag(buffer, "region") ? "yes" : "no");
		table_add(&table, "%s", buffer_way(buffer));
	}
	if (table.count)
		puts("buffers:");
	return table_print(&table, "  ");
}

static int streams_print(const json_t *streams)
{
	struct table table = { .headings = { "PID", "SOURCE", "SINK", "DEVICE", "DIRECT", "SHARED",
					     "SLOTS", "RATE", "LATENCY", "P99", "LOST" } };
	const json_t *stream;
	size_t i;

	json_array_foreach(streams, i, stream) {
		uint64_t rate = (uint64_t)report_real(stream, "bytes_per_second");

		table_add(&table, "%llu", report_number(stream, "pid"));
		table_add(&table, "%s", report_text(stream, "source"));
		table_add(&table, "%s", report_text(stream, "sink"));
		table_add(&table, "%s", report_text_or_dash(stream, "device"));
		table_add(&table, "%s", report_flag(stream, "direct") ? "yes" : "no");
		if (report_number(stream, "neighbours"))
			table_add(&table, "with %llu", report_number(stream, "neighbours"));
		else
			table_add(&table, "%s",
				  report_flag(stream, "reserved") ? "reserved" : "no");
		table_add(&table, "%llu", report_number(stream, "slots"));
		table_add(&table, "%s/s", number_format_size(rate).text);
		table_add(&table, "%s",
			  stream_time_text(report_number(stream, "latency_median_ns")).text);
		table_add(&table, "%s",
			  stream_time_text(report_number(stream, "latency_p99_ns")).text);
		table_add(&table, "%llu", report_number(stream, "lost"));
	}
	if (table.count)
		puts("streams:");
	return table_print(&table, "  ");
}

static int print_text(const json_t *report)
{
	int ret;

	module_print(json_object_get(report, "module"));
	ret = cards_print(json_object_get(report, "cards"));
	if (ret)
		return ret;
	daemon_print(json_object_get(report, "daemon"));
	ret = devices_print(json_object_get(report, "devices"));
	ret = ret ?: pairings_print(json_object_get(report, "pairings"));
	ret = ret ?: workers_print(report);
	ret = ret ?: streams_print(json_object_get(report, "streams"));
	return ret ?: buffers_print(json_object_get(report, "buffers"));
}

static int status_print(bool json)
{
	json_auto_t *report = json_pack("{si}", "version", REPORT_VERSION);
	int ret = status_gather_module(report) ?: status_gather_daemon(report);

	if (ret)
		return ret;
	return json ? text_print_json(json_incref(report), false) : print_text(report);
}

static int status_run(int argc, char **argv)
{
	bool json = false;
	const struct option_row rows[] = { OPTION_JSON(&json), {} };

	if (options_parse(argc, argv, rows, NULL))
		return EXIT_USAGE;
	return command_finish(status_print(json));
}

static const struct command status_command = {
	.name = "status",
	.synopsis = "[--json]",
	.summary =
		"Show the module, its cards, the daemon, its devices, workers, streams and buffers",
	.help = REPORT_HELP,
	.run = status_run,
};
COMMAND_REGISTER(status_command);
