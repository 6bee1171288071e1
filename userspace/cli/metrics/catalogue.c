// SPDX-License-Identifier: MIT
#include "cli/metrics/catalogue.h"

#define CARD "card", "bus_device"
#define DEVICE "device=name"
#define STREAM "pid", "stream=id"

/* clang-format off */
static const struct family summary[] = {
	{ "safedma_build_info", "The version of the safedma command.",
	  .labels = { "version" } },
	{ "safedma_module_up", "Whether the module is loaded and answers.",
	  .series = { { .member = "module_up" } } },
	{ "safedma_daemon_up", "Whether the daemon is running and answers.",
	  .series = { { .member = "daemon_up" } } },
	{},
};

static const struct family module_families[] = {
	{ "safedma_module_regions", "Regions, registered and one-shot.",
	  .series = { { .member = "regions" } } },
	{ "safedma_module_pinned_bytes", "Memory that regions have pinned.",
	  .series = { { .member = "pinned_bytes" } } },
	{ "safedma_module_events_dropped_total", "Events that the limit on floods held back.",
	  .series = { { .member = "events_dropped" } } },
	{},
};

static const struct family card_families[] = {
	{ "safedma_card_info", "The driver's name for the card.",
	  .labels = { CARD, "name" } },
	{ "safedma_card_up", "Whether the card is ready.",
	  .labels = { CARD }, .series = { { .member = "state", .equals = "ready" } } },
	{ "safedma_card_state", "Whether the card is in this state.",
	  .labels = { CARD }, .series = {
		{ .member = "state", .equals = "ready", .label = "state=\"ready\"" },
		{ .member = "state", .equals = "paused", .label = "state=\"paused\"" },
		{ .member = "state", .equals = "offline", .label = "state=\"offline\"" },
		{ .member = "state", .equals = "quarantined", .label = "state=\"quarantined\"" },
		{ .member = "state", .equals = "gone", .label = "state=\"gone\"" },
	  } },
	{ "safedma_card_iommu", "Whether an IOMMU confines the card.",
	  .labels = { CARD }, .series = { { .member = "iommu" } } },
	{ "safedma_card_quarantined_bytes",
	  "Memory that stays pinned, since the card is not proven quiet.",
	  .labels = { CARD }, .series = { { .member = "quarantined_bytes" } } },
	{ "safedma_card_parked_bytes",
	  "Memory that stays pinned for pieces that an engine could not abort.",
	  .labels = { CARD }, .series = { { .member = "parked_bytes" } } },
	{ "safedma_card_transfers_total", "Transfers that have ended, well or badly.",
	  .labels = { CARD }, .series = { { .member = "counters.transfers" } } },
	{ "safedma_card_transfer_failures_total", "Transfers that have failed.",
	  .labels = { CARD }, .series = { { .member = "counters.failures" } } },
	{ "safedma_card_pieces_total", "Pieces of transfers handed to the driver.",
	  .labels = { CARD }, .series = { { .member = "counters.pieces" } } },
	{ "safedma_card_transferred_bytes_total", "Data that transfers have moved.",
	  .labels = { CARD }, .series = {
		{ .member = "counters.bytes_to_card", .label = "direction=\"to_card\"" },
		{ .member = "counters.bytes_from_card", .label = "direction=\"from_card\"" },
	  } },
	{ "safedma_card_bounced_bytes_total", "Data that the CPU copied through bounce buffers.",
	  .labels = { CARD }, .series = { { .member = "counters.bounced_bytes" } } },
	{ "safedma_card_stray_completions_total",
	  "Completions that were repeated, or for no piece.",
	  .labels = { CARD }, .series = { { .member = "counters.stray_completions" } } },
	{ "safedma_card_overruns_total", "Overruns and underruns that the card reported.",
	  .labels = { CARD }, .series = { { .member = "counters.lost" } } },
	{ "safedma_card_ladder_runs_total",
	  "Runs of the stop ladder, by the rung at which they ended.",
	  .labels = { CARD }, .series = {
		{ .member = "counters.drains", .label = "rung=\"drain\"" },
		{ .member = "counters.stops", .label = "rung=\"stop\"" },
		{ .member = "counters.resets", .label = "rung=\"reset\"" },
		{ .member = "counters.function_resets", .label = "rung=\"function_reset\"" },
		{ .member = "counters.quarantines", .label = "rung=\"quarantine\"" },
	  } },
	{},
};

static const struct family pairing_families[] = {
	{ "safedma_card_pairing_info", "The card's device, and why.",
	  .labels = { CARD, "device", "basis" } },
	{ "safedma_card_pairing_fallback", "Whether the configured device is missing or broken.",
	  .labels = { CARD }, .series = { { .member = "fallback" } } },
	{},
};

static const struct family daemon_families[] = {
	{ "safedma_daemon_info", "The version of the daemon.",
	  .labels = { "version" } },
	{ "safedma_daemon_uptime_seconds", "Time since the daemon started.",
	  .series = { { .member = "uptime_seconds" } } },
	{ "safedma_daemon_clients", "Sessions of all users, the one that asks included.",
	  .series = { { .member = "client_count" } } },
	{ "safedma_daemon_refusals_total", "Requests refused for a limit or a fault of the client.",
	  .series = { { .member = "refusals" } } },
	{ "safedma_daemon_reloads_total", "Reloads of the configuration that were asked for.",
	  .series = { { .member = "reloads" } } },
	{ "safedma_daemon_reloads_refused_total", "Reloads that met a bad configuration.",
	  .series = { { .member = "reloads_refused" } } },
	{ "safedma_daemon_last_reload_refused",
	  "Whether older settings hold, since the last reload was refused.",
	  .series = { { .member = "reload_refused" } } },
	{},
};

static const struct family device_families[] = {
	{ "safedma_device_info", "The device's model and place.",
	  .labels = { DEVICE, "model", "bus_address" } },
	{ "safedma_device_up", "Whether the device is there and works.",
	  .labels = { DEVICE }, .series = { { .member = "health", .equals = "ok" } } },
	{ "safedma_device_workers", "Workers that serve clients.",
	  .labels = { DEVICE }, .series = { { .member = "worker_count" } } },
	{ "safedma_device_buffer_bytes", "The buffers of those workers.",
	  .labels = { DEVICE }, .series = { { .member = "buffer_bytes" } } },
	{ "safedma_device_jobs_total", "Jobs that have ended.",
	  .labels = { DEVICE }, .series = { { .member = "jobs_done" } } },
	{ "safedma_device_staged_bytes_total",
	  "Data that the library copied through shared chunks.",
	  .labels = { DEVICE }, .series = { { .member = "staged_bytes" } } },
	{ "safedma_device_workers_started_total", "Workers that were started.",
	  .labels = { DEVICE }, .series = { { .member = "workers_started" } } },
	{ "safedma_device_workers_lost_total", "Workers lost to a fault, a crash or a deadline.",
	  .labels = { DEVICE }, .series = { { .member = "workers_lost" } } },
	{ "safedma_device_deadlines_missed_total", "Jobs and compiles that missed their deadline.",
	  .labels = { DEVICE }, .series = { { .member = "deadlines_missed" } } },
	{ "safedma_device_refusals_total", "Requests for the device that were refused.",
	  .labels = { DEVICE }, .series = { { .member = "refusals" } } },
	{},
};

static const struct family stream_families[] = {
	{ "safedma_stream_info", "The stream's two ends.",
	  .labels = { STREAM, "source", "sink" } },
	{ "safedma_stream_slots_total", "Slots that the sink has taken.",
	  .labels = { STREAM }, .series = { { .member = "slots" } } },
	{ "safedma_stream_bytes_total", "The data in those slots.",
	  .labels = { STREAM }, .series = { { .member = "bytes" } } },
	{ "safedma_stream_losses_total", "Slots that the source lost or cut, or may have lost.",
	  .labels = { STREAM }, .series = {
		{ .member = "lost", .label = "kind=\"lost\"" },
		{ .member = "truncated", .label = "kind=\"truncated\"" },
		{ .member = "maybe_lost", .label = "kind=\"maybe_lost\"" },
	  } },
	{ "safedma_stream_underruns_total", "How often a card as the sink had no slot to send.",
	  .labels = { STREAM }, .series = { { .member = "underruns" } } },
	{ "safedma_stream_latency_seconds", "The time from a slot's arrival until the sink has it.",
	  .labels = { STREAM }, .series = {
		{ .member = "latency_median_ns", .label = "statistic=\"median\"" },
		{ .member = "latency_p99_ns", .label = "statistic=\"p99\"" },
		{ .member = "latency_max_ns", .label = "statistic=\"max\"" },
	  } },
	{ "safedma_stream_neighbours", "Other workers on the stream's device.",
	  .labels = { STREAM, "device" }, .series = { { .member = "neighbours" } } },
	{},
};

const struct part catalogue[] = {
	{ NULL, summary },
	{ "module", module_families },
	{ "cards", card_families },
	{ "pairings", pairing_families },
	{ "daemon", daemon_families },
	{ "devices", device_families },
	{ "streams", stream_families },
	{},
};
/* clang-format on */
