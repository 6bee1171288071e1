// SPDX-License-Identifier: MIT
#include "daemon/base/options.h"

#include <getopt.h>
#include <safedma/session.h>

#include "common/error.h"
#include "daemon/base/config.h"
#include "daemon/base/log.h"

#define EXIT_USAGE 2
#define SYSTEM_CONFIG "/etc/safedma.conf"
#define TIMEOUT_VARIABLE "SAFEDMA_DRIVER_TIMEOUT"

/* Below these, an option is an enum setting. */
enum {
	OPTION_CONFIG = 0x100,
	OPTION_CHECK_CONFIG,
	OPTION_PRIVATE,
	OPTION_HELP,
	OPTION_VERSION,
};

static const char usage[] =
	"usage: safedmad [OPTION...]\n"
	"Runs clients' kernels on CUDA and OpenCL devices, each client in workers of its own.\n"
	"\n"
	"  --config FILE             read this instead of " SYSTEM_CONFIG "; options win over it\n"
	"  --check-config            print the settings that would hold, or the file's fault, and end\n"
	"  --socket PATH             listen here (" SAFEDMA_SYSTEM_SOCKET
	"), unless socket-activated\n"
	"  --cache FOLDER            keep each user's compile cache under this folder\n"
	"  --cache-limit BYTES       of each user's compile cache\n"
	"  --max-workers COUNT       for each user (64); 0 for no limit\n"
	"  --max-memory BYTES        of buffers, for each user; 0, the default, for no limit\n"
	"  --driver-timeout SECONDS  give up on a driver that makes no progress for this long (10)\n"
	"  --no-spares               start each worker only when a client asks for it\n"
	"  --allow-containers        serve clients in containers; their workers see the host's files\n"
	"  --no-reserve              let no client reserve a device\n"
	"  --help, --version\n";

static const struct option options[] = {
	{ "config", required_argument, NULL, OPTION_CONFIG },
	{ "check-config", no_argument, NULL, OPTION_CHECK_CONFIG },
	{ "socket", required_argument, NULL, SETTING_SOCKET },
	{ "cache", required_argument, NULL, SETTING_CACHE },
	{ "cache-limit", required_argument, NULL, SETTING_CACHE_LIMIT },
	{ "max-workers", required_argument, NULL, SETTING_MAX_WORKERS },
	{ "max-memory", required_argument, NULL, SETTING_MAX_MEMORY },
	{ "driver-timeout", required_argument, NULL, SETTING_DRIVER_TIMEOUT },
	{ "no-spares", no_argument, NULL, SETTING_SPARES },
	{ "allow-containers", no_argument, NULL, SETTING_ALLOW_CONTAINERS },
	{ "no-reserve", no_argument, NULL, SETTING_ALLOW_RESERVE },
	{ "private", no_argument, NULL, OPTION_PRIVATE },
	{ "help", no_argument, NULL, OPTION_HELP },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

static struct {
	const char *config;
	const char *values[SETTING_COUNT];
	bool check_only;
	bool is_private;
} given;

static int given_apply(struct settings *into)
{
	const char *timeout = variable(TIMEOUT_VARIABLE);
	int ret = 0;

	if (timeout)
		ret = setting_parse(into, SETTING_DRIVER_TIMEOUT, timeout, TIMEOUT_VARIABLE);
	for (enum setting setting = 0; !ret && setting < SETTING_COUNT; setting++) {
		char option[32];

		snprintf(option, sizeof(option), "--%s", setting_name(setting));
		if (given.values[setting])
			ret = setting_parse(into, setting, given.values[setting], option);
	}
	return ret;
}

/* The service's limits and folders are not for a daemon that serves its own caller alone. */
static void make_private(struct settings *into)
{
	into->is_private = true;
	into->keep_spares = true;
	into->allow_reserve = true;
	into->cache_root[0] = '\0';
	into->max_workers = 0;
	into->max_memory = 0;
}

int options_load(struct settings *into)
{
	const char *named = given.config ?: variable("SAFEDMA_CONFIG");
	int ret;

	settings_init(into);
	ret = config_read(into, named ?: SYSTEM_CONFIG);
	if (ret == -ENOENT && !named)
		ret = 0;
	/* A job is not to fail for a file that its user may have no right to mend. */
	if (ret && given.is_private) {
		error_context("going on without the configuration");
		log_error();
		settings_init(into);
		ret = 0;
	}
	if (given.is_private)
		make_private(into);
	return ret ?: given_apply(into);
}

static void option_take(int option)
{
	if (option == OPTION_CONFIG)
		given.config = optarg;
	else if (option == OPTION_CHECK_CONFIG)
		given.check_only = true;
	else if (option == OPTION_PRIVATE)
		given.is_private = true;
	else
		given.values[option] = optarg ?: option == SETTING_ALLOW_CONTAINERS ? "yes" : "no";
}

static int finish_printing(void)
{
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int fail(int status)
{
	log_error();
	return status;
}

int options_parse(int argc, char **argv)
{
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option != '?') {
		if (option == OPTION_HELP || option == OPTION_VERSION) {
			fputs(option == OPTION_HELP ? usage : "safedmad " SAFEDMA_VERSION "\n",
			      stdout);
			return finish_printing();
		}
		option_take(option);
	}
	if (option != -1 || optind != argc) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	/* By themselves first, since a bad one is wrong usage and a bad file is not. */
	if (given_apply(&settings))
		return fail(EXIT_USAGE);
	if (options_load(&settings))
		return fail(EXIT_FAILURE);
	if (!given.check_only)
		return -1;
	config_print(stdout, &settings);
	return finish_printing();
}
