// SPDX-License-Identifier: GPL-2.0-only
#include <net/genetlink.h>

#include "api/node.h"
#include "compat/netlink.h"

#define EVENT_MESSAGE_SIZE 512

static struct genl_family family;

static bool put_event(struct sk_buff *skb, const struct safedma_event *event, u64 sequence)
{
	const struct safedma_result *result = &event->result;
	const int pad = SAFEDMA_A_EVENT_PAD;

	if (nla_put_u32(skb, SAFEDMA_A_EVENT_TYPE, event->type) ||
	    nla_put_u64_64bit(skb, SAFEDMA_A_EVENT_SEQUENCE, sequence, pad) ||
	    nla_put_u64_64bit(skb, SAFEDMA_A_EVENT_TIME, event->time, pad) ||
	    nla_put_u32(skb, SAFEDMA_A_EVENT_CODE, result->code) ||
	    nla_put_u32(skb, SAFEDMA_A_EVENT_ERROR, result->error) ||
	    nla_put_u64_64bit(skb, SAFEDMA_A_EVENT_ASKED, result->asked, pad) ||
	    nla_put_u64_64bit(skb, SAFEDMA_A_EVENT_ALLOWED, result->allowed, pad))
		return false;
	if ((event->card.index >= 0 &&
	     nla_put_u32(skb, SAFEDMA_A_EVENT_CARD, event->card.index)) ||
	    (event->card.device[0] &&
	     nla_put_string(skb, SAFEDMA_A_EVENT_DEVICE, event->card.device)) ||
	    (event->channel >= 0 && nla_put_u32(skb, SAFEDMA_A_EVENT_CHANNEL, event->channel)))
		return false;
	return !event->origin.pid ||
	       !(nla_put_u32(skb, SAFEDMA_A_EVENT_PID, event->origin.pid) ||
		 nla_put_u32(skb, SAFEDMA_A_EVENT_UID, event->origin.uid) ||
		 nla_put_string(skb, SAFEDMA_A_EVENT_COMM, event->origin.comm));
}

int safedma_netlink_send_event(const struct safedma_event *event, u64 sequence)
{
	struct sk_buff *skb;
	void *header;

	if (!genl_has_listeners(&family, &init_net, 0))
		return 0;
	skb = genlmsg_new(EVENT_MESSAGE_SIZE, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	header = genlmsg_put(skb, 0, 0, &family, 0, SAFEDMA_CMD_EVENT);
	if (!header || !put_event(skb, event, sequence)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	genlmsg_multicast(&family, skb, 0, 0, GFP_KERNEL);
	return 0;
}

static bool put_counters(struct sk_buff *skb, const struct safedma_card *card)
{
	struct nlattr *nest = nla_nest_start(skb, SAFEDMA_A_CARD_COUNTERS);

	if (!nest)
		return false;
	for (int counter = SAFEDMA_COUNTER_FIRST; counter <= SAFEDMA_COUNTER_LAST; counter++) {
		if (nla_put_u64_64bit(skb, counter, atomic64_read(&card->counters[counter]),
				      SAFEDMA_A_COUNTER_PAD))
			return false;
	}
	nla_nest_end(skb, nest);
	return true;
}

static bool put_card(struct sk_buff *skb, const struct netlink_callback *dump,
		     const struct safedma_card *card)
{
	const int index = READ_ONCE(card->source.index);
	void *header;

	/* It is on its way in or out. */
	if (index == SAFEDMA_NO_CARD && !safedma_card_rule(card)->quarantined)
		return true;
	header = genlmsg_put(skb, NETLINK_CB(dump->skb).portid, dump->nlh->nlmsg_seq, &family,
			     NLM_F_MULTI, SAFEDMA_CMD_CARD_GET);
	if (!header)
		return false;
	if ((index != SAFEDMA_NO_CARD && nla_put_u32(skb, SAFEDMA_A_CARD_INDEX, index)) ||
	    nla_put_string(skb, SAFEDMA_A_CARD_DEVICE, card->source.device) ||
	    nla_put_string(skb, SAFEDMA_A_CARD_NAME, card->name) ||
	    nla_put_u32(skb, SAFEDMA_A_CARD_STATE, safedma_card_rule(card)->shown) ||
	    nla_put_u32(skb, SAFEDMA_A_CARD_PROPERTIES, card->dma.properties) ||
	    nla_put_u32(skb, SAFEDMA_A_CARD_DMA_BITS, card->dma.bits) ||
	    nla_put_u32(skb, SAFEDMA_A_CARD_CHANNELS, card->nr_channels) ||
	    nla_put_u64_64bit(skb, SAFEDMA_A_CARD_QUARANTINED_BYTES,
			      atomic64_read(&card->quarantined_bytes), SAFEDMA_A_CARD_PAD) ||
	    nla_put_u64_64bit(skb, SAFEDMA_A_CARD_PARKED_BYTES, safedma_card_parked_bytes(card),
			      SAFEDMA_A_CARD_PAD) ||
	    !put_counters(skb, card)) {
		genlmsg_cancel(skb, header);
		return false;
	}
	genlmsg_end(skb, header);
	return true;
}

static int card_get_start(struct netlink_callback *callback)
{
	return safedma_compat_request_check(callback->nlh, false);
}

static int card_get_dump(struct sk_buff *skb, struct netlink_callback *dump)
{
	long *position = &dump->args[0];
	struct safedma_card *card;

	while ((card = safedma_registry_nth(*position))) {
		const bool fitted = put_card(skb, dump, card);

		safedma_card_put(card);
		if (!fitted)
			return skb->len ?: -EMSGSIZE;
		++*position;
	}
	return skb->len;
}

static int card_reset_do(struct sk_buff *skb, struct genl_info *info)
{
	struct safedma_card *card;
	int ret;

	if (safedma_compat_request_check(info->nlhdr, true) ||
	    GENL_REQ_ATTR_CHECK(info, SAFEDMA_A_CARD_DEVICE))
		return -EINVAL;
	if (!netlink_capable(skb, CAP_SYS_ADMIN))
		return -EPERM;
	card = safedma_registry_find(NULL, nla_data(info->attrs[SAFEDMA_A_CARD_DEVICE]));
	if (!card)
		return -ENOENT;
	ret = safedma_card_reset(card);
	safedma_card_put(card);
	return ret;
}

static int module_get_do(struct sk_buff *request, struct genl_info *info)
{
	const int pad = SAFEDMA_A_MODULE_PAD;
	struct sk_buff *skb;
	void *header;

	if (safedma_compat_request_check(info->nlhdr, false))
		return -EINVAL;
	skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &family, 0, SAFEDMA_CMD_MODULE_GET);
	if (!header ||
	    nla_put_u64_64bit(skb, SAFEDMA_A_MODULE_REGIONS, safedma_region_total_count(), pad) ||
	    nla_put_u64_64bit(skb, SAFEDMA_A_MODULE_PINNED_BYTES, safedma_region_total_bytes(),
			      pad) ||
	    nla_put_u64_64bit(skb, SAFEDMA_A_MODULE_EVENTS_DROPPED, safedma_event_total_dropped(),
			      pad)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static const struct nla_policy card_reset_policy[] = {
	[SAFEDMA_A_CARD_DEVICE] = { .type = NLA_NUL_STRING, .len = SAFEDMA_DEVICE_SIZE - 1 },
};

static const struct genl_ops operations[] = {
	{ .cmd = SAFEDMA_CMD_CARD_GET, .start = card_get_start, .dumpit = card_get_dump },
	{
		.cmd = SAFEDMA_CMD_CARD_RESET,
		.doit = card_reset_do,
		.policy = card_reset_policy,
		.maxattr = ARRAY_SIZE(card_reset_policy) - 1,
	},
	{ .cmd = SAFEDMA_CMD_MODULE_GET, .doit = module_get_do },
};

static const struct genl_multicast_group groups[] = {
	{ .name = SAFEDMA_MCGRP_EVENTS },
};

static struct genl_family family __ro_after_init = {
	.name = SAFEDMA_FAMILY_NAME,
	.version = SAFEDMA_FAMILY_VERSION,
	.module = THIS_MODULE,
	/* A reset can take seconds, and must not hold up every other family. */
	.parallel_ops = true,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int __init safedma_netlink_init(void)
{
	return genl_register_family(&family);
}

void safedma_netlink_uninit(void)
{
	genl_unregister_family(&family);
}
