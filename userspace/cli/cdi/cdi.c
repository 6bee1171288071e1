// SPDX-License-Identifier: MIT
/* safedma cdi */
#include <dirent.h>
#include <libgen.h>
#include <limits.h>
#include <safedma/session.h>
#include <string.h>

#include "cli/cdi/spec.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/status/gather.h"
#include "cli/status/snapshot.h"
#include "common/error.h"

#define CONTAINERS_REMEDY "set allow-containers = yes in /etc/safedma.conf"

struct options {
	const char *output;
	bool no_group;
	bool no_socket;
};

static int entry_is_named(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Containers get the whole folder, so a socket in /tmp or in a home will not do. */
static int folder_check(const char *folder, const char *socket_name)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, entry_is_named, NULL), ret = 0;

	if (count < 0)
		return error_system(errno, "cannot look into '%s'", folder);
	for (int i = 0; i < count; i++) {
		if (strcmp(entries[i]->d_name, socket_name) != 0) {
			error_set(
				EINVAL,
				"containers would get the socket's folder '%s', which also holds '%s'",
				folder, entries[i]->d_name);
			ret = error_remedy(
				"give the socket a folder of its own, or pass --no-socket");
		}
		free(entries[i]);
	}
	free(entries);
	return ret;
}

/* Leaves @path empty if the folder is missing, since no container would start with it. */
static int socket_find(char path[PATH_MAX])
{
	const char *socket = status_socket_path();
	char copy[PATH_MAX], folder[PATH_MAX];
	const char *slash = strrchr(socket, '/'), *name = slash ? slash + 1 : socket;

	*path = '\0';
	TEXT_COPY(copy, socket);
	if (!realpath(dirname(copy), folder))
		return errno == ENOENT ? 0 : error_system(errno, "cannot reach '%s'", socket);
	if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
		return error_system(ENAMETOOLONG, "cannot reach '%s'", socket);
	return strcmp(socket, SAFEDMA_SYSTEM_SOCKET) != 0 ? folder_check(folder, name) : 0;
}

/* None of this is a failure: the daemon may change, and the specification then stays good. */
static void daemon_remark(const char *socket)
{
	json_auto_t *report = json_object();
	const json_t *daemon;

	if (!*socket) {
		command_note("the socket is left out, since no daemon has listened at %s",
			     status_socket_path());
		fputs("  for jobs in containers, start safedmad and run this again\n", stderr);
		return;
	}
	if (status_gather_daemon(report))
		command_note("%s", safedma_error_message());
	daemon = json_object_get(report, "daemon");
	if (report_flag(daemon, "allows_containers"))
		return;
	if (json_is_object(daemon))
		command_note(
			"the daemon will refuse jobs from containers, since its workers run on the host");
	else
		command_note(
			"no daemon answers now, and by default one refuses jobs from containers");
	fputs("  if you would trust them with their uid on the host, " CONTAINERS_REMEDY
	      " and reload\n"
	      "  otherwise pass --no-socket, and give each container a GPU for its own private daemon\n",
	      stderr);
}

static int spec_put(const char *path, const json_t *spec)
{
	char *json = json_dumps(spec, JSON_INDENT(2)), *text;
	int ret = json && asprintf(&text, "%s\n", json) >= 0 ? 0 : -ENOMEM;

	free(json);
	if (ret)
		return error_no_memory();
	ret = output_put_text(path, text);
	free(text);
	return ret;
}

static int cdi_write(const struct options *options)
{
	json_auto_t *report = json_object(), *spec = NULL;
	struct spec_request request = { .groups = !options->no_group };
	char socket[PATH_MAX] = "";
	int ret = status_gather_module(report);

	if (!ret && !options->no_socket)
		ret = socket_find(socket);
	if (ret)
		return ret;
	if (json_is_object(json_object_get(report, "module")))
		request.cards = json_object_get(report, "cards");
	request.socket = *socket ? socket : NULL;
	if (!request.cards && !request.socket) {
		error_set(ENODEV, "there is nothing to give a container: no module, and no socket");
		return error_remedy("on the host, load a card's driver or start safedmad");
	}
	ret = spec_build(&request, &spec) ?: spec_put(options->output, spec);
	if (!ret && !options->no_socket)
		daemon_remark(socket);
	return ret;
}

static int cdi_run(int argc, char **argv)
{
	struct options options = { .output = "-" };
	const struct option_row rows[] = {
		OPTION_OUTPUT(&options.output),
		OPTION_FLAG("--no-group", &options.no_group),
		OPTION_FLAG("--no-socket", &options.no_socket),
		{},
	};

	return options_parse(argc, argv, rows, NULL) ?: command_finish(cdi_write(&options));
}

static const struct command cdi_command = {
	.name = "cdi",
	.synopsis = "[-o FILE] [--no-group] [--no-socket]",
	.summary = "Write a CDI specification that gives containers the cards and the daemon",
	.help = "  -o, --output FILE  replace this file, such as /run/cdi/safedma.json\n"
		"  --no-group         add no group, for runtimes that know only CDI 0.5 or 0.6\n"
		"  --no-socket        give only the cards, not the daemon\n"
		"\nA container then asks for safedma/card=all, =card0, =0000-01-00.0 or =daemon.\n"
		"The daemon refuses containers until you " CONTAINERS_REMEDY ".\n",
	.run = cdi_run,
};
COMMAND_REGISTER(cdi_command);
