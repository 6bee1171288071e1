/* SPDX-License-Identifier: MIT */
/* The command line, which lies over the environment, the configuration and the defaults. */
#ifndef DAEMON_OPTIONS_H
#define DAEMON_OPTIONS_H

#include "daemon/base/settings.h"

/* Puts the first settings in force. Returns -1 to go on, or else the status to exit with. */
int options_parse(int argc, char **argv);

/* Works the settings out anew, from the configuration as it is now. */
__must_check int options_load(struct settings *into);

#endif
