// SPDX-License-Identifier: MIT
#include "daemon/settings.h"

#include <getopt.h>
#include <stdio.h>

#include "common/number.h"
#include "daemon/event.h"

#define EXIT_USAGE 2

struct settings settings = {
	.keep_spares = true,
	.max_workers = 64,
	.driver_timeout_ns = 10 * NS_PER_S,
};

static const char usage[] =
	"usage: safedmad [OPTION...]\n"
	"Runs clients' kernels on CUDA and OpenCL devices, each client in workers of its own.\n"
	"\n"
	"  --socket PATH             listen here (" SAFEDMA_SYSTEM_SOCKET
	"), unless socket-activated\n"
	"  --cache FOLDER            keep each user's compile cache under this folder\n"
	"  --cache-limit BYTES       of each user's compile cache\n"
	"  --max-workers COUNT       for each user (64); 0 for no limit\n"
	"  --max-memory BYTES        of buffers, for each user; 0, the default, for no limit\n"
	"  --driver-timeout SECONDS  give up on a driver that makes no progress for this long (10)\n"
	"  --no-spares               start each worker only when a client asks for it\n"
	"  --allow-containers        serve clients in containers; their workers see the host's files\n"
	"  --help, --version\n";

static const struct option options[] = {
	{ "socket", required_argument, NULL, 's' },
	{ "cache", required_argument, NULL, 'c' },
	{ "cache-limit", required_argument, NULL, 'l' },
	{ "max-workers", required_argument, NULL, 'w' },
	{ "max-memory", required_argument, NULL, 'm' },
	{ "driver-timeout", required_argument, NULL, 't' },
	{ "no-spares", no_argument, NULL, 'n' },
	{ "allow-containers", no_argument, NULL, 'a' },
	{ "private", no_argument, NULL, 'p' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static int settings_take(int option, const char *value)
{
	switch (option) {
	case 's':
		settings.socket = value;
		return 0;
	case 'c':
		settings.cache_root = value;
		return 0;
	case 'l':
		return number_parse_size(value, "--cache-limit", &settings.cache_limit);
	case 'w':
		return number_parse_unsigned(value, "--max-workers", 0, UINT32_MAX,
					     &settings.max_workers);
	case 'm':
		return number_parse_size(value, "--max-memory", &settings.max_memory);
	case 't':
		return number_parse_seconds(value, "--driver-timeout", &settings.driver_timeout_ns);
	case 'n':
		settings.keep_spares = false;
		return 0;
	case 'a':
		settings.allow_containers = true;
		return 0;
	default:
		settings.is_private = true;
		settings.max_workers = 0;
		return 0;
	}
}

static int refuse_value(void)
{
	event_log_error();
	return EXIT_USAGE;
}

int settings_parse(int argc, char **argv)
{
	/* Nobody can give a private daemon flags. */
	const char *timeout = getenv("SAFEDMA_DRIVER_TIMEOUT");
	int option;

	if (timeout && *timeout &&
	    number_parse_seconds(timeout, "SAFEDMA_DRIVER_TIMEOUT", &settings.driver_timeout_ns))
		return refuse_value();
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option != '?') {
		if (option == 'h' || option == 'V') {
			fputs(option == 'h' ? usage : "safedmad " SAFEDMA_VERSION "\n", stdout);
			return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
		}
		if (settings_take(option, optarg))
			return refuse_value();
	}
	if (option == -1 && optind == argc)
		return -1;
	fputs(usage, stderr);
	return EXIT_USAGE;
}
