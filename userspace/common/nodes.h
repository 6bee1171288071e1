/* SPDX-License-Identifier: MIT */
/* Where the module and its nodes are to be found, and what to say when they are not. */
#ifndef COMMON_NODES_H
#define COMMON_NODES_H

#include <stdbool.h>

#define NODE_FOLDER "/dev/safedma"
#define MODULE_FOLDER "/sys/module/safedma"

bool module_is_loaded(void);

/* Errors that say why the module, or a card, is not there. */
int node_no_module(void);
int node_no_card(const char *name);

#endif
