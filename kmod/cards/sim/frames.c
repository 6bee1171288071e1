// SPDX-License-Identifier: GPL-2.0-only
/* The source makes frames and the sink checks them, a frame a piece, each on its own clock. */
#include <linux/jiffies.h>
#include <linux/moduleparam.h>

#include "sim.h"

#define MAX_SIDE	4096
#define NUMBER_BYTES	4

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

struct sim_frame {
	u32 number;
	u32 width;
	u32 bytes;
	bool differs;
};

static struct sim_frame sim_frame_make(u32 number)
{
	u32 width = READ_ONCE(frame_width);

	return (struct sim_frame) {
		.number = number,
		.width = width,
		.bytes = width * READ_ONCE(frame_height),
	};
}

static u8 sim_frame_byte(const struct sim_frame *frame, u32 position)
{
	u32 x = position % frame->width + frame->number, y = position / frame->width;

	if (position < NUMBER_BYTES)
		return frame->number >> position * BITS_PER_BYTE;
	return ((x * x + 3 * y * y) >> 7) + frame->number;
}

static int sim_frame_draw(void *frame, const struct safedma_piece *piece, u8 *host, u32 position,
			  u32 length)
{
	while (length--)
		*host++ = sim_frame_byte(frame, position++);
	return 0;
}

static int sim_frame_compare(void *context, const struct safedma_piece *piece, u8 *host,
			     u32 position, u32 length)
{
	struct sim_frame *frame = context;

	for (; length && !frame->differs; length--, position++, host++) {
		if (position < NUMBER_BYTES)
			frame->number |= (u32)*host << position * BITS_PER_BYTE;
		else
			frame->differs = *host != sim_frame_byte(frame, position);
	}
	return 0;
}

bool sim_frames_ended(const struct sim_engine *engine)
{
	unsigned int count = READ_ONCE(frame_count), rate = READ_ONCE(frame_rate);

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
		sim_bus_report_lost(engine->sim, engine->channel);
	}
	return 0;
}

/* A frame that is larger than the piece is cut off. */
long sim_frames_send(struct sim_engine *engine, const struct safedma_piece *piece)
{
	struct sim_frame frame = sim_frame_make(engine->clock.ticks - 1);
	u32 length = min(frame.bytes, piece->length);

	atomic64_inc(&engine->sim->counters[SIM_SOURCE_FRAMES]);
	return sim_bus_walk(engine->sim, piece, length, sim_frame_draw, &frame) ?: (long)length;
}

long sim_frames_receive(struct sim_engine *engine, const struct safedma_piece *piece)
{
	struct sim_frame frame = sim_frame_make(0);
	int error;

	frame.differs = piece->length != frame.bytes;
	error = sim_bus_walk(engine->sim, piece, piece->length, sim_frame_compare, &frame);
	atomic64_inc(&engine->sim->counters[frame.differs ? SIM_SINK_BAD : SIM_SINK_FRAMES]);
	return error ?: (long)piece->length;
}
