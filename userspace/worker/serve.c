// SPDX-License-Identifier: MIT
#include <signal.h>

#include "worker/worker.h"

static int serve_attach(struct worker *worker, struct message *message)
{
	if (worker->wake_fd >= 0)
		return protocol_error("a client attached twice");
	worker->wake_fd = wire_take_fd(message, ATTACH_FD_WAKE);
	worker->notify_fd = wire_take_fd(message, ATTACH_FD_NOTIFY);
	*message = (struct message){ .type = MESSAGE_DONE };
	return 0;
}

static int serve_output(struct worker *worker, struct message *message)
{
	/* A reader that has left is no reason to lose the kernel's result. */
	signal(SIGPIPE, SIG_IGN);
	fflush(stdout);
	if (dup2(message->fds[OUTPUT_FD_KERNELS], STDOUT_FILENO) < 0 ||
	    dup2(message->fds[OUTPUT_FD_DRIVER], STDERR_FILENO) < 0)
		return error_system(errno, "the worker cannot redirect what it prints");
	worker->has_output = true;
	wire_release(message);
	*message = (struct message){ .type = MESSAGE_DONE };
	return 0;
}

static int serve_queue_start(struct worker *worker, struct message *message)
{
	if (worker->wake_fd < 0)
		return protocol_error("a client started a queue before it attached");
	message->type = MESSAGE_DONE;
	return runner_start(worker, message->number);
}

static int serve_memory(struct worker *worker, struct message *message)
{
	struct backend_statistics statistics;

	backend_device_statistics(worker->device, &statistics);
	message->type = MESSAGE_MEMORY;
	message->memory = (struct safedma_memory_info){
		.size = sizeof(message->memory),
		.flags = statistics.from_pool ? SAFEDMA_MEMORY_FROM_DRIVER : 0,
		.total_bytes = backend_device_info(worker->device)->memory_size,
		.free_bytes = statistics.free,
		.pool_reserved_bytes = statistics.reserved,
		.pool_used_bytes = statistics.used,
		.pool_peak_bytes = statistics.used_peak,
	};
	return 0;
}

static int serve_request(struct worker *worker, struct message *message)
{
	switch (message->type) {
	case MESSAGE_ATTACH:
		return serve_attach(worker, message);
	case MESSAGE_QUEUE_START:
		return serve_queue_start(worker, message);
	case MESSAGE_BUFFER_NEW:
		return buffers_new(worker, message);
	case MESSAGE_BUFFER_PINNED:
		return buffers_mark_pinned(message);
	case MESSAGE_BUFFER_FREE:
		return buffers_free(message);
	case MESSAGE_EXPORT:
		return buffers_export(message);
	case MESSAGE_MEMORY_GET:
		return serve_memory(worker, message);
	case MESSAGE_FIT:
		return programs_fit(worker, message);
	case MESSAGE_BUILD:
		return programs_build(worker, message);
	case MESSAGE_KERNEL_FIND:
		return programs_find_kernel(message);
	case MESSAGE_TYPES_GET:
		return programs_get_types(message);
	case MESSAGE_VARIABLE_FIND:
		return programs_find_variable(message);
	case MESSAGE_OUTPUT:
		return serve_output(worker, message);
	default:
		return protocol_error("a worker takes no message of type %u", message->type);
	}
}

void serve_client(struct worker *worker)
{
	struct message message;
	int ret;

	do {
		ret = wire_receive(worker->client, &message, 0);
		if (ret == -ECONNRESET)
			return;
		if (!ret)
			ret = serve_request(worker, &message);
		if (ret && backend_device_lost(worker->device))
			worker_die();
		ret = ret ? wire_send_error(worker->client, 0) :
			    wire_send(worker->client, &message, 0);
		wire_release(&message);
	} while (!ret);
}
