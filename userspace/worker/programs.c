// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "protocol/bundle.h"
#include "protocol/memfd.h"
#include "worker/worker.h"

static struct backend_program *programs[PROTOCOL_MAX_PROGRAMS];
static uint32_t program_count;
static struct worker_kernel *_Atomic kernels[PROTOCOL_MAX_KERNELS];
static uint32_t kernel_count;

/* A client's bundle, in the back end's terms. */
struct order {
	struct memfd_map map;
	struct bundle bundle;
	struct backend_form forms[BUNDLE_MAX_FORMS];
	char folder_links[PROTOCOL_MAX_FOLDERS][32];
	struct backend_build build;
};

static enum backend_form_kind form_kind(enum safedma_form form)
{
	switch (form) {
	case SAFEDMA_FORM_CUDA_SOURCE:
		return BACKEND_FORM_CUDA_SOURCE;
	case SAFEDMA_FORM_OPENCL_SOURCE:
		return BACKEND_FORM_OPENCL_SOURCE;
	case SAFEDMA_FORM_OPENCL_BINARY:
		return BACKEND_FORM_OPENCL_BINARY;
	default:
		return BACKEND_FORM_CUDA_BINARY;
	}
}

/* A compiler's log reads better with the path, but the client may see other mounts. */
static void order_locate_folder(struct order *order, size_t index, int fd)
{
	struct stat named, given;

	if (!stat(order->bundle.folders[index], &named) && !fstat(fd, &given) &&
	    named.st_dev == given.st_dev && named.st_ino == given.st_ino)
		return;
	snprintf(order->folder_links[index], sizeof(order->folder_links[index]), "/proc/self/fd/%d",
		 fd);
	order->bundle.folders[index] = order->folder_links[index];
}

static void announce_compile(void *context, const char *what)
{
	const struct worker *worker = context;
	struct message progress = { .type = MESSAGE_PROGRESS };

	snprintf(progress.step, sizeof(progress.step), "%s", what);
	wire_send(worker->client, &progress, 0);
}

/* The caller unmaps @order->map, whatever the outcome. */
static int order_read(struct order *order, struct worker *worker, const struct message *message)
{
	struct bundle *bundle = &order->bundle;
	int ret = memfd_map(&order->map, message->fds[0], MEMFD_FROZEN);

	if (!ret)
		ret = bundle_parse(bundle, order->map.data, order->map.size);
	if (ret)
		return ret;
	if (message->fd_count != 1 + bundle->folder_count)
		return protocol_error(
			"a program's include folders and descriptors differ in number");
	for (size_t i = 0; i < bundle->folder_count; i++)
		order_locate_folder(order, i, message->fds[1 + i]);
	for (size_t i = 0; i < bundle->form_count; i++) {
		const struct bundle_form *form = &bundle->forms[i];

		order->forms[i] =
			(struct backend_form){ form_kind(form->form), form->name, form->data,
					       form->size, form->folder ? *form->folder : NULL };
	}
	order->build = (struct backend_build){
		.forms = order->forms,
		.form_count = bundle->form_count,
		.include_folders = bundle->folders,
		.include_folder_count = bundle->folder_count,
		.defines = bundle->defines,
		.define_count = bundle->define_count,
		.options = bundle->options,
		.option_count = bundle->option_count,
		.instances = bundle->instances,
		.instance_count = bundle->instance_count,
		.cache_folder = worker->setup.cache_folder[0] ? worker->setup.cache_folder : NULL,
		.cache_limit = worker->setup.cache_limit,
		.compiling = announce_compile,
		.context = worker,
	};
	return 0;
}

int programs_fit(struct worker *worker, struct message *message)
{
	struct order order = { 0 };
	int ret = order_read(&order, worker, message);

	if (!ret)
		ret = backend_program_fits(worker->device, &order.build);
	memfd_unmap(&order.map);
	wire_release(message);
	message->type = MESSAGE_DONE;
	return ret;
}

static void describe_program(struct message *reply, const struct order *order, uint32_t handle)
{
	const struct backend_program_info *info = backend_program_info(programs[handle]);
	const struct bundle_form *form = &order->bundle.forms[info->form];
	const char *log = backend_program_log(programs[handle]);
	struct message_program *program = &reply->program;

	*reply = (struct message){ .type = MESSAGE_PROGRAM };
	*program = (struct message_program){ .handle = handle, .form = form->form };
	if (form_kind(form->form) == BACKEND_FORM_CUDA_BINARY)
		program->form =
			info->origin == BACKEND_ORIGIN_PTX ? SAFEDMA_FORM_PTX : SAFEDMA_FORM_CUBIN;
	if (info->cache == BACKEND_CACHE_HIT)
		program->flags = SAFEDMA_COMPILE_CACHED;
	else if (info->origin != BACKEND_ORIGIN_BINARY)
		program->flags = SAFEDMA_COMPILE_JIT;
	snprintf(program->image, sizeof(program->image), "%s in %.180s", info->image, form->name);
	snprintf(program->notice, sizeof(program->notice), "%s", info->note);
	if (*log && !memfd_from_bytes(log, strlen(log), &reply->fds[0]))
		reply->fd_count = 1;
}

static int refuse_more(const char *what, unsigned int limit)
{
	error_set(EMFILE, "an open device has at most %u %s", limit, what);
	return error_remedy("close the device and open it again");
}

int programs_build(struct worker *worker, struct message *message)
{
	struct order order = { 0 };
	int ret;

	if (program_count == PROTOCOL_MAX_PROGRAMS)
		return refuse_more("programs", PROTOCOL_MAX_PROGRAMS);
	ret = order_read(&order, worker, message);
	if (!ret)
		ret = backend_program_build(worker->device, &order.build, &programs[program_count]);
	wire_release(message);
	if (!ret)
		describe_program(message, &order, program_count++);
	if (!ret && worker->has_output &&
	    backend_program_has_variables(programs[program_count - 1]))
		message->program.flags |= PROGRAM_HAS_VARIABLES;
	memfd_unmap(&order.map);
	return ret;
}

/* Returns the handle of @found, which gets one if it is new. */
static int kernel_handle(struct backend_kernel *found, const char *name)
{
	struct worker_kernel *kernel;

	for (uint32_t handle = 0; handle < kernel_count; handle++) {
		if (kernels[handle]->backend == found)
			return (int)handle;
	}
	if (kernel_count == PROTOCOL_MAX_KERNELS)
		return refuse_more("kernels", PROTOCOL_MAX_KERNELS);
	kernel = calloc(1, sizeof(*kernel) + strlen(name) + 1);
	if (!kernel)
		return error_no_memory();
	kernel->backend = found;
	memcpy(kernel->name, name, strlen(name) + 1);
	kernels[kernel_count] = kernel;
	return (int)kernel_count++;
}

static int refuse_program(uint32_t handle)
{
	return protocol_error("no program has the handle %u", handle);
}

int programs_find_kernel(struct message *message)
{
	const struct message_kernel_find *request = &message->kernel_find;
	struct backend_kernel *found;
	int ret;

	if (request->program >= program_count)
		return refuse_program(request->program);
	ret = backend_kernel_find(programs[request->program], request->name, &found);
	if (!ret)
		ret = kernel_handle(found, request->name);
	if (ret < 0)
		return ret;
	message->type = MESSAGE_KERNEL;
	message->kernel =
		(struct message_kernel){ .handle = ret, .info = *backend_kernel_info(found) };
	return 0;
}

int programs_get_types(struct message *message)
{
	struct worker_kernel *kernel;
	int ret = programs_look_up_kernel(message->number, &kernel);

	if (ret)
		return ret;
	message->type = MESSAGE_TYPES;
	message->types = *backend_kernel_types(kernel->backend);
	return 0;
}

int programs_find_variable(struct message *message)
{
	const struct message_kernel_find *request = &message->kernel_find;
	struct backend_memory *memory;
	uint64_t size;
	int ret;

	if (request->program >= program_count)
		return refuse_program(request->program);
	ret = backend_variable_find(programs[request->program], request->name, &memory, &size);
	return ret ?: buffers_adopt(memory, size, message);
}

int programs_look_up_kernel(uint32_t handle, struct worker_kernel **kernel)
{
	*kernel = kernels[handle];
	return *kernel ? 0 : protocol_error("no kernel has the handle %u", handle);
}
