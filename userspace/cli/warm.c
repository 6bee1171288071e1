// SPDX-License-Identifier: MIT
/* safedma warm */
#include "cli/command.h"
#include "cli/fleet.h"
#include "cli/job.h"
#include "cli/program_file.h"
#include "cli/text.h"
#include "common/error.h"

static const char *outcome_name(const struct safedma_compile_report *report)
{
	if (report->flags & SAFEDMA_COMPILE_JIT)
		return "compiled";
	return report->flags & SAFEDMA_COMPILE_CACHED ? "already in the cache" : "needs no compile";
}

static int warm_one(struct safedma_session *session, const struct job_options *options,
		    struct safedma_program *program)
{
	struct safedma_compile_report report = { .size = sizeof(report) };
	struct safedma_device *device;
	char line[512];
	int ret = job_device_open_in(session, options, program, &device, &report);

	if (ret)
		return ret;
	snprintf(line, sizeof(line), "%s: %s: %s", safedma_device_name(device), report.image,
		 outcome_name(&report));
	text_print_line(stdout, "", line);
	fflush(stdout);
	safedma_device_close(device);
	return 0;
}

/* A job that names no device may land on any that can run it, so each of those is warmed. */
static int warm_all(struct safedma_session *session, struct job_options options,
		    struct safedma_program *program)
{
	struct fleet fleet;
	int status = command_finish(fleet_get(&fleet, session));
	size_t tried = 0;

	for (size_t i = 0; i < fleet.device_count; i++) {
		int ret;

		if (fleet.devices[i].health != SAFEDMA_HEALTH_OK)
			continue;
		options.device = fleet.devices[i].name;
		ret = warm_one(session, &options, program);
		if (ret && safedma_error_code() == SAFEDMA_CODE_NO_IMAGE) {
			command_note("%s is passed over: %s", options.device,
				     safedma_error_message());
			continue;
		}
		tried++;
		if (ret)
			status = command_finish(ret);
	}
	fleet_free(&fleet);
	if (tried || status)
		return status;
	/* The library knows best why nothing can run it. */
	options.device = NULL;
	return command_finish(warm_one(session, &options, program));
}

static int kernel_take(const struct option_row *row, char *text)
{
	return safedma_program_add_kernel(row->target, text);
}

static int warm(struct safedma_program *program, int argc, char **argv)
{
	struct safedma_session *session = NULL;
	struct job_options options = {};
	const struct option_row rows[] = {
		PROGRAM_FILE_OPTIONS(program),
		OPTION_CALL("--kernel", kernel_take, program),
		JOB_OPTIONS(&options),
		{},
	};
	struct operands operands;
	int status = options_parse(argc, argv, rows, &operands);

	if (status)
		return status;
	if (operands.count != 1)
		return command_usage("name one program file");
	status = command_finish(program_file_add(program, operands.words[0]) ?:
					safedma_connect(NULL, &session));
	if (status)
		return status;
	if (options.device)
		status = command_finish(warm_one(session, &options, program));
	else
		status = warm_all(session, options, program);
	safedma_disconnect(session);
	return status;
}

static int warm_run(int argc, char **argv)
{
	struct safedma_program *program = NULL;
	int status = command_finish(safedma_program_new(&program)) ?: warm(program, argc, argv);

	safedma_program_free(program);
	return status;
}

static const struct command warm_command = {
	.name = "warm",
	.synopsis = "FILE [-I DIR] [-D NAME=VALUE] [--device NAME] [OPTION...]",
	.summary = "Compile a program into the cache ahead of its first job",
	.help = PROGRAM_FILE_HELP
	"  --kernel NAME      the instance of a CUDA template that the job will name\n"
	"  --device NAME      only this device; by default each that can run the program\n"
	"  --timeout SECONDS  stop a compile that takes longer\n",
	.run = warm_run,
};
COMMAND_REGISTER(warm_command);
