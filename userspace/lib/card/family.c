// SPDX-License-Identifier: MIT
#include "lib/card/family.h"

#include <netlink/genl/ctrl.h>

#include "common/error.h"
#include "common/standard_fds.h"
#include "lib/card/node.h"

struct exchange {
	struct family_request *request;
	int ret;
};

int family_error(int libnl_error)
{
	if (libnl_error == -NLE_NOMEM)
		return error_no_memory();
	error_set(EIO, "cannot talk to the module over netlink: %s", nl_geterror(libnl_error));
	return error_remedy("check that this process may open generic netlink sockets");
}

int family_socket_open(struct nl_sock **socket)
{
	int ret;

	standard_fds_hold();
	*socket = nl_socket_alloc();
	if (!*socket)
		return error_no_memory();
	ret = genl_connect(*socket);
	if (!ret)
		return 0;
	nl_socket_free(*socket);
	*socket = NULL;
	return family_error(ret);
}

static __must_check int family_resolve(struct nl_sock *socket)
{
	int id = genl_ctrl_resolve(socket, SAFEDMA_FAMILY_NAME);

	if (id == -NLE_OBJ_NOTFOUND)
		return node_no_module();
	return id < 0 ? family_error(id) : id;
}

/* It asks on a socket of its own, since the answers must not mix with events. */
int family_subscribe(struct nl_sock *socket)
{
	struct nl_sock *asker;
	int ret = family_socket_open(&asker);
	int id;

	if (ret)
		return ret;
	id = family_resolve(asker);
	if (id >= 0)
		ret = genl_ctrl_resolve_grp(asker, SAFEDMA_FAMILY_NAME, SAFEDMA_MCGRP_EVENTS);
	if (ret > 0)
		ret = nl_socket_add_membership(socket, ret);
	nl_socket_free(asker);
	return ret ? family_error(ret) : id;
}

int family_parse(struct nlmsghdr *message, struct family_attributes *attributes)
{
	int ret = genlmsg_parse(message, 0, attributes->by_type, FAMILY_MAX_ATTRIBUTE, NULL);

	return ret ? family_error(ret) : 0;
}

int family_parse_nest(struct nlattr *nest, struct family_attributes *attributes)
{
	int ret = nla_parse_nested(attributes->by_type, FAMILY_MAX_ATTRIBUTE, nest, NULL);

	return ret ? family_error(ret) : 0;
}

uint64_t family_number(const struct family_attributes *attributes, int type)
{
	struct nlattr *attribute = attributes->by_type[type];

	if (attribute && nla_len(attribute) == sizeof(uint32_t))
		return nla_get_u32(attribute);
	return attribute ? nla_get_u64(attribute) : 0;
}

void family_string(const struct family_attributes *attributes, int type, char *text, size_t size)
{
	text[0] = '\0';
	if (attributes->by_type[type])
		nla_strlcpy(text, attributes->by_type[type], size);
}

static int exchange_take_reply(struct nl_msg *message, void *context)
{
	struct exchange *exchange = context;
	const struct family_request *request = exchange->request;
	struct family_attributes attributes;

	if (!exchange->ret && request->take)
		exchange->ret = family_parse(nlmsg_hdr(message), &attributes);
	if (!exchange->ret && request->take)
		exchange->ret = request->take(request->context, &attributes);
	return NL_OK;
}

/* libnl would turn the errno into a coarser code of its own. */
static int exchange_take_refusal(struct sockaddr_nl *sender __maybe_unused,
				 struct nlmsgerr *refusal, void *context)
{
	struct exchange *exchange = context;

	exchange->request->refusal = -refusal->error;
	exchange->ret = error_system(-refusal->error, "the module refused the request");
	return NL_STOP;
}

static __must_check int exchange_run(struct nl_sock *socket, int id, struct nl_msg *message,
				     struct family_request *request)
{
	struct exchange exchange = { .request = request };
	int ret = 0;

	if (!genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, id, 0, request->flags,
			 request->command, SAFEDMA_FAMILY_VERSION))
		return error_no_memory();
	if (request->device)
		ret = nla_put_string(message, SAFEDMA_A_CARD_DEVICE, request->device);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, exchange_take_reply, &exchange);
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, exchange_take_refusal, &exchange);
	ret = ret ?: nl_send_auto(socket, message);
	if (ret >= 0)
		ret = nl_recvmsgs_default(socket);
	return exchange.ret ?: ret < 0 ? family_error(ret) : 0;
}

int family_ask(struct family_request *request)
{
	struct nl_msg *message;
	struct nl_sock *socket;
	int ret = family_socket_open(&socket);

	if (ret)
		return ret;
	message = nlmsg_alloc();
	ret = message ? family_resolve(socket) : error_no_memory();
	if (ret >= 0)
		ret = exchange_run(socket, ret, message, request);
	nlmsg_free(message);
	nl_socket_free(socket);
	return ret;
}
