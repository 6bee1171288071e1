// SPDX-License-Identifier: MIT
/* safedma doctor */
#include "cli/doctor/doctor.h"

#include <stdarg.h>
#include <string.h>

#include "cli/command.h"
#include "cli/report.h"
#include "cli/text.h"
#include "common/error.h"

static __printf(1, 0) json_t *sentence_json(const char *format, va_list arguments)
{
	char text[2048];

	vsnprintf(text, sizeof(text), format, arguments);
	return text_json(text);
}

void doctor_find(struct doctor *doctor, enum finding_level level, const char *check,
		 const char *format, ...)
{
	static const char *const levels[] = {
		[FINDING_OK] = "ok",
		[FINDING_NOTE] = "note",
		[FINDING_WARNING] = "warning",
		[FINDING_FAILURE] = "failure",
	};
	va_list arguments;
	json_t *finding;

	va_start(arguments, format);
	finding = json_pack("{ss ss so sn}", "check", check, "level", levels[level], "message",
			    sentence_json(format, arguments), "remedy");
	va_end(arguments);
	doctor->failures += level == FINDING_FAILURE;
	if (report_append(doctor->findings, finding))
		doctor->out_of_memory = true;
}

void doctor_advise(struct doctor *doctor, const char *format, ...)
{
	json_t *last = json_array_get(doctor->findings, json_array_size(doctor->findings) - 1);
	va_list arguments;

	va_start(arguments, format);
	if (report_set(last, "remedy", sentence_json(format, arguments)))
		doctor->out_of_memory = true;
	va_end(arguments);
}

void doctor_find_error(struct doctor *doctor, enum finding_level level, const char *check)
{
	const char *remedy = safedma_error_remedy(), *log = safedma_error_log();

	doctor_find(doctor, level, check, "%s%s%.*s", safedma_error_message(), *log ? ": " : "",
		    (int)strcspn(log, "\n"), log);
	doctor_advise(doctor, "%s",
		      *remedy ? remedy : "look in the system's log: journalctl -b -g safedma");
}

static void findings_print(const json_t *findings)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		char prefix[32];
		int width = snprintf(prefix, sizeof(prefix), "%-9s%-15s",
				     report_text(finding, "level"), report_text(finding, "check"));

		text_print_line(stdout, prefix, report_text(finding, "message"));
		snprintf(prefix, sizeof(prefix), "%*s", width + 2, "");
		text_print_block(stdout, prefix, report_text(finding, "remedy"));
	}
	fflush(stdout);
}

static int doctor_examine(bool json)
{
	json_auto_t *findings = json_array();
	struct doctor doctor = { .findings = findings };
	int ret = 0;

	doctor_check_module(&doctor);
	doctor_check_adoptions(&doctor);
	if (doctor_check_service(&doctor))
		doctor_check_compute(&doctor);
	if (doctor.out_of_memory)
		return error_no_memory();
	if (json)
		ret = text_print_json(json_pack("{si sb sO}", "version", REPORT_VERSION, "healthy",
						!doctor.failures, "findings", findings),
				      false);
	else
		findings_print(findings);
	if (ret || !doctor.failures)
		return ret;
	return error_set(EIO, "%u check%s failed", doctor.failures,
			 doctor.failures == 1 ? "" : "s");
}

static int doctor_run(int argc, char **argv)
{
	bool json = false;
	const struct option_row rows[] = { OPTION_JSON(&json), {} };

	if (options_parse(argc, argv, rows, NULL))
		return EXIT_USAGE;
	return command_finish(doctor_examine(json));
}

static const struct command doctor_command = {
	.name = "doctor",
	.synopsis = "[--json]",
	.summary = "Check this machine's set-up, and say how to mend it",
	.help = REPORT_HELP
	"\nIt exits with 1 if a finding is a failure; notes and warnings do not count.\n",
	.run = doctor_run,
};
COMMAND_REGISTER(doctor_command);
