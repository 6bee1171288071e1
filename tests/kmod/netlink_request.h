/* SPDX-License-Identifier: MIT */
/* Requests to the netlink family that need not be well made, and the kernel's own errno for each. */
#ifndef TESTS_NETLINK_REQUEST_H
#define TESTS_NETLINK_REQUEST_H

#include <linux/safedma_netlink.h>
#include <netlink/genl/genl.h>

#include "guest.h"

struct netlink_request {
	struct nl_sock *socket;
	struct nl_msg *message;
	unsigned int replies;
};

/* A request with no attributes yet, on a socket of its own. */
struct netlink_request netlink_request_new(uint8_t command, int flags);
/* The same as a program would make it: a dump of the cards, or a reset of sim. */
struct netlink_request netlink_request_new_valid(uint8_t command);
void netlink_request_free(struct netlink_request *request);

/* Sends it, and counts the replies. Returns 0 or an errno. */
__must_check int netlink_request_send(struct netlink_request *request);

#endif
