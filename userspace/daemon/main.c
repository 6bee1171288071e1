// SPDX-License-Identifier: MIT
/* safedmad, the supervisor. It loads no driver: it starts, watches and replaces those who do. */
#include <signal.h>
#include <sys/resource.h>

#include "common/spawn.h"
#include "common/standard_fds.h"
#include "daemon/base/log.h"
#include "daemon/base/options.h"
#include "daemon/devices/driver.h"
#include "daemon/devices/hotplug.h"
#include "daemon/devices/module.h"
#include "daemon/devices/pairing.h"
#include "daemon/devices/view.h"
#include "daemon/service/reload.h"
#include "daemon/service/request.h"
#include "daemon/service/session.h"
#include "daemon/service/status.h"
#include "daemon/system/descriptors.h"
#include "daemon/system/listener.h"
#include "daemon/system/notify.h"
#include "daemon/system/process.h"
#include "daemon/system/worker_file.h"
#include "daemon/workers/spare.h"
#include "daemon/workers/supervisor.h"
#include "daemon/workers/tether.h"

static int on_hang_up(__maybe_unused sd_event_source *source,
		      __maybe_unused const struct signalfd_siginfo *info,
		      __maybe_unused void *context)
{
	reload();
	return 0;
}

static int start_loop(void)
{
	sigset_t signals;
	int ret;

	signal(SIGPIPE, SIG_IGN);
	/* A log that has grown to the limit on files must not end the daemon. */
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	ret = sd_event_new(&loop);
	if (ret >= 0)
		ret = sd_event_add_signal(loop, NULL, SIGINT, NULL, NULL);
	if (ret >= 0)
		ret = sd_event_add_signal(loop, NULL, SIGTERM, NULL, NULL);
	if (ret >= 0)
		ret = sd_event_add_signal(loop, NULL, SIGHUP, on_hang_up, NULL);
	return ret < 0 ? error_system(-ret, "cannot make an event loop") : 0;
}

/* Each client and each worker takes several descriptors. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void on_probed(void)
{
	const struct device *device;

	devices_update();
	for (size_t i = 0; (device = device_at(i)); i++) {
		if (device->has_left)
			spares_end(device);
	}
	if (!drivers_probing_any())
		spares_start_first();
	pairings_refresh();
	requests_advance();
}

static int daemon_start(void)
{
	int ret;

	raise_file_limit();
	ret = worker_file_open() ?: start_loop();
	notify_init();
	status_init();
	views_init();
	tethers_init(spare_replace);
	if (!ret)
		ret = credentials_init() ?: requests_init(request_try);
	if (!ret)
		ret = settings.is_private ? session_start(SPAWN_PARENT_FD) :
					    listener_start(session_start);
	ret = ret ?: descriptors_check();
	if (ret)
		return ret;
	if (!settings.is_private) {
		module_start();
		if (hotplug_start())
			log_error();
	}
	drivers_start(on_probed);
	notify_ready("");
	return 0;
}

static void daemon_stop(void)
{
	notify_stopping();
	listener_stop();
	hotplug_stop();
	module_stop();
	sessions_stop();
	workers_stop();
	pairings_stop();
	views_stop();
	devices_stop();
	drivers_stop();
	processes_stop();
	worker_file_close();
	requests_stop();
	sd_event_unref(loop);
}

int main(int argc, char **argv)
{
	int ret;

	standard_fds_hold();
	ret = options_parse(argc, argv);
	if (ret >= 0)
		return ret;
	ret = daemon_start();
	if (!ret) {
		ret = sd_event_loop(loop);
		if (ret < 0)
			error_system(-ret, "the event loop failed");
	}
	if (ret < 0)
		log_error();
	daemon_stop();
	return ret < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
