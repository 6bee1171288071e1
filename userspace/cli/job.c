// SPDX-License-Identifier: MIT
#include "cli/job.h"

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/text.h"

static void compile_progress(void *context __maybe_unused, const char *step,
			     uint64_t elapsed_ns __maybe_unused)
{
	progress_detail("%s", step);
}

static int compile(struct safedma_program *program, struct safedma_device *device,
		   uint64_t timeout_ns, struct safedma_compile_report *report)
{
	const struct safedma_compile_options options = {
		.size = sizeof(options),
		.timeout_ns = timeout_ns,
		.progress = compile_progress,
	};
	int ret;

	progress_start(0, "%s", safedma_device_name(device));
	ret = safedma_program_compile(program, device, &options, report);
	progress_stop();
	if (ret)
		return ret;
	if (*report->notice)
		command_note("%s", report->notice);
	if (report->flags & SAFEDMA_COMPILE_JIT)
		command_note("compiled %s for %s in %.1f s", report->image,
			     safedma_device_name(device), (double)report->elapsed_ns / NS_PER_S);
	text_print_block(stderr, "  | ", report->log);
	return 0;
}

int job_device_open_in(struct safedma_session *session, const struct job_options *options,
		       struct safedma_program *program, struct safedma_device **device,
		       struct safedma_compile_report *report)
{
	struct safedma_compile_report own = { .size = sizeof(own) };
	int ret;

	*device = NULL;
	progress_start(0, "opening %s", options->device ?: "a device");
	ret = safedma_device_open(session, options->device, program, device);
	progress_stop();
	if (ret)
		return ret;
	if (*safedma_device_notice(*device))
		command_note("%s", safedma_device_notice(*device));
	safedma_queue_set_timeout(safedma_device_queue(*device), options->timeout_ns);
	ret = compile(program, *device, options->timeout_ns, report ?: &own);
	if (ret) {
		safedma_device_close(*device);
		*device = NULL;
	}
	return ret;
}

int job_device_open(const struct job_options *options, struct safedma_program *program,
		    struct safedma_device **device)
{
	struct safedma_session *session;
	int ret = safedma_connect(NULL, &session);

	*device = NULL;
	if (ret)
		return ret;
	ret = job_device_open_in(session, options, program, device, NULL);
	safedma_disconnect(session);
	return ret;
}

int job_buffer_new_shared(struct safedma_device *device, uint64_t bytes,
			  struct safedma_buffer **buffer)
{
	static bool noted;
	struct safedma_buffer_info info = { .size = sizeof(info) };
	int ret = safedma_buffer_new_shared(device, bytes, buffer);

	if (ret || noted || safedma_buffer_get_info(*buffer, &info))
		return ret;
	noted = info.flags & SAFEDMA_BUFFER_IS_UNREGISTERED;
	if (noted)
		command_note("%s stages shared buffers: %s", safedma_device_name(device),
			     info.notice);
	return 0;
}
