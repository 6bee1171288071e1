// SPDX-License-Identifier: MIT
#include "bench/rival.h"

#include "bench/engine.h"
#include "bench/service.h"
#include "common/team.h"

#define KERNEL_NS NS_PER_MS
#define FIRST_ROUNDS 1000
#define RETRY_US 1000

static __must_check int rival_linger(struct rival *rival, struct safedma_device *device,
				     struct safedma_program *program)
{
	uint32_t rounds = FIRST_ROUNDS;
	struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(NULL), SAFEDMA_ARG_VALUE(rounds) };
	const struct safedma_launch launch = {
		.size = sizeof(launch), .global = { 1 }, .args = args, .arg_count = ARRAY_SIZE(args)
	};
	struct safedma_kernel *kernel;
	struct safedma_queue *queue;
	int ret = safedma_kernel_open(device, program, "linger", &kernel);

	ret = ret ?: safedma_buffer_new_resident(device, sizeof(uint32_t), &args[0].buffer);
	ret = ret ?: safedma_queue_new(device, SAFEDMA_QUEUE_TIMED, &queue);
	while (!ret && !rival->must_stop) {
		struct safedma_job *job;

		/* The second keeps the device busy while the first is being waited for. */
		ret = safedma_queue_launch(queue, kernel, &launch, &job);
		ret = ret ?: safedma_queue_launch(queue, kernel, &launch, NULL);
		ret = ret ?: safedma_job_wait(job, SAFEDMA_FOREVER);
		if (!ret && safedma_job_device_ns(job) < KERNEL_NS * 9 / 10 && rounds < INT32_MAX)
			rounds += rounds / 8;
		else
			rival->kernels++;
		safedma_job_free(job);
	}
	return ret;
}

static void *rival_run(void *context)
{
	struct safedma_session *session = NULL;
	struct safedma_program *program = NULL;
	struct safedma_device *device = NULL;
	struct rival *rival = context;
	int ret = service_connect(rival->socket, &session) ?: bench_program_new(&program);

	while (!ret && !rival->must_stop) {
		ret = safedma_device_open(session, rival->device, program, &device);
		if (ret == -EBUSY) {
			rival->refusals++;
			ret = 0;
			usleep(RETRY_US);
		} else if (!ret) {
			ret = rival_linger(rival, device, program);
		}
	}
	error_save(&rival->failure);
	rival->has_failed = ret;
	safedma_device_close(device);
	safedma_program_free(program);
	safedma_disconnect(session);
	return NULL;
}

int rival_start(struct rival *rival)
{
	int ret;

	rival->must_stop = rival->has_failed = false;
	rival->refusals = rival->kernels = 0;
	ret = thread_start(&rival->thread, rival_run, rival);
	rival->is_started = !ret;
	while (!ret && !rival->refusals && !rival->kernels && !rival->has_failed)
		usleep(RETRY_US);
	return ret;
}

int rival_stop(struct rival *rival)
{
	if (!rival->is_started)
		return 0;
	rival->must_stop = true;
	pthread_join(rival->thread, NULL);
	rival->is_started = false;
	return rival->has_failed ? error_restore(&rival->failure) : 0;
}
