/* SPDX-License-Identifier: MIT */
/* The module's device nodes: opening one, calling it, and waiting on it. */
#ifndef LIB_CARD_NODE_H
#define LIB_CARD_NODE_H

#include <safedma/card.h>

#include "common/nodes.h"
#include "common/util.h"

struct node {
	int fd;
	/* A forked child shares the open file, so only this process may act on it. */
	pid_t opener;
};

__must_check int node_open(struct node *node, const char *path);
void node_close(struct node *node);

bool node_is_inherited(const struct node *node);
/* Fails in a forked child. */
__must_check int node_check(const struct node *node);

/* @call is any of the module's structs, whose size these two fill in. */
#define node_call(node, request, call) \
	node_call_sized(node, request, &(call)->header, sizeof(*(call)))
__must_check int node_call_sized(const struct node *node, unsigned long request,
				 struct safedma_header *header, uint32_t size);

/* Returns whether it worked, and leaves the thread's error alone. A forked child does nothing. */
#define node_tell(node, request, call) \
	node_tell_sized(node, request, &(call)->header, sizeof(*(call)))
bool node_tell_sized(const struct node *node, unsigned long request, struct safedma_header *header,
		     uint32_t size);

/*
 * A new epoll descriptor that turns readable at each wake-up of the node with one of @events. Rings
 * and transfers share the node, so a level would keep one's waiter awake for another's sake.
 */
__must_check int node_watch(const struct node *node, uint32_t events);

#define NODE_NAME_SIZE 16

/* Returns @name, or for a card's bare number its name, which is written to @room. */
const char *node_card_name(const char *name, char room[NODE_NAME_SIZE]);

/* Rounds up. What the module cannot count is its "for ever". */
uint32_t node_ms(uint64_t ns);

#endif
