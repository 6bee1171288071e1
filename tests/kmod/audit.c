// SPDX-License-Identifier: MIT
#include "audit.h"

#include <inttypes.h>
#include <zlib.h>

#define MOST_CALLERS 16
#define MOST_KINDS 32
#define ENTRIES_SHOWN 24
#define PACKET_ENDS (SAFEDMA_PACKET_ENDED | SAFEDMA_PACKET_TRUNCATED)

const char *const way_names[NR_WAYS] = {
	"submit", "one-shot", "ring", "read/write", "move", "begin"
};

struct audit {
	const struct sim_entry *entries, *end;
	/* By entry: a successful transfer has taken this piece as its own. */
	bool *owned;
	const struct sim_entry *latest_start[MOST_CALLERS];
	const char *kinds[MOST_KINDS];
	size_t breaches;
};

/* The pieces of one transfer, with whatever the card saw between them. */
struct run {
	const struct sim_entry *first, *last;
};

static bool is_stream(uint32_t channel)
{
	return channel == SIM_CHANNEL_SOURCE || channel == SIM_CHANNEL_SINK;
}

static void entry_show(const struct sim_entry *entry)
{
	static const char *const types[] = { "piece", "packet", "lost", "stop", "reset" };

	print_message("#   %llu %s on %u: frame %u, %llu bytes at %llu, packet %u%s%s\n",
		      entry->time_ns, types[entry->type], entry->channel, entry->number,
		      entry->length, entry->offset, entry->packet, entry->failed ? ", failed" : "",
		      entry->halved ? ", halved" : "");
}

static bool breach_is_new(struct audit *audit, const char *kind)
{
	const char **known = audit->kinds;

	audit->breaches++;
	while (*known && *known != kind)
		known++;
	if (*known)
		return false;
	*known = kind;
	print_message("# breach: %s\n", kind);
	return true;
}

static bool entry_concerns(const struct sim_entry *entry, const struct outcome *outcome)
{
	return (entry->channel == outcome->told.channel || entry->type == SIM_ENTRY_RESET) &&
	       entry->time_ns >= outcome->started_ns && entry->time_ns <= outcome->ended_ns;
}

static void require(struct audit *audit, const struct outcome *outcome, bool holds,
		    const char *kind)
{
	const struct safedma_completion *told = &outcome->told;
	size_t shown = 0;

	if (holds || !breach_is_new(audit, kind))
		return;
	print_message("#   %s of %" PRIu64 " bytes at %" PRIu64 " on %u, from %" PRIu64
		      ": %s (errno %u), %llu bytes, packet %u, %llu lost, at %llu\n",
		      way_names[outcome->way], outcome->length, outcome->card_offset, told->channel,
		      outcome->started_ns, safedma_code_name(told->result.code), told->result.error,
		      told->bytes, told->packet, told->lost, told->time_ns);
	for (const struct sim_entry *entry = audit->entries; entry < audit->end; entry++)
		if (entry_concerns(entry, outcome) && shown++ < ENTRIES_SHOWN)
			entry_show(entry);
}

/* Transfers that run at once on an addressed channel never share a card offset. */
static bool piece_may_belong(const struct sim_entry *entry, const struct outcome *outcome)
{
	return entry->type == SIM_ENTRY_PIECE && entry_concerns(entry, outcome) &&
	       (is_stream(entry->channel) ||
		entry->offset - outcome->card_offset < outcome->length);
}

/* Returns the last of the pieces from @first on that make up exactly the transfer's bytes. */
static const struct sim_entry *run_end(const struct audit *audit, const struct outcome *outcome,
				       const struct sim_entry *first)
{
	uint64_t bytes = 0;
	uint32_t checksum = 0;

	for (const struct sim_entry *entry = first; entry < audit->end; entry++) {
		if (!piece_may_belong(entry, outcome))
			continue;
		if (audit->owned[entry - audit->entries] ||
		    (!is_stream(entry->channel) && entry->offset != outcome->card_offset + bytes))
			break;
		checksum = crc32_combine(checksum, entry->checksum, (z_off_t)entry->length);
		bytes += entry->length;
		if (bytes >= outcome->told.bytes)
			return bytes == outcome->told.bytes && checksum == outcome->checksum ?
				       entry :
				       NULL;
	}
	return NULL;
}

/* sim reports each piece after it has recorded it, and before it turns to the next. */
static bool time_fits(const struct audit *audit, const struct outcome *outcome,
		      const struct sim_entry *last)
{
	const struct sim_entry *next = last + 1;

	while (next < audit->end && (next->channel != last->channel || next->type != last->type))
		next++;
	return outcome->told.time_ns >= last->time_ns &&
	       outcome->told.time_ns <= (next < audit->end ? next->time_ns : outcome->ended_ns);
}

/* Short packets can be equal, and then only the time tells them apart. */
static struct run run_find(const struct audit *audit, const struct outcome *outcome)
{
	struct run found = {};

	for (const struct sim_entry *first = audit->entries; first < audit->end; first++) {
		const struct sim_entry *last =
			piece_may_belong(first, outcome) ? run_end(audit, outcome, first) : NULL;

		if (last && (!found.last || time_fits(audit, outcome, last)))
			found = (struct run){ first, last };
	}
	return found;
}

static uint64_t losses_before(const struct audit *audit, const struct outcome *outcome,
			      const struct sim_entry *piece)
{
	uint64_t losses = 0;

	for (const struct sim_entry *entry = audit->entries; entry < piece; entry++)
		losses += entry->type == SIM_ENTRY_LOST && entry->channel == piece->channel &&
			  entry->time_ns >= outcome->counting_ns;
	return losses;
}

static void audit_run(struct audit *audit, const struct outcome *outcome, struct run run)
{
	const uint32_t channel = outcome->told.channel;

	for (const struct sim_entry *entry = run.first; entry <= run.last; entry++) {
		require(audit, outcome, entry->type != SIM_ENTRY_RESET, "a reset came in between");
		if (entry->channel == channel && is_stream(channel))
			require(audit, outcome, entry->type != SIM_ENTRY_STOP,
				"a stop came in between");
		if (!piece_may_belong(entry, outcome))
			continue;
		audit->owned[entry - audit->entries] = true;
		require(audit, outcome,
			!entry->failed && (!entry->halved || channel == SIM_CHANNEL_SOURCE),
			"the card failed one of its pieces");
		require(audit, outcome, entry == run.last || !(entry->packet & PACKET_ENDS),
			"it is more than one packet");
	}
}

static void audit_packet(struct audit *audit, const struct outcome *outcome, struct run run)
{
	const struct safedma_completion *told = &outcome->told;
	uint32_t packet = 0;

	if (told->channel == SIM_CHANNEL_SOURCE) {
		packet = run.last->packet;
		if (packet && run.first->offset)
			packet |= SAFEDMA_PACKET_RESUMED;
		require(audit, outcome,
			told->bytes == outcome->length || packet & SAFEDMA_PACKET_ENDED ||
				run.last->halved,
			"it had room for more of its packet");
	} else {
		require(audit, outcome, told->bytes == outcome->length, "it moved only a part");
	}
	if (told->channel == SIM_CHANNEL_SINK) {
		require(audit, outcome, !run.first->offset, "it was joined to half a packet");
		require(audit, outcome, run.last->packet, "its packet was not ended");
	}
	require(audit, outcome, told->packet == packet, "its packet flags are not the card's");
}

static void audit_success(struct audit *audit, const struct outcome *outcome)
{
	const struct run run = run_find(audit, outcome);
	const struct sim_entry **latest = &audit->latest_start[outcome->caller];

	require(audit, outcome, run.last, "the card saw no such bytes, or saw them parted");
	if (!run.last)
		return;
	audit_run(audit, outcome, run);
	audit_packet(audit, outcome, run);
	require(audit, outcome, !*latest || *latest < run.first, "it overtook an earlier transfer");
	*latest = run.first;
	if (outcome->way < WAY_READ_WRITE)
		require(audit, outcome, time_fits(audit, outcome, run.last),
			"its time is not that of its last piece");
	if (outcome->counting_ns)
		require(audit, outcome,
			outcome->told.lost == losses_before(audit, outcome, run.last),
			"its count of losses is not the card's");
}

static void audit_failure(struct audit *audit, const struct outcome *outcome)
{
	const uint32_t error = outcome->told.result.error;
	uint64_t moved = 0;

	require(audit, outcome,
		error == ECANCELED || error == ECONNRESET || error == EIO ||
			(error == ETIMEDOUT && outcome->has_deadline),
		"nothing explains its failure");
	for (const struct sim_entry *entry = audit->entries; entry < audit->end; entry++)
		if (piece_may_belong(entry, outcome) && !entry->failed)
			moved += entry->length;
	require(audit, outcome, outcome->told.bytes <= moved, "it counts bytes that never moved");
}

/* A piece that no success accounts for is lost or repeated, unless a failure has owned up to it. */
static void audit_leftover(struct audit *audit, const struct sim_entry *piece,
			   const struct outcome *outcomes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (outcomes[i].told.result.error && piece_may_belong(piece, &outcomes[i]))
			return;
	if (breach_is_new(audit, "the card moved a piece that nobody was told of"))
		entry_show(piece);
}

size_t audit(struct sim_record *record, const struct outcome *outcomes, size_t count)
{
	struct audit audit = { .entries = record->entries };

	sim_record_update(record);
	audit.end = record->entries + record->count;
	audit.owned = calloc(record->count, sizeof(bool));
	for (size_t i = 0; i < count; i++) {
		if (outcomes[i].told.result.error)
			audit_failure(&audit, &outcomes[i]);
		else
			audit_success(&audit, &outcomes[i]);
	}
	for (size_t i = 0; i < record->count; i++)
		if (record->entries[i].type == SIM_ENTRY_PIECE && !audit.owned[i])
			audit_leftover(&audit, &record->entries[i], outcomes, count);
	free(audit.owned);
	return audit.breaches;
}
