// SPDX-License-Identifier: MIT
/*
 * A graph holds its arguments by value, so each place that a slot can lie in has a graph of its own.
 * Where the steps also take the slot's length or sequence, the graph is recorded again, for the slot
 * that is expected next. A slot that no graph fits is issued step by step.
 */
#include "worker/steps.h"

#include <string.h>

#define MAX_GRAPHS 256

/* All that differs between slots. What no step uses is 0. */
struct binding {
	uint64_t offsets[CHAIN_SIDES];
	uint64_t bytes;
	uint64_t sequence;
};

struct graph {
	struct backend_graph *backend;
	struct binding binding;
};

struct steps {
	const struct worker *worker;
	struct backend_queue *queue;
	const struct chain_plan *plan;
	bool use_bytes;
	bool use_sequence;
	/* 0 without graphs. */
	uint32_t graph_count;
	struct graph graphs[MAX_GRAPHS];
	/* The one that is being issued, and the step in hand with that put in. */
	struct binding binding;
	struct command bound;
	struct chain_step steps[];
};

static void place_bind(const struct steps *steps, uint32_t *buffer, uint64_t *offset)
{
	for (size_t i = 0; i < CHAIN_SIDES; i++) {
		const struct chain_side *side = &steps->plan->sides[i];

		if (*buffer != side->buffer)
			continue;
		*buffer = steps->plan->stages ? side->stage_buffer : side->buffer;
		*offset += steps->binding.offsets[i];
		return;
	}
}

static void launch_bind(const struct steps *steps, const struct chain_step *step,
			struct command *command)
{
	uint32_t bytes = steps->binding.bytes;

	for (uint32_t i = 0; i < command->launch.argument_count; i++) {
		struct command_argument *argument = &command->arguments[i];

		if (argument->kind == SAFEDMA_ARG_KIND_BUFFER)
			place_bind(steps, &argument->buffer, &argument->offset);
		if (argument->kind != SAFEDMA_ARG_KIND_SCALAR)
			continue;
		if (step->bytes_arguments >> i & 1)
			memcpy((char *)command + argument->offset, &bytes,
			       MIN(argument->bytes, sizeof(bytes)));
		if (step->sequence_arguments >> i & 1)
			memcpy((char *)command + argument->offset, &steps->binding.sequence,
			       MIN(argument->bytes, sizeof(steps->binding.sequence)));
	}
}

static void step_bind(struct steps *steps, const struct chain_step *step)
{
	struct command *command = &steps->bound;

	memcpy(command, &step->command, step->command.size);
	if (command->type == COMMAND_LAUNCH) {
		launch_bind(steps, step, command);
	} else if (command->type == COMMAND_COPY) {
		place_bind(steps, &command->copy.to.buffer, &command->copy.to.offset);
		place_bind(steps, &command->copy.from.buffer, &command->copy.from.offset);
	} else {
		place_bind(steps, &command->fill.buffer, &command->fill.offset);
	}
}

static int steps_issue_each(void *context)
{
	struct steps *steps = context;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < steps->plan->step_count; i++) {
		step_bind(steps, &steps->steps[i]);
		ret = issue_command(steps->worker, steps->queue, &steps->bound);
	}
	return ret;
}

/* Sets the binding for @job, and returns the graph for its place, or NULL if there are none. */
static struct graph *steps_bind(struct steps *steps, const struct chain_job *job, uint64_t number)
{
	const struct chain_plan *plan = steps->plan;
	uint64_t places[CHAIN_SIDES];

	steps->binding = (struct binding){ .bytes = steps->use_bytes ? job->bytes[CHAIN_IN] : 0,
					   .sequence = steps->use_sequence ? job->sequence : 0 };
	for (size_t i = 0; i < CHAIN_SIDES; i++) {
		places[i] = plan->stages ? number % plan->stages : job->slots[i];
		steps->binding.offsets[i] = places[i] * plan->sides[i].stride;
	}
	return steps->graph_count ? &steps->graphs[places[CHAIN_IN] % steps->graph_count] : NULL;
}

static bool graph_fits(const struct graph *graph, const struct binding *binding)
{
	return graph->backend && !memcmp(&graph->binding, binding, sizeof(*binding));
}

int steps_issue(struct steps *steps, const struct chain_job *job, uint64_t number)
{
	const struct graph *graph = steps_bind(steps, job, number);

	if (graph && graph_fits(graph, &steps->binding))
		return backend_queue_replay(steps->queue, graph->backend);
	return steps_issue_each(steps);
}

void steps_expect(struct steps *steps, const struct chain_job *job, uint64_t number)
{
	struct graph *graph = steps_bind(steps, job, number);

	if (!graph || graph_fits(graph, &steps->binding))
		return;
	graph->binding = steps->binding;
	/* If the fault lies with a step and not with graphs, issuing it will tell. */
	if (backend_graph_record(steps->queue, steps_issue_each, steps, &graph->backend))
		steps->graph_count = 0;
}

bool steps_use_graphs(const struct steps *steps)
{
	return steps->graph_count;
}

static void steps_record_graphs(struct steps *steps)
{
	const struct chain_plan *plan = steps->plan;

	if (plan->step_count && backend_device_has_graphs(steps->worker->device))
		steps->graph_count = MIN(plan->stages ?: plan->slots, MAX_GRAPHS);
	for (uint32_t i = 0; i < steps->graph_count; i++) {
		const struct chain_job job = { .slots = { i, i },
					       .bytes = { plan->sides[CHAIN_IN].slot_bytes },
					       .sequence = i };

		steps_expect(steps, &job, i + 1);
	}
}

/*
 * A CPU's driver may compile a kernel at its first launch, and a card would not wait for that. A
 * launch of no work-items has it compiled and runs nothing. A driver that refuses one loses nothing.
 */
static __must_check int steps_prime(struct steps *steps)
{
	struct backend_marker *marker = NULL;
	int ret = backend_marker_create(steps->worker->device, 0, &marker);

	for (uint32_t i = 0; !ret && i < steps->plan->step_count; i++) {
		if (steps->steps[i].command.type != COMMAND_LAUNCH)
			continue;
		step_bind(steps, &steps->steps[i]);
		steps->bound.launch.global[0] = 0;
		if (issue_command(steps->worker, steps->queue, &steps->bound))
			break;
	}
	ret = ret ?: backend_queue_mark(steps->queue, marker) ?: backend_marker_wait(marker);
	backend_marker_free(marker);
	return ret;
}

static __must_check int step_import(struct chain_step *step, const struct chain_step *given)
{
	int ret = command_parse(&step->command, &given->command);
	uint16_t type = step->command.type;

	step->bytes_arguments = given->bytes_arguments;
	step->sequence_arguments = given->sequence_arguments;
	if (!ret && (type == COMMAND_NOTHING || type == COMMAND_AWAIT || type == COMMAND_GATE ||
		     type == COMMAND_CHAIN))
		return protocol_error("a chain has a step of type %u", type);
	return ret;
}

int steps_new(const struct worker *worker, struct backend_queue *queue,
	      const struct chain_plan *plan, const struct chain_step *given, struct steps **made)
{
	struct steps *steps = calloc(1, sizeof(*steps) + plan->step_count * sizeof(*given));

	*made = steps;
	if (!steps)
		return error_no_memory();
	steps->worker = worker;
	steps->queue = queue;
	steps->plan = plan;
	for (uint32_t i = 0; i < plan->step_count; i++) {
		int ret = step_import(&steps->steps[i], &given[i]);

		if (ret)
			return ret;
		steps->use_bytes |= steps->steps[i].bytes_arguments != 0;
		steps->use_sequence |= steps->steps[i].sequence_arguments != 0;
	}
	if (backend_device_info(worker->device)->kind == BACKEND_DEVICE_CPU)
		return steps_prime(steps);
	steps_record_graphs(steps);
	return 0;
}

void steps_free(struct steps *steps)
{
	for (size_t i = 0; steps && i < MAX_GRAPHS; i++)
		backend_graph_free(steps->graphs[i].backend);
	free(steps);
}
