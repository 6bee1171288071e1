/* SPDX-License-Identifier: GPL-2.0-only */
/* Before Linux 6.1, an error cannot name a missing attribute by its number. */
#ifndef SAFEDMA_COMPAT_NETLINK_H
#define SAFEDMA_COMPAT_NETLINK_H

#include <net/genetlink.h>

#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, attribute) \
	(!(info)->attrs[attribute] && ({ GENL_SET_ERR_MSG(info, #attribute " is missing"); true; }))
#endif

#endif
