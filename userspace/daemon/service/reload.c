// SPDX-License-Identifier: MIT
#include "daemon/service/reload.h"

#include <string.h>

#include "daemon/base/options.h"
#include "daemon/clients/event.h"
#include "daemon/devices/pairing.h"
#include "daemon/system/notify.h"
#include "daemon/workers/spare.h"

static uint64_t reloads, reloads_refused;
static bool last_was_refused;

static void settings_replace(struct settings *next)
{
	bool needs_restart = strcmp(next->socket, settings.socket) != 0;
	/* A spare was told of its cache when it started. */
	bool spares_are_stale = next->keep_spares != settings.keep_spares ||
				next->cache_limit != settings.cache_limit ||
				strcmp(next->cache_root, settings.cache_root) != 0;
	const char *note = needs_restart ? "; the change of socket needs a restart" : "";

	TEXT_COPY(next->socket, settings.socket);
	settings = *next;
	if (spares_are_stale)
		spares_renew();
	event_note(SAFEDMA_DAEMON_EVENT_RELOADED, "", NULL, "the settings are now %s%s%s",
		   settings.file[0] ? "those of " : "the defaults", settings.file, note);
	pairings_refresh();
	requests_advance();
	drivers_refresh(REFRESH_ALL_NOW);
	notify_ready(needs_restart ? note + strlen("; ") : "");
}

void reload(void)
{
	struct settings next;

	notify_reloading();
	reloads++;
	last_was_refused = options_load(&next);
	if (last_was_refused) {
		reloads_refused++;
		error_context("the old settings stay");
		event_failure(SAFEDMA_DAEMON_EVENT_RELOAD_REFUSED, "", NULL);
		notify_ready(safedma_error_message());
	} else {
		settings_replace(&next);
	}
}

void reloads_describe(struct safedma_status_daemon *daemon)
{
	daemon->reloads = reloads;
	daemon->reloads_refused = reloads_refused;
	if (last_was_refused)
		daemon->flags |= SAFEDMA_DAEMON_RELOAD_REFUSED;
}
