// SPDX-License-Identifier: MIT
#include "netlink_request.h"

#include <netlink/genl/ctrl.h>

#include "subject.h"

struct netlink_request netlink_request_new(uint8_t command, int flags)
{
	struct netlink_request request = { .socket = nl_socket_alloc(), .message = nlmsg_alloc() };
	int family;

	assert_int_equal(genl_connect(request.socket), 0);
	family = genl_ctrl_resolve(request.socket, SAFEDMA_FAMILY_NAME);
	assert_true(family > 0);
	assert_non_null(genlmsg_put(request.message, NL_AUTO_PORT, 1, family, 0,
				    NLM_F_REQUEST | NLM_F_ACK | flags, command,
				    SAFEDMA_FAMILY_VERSION));
	return request;
}

struct netlink_request netlink_request_new_valid(uint8_t command)
{
	struct netlink_request request =
		netlink_request_new(command, command == SAFEDMA_CMD_CARD_GET ? NLM_F_DUMP : 0);

	if (command == SAFEDMA_CMD_CARD_RESET)
		assert_int_equal(
			nla_put_string(request.message, SAFEDMA_A_CARD_DEVICE, subject_sim.device),
			0);
	return request;
}

void netlink_request_free(struct netlink_request *request)
{
	nlmsg_free(request->message);
	nl_socket_free(request->socket);
}

/* Not through libnl, which would turn the errno into a code of its own. */
int netlink_request_send(struct netlink_request *request)
{
	static _Alignas(struct nlmsghdr) char answer[32 * KIB];
	const struct nlmsghdr *sent = nlmsg_hdr(request->message);
	const int fd = nl_socket_get_fd(request->socket);
	int left;

	if (send(fd, sent, sent->nlmsg_len, 0) < 0)
		return errno;
	/* The kernel answers within these calls, so there is never anything to wait for. */
	while ((left = (int)recv(fd, answer, sizeof(answer), MSG_DONTWAIT)) > 0) {
		for (struct nlmsghdr *part = (void *)answer; nlmsg_ok(part, left);
		     part = nlmsg_next(part, &left)) {
			if (part->nlmsg_type == NLMSG_ERROR || part->nlmsg_type == NLMSG_DONE)
				return -*(const int *)nlmsg_data(part);
			request->replies++;
		}
	}
	return errno;
}
