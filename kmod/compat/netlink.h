/* SPDX-License-Identifier: GPL-2.0-only */
/* Before Linux 6.1, generic netlink checks less, and cannot name a missing attribute by its number. */
#ifndef SAFEDMA_COMPAT_NETLINK_H
#define SAFEDMA_COMPAT_NETLINK_H

#include <net/genetlink.h>

#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, attribute) \
	(!(info)->attrs[attribute] && ({ GENL_SET_ERR_MSG(info, #attribute " is missing"); true; }))

/* Refuses what a later release may give a meaning: flags, the reserved field, stray attributes. */
static inline int safedma_compat_request_check(const struct nlmsghdr *request, bool has_policy)
{
	const struct genlmsghdr *header = nlmsg_data(request);
	const u16 dump = (request->nlmsg_flags & NLM_F_DUMP) == NLM_F_DUMP ? NLM_F_DUMP : 0;

	if (request->nlmsg_flags & ~(NLM_F_REQUEST | NLM_F_ACK | NLM_F_ECHO | dump))
		return -EINVAL;
	return header->reserved || (!has_policy && nlmsg_attrlen(request, GENL_HDRLEN)) ? -EINVAL : 0;
}
#else
static inline int safedma_compat_request_check(const struct nlmsghdr *request, bool has_policy)
{
	return 0;
}
#endif

#endif
