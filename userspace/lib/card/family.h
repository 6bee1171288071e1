/* SPDX-License-Identifier: MIT */
/* The module's generic netlink family. */
#ifndef LIB_CARD_FAMILY_H
#define LIB_CARD_FAMILY_H

#include <safedma/card.h>

#include <netlink/genl/genl.h>

#include "common/util.h"

/* Above every attribute that this library knows, in any set. */
#define FAMILY_MAX_ATTRIBUTE 31

struct family_attributes {
	struct nlattr *by_type[FAMILY_MAX_ATTRIBUTE + 1];
};

struct family_request {
	uint8_t command;
	/* NLM_F_DUMP, or 0. */
	int flags;
	/* The card that it is about, or NULL. */
	const char *device;
	/* For each reply. Returns 0, or a negative errno with the thread's error set. */
	int (*take)(void *context, const struct family_attributes *attributes);
	void *context;
	/* Out: the positive errno, if it was the module that refused. */
	int refusal;
};

__must_check int family_ask(struct family_request *request);

__must_check int family_socket_open(struct nl_sock **socket);

/* Has @socket hear the events. Returns the family's id, which changes when the module is loaded. */
__must_check int family_subscribe(struct nl_sock *socket);

/* The thread's error for one of libnl's. */
int family_error(int libnl_error);

/* Attributes of a newer module are passed over. */
__must_check int family_parse(struct nlmsghdr *message, struct family_attributes *attributes);
__must_check int family_parse_nest(struct nlattr *nest, struct family_attributes *attributes);

/* A u32 or a u64; 0 if it is absent. */
uint64_t family_number(const struct family_attributes *attributes, int type);
/* Empty if it is absent. */
void family_string(const struct family_attributes *attributes, int type, char *text, size_t size);

#endif
