// SPDX-License-Identifier: MIT
#include "daemon/system/notify.h"

#include <string.h>
#include <systemd/sd-daemon.h>

#include "common/escape.h"
#include "daemon/base/settings.h"

#define SOCKET_VARIABLE "NOTIFY_SOCKET"

static char manager[PATH_MAX];

void notify_init(void)
{
	/* A private daemon's is its caller's, whose state is not ours to tell. */
	if (!settings.is_private)
		TEXT_COPY(manager, getenv(SOCKET_VARIABLE) ?: "");
	unsetenv(SOCKET_VARIABLE);
}

/* Each sd_notify() unsets it again. */
static bool manager_expose(void)
{
	return *manager && !setenv(SOCKET_VARIABLE, manager, true);
}

void notify_ready(const char *status)
{
	char *escaped = escape_text(status, strlen(status), ESCAPE_CONTROLS);

	if (manager_expose())
		sd_notifyf(true, "READY=1\nSTATUS=%s", escaped ?: "");
	free(escaped);
}

void notify_reloading(void)
{
	if (manager_expose())
		sd_notifyf(true, "RELOADING=1\nMONOTONIC_USEC=%llu", monotonic_ns() / NS_PER_US);
}

void notify_stopping(void)
{
	if (manager_expose())
		sd_notify(true, "STOPPING=1");
}
