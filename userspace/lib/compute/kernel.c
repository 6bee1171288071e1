// SPDX-License-Identifier: MIT
/* Compiling a program for a device, and the kernels in the result. */
#include "lib/compute/kernel.h"

#include <string.h>

#include "common/sized.h"
#include "lib/compute/buffer.h"
#include "lib/compute/tether.h"
#include "lib/compute/program.h"

#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

/* No driver can be told to stop compiling. */
static int compile_cancel(struct safedma_device *device)
{
	error_set(ECANCELED, "a compile on %s was cancelled, which ended the worker",
		  device->info.name);
	error_remedy("compile again, which starts a new one");
	return tether_lose(device);
}

static int compile_await(struct safedma_device *device,
			 const struct safedma_compile_options *options, uint64_t start_ns,
			 struct message *reply)
{
	char step[sizeof(reply->step)] = "";

	for (;;) {
		bool polls = options->is_cancelled || (options->progress && step[0]);
		int ret = tether_receive(device, reply,
					 polls ? deadline_after(PROGRESS_PERIOD_NS) :
						 SAFEDMA_FOREVER);

		if (ret && ret != -EAGAIN)
			return ret;
		if (!ret && reply->type != MESSAGE_PROGRESS)
			return wire_expect(reply, MESSAGE_PROGRAM);
		if (!ret)
			memcpy(step, reply->step, sizeof(step));
		if (options->progress && step[0])
			options->progress(options->context, step, monotonic_ns() - start_ns);
		if (options->is_cancelled && options->is_cancelled(options->context))
			return compile_cancel(device);
	}
}

static void compiled_take_report(struct compiled *compiled, const struct safedma_device *device,
				 const struct message *reply, uint64_t elapsed_ns)
{
	struct safedma_compile_report *report = &compiled->report;

	compiled->has_variables = reply->program.flags & PROGRAM_HAS_VARIABLES;
	if (reply->fd_count)
		compiled->log = memfd_read_text(reply->fds[0]);
	*report = (struct safedma_compile_report){
		.size = sizeof(*report),
		.form = reply->program.form,
		.flags = (reply->program.flags & ~PROGRAM_HAS_VARIABLES) |
			 (device->changed_backend ? SAFEDMA_COMPILE_CHANGED_BACKEND : 0),
		.elapsed_ns = elapsed_ns,
		.log = compiled->log ?: "",
	};
	memcpy(report->image, reply->program.image, sizeof(report->image));
	memcpy(report->notice, reply->program.notice, sizeof(report->notice));
}

static int compiled_load(struct compiled *compiled, struct safedma_device *device,
			 const struct safedma_compile_options *options)
{
	struct message reply;
	uint64_t start_ns = monotonic_ns();
	int ret;

	if (tether_is_current(device, compiled->generation))
		return 0;
	tether_watch(device, deadline_publish(&device->tether.shared->compile_deadline,
					      options->timeout_ns));
	ret = program_send(compiled->program, device, MESSAGE_BUILD) ?:
		      compile_await(device, options, start_ns, &reply);
	if (device->tether.shared)
		deadline_publish(&device->tether.shared->compile_deadline, 0);
	if (ret)
		return ret == -ENOEXEC ? program_explain(compiled->program, ret) : ret;

	/* The caller may hold the first report's log. */
	if (!compiled->generation)
		compiled_take_report(compiled, device, &reply, monotonic_ns() - start_ns);
	compiled->generation = device->tether.generation;
	compiled->handle = reply.program.handle;
	compiled->timeout_ns = options->timeout_ns;
	wire_release(&reply);
	return 0;
}

static struct compiled *compiled_find(const struct safedma_device *device,
				      const struct safedma_program *program)
{
	struct compiled *compiled;

	LIST_FOREACH(compiled, &device->programs, link) {
		if (compiled->program == program)
			break;
	}
	return compiled;
}

static int compiled_add(struct safedma_device *device, struct safedma_program *program,
			const struct safedma_compile_options *options)
{
	struct compiled *compiled = calloc(1, sizeof(*compiled));
	int ret;

	if (!compiled)
		return error_no_memory();
	compiled->program = program;
	ret = compiled_load(compiled, device, options);
	if (ret) {
		free(compiled);
		return ret;
	}
	program_get(program);
	LIST_INSERT_HEAD(&device->programs, compiled, link);
	return 0;
}

int safedma_program_compile(struct safedma_program *program, struct safedma_device *device,
			    const struct safedma_compile_options *given,
			    struct safedma_compile_report *report)
{
	struct compiled *compiled = compiled_find(device, program);
	struct safedma_compile_options options;
	int ret = sized_import(&options, sizeof(options), given, "safedma_compile_options");

	ret = ret ?: sized_check_reserved(options.reserved, "safedma_compile_options");
	if (!ret)
		ret = tether_ensure(device) ?: program_freeze(program);
	if (ret)
		return ret;
	ret = compiled ? compiled_load(compiled, device, &options) :
			 compiled_add(device, program, &options);
	if (ret || !report)
		return ret;
	return sized_export(report, &compiled_find(device, program)->report, sizeof(*report),
			    "safedma_compile_report");
}

/* Asks the worker for a kernel or a variable. The name is known to fit. */
static int compiled_ask(struct compiled *compiled, struct safedma_device *device, const char *name,
			struct message *message, enum message_type reply_type)
{
	struct safedma_compile_options options = { .timeout_ns = compiled->timeout_ns };
	int ret = compiled_load(compiled, device, &options);

	if (ret)
		return ret;
	message->kernel_find.program = compiled->handle;
	TEXT_COPY(message->kernel_find.name, name);
	return tether_call(device, message, reply_type);
}

static int kernel_find(struct safedma_kernel *kernel)
{
	struct message message = { .type = MESSAGE_KERNEL_FIND };
	int ret = compiled_ask(kernel->compiled, kernel->device, kernel->name, &message,
			       MESSAGE_KERNEL);

	if (ret)
		return ret;
	kernel->generation = kernel->device->tether.generation;
	kernel->handle = message.kernel.handle;
	kernel->info = message.kernel.info;
	return 0;
}

static int kernel_learn_types(struct safedma_kernel *kernel)
{
	struct message message = { .type = MESSAGE_TYPES_GET, .number = kernel->handle };
	int ret;

	if (!session_speaks(kernel->device->session, 2))
		return 0;
	ret = tether_call(kernel->device, &message, MESSAGE_TYPES);
	if (!ret)
		kernel->types = message.types;
	return ret;
}

/* Moves the kernel to a copy of its program that has the instance of that name. */
static int kernel_instantiate(struct safedma_kernel *kernel)
{
	struct safedma_device *device = kernel->device;
	const struct compiled *original = kernel->compiled;
	struct safedma_compile_options options = { .timeout_ns = original->timeout_ns };
	struct safedma_program *copy;
	int ret;

	LIST_FOREACH(kernel->compiled, &device->programs, link) {
		if (kernel->compiled->original == original &&
		    program_was_copied_for(kernel->compiled->program, kernel->name))
			return 0;
	}
	if (original->has_variables) {
		error_set(
			ENOENT,
			"'%s' was not compiled with the program, and on its own it would not share the program's variables",
			kernel->name);
		error_remedy(
			"name it with safedma_program_add_kernel() before the program is used");
		return error_figures(SAFEDMA_CODE_NO_KERNEL, 0, 0);
	}
	ret = program_copy_for(original->program, kernel->name, &copy) ?:
		      compiled_add(device, copy, &options);
	if (!ret) {
		kernel->compiled = compiled_find(device, copy);
		kernel->compiled->original = original;
	}
	safedma_program_free(copy);
	return ret;
}

static int kernel_resolve(struct safedma_kernel *kernel)
{
	int ret = kernel_find(kernel);

	if (ret == -ENOENT && kernel_name_is_instance(kernel->name) &&
	    kernel->compiled->report.form == SAFEDMA_FORM_CUDA_SOURCE)
		ret = kernel_instantiate(kernel) ?: kernel_find(kernel);
	return ret ?: kernel_learn_types(kernel);
}

int kernel_prepare(struct safedma_kernel *kernel)
{
	return tether_is_current(kernel->device, kernel->generation) ? 0 : kernel_find(kernel);
}

/* Sees that the program is compiled, and that @name can be asked for. */
static int compiled_ensure(struct safedma_device *device, struct safedma_program *program,
			   const char *name)
{
	const size_t room = sizeof(((struct message_kernel_find *)0)->name);

	if (strlen(name) >= room) {
		error_set(ENAMETOOLONG, "a name has at most %zu bytes, not %zu", room - 1,
			  strlen(name));
		return error_remedy("declare it extern \"C\", with a shorter name");
	}
	return compiled_find(device, program) ?
		       tether_ensure(device) :
		       safedma_program_compile(program, device, NULL, NULL);
}

int safedma_variable_open(struct safedma_device *device, struct safedma_program *program,
			  const char *name, struct safedma_buffer **buffer)
{
	struct message message = { .type = MESSAGE_VARIABLE_FIND };
	int ret = session_require(device->session, 2, "a program's variable") ?:
			  compiled_ensure(device, program, name);

	*buffer = NULL;
	if (!ret)
		ret = compiled_ask(compiled_find(device, program), device, name, &message,
				   MESSAGE_BUFFER);
	return ret ?: buffer_adopt(device, &message.buffer, buffer);
}

int safedma_kernel_open(struct safedma_device *device, struct safedma_program *program,
			const char *name, struct safedma_kernel **out)
{
	const size_t size = strlen(name) + 1;
	struct safedma_kernel *kernel;
	int ret = compiled_ensure(device, program, name);

	*out = NULL;
	if (ret)
		return ret;
	kernel = calloc(1, sizeof(*kernel) + size);
	if (!kernel)
		return error_no_memory();
	kernel->device = device;
	kernel->compiled = compiled_find(device, program);
	memcpy(kernel->name, name, size);
	ret = kernel_resolve(kernel);
	if (ret) {
		free(kernel);
		return ret;
	}
	LIST_INSERT_HEAD(&device->kernels, kernel, link);
	*out = kernel;
	return 0;
}

void safedma_kernel_close(struct safedma_kernel *kernel)
{
	if (kernel)
		LIST_REMOVE(kernel, link);
	free(kernel);
}

int safedma_kernel_get_info(const struct safedma_kernel *kernel, struct safedma_kernel_info *out)
{
	const struct backend_kernel_info *known = &kernel->info;
	struct safedma_kernel_info info = {
		.arg_count = (int32_t)known->parameter_count,
		.max_group_size = known->max_group_size,
		.group_multiple = known->preferred_multiple,
		.static_local_bytes = known->static_local_memory,
		.max_local_arg_bytes = known->max_local_memory,
	};

	memcpy(info.required_local, known->required_local, sizeof(info.required_local));
	return sized_export(out, &info, sizeof(info), "safedma_kernel_info");
}

int safedma_kernel_get_parameter(const struct safedma_kernel *kernel, uint32_t index,
				 struct safedma_parameter_info *out)
{
	const struct backend_parameter_type *type;
	struct safedma_parameter_info info;

	if (index >= MIN(kernel->info.parameter_count, BACKEND_MAX_PARAMETERS)) {
		error_set(EINVAL, "kernel '%s' has no parameter of index %u", kernel->name, index);
		return error_remedy("count from 0, up to the arg_count of its info");
	}
	type = &kernel->types.of[index];
	info = (struct safedma_parameter_info){
		.flags = type->is_pointer ? SAFEDMA_PARAMETER_POINTER : 0,
		.type = type->element,
		.lanes = type->lanes,
		.bytes = type->size,
	};
	TEXT_COPY(info.type_name, type->name);
	return sized_export(out, &info, sizeof(info), "safedma_parameter_info");
}

void kernels_free_all(struct safedma_device *device)
{
	struct safedma_kernel *kernel, *next_kernel;
	struct compiled *compiled, *next;

	for (kernel = LIST_FIRST(&device->kernels); kernel; kernel = next_kernel) {
		next_kernel = LIST_NEXT(kernel, link);
		free(kernel);
	}
	for (compiled = LIST_FIRST(&device->programs); compiled; compiled = next) {
		next = LIST_NEXT(compiled, link);
		safedma_program_free(compiled->program);
		free(compiled->log);
		free(compiled);
	}
}
