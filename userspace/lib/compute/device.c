// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "common/sized.h"
#include "common/standard_fds.h"
#include "lib/compute/buffer.h"
#include "lib/compute/kernel.h"
#include "lib/compute/tether.h"
#include "lib/compute/program.h"
#include "lib/compute/queue.h"

/* The way to a device that can run a program. */
struct search {
	struct safedma_program *program;
	struct message_open request;
	struct message_grant grant;
	/* The first device that could not, and why. */
	struct safedma_device_info unfit;
	struct error_record reason;
};

/* Returns 0 with a worker that fits, 1 after one that does not, or an error. */
static int search_try(struct search *search, struct safedma_device *device)
{
	int ret = tether_acquire(device, &search->request, &search->grant);

	if (ret || !search->program)
		return ret;
	ret = program_check_fit(search->program, device);
	if (ret != -ENOEXEC)
		return ret;
	if (!search->unfit.backend) {
		search->unfit = device->info;
		error_save(&search->reason);
	}
	tether_release(device);
	return 1;
}

static int search_run(struct search *search, struct safedma_device *device)
{
	struct message_open *request = &search->request;
	int ret;

	while ((ret = search_try(search, device)) > 0) {
		if (!open_names_device(request))
			request->skip |= 1ULL << search->grant.index;
		else if (device->info.backend == SAFEDMA_BACKEND_CUDA &&
			 program_suits(search->program, SAFEDMA_BACKEND_OPENCL))
			request->flags |= OPEN_TWIN;
		else
			break;
	}
	if (ret > 0 || (ret == -ENODEV && search->unfit.backend))
		return error_restore(&search->reason);
	return ret;
}

static void search_explain(const struct search *search, struct safedma_device *device)
{
	const struct safedma_device_info *info = &device->info, *unfit = &search->unfit;
	bool to_cpu = info->type == SAFEDMA_DEVICE_CPU;
	const char *way = to_cpu				? "a CPU" :
			  info->backend == SAFEDMA_BACKEND_CUDA ? "through CUDA" :
								  "through OpenCL";

	device->changed_backend = unfit->backend == SAFEDMA_BACKEND_CUDA &&
				  info->backend == SAFEDMA_BACKEND_OPENCL && !to_cpu;
	if (!to_cpu && session_ignores_visibility(device->session))
		snprintf(
			device->notice, sizeof(device->notice),
			"using %s whatever CUDA_VISIBLE_DEVICES and its like say, since safedmad is too old to heed them",
			info->name);
	else if (device->changed_backend || (to_cpu && unfit->backend && unfit->type != info->type))
		snprintf(device->notice, sizeof(device->notice),
			 "using %s (%s), since %s cannot run the program: %.800s", info->name, way,
			 unfit->name, search->reason.message);
	else if (search->grant.passed_over[0])
		snprintf(device->notice, sizeof(device->notice), "using %s (%s), since %s",
			 info->name, way, search->grant.passed_over);
}

static int device_find(struct safedma_device *device, const char *name,
		       struct safedma_program *program)
{
	struct search search = { .program = program };
	int ret = program ? program_freeze(program) : 0;
	bool may_choose;

	ret = ret ?: session_check_visibility(device->session);
	if (ret)
		return ret;
	if (name && (!*name || strlen(name) >= sizeof(search.request.name))) {
		error_set(ENODEV, "there is no device '%s'", name);
		error_remedy("name one that 'safedma devices' lists, such as cuda:0 or opencl:0");
		return error_figures(SAFEDMA_CODE_NO_DEVICE, 0, 0);
	}
	if (name)
		memcpy(search.request.name, name, strlen(name));
	if (name && !strncmp(name, "card", strlen("card")))
		search.request.flags |= OPEN_PAIRED;
	may_choose = program && !open_names_device(&search.request);
	if (may_choose && !program_suits(program, SAFEDMA_BACKEND_CUDA))
		search.request.flags |= OPEN_NO_CUDA;
	if (may_choose && !program_suits(program, SAFEDMA_BACKEND_OPENCL))
		search.request.flags |= OPEN_NO_OPENCL;
	ret = search_run(&search, device);
	if (!ret)
		search_explain(&search, device);
	return program && (ret == -ENOEXEC || ret == -ENODEV) ? program_explain(program, ret) : ret;
}

int safedma_device_open(struct safedma_session *session, const char *name,
			struct safedma_program *program, struct safedma_device **out)
{
	struct safedma_device *device = calloc(1, sizeof(*device));
	int ret;

	*out = NULL;
	if (!device)
		return error_no_memory();
	device->session = session_get(session);
	device->tether.worker = device->tether.supervisor = device->poll_fd = -1;
	device->tether.driver_log = device->output_fd = -1;
	for (unsigned int i = 0; i < SAFEDMA_MAX_QUEUES; i++)
		queue_init(&device->queues[i], device, i);
	standard_fds_hold();
	device->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	device->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (device->wake_fd < 0 || device->notify_fd < 0)
		ret = error_system(errno, "cannot make an eventfd");
	else
		ret = device_find(device, name, program);
	if (ret)
		safedma_device_close(device);
	else
		*out = device;
	return ret;
}

void safedma_device_close(struct safedma_device *device)
{
	if (!device)
		return;
	for (size_t i = 0; i < SAFEDMA_MAX_QUEUES; i++)
		queue_forget(&device->queues[i]);
	tether_release(device);
	jobs_free_all(device);
	kernels_free_all(device);
	buffers_free_all(device);
	fd_close(&device->output_fd);
	fd_close(&device->poll_fd);
	fd_close(&device->notify_fd);
	fd_close(&device->wake_fd);
	session_put(device->session);
	free(device);
}

const char *safedma_device_name(const struct safedma_device *device)
{
	return device->info.name;
}

int safedma_device_get_info(const struct safedma_device *device, struct safedma_device_info *info)
{
	return sized_export(info, &device->info, sizeof(device->info), "safedma_device_info");
}

const char *safedma_device_notice(const struct safedma_device *device)
{
	return device->notice;
}
