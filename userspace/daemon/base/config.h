/* SPDX-License-Identifier: MIT */
/* The configuration file's format. Documentation/configuration.md describes it. */
#ifndef DAEMON_CONFIG_H
#define DAEMON_CONFIG_H

#include "daemon/base/settings.h"

/*
 * Both lay the file over what @into holds, and after an error leave it half changed. An error starts
 * with "@path:LINE: ". The first does no I/O.
 */
__must_check int config_parse(struct settings *into, const char *path, const char *text,
			      size_t size);
__must_check int config_read(struct settings *into, const char *path);

void config_print(FILE *stream, const struct settings *from);

#endif
