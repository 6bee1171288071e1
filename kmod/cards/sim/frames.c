// SPDX-License-Identifier: GPL-2.0-only
/* The source makes frames and the sink checks them, a frame a packet, each on its own clock. */
#include <linux/jiffies.h>
#include <linux/moduleparam.h>
#include <linux/string.h>

#include "sim.h"

#define MAX_SIDE	4096
#define NUMBER_BYTES	4
#define MAX_LENGTHS	64

/* What the source does with a frame that is longer than its transfer. */
enum sim_packets {
	SIM_PACKETS_CUT,
	SIM_PACKETS_SPILL,
	SIM_PACKETS_NONE,
};

static const char *const packets_names[] = {
	[SIM_PACKETS_CUT] = "cut",
	[SIM_PACKETS_SPILL] = "spill",
	[SIM_PACKETS_NONE] = "none",
};

static int sim_frames_store_side(const char *text, const struct kernel_param *parameter)
{
	return param_set_uint_minmax(text, parameter, 1, MAX_SIDE);
}

static const struct kernel_param_ops side_ops = {
	.set = sim_frames_store_side,
	.get = param_get_uint,
};

static unsigned int frame_width = 320;
module_param_cb(frame_width, &side_ops, &frame_width, 0644);
MODULE_PARM_DESC(frame_width, "Pixels in a row, 1 to 4096");

static unsigned int frame_height = 240;
module_param_cb(frame_height, &side_ops, &frame_height, 0644);
MODULE_PARM_DESC(frame_height, "Rows in a frame, 1 to 4096");

static unsigned int frame_rate = 30;
module_param(frame_rate, uint, 0644);
MODULE_PARM_DESC(frame_rate, "Frames a second; 0 moves a frame whenever there is a piece");

static unsigned int frame_count;
module_param(frame_count, uint, 0644);
MODULE_PARM_DESC(frame_count, "Frames after which the source falls silent, lost ones too; 0 for no end");

static unsigned int frame_lengths[MAX_LENGTHS], nr_frame_lengths = 1;
module_param_array(frame_lengths, uint, &nr_frame_lengths, 0644);
MODULE_PARM_DESC(frame_lengths, "The bytes in the source's frames, in turn; 0 is width x height");

static enum sim_packets source_packets;

static int sim_frames_store_packets(const char *text, const struct kernel_param *parameter)
{
	int packets = sysfs_match_string(packets_names, text);

	if (packets < 0)
		return packets;
	WRITE_ONCE(source_packets, packets);
	return 0;
}

static int sim_frames_show_packets(char *text, const struct kernel_param *parameter)
{
	return sprintf(text, "%s\n", packets_names[READ_ONCE(source_packets)]);
}

static const struct kernel_param_ops packets_ops = {
	.set = sim_frames_store_packets,
	.get = sim_frames_show_packets,
};
module_param_cb(source_packets, &packets_ops, NULL, 0644);
MODULE_PARM_DESC(source_packets, "cut a frame to its transfer, spill it into the next, or none: no packets");

static struct sim_packet sim_frame_make(u32 number, u32 bytes)
{
	u32 width = READ_ONCE(frame_width);

	return (struct sim_packet) {
		.number = number,
		.width = width,
		.bytes = bytes ?: width * READ_ONCE(frame_height),
	};
}

/* Goes on through the frame, a row at a time: draws it at @host, or compares @host with it. */
static __always_inline void sim_frame_visit(struct sim_packet *frame, u8 *host, u32 length,
					    bool draw)
{
	u32 position = frame->position;

	frame->position += length;
	for (; length && position < NUMBER_BYTES; length--, position++, host++) {
		if (draw)
			*host = frame->number >> position * BITS_PER_BYTE;
		else
			frame->number |= (u32)*host << position * BITS_PER_BYTE;
	}
	while (length && !frame->differs) {
		const u32 column = position % frame->width, y = position / frame->width;
		const u32 count = min(length, frame->width - column);
		const u32 row = 3 * y * y + (frame->number << 7);
		u32 x = column + frame->number;

		for (const u8 *end = host + count; host < end; host++, x++) {
			const u8 pixel = (x * x + row) >> 7;

			if (draw)
				*host = pixel;
			else if (*host != pixel)
				frame->differs = true;
		}
		position += count;
		length -= count;
	}
}

static int sim_frame_draw(void *frame, const struct safedma_piece *piece, u8 *host, u32 position,
			  u32 length)
{
	sim_frame_visit(frame, host, length, true);
	return 0;
}

static int sim_frame_compare(void *frame, const struct safedma_piece *piece, u8 *host,
			     u32 position, u32 length)
{
	sim_frame_visit(frame, host, length, false);
	return 0;
}

bool sim_frames_ended(const struct sim_engine *engine)
{
	unsigned int count = READ_ONCE(frame_count), rate = READ_ONCE(frame_rate);

	if (engine->packet.position && engine->nr_commands)
		return false;
	if (engine->channel == SIM_CHANNEL_SOURCE && count && engine->clock.ticks >= count)
		return true;
	return !engine->nr_commands && (!rate || !engine->clock.running);
}

/*
 * Returns the nanoseconds until the next tick, or takes it and returns 0. A tick with no piece is
 * a lost frame. When the whole machine stalls, the clock stalls with it and sends no burst.
 */
s64 sim_frames_tick(struct sim_engine *engine, bool has_piece)
{
	unsigned int rate = READ_ONCE(frame_rate);
	struct sim_clock *clock = &engine->clock;
	bool source = engine->channel == SIM_CHANNEL_SOURCE;
	ktime_t now = ktime_get();

	if (!clock->running) {
		clock->running = true;
		clock->due = now;
	}
	if (rate && clock->due > now)
		return clock->due - now;

	clock->due = max_t(ktime_t, clock->due, now - 3 * TICK_NSEC);
	clock->due += rate ? NSEC_PER_SEC / rate : 0;
	clock->ticks++;
	if (!has_piece) {
		atomic64_inc(&engine->sim->counters[source ? SIM_SOURCE_LOST : SIM_SINK_LOST]);
		sim_record_add(engine->sim, &(struct sim_entry) {
			.type = SIM_ENTRY_LOST,
			.channel = engine->channel,
			.number = clock->ticks - 1,
		});
		sim_bus_report_lost(engine->sim, engine->channel);
	}
	return 0;
}

static void sim_frames_begin(struct sim_engine *engine)
{
	const u32 number = engine->clock.ticks - 1;
	/* The count is 0 for a moment while the parameter is written. */
	const unsigned int count = READ_ONCE(nr_frame_lengths) ?: 1;

	engine->packet = sim_frame_make(number, READ_ONCE(frame_lengths[number % count]));
	atomic64_inc(&engine->sim->counters[SIM_SOURCE_FRAMES]);
}

/* Puts as much of a frame into the piece as fits. Gives -EINPROGRESS if the next is to follow. */
int sim_frames_send(struct sim_engine *engine, struct sim_command *command, unsigned long faults)
{
	const enum sim_packets packets = READ_ONCE(source_packets);
	const bool half = faults & BIT(SIM_COMPLETES_SHORT);
	const struct safedma_piece *piece = &command->piece;
	struct sim_packet *frame = &engine->packet;
	struct sim_entry *done = &command->done;
	const u32 start = done->length;
	u32 length;
	bool full;
	int error;

	if (!frame->position)
		sim_frames_begin(engine);
	if (!start) {
		done->number = frame->number;
		done->offset = frame->position;
	}
	length = min_t(u32, frame->bytes - frame->position, piece->length - start);
	done->length += half ? DIV_ROUND_UP(length, 2) : length;
	error = sim_bus_walk(engine->sim, piece, start, done->length, sim_frame_draw, frame);
	full = done->length == piece->length;

	if (frame->position == frame->bytes)
		done->packet = SAFEDMA_PACKET_ENDED;
	else if (full && piece->last && packets == SIM_PACKETS_CUT)
		done->packet = SAFEDMA_PACKET_TRUNCATED;
	else
		done->packet = SAFEDMA_PACKET_CONTINUES;
	if (done->packet != SAFEDMA_PACKET_CONTINUES)
		frame->position = 0;
	if (packets != SIM_PACKETS_NONE)
		return error;
	done->packet = 0;
	return error || full || half ? error : -EINPROGRESS;
}

/* A piece that fails or completes short does not end its packet, so the next piece joins it. */
int sim_frames_receive(struct sim_engine *engine, struct sim_command *command,
		       unsigned long faults)
{
	const struct safedma_piece *piece = &command->piece;
	struct sim_packet *frame = &engine->packet;
	struct sim_entry *done = &command->done;
	int error;

	if (!frame->position)
		*frame = sim_frame_make(0, 0);
	done->offset = frame->position;
	if (!(faults & BIT(SIM_COMPLETES_WITH_ERROR)))
		done->length = faults & BIT(SIM_COMPLETES_SHORT) ? piece->length / 2 : piece->length;
	frame->differs |= frame->position + done->length > frame->bytes;
	error = sim_bus_walk(engine->sim, piece, 0, done->length, sim_frame_compare, frame);

	if (piece->last && done->length == piece->length) {
		const bool whole = !frame->differs && frame->position == frame->bytes;

		atomic64_inc(&engine->sim->counters[whole ? SIM_SINK_FRAMES : SIM_SINK_BAD]);
		done->packet = SAFEDMA_PACKET_ENDED;
		frame->position = 0;
	}
	return error;
}

/* Adds a finished piece to its packet's checksum, and records the packet if it has ended. */
void sim_frames_record(struct sim_engine *engine, const struct sim_command *command)
{
	struct sim_entry entry = command->done;
	u32 *checksum = &engine->packet.checksum;

	if (entry.offset)
		entry.checksum =
			sim_record_checksum(engine->sim, &command->piece, entry.length, *checksum);
	*checksum = entry.checksum;
	if (!(entry.packet & (SAFEDMA_PACKET_ENDED | SAFEDMA_PACKET_TRUNCATED)))
		return;
	entry.type = SIM_ENTRY_PACKET;
	entry.length += entry.offset;
	entry.offset = 0;
	sim_record_add(engine->sim, &entry);
}
