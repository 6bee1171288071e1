/* SPDX-License-Identifier: MIT */
/* What the stream rows share: a chain that adds 1 in each kernel, as a stream and written by hand. */
#ifndef BENCH_SLOTS_H
#define BENCH_SLOTS_H

#include <safedma/stream.h>

#include "bench/engine.h"

#define SLOTS_MAX_KERNELS 3
/* The hand-written side takes turns with this many slots: two for each of its queues. */
#define SLOTS_BY_HAND (2 * ENGINE_QUEUES)

struct slots_shape {
	uint64_t bytes;
	unsigned int kernels;
};

/* Each slot's first and last words hold its number, which is all that is written and checked. */
void slot_stamp(const struct slots_shape *shape, void *data, uint32_t number);
__must_check int slot_verify(const struct slots_shape *shape, const void *data, uint32_t number);

/* An open device with the benchmark's program. All zero is closed. */
struct slots_device {
	struct safedma_program *program;
	struct safedma_device *device;
};

__must_check int slots_device_open(struct slots_device *device, struct safedma_session *session,
				   const struct job_options *options);
void slots_device_close(struct slots_device *device);

/* From the caller to the caller, and started. It is to be freed on failure too. */
__must_check int slots_stream_new(const struct slots_device *device,
				  const struct slots_shape *shape, uint32_t flags,
				  struct safedma_stream **stream);

/* All zero is none. */
struct handmade {
	struct engine *engine;
	struct slots_shape shape;
	struct {
		struct memory in, out, device_in, device_out, temps[SLOTS_MAX_KERNELS - 1];
	} slots[SLOTS_BY_HAND];
};

__must_check int handmade_new(struct handmade *handmade, struct engine *engine,
			      const struct slots_shape *shape);
void handmade_free(struct handmade *handmade);

/* The launches of one slot: on its host memory, or on its copies on the device. */
void handmade_plan(struct handmade *handmade, unsigned int index, bool in_place,
		   struct engine_launch launches[SLOTS_MAX_KERNELS]);

/* Each queues its part for one slot. */
__must_check int handmade_move(struct handmade *handmade, unsigned int queue, unsigned int slot,
			       bool to_device);
__must_check int handmade_submit(struct handmade *handmade, unsigned int queue, unsigned int slot,
				 bool in_place);

#endif
