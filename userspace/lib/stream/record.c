// SPDX-License-Identifier: MIT
/* Recording a chain. Its jobs are planned and checked as any others are, and then kept. */
#include <string.h>

#include "common/sized.h"
#include "lib/compute/type_check.h"
#include "lib/stream/stream.h"

static int refuse_step(const char *what, const char *remedy)
{
	error_set(EINVAL, "a stream's chain cannot %s", what);
	return error_remedy("%s", remedy);
}

static __must_check int check_unsealed(const struct chain *chain)
{
	if (!chain->is_sealed)
		return 0;
	error_set(EBUSY, "the stream has started, so its chain cannot change");
	return error_remedy("record the whole chain first");
}

static int step_record(struct queue_recorder *recorder, const struct submission *submission,
		       bool wants_handle)
{
	struct chain *chain = container_of(recorder, struct chain, recorder);
	const struct command *command = &submission->command;
	int ret = check_unsealed(chain);
	struct chain_step *steps;

	if (ret)
		return ret;
	for (unsigned int i = 0; i < submission->use_count; i++) {
		if (submission->uses[i].buffer->is_chunks)
			return refuse_step("copy a staged buffer",
					   "use a shared or a resident one");
	}
	if (wants_handle || command->type == COMMAND_AWAIT || command->type == COMMAND_GATE)
		return refuse_step(
			"wait for a job, or give a handle to one",
			"record only launches, copies and fills, with NULL for the handle");
	if (command->type == COMMAND_NOTHING)
		return 0;
	if (chain->step_count == SAFEDMA_STREAM_MAX_STEPS) {
		error_set(ERANGE, "a stream's chain has at most %d steps",
			  SAFEDMA_STREAM_MAX_STEPS);
		return error_remedy("merge some of its kernels");
	}
	steps = reallocarray(chain->steps, chain->step_count + 1, sizeof(*steps));
	if (!steps)
		return error_no_memory();
	chain->steps = steps;
	steps[chain->step_count] = (struct chain_step){ 0 };
	memcpy(&steps[chain->step_count].command, command, command->size);
	steps[chain->step_count++].command.epoch = 1;
	return 0;
}

void chain_start_recording(struct chain *chain)
{
	chain->recorder.record = step_record;
	chain->queue->recorder = &chain->recorder;
}

/* It has the handle of the whole pool, and the size of one slot. */
static __must_check int stand_in_get(struct chain *chain, enum chain_side_index side,
				     struct safedma_buffer **stand_in)
{
	const struct pool *in = chain->pools[CHAIN_IN];
	const struct pool_layout layout = { chain->out_slot_bytes ?: in->slot_bytes, in->count,
					    chain->sink_alignment };
	struct pool *pool = chain->pools[side];
	int ret = pool->stream ? 0 : pool_init(pool, in->stream, &layout, chain->device);

	if (ret) {
		pool_detach(pool);
		pool_uninit(pool);
		*pool = (struct pool){ 0 };
		return ret;
	}
	*stand_in = &chain->stand_ins[side];
	**stand_in = (struct safedma_buffer){ .device = chain->device,
					      .kind = SAFEDMA_BUFFER_RESIDENT,
					      .id = pool->buffer->id,
					      .bytes = pool->slot_bytes,
					      .generation = pool->buffer->generation,
					      .handle = pool->buffer->handle };
	return 0;
}

static __must_check int check_recording(const struct safedma_stream *stream)
{
	if (stream->chain)
		return check_unsealed(stream->chain) ?: chain_check_worker(stream->chain);
	error_set(EINVAL, "a stream with no device has no chain");
	return error_remedy("set 'device' in its options");
}

int safedma_stream_record(struct safedma_stream *stream, struct safedma_queue **queue,
			  struct safedma_buffer **in, struct safedma_buffer **out)
{
	int ret = check_recording(stream) ?: stand_in_get(stream->chain, CHAIN_IN, in);

	if (!ret && out)
		ret = stand_in_get(stream->chain, CHAIN_OUT, out);
	*queue = ret ? NULL : stream->chain->queue;
	return ret;
}

int safedma_stream_add_buffer(struct safedma_stream *stream, uint64_t bytes,
			      struct safedma_buffer **buffer)
{
	struct safedma_queue *queue;
	int ret = check_recording(stream);

	*buffer = NULL;
	ret = ret ?: chain_add_buffer(stream->chain, false, bytes, buffer);
	if (ret)
		return ret;
	queue = stream->chain->queue;
	queue->recorder = NULL;
	ret = safedma_queue_fill(queue, *buffer, 0, bytes, 0, NULL) ?:
		      safedma_queue_wait(queue, SAFEDMA_FOREVER);
	chain_start_recording(stream->chain);
	return ret;
}

/* Turns an argument that stands for something of the slot's into an ordinary one. */
static __must_check int argument_translate(struct chain *chain, struct safedma_arg *arg,
					   uint32_t index, struct chain_step *marks)
{
	static const uint32_t no_bytes;
	static const uint64_t no_sequence;
	bool is_in = arg_kind(arg) == SAFEDMA_ARG_KIND_SLOT_IN;

	if (arg->kind == SAFEDMA_ARG_KIND_SLOT_BYTES) {
		marks->bytes_arguments |= UINT64_C(1) << index;
		*arg = (struct safedma_arg)SAFEDMA_ARG_TYPED(SAFEDMA_TYPE_U32, &no_bytes,
							     sizeof(no_bytes));
	} else if (arg->kind == SAFEDMA_ARG_KIND_SLOT_SEQUENCE) {
		marks->sequence_arguments |= UINT64_C(1) << index;
		*arg = (struct safedma_arg)SAFEDMA_ARG_TYPED(SAFEDMA_TYPE_U64, &no_sequence,
							     sizeof(no_sequence));
	} else if (is_in || arg_kind(arg) == SAFEDMA_ARG_KIND_SLOT_OUT) {
		arg->kind = SAFEDMA_ARG_KIND_BUFFER | SAFEDMA_ARG_TYPE(arg_type(arg));
		return stand_in_get(chain, is_in ? CHAIN_IN : CHAIN_OUT, &arg->buffer);
	}
	return 0;
}

int safedma_stream_add_kernel(struct safedma_stream *stream, struct safedma_kernel *kernel,
			      const struct safedma_launch *given)
{
	struct safedma_arg args[SAFEDMA_MAX_ARGS];
	struct chain *chain = stream->chain;
	struct chain_step marks = { 0 };
	struct safedma_launch launch;
	int ret = check_recording(stream) ?:
			  sized_import(&launch, sizeof(launch), given, "safedma_launch");

	if (ret)
		return ret;
	launch.size = sizeof(launch);
	/* The launch itself refuses any other array. */
	if (launch.args && launch.arg_count <= SAFEDMA_MAX_ARGS) {
		memcpy(args, launch.args, launch.arg_count * sizeof(*args));
		launch.args = args;
		for (uint32_t i = 0; !ret && i < launch.arg_count; i++)
			ret = argument_translate(chain, &args[i], i, &marks);
	}
	ret = ret ?: safedma_queue_launch(chain->queue, kernel, &launch, NULL);
	if (ret)
		return ret;
	chain->steps[chain->step_count - 1].bytes_arguments = marks.bytes_arguments;
	chain->steps[chain->step_count - 1].sequence_arguments = marks.sequence_arguments;
	return 0;
}
