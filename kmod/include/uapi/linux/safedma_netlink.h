/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The generic netlink family "safedma". It lives in the first network namespace only, and multicast
 * can drop, so a caller always learns of its own errors on its own descriptor too.
 */
#ifndef _UAPI_LINUX_SAFEDMA_NETLINK_H
#define _UAPI_LINUX_SAFEDMA_NETLINK_H

#define SAFEDMA_FAMILY_NAME	"safedma"
#define SAFEDMA_FAMILY_VERSION	1
#define SAFEDMA_MCGRP_EVENTS	"events"

enum {
	/* Dump: each card, and each quarantine that has outlived its driver. SAFEDMA_A_CARD_*. */
	SAFEDMA_CMD_CARD_GET = 1,
	/*
	 * Resets the card named by SAFEDMA_A_CARD_DEVICE, which ends a quarantine. Needs
	 * CAP_SYS_ADMIN. ENOENT: no such card; EBUSY: paused; EOPNOTSUPP: the card has no reset;
	 * ENOTRECOVERABLE: still not proven quiet; EIO: quiet, but offline; ENODEV: absent.
	 */
	SAFEDMA_CMD_CARD_RESET,
	/* The module's totals. SAFEDMA_A_MODULE_*. */
	SAFEDMA_CMD_MODULE_GET,
	/* Sent to the group. SAFEDMA_A_EVENT_*. */
	SAFEDMA_CMD_EVENT,
};

/* An event's code, asked and allowed are those of struct safedma_result, unless noted here. */
enum safedma_event_type {
	SAFEDMA_EVENT_TYPE_CARD_ADDED,
	SAFEDMA_EVENT_TYPE_CARD_REMOVED,
	/* A call was refused. Answers that only say "not now" (EAGAIN, EINTR) send no event. */
	SAFEDMA_EVENT_TYPE_REFUSED,
	/* A transfer failed, or its owner left it in flight. Sent when it has ended. */
	SAFEDMA_EVENT_TYPE_TRANSFER_FAILED,
	/* A mapping bounces. asked: its bytes. */
	SAFEDMA_EVENT_TYPE_BOUNCED,
	/* A completion for nothing that the card holds: late, repeated or made up. */
	SAFEDMA_EVENT_TYPE_STRAY_COMPLETION,
	/* The rung of the stop ladder that proved the card quiet. The code says why it ran. */
	SAFEDMA_EVENT_TYPE_DRAINED,
	SAFEDMA_EVENT_TYPE_STOPPED,
	SAFEDMA_EVENT_TYPE_RESET,
	SAFEDMA_EVENT_TYPE_FUNCTION_RESET,
	SAFEDMA_EVENT_TYPE_ABSENT,
	/* No rung did. asked: the bytes that stay pinned. */
	SAFEDMA_EVENT_TYPE_QUARANTINED,
	SAFEDMA_EVENT_TYPE_QUARANTINE_ENDED,
	/* A quarantined card was unbound. asked: bounce or descriptor bytes that are never freed. */
	SAFEDMA_EVENT_TYPE_LEAKED,
	/* The card's state changed. asked: the new enum safedma_card_state. */
	SAFEDMA_EVENT_TYPE_STATE,
	/* A ring lost data. asked: its overruns or underruns so far. */
	SAFEDMA_EVENT_TYPE_RING_LOST,
	/* A flood was cut short. asked: the events dropped since the last such event. */
	SAFEDMA_EVENT_TYPE_DROPPED,
	/* An engine that cannot abort keeps one piece. asked: the bytes that stay pinned for it. */
	SAFEDMA_EVENT_TYPE_PARKED,
};

enum {
	SAFEDMA_A_EVENT_PAD = 1,
	SAFEDMA_A_EVENT_TYPE,		/* u32: enum safedma_event_type */
	SAFEDMA_A_EVENT_SEQUENCE,	/* u64: from 1; a gap means that the listener fell behind */
	SAFEDMA_A_EVENT_TIME,		/* u64: nanoseconds since 1970 */
	SAFEDMA_A_EVENT_CODE,		/* u32: enum safedma_code */
	SAFEDMA_A_EVENT_ERROR,		/* u32: positive errno */
	SAFEDMA_A_EVENT_ASKED,		/* u64 */
	SAFEDMA_A_EVENT_ALLOWED,	/* u64 */
	/* The rest only where they apply. */
	SAFEDMA_A_EVENT_CARD,		/* u32: N of cardN */
	SAFEDMA_A_EVENT_DEVICE,		/* string: the bus device */
	SAFEDMA_A_EVENT_CHANNEL,	/* u32 */
	SAFEDMA_A_EVENT_PID,		/* u32: in the first PID namespace */
	SAFEDMA_A_EVENT_UID,		/* u32: in the first user namespace */
	SAFEDMA_A_EVENT_COMM,		/* string: any bytes that the process chose */
};

enum {
	SAFEDMA_A_CARD_PAD = 1,
	SAFEDMA_A_CARD_INDEX,		/* u32: N of cardN; absent once the driver is gone */
	SAFEDMA_A_CARD_DEVICE,		/* string: the bus device */
	SAFEDMA_A_CARD_NAME,		/* string */
	SAFEDMA_A_CARD_STATE,		/* u32: enum safedma_card_state */
	SAFEDMA_A_CARD_PROPERTIES,	/* u32: SAFEDMA_CARD_IOMMU, SAFEDMA_CARD_MAY_BOUNCE */
	SAFEDMA_A_CARD_DMA_BITS,	/* u32 */
	SAFEDMA_A_CARD_CHANNELS,	/* u32 */
	SAFEDMA_A_CARD_QUARANTINED_BYTES, /* u64 */
	SAFEDMA_A_CARD_COUNTERS,	/* nest of SAFEDMA_A_COUNTER_* */
	SAFEDMA_A_CARD_PARKED_BYTES,	/* u64 */
};

/* All u64, since the card was registered; also in /sys/class/safedma/cardN/counters. */
enum {
	SAFEDMA_A_COUNTER_PAD = 1,
	SAFEDMA_A_COUNTER_TRANSFERS,	/* ended, well or not */
	SAFEDMA_A_COUNTER_FAILURES,
	SAFEDMA_A_COUNTER_PIECES,	/* handed to the driver */
	SAFEDMA_A_COUNTER_BYTES_TO_CARD,
	SAFEDMA_A_COUNTER_BYTES_FROM_CARD,
	SAFEDMA_A_COUNTER_BOUNCED_BYTES, /* moved on mappings that bounce */
	SAFEDMA_A_COUNTER_STRAY_COMPLETIONS,
	SAFEDMA_A_COUNTER_DRAINS,	/* the ladder ended at this rung */
	SAFEDMA_A_COUNTER_STOPS,
	SAFEDMA_A_COUNTER_RESETS,
	SAFEDMA_A_COUNTER_FUNCTION_RESETS,
	SAFEDMA_A_COUNTER_QUARANTINES,
	SAFEDMA_A_COUNTER_LOST,		/* overruns and underruns that the card reported */
};

/* All u64; also in /sys/class/safedma/control. */
enum {
	SAFEDMA_A_MODULE_PAD = 1,
	SAFEDMA_A_MODULE_REGIONS,	/* registered and one-shot */
	SAFEDMA_A_MODULE_PINNED_BYTES,
	SAFEDMA_A_MODULE_EVENTS_DROPPED,
};

#endif
