/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * safedma's interface to user space: the ioctls of /dev/safedma/control and /dev/safedma/cardN.
 *
 * Every ioctl takes a struct that starts with struct safedma_header. The struct may grow: the
 * kernel takes missing fields as zero, and refuses fields that it does not know unless they are
 * zero. Reserved fields and unknown flags must be zero. The layout is the same for 32-bit callers.
 * A later kernel may give codes, states, kinds and properties that are not listed here.
 *
 * Objects belong to the open file that made them, and end when it is closed. Closing never waits:
 * pages that a card can still reach stay pinned until the card is quiet.
 *
 * Each errno has one meaning, and enum safedma_code says more:
 *   EINVAL           the request is malformed or misaligned
 *   EOPNOTSUPP       a flag, value or reserved field that this kernel or channel does not support
 *   E2BIG            a field beyond those that this kernel knows is not zero
 *   ENOTTY           an unknown ioctl, or one that this node does not have
 *   EFAULT           the caller's memory cannot be reached or pinned
 *   EOVERFLOW        a range wraps
 *   ERANGE           a range or figure lies outside what it must fit
 *   ENOENT           no such object
 *   EBADF            a descriptor that is not a safedma node, open for reading and writing, or not
 *                    a dma-buf
 *   EACCES           a direction that the region, mapping, channel or window does not allow
 *   EPERM            the channel, slot or register is not the caller's
 *   EBUSY            the object is in use
 *   EAGAIN           nothing is ready yet
 *   EDQUOT           the user has reached a limit
 *   ENOMEM           the kernel is out of memory
 *   ENOSPC           the memory cannot be mapped for the card
 *   EINTR            a signal ended the wait
 *   ETIMEDOUT        the transfer's deadline passed
 *   ECANCELED        the transfer's owner ended it
 *   ECONNRESET       the transfer was stopped through no fault of its own; it may be tried again
 *   EIO              the card or its driver failed
 *   ENOTRECOVERABLE  the card cannot be proven quiet, and may still touch a failed transfer's pages
 *   ENODEV           the card is gone
 *   ESTALE           the exporter of a dma-buf has taken the mapping back
 */
#ifndef _UAPI_LINUX_SAFEDMA_H
#define _UAPI_LINUX_SAFEDMA_H

#include <linux/ioctl.h>
#include <linux/types.h>

/*
 * Why a call was refused or a transfer failed. Each comment gives the errno; asked; allowed.
 * Codes from 1000 on are libsafedma's.
 */
enum safedma_code {
	SAFEDMA_CODE_OK = 0,

	/* The call itself */
	SAFEDMA_CODE_STRUCT_SIZE = 1,		/* EINVAL; size; smallest size */
	SAFEDMA_CODE_UNKNOWN_FIELD = 2,		/* E2BIG; size; size that the kernel knows */
	SAFEDMA_CODE_UNKNOWN_FLAGS = 3,		/* EOPNOTSUPP; flags; known flags */
	SAFEDMA_CODE_UNKNOWN_VALUE = 4,		/* EOPNOTSUPP; value; highest known value */
	SAFEDMA_CODE_BAD_POINTER = 5,		/* EFAULT */
	SAFEDMA_CODE_BAD_FD = 6,		/* EBADF; descriptor */
	SAFEDMA_CODE_NO_MEMORY = 7,		/* ENOMEM */
	SAFEDMA_CODE_INTERRUPTED = 8,		/* EINTR */
	SAFEDMA_CODE_NOT_READY = 9,		/* EAGAIN */
	SAFEDMA_CODE_BAD_COUNT = 10,		/* ERANGE; count; highest count */
	SAFEDMA_CODE_OPEN_MODE = 11,		/* EBADF; the node is not open with O_RDWR */
	SAFEDMA_CODE_NOT_DMABUF = 12,		/* EBADF; descriptor */

	/* Ranges */
	SAFEDMA_CODE_ZERO_LENGTH = 20,		/* EINVAL */
	SAFEDMA_CODE_RANGE_WRAPS = 21,		/* EOVERFLOW; length */
	SAFEDMA_CODE_NOT_USER_MEMORY = 22,	/* EFAULT; length */
	SAFEDMA_CODE_PAST_REGION = 23,		/* ERANGE; end; region's length */
	SAFEDMA_CODE_PAST_WINDOW = 24,		/* ERANGE; end; window's size */
	SAFEDMA_CODE_PARTIAL_PAGE = 25,		/* EINVAL; bytes into the page; page size */
	SAFEDMA_CODE_HOST_ALIGNMENT = 26,	/* EINVAL; bytes past alignment; alignment */
	SAFEDMA_CODE_CARD_ALIGNMENT = 27,	/* EINVAL; card offset; alignment */
	SAFEDMA_CODE_LENGTH_ALIGNMENT = 28,	/* EINVAL; length; alignment */
	SAFEDMA_CODE_STREAM_ADDRESS = 29,	/* EINVAL; a stream takes no window or offset */
	SAFEDMA_CODE_BAD_DIRECTION = 30,	/* EINVAL; direction */
	SAFEDMA_CODE_DIRECTION_DENIED = 31,	/* EACCES; directions; allowed directions */
	SAFEDMA_CODE_TIMEOUT_TOO_LONG = 32,	/* ERANGE; milliseconds; most milliseconds */
	SAFEDMA_CODE_INCONGRUENT = 33,		/* EINVAL; host less card address, modulo; modulus */
	SAFEDMA_CODE_PAST_DMABUF = 34,		/* ERANGE; end; dma-buf's size */

	/* Pinning: all EFAULT; the range's length; offset of the first byte that cannot be pinned */
	SAFEDMA_CODE_HOLE = 40,			/* not mapped, or with nothing behind it */
	SAFEDMA_CODE_PROTECTED = 41,		/* read-only for a card to write, or unreadable */
	SAFEDMA_CODE_FILE_BACKED = 42,		/* a shared disk file, registered for writing */
	SAFEDMA_CODE_UNPINNABLE = 43,		/* I/O or secret memory */
	SAFEDMA_CODE_PINNED_TOO_OFTEN = 44,	/* the page's reference count would overflow */
	SAFEDMA_CODE_PRIVATE_HUGETLB = 45,	/* which a fork would take away, before Linux 5.12 */

	/* Limits for each user: all EDQUOT; the total that was needed; the limit */
	SAFEDMA_CODE_MEMLOCK = 50,		/* bytes; RLIMIT_MEMLOCK */
	SAFEDMA_CODE_MAX_FILES = 51,		/* the module parameters of these names */
	SAFEDMA_CODE_MAX_REGIONS = 52,
	SAFEDMA_CODE_MAX_MAPPINGS = 53,
	SAFEDMA_CODE_MAX_TRANSFERS = 54,
	SAFEDMA_CODE_MAX_ONESHOTS = 55,
	SAFEDMA_CODE_MAX_BOUNCED = 56,		/* KiB; max_bounced_kib */
	SAFEDMA_CODE_MAX_KERNEL_MEMORY = 57,	/* KiB; max_kernel_kib and 1/16 of what is pinned */
	SAFEDMA_CODE_MAX_DMABUF = 58,		/* KiB; max_dmabuf_kib */

	/* Mapping */
	SAFEDMA_CODE_NARROW_MASK = 60,		/* ENOSPC; bits that RAM needs; the card's bits */
	SAFEDMA_CODE_BOUNCE_FULL = 61,		/* ENOSPC; bytes; bytes that fitted */
	SAFEDMA_CODE_ADDRESSES_FULL = 62,	/* ENOSPC; bytes; bytes that fitted */
	SAFEDMA_CODE_CHECKER_FULL = 63,		/* ENOSPC; mappings of one place; most mappings */
	SAFEDMA_CODE_EXPORTER_REFUSED = 64,	/* ENOSPC; the errno of the dma-buf's exporter */
	SAFEDMA_CODE_DMABUF_OUT_OF_REACH = 65,	/* ENOSPC; bits that it may need; the card's bits */
	SAFEDMA_CODE_DMABUF_BOUNCES = 66,	/* ENOSPC */
	SAFEDMA_CODE_DMABUF_MISSHAPEN = 67,	/* ENOSPC; bytes; bytes that came as whole pages */
	SAFEDMA_CODE_SCATTERED = 68,		/* ENOSPC; bytes; bytes that form one address range */
	SAFEDMA_CODE_STANDING_BOUNCES = 69,	/* ENOSPC; bytes; the card's bits */

	/* Objects */
	SAFEDMA_CODE_NO_REGION = 70,		/* ENOENT; id */
	SAFEDMA_CODE_NO_MAPPING = 71,		/* ENOENT; id */
	SAFEDMA_CODE_NO_CHANNEL = 72,		/* ENOENT; index; number of channels */
	SAFEDMA_CODE_NO_WINDOW = 73,		/* ENOENT; index; number of windows */
	SAFEDMA_CODE_NO_TRANSFER = 74,		/* ENOENT */
	SAFEDMA_CODE_NO_RING = 75,		/* ENOENT; channel */
	SAFEDMA_CODE_IN_USE = 76,		/* EBUSY; id */
	SAFEDMA_CODE_CHANNEL_OWNED = 77,	/* EBUSY; channel; owner's pid, or 0 if unseen */
	SAFEDMA_CODE_CHANNEL_DRAINING = 78,	/* EBUSY; channel */
	SAFEDMA_CODE_CHANNEL_IN_USE = 79,	/* EBUSY; channel: a ring excludes all else */
	SAFEDMA_CODE_CHANNEL_NOT_CLAIMED = 80,	/* EPERM; channel */
	SAFEDMA_CODE_CHANNEL_UNSUITED = 81,	/* EOPNOTSUPP; channel: wrong tier or kind */
	SAFEDMA_CODE_SLOT_NOT_HELD = 82,	/* EPERM; slot; number of slots */
	SAFEDMA_CODE_PAST_SLOT = 83,		/* ERANGE; length; slot's size */
	SAFEDMA_CODE_CHECK_PRIVILEGED = 84,	/* EPERM; channel: lending it needs CAP_SYS_ADMIN */
	SAFEDMA_CODE_NOT_STANDING = 85,		/* EOPNOTSUPP; the card or the mapping is another kind */

	/* Registers and user interrupts */
	SAFEDMA_CODE_NO_REGISTERS = 90,		/* ENOENT; index; number of register windows */
	SAFEDMA_CODE_NO_INTERRUPT = 91,		/* ENOENT; line; number of lines */
	SAFEDMA_CODE_REGISTER_ALIGNMENT = 92,	/* EINVAL; offset; a register's width */
	SAFEDMA_CODE_PAST_REGISTERS = 93,	/* ERANGE; offset; window's size */
	SAFEDMA_CODE_REGISTERS_PRIVILEGED = 94,	/* EPERM; index: writing needs CAP_SYS_RAWIO */
	SAFEDMA_CODE_MAX_DESCRIPTORS = 95,	/* EDQUOT; RLIMIT_NOFILE has been reached */

	/* Transfers: asked is the transfer's length and allowed the bytes done, unless noted */
	SAFEDMA_CODE_DEADLINE = 100,		/* ETIMEDOUT; milliseconds allowed; bytes done */
	SAFEDMA_CODE_CANCELLED = 101,		/* ECANCELED */
	SAFEDMA_CODE_OWNER_LEFT = 102,		/* ECANCELED; it closed, exited or was killed */
	SAFEDMA_CODE_CHANNEL_STOPPED = 103,	/* ECONNRESET; for another transfer's sake */
	SAFEDMA_CODE_CARD_RESET = 104,		/* ECONNRESET */
	SAFEDMA_CODE_SUSPENDED = 105,		/* ECONNRESET */
	SAFEDMA_CODE_BUS_ERROR = 106,		/* ECONNRESET */
	SAFEDMA_CODE_CARD_ERROR = 107,		/* EIO; the driver's errno; bytes done */
	SAFEDMA_CODE_SHORT = 108,		/* EIO; bytes of a piece; bytes reported */
	SAFEDMA_CODE_OVERLONG = 109,		/* EIO; bytes of a piece; bytes reported */
	SAFEDMA_CODE_CARD_OFFLINE = 110,	/* EIO; it is quiet, but did not come back */
	SAFEDMA_CODE_QUARANTINED = 111,		/* ENOTRECOVERABLE */
	SAFEDMA_CODE_CARD_GONE = 112,		/* ENODEV */
	SAFEDMA_CODE_REVOKED = 113,		/* ESTALE */
};

/**
 * struct safedma_result - how a call or a transfer ended
 * @code: enum safedma_code
 * @error: the positive errno that belongs to @code
 * @asked: the figure that was asked for
 * @allowed: the figure that stood against it
 */
struct safedma_result {
	__u32 code;
	__u32 error;
	__aligned_u64 asked;
	__aligned_u64 allowed;
};

/**
 * struct safedma_header - the start of every ioctl's struct
 * @size: the size of the whole struct
 * @reserved: zero
 * @flags: the flags that the ioctl names; otherwise zero
 * @result: out: why the call failed, or all zero
 */
struct safedma_header {
	__u32 size;
	__u32 reserved;
	__aligned_u64 flags;
	struct safedma_result result;
};

/* A transfer has one direction. Regions, mappings, channels and windows allow a set of them. */
#define SAFEDMA_TO_CARD		(1U << 0)
#define SAFEDMA_FROM_CARD	(1U << 1)
#define SAFEDMA_BOTH_WAYS	(SAFEDMA_TO_CARD | SAFEDMA_FROM_CARD)

#define SAFEDMA_NAME_SIZE	32
#define SAFEDMA_DEVICE_SIZE	64

enum safedma_channel_kind {
	/* The card offset advances with the bytes. */
	SAFEDMA_CHANNEL_ADDRESSED = 0,
	/* Every byte goes through one card offset: a FIFO, as wide as the channel's alignment. */
	SAFEDMA_CHANNEL_FIXED = 1,
	/* No card address. A transfer from the card may complete short. */
	SAFEDMA_CHANNEL_STREAM = 2,
};

/*
 * What the card said of the packet in a transfer or slot from it. A stream without packets, and
 * every other kind of channel, gives none of these. At most one of the first three is set.
 */
/* The last byte is the last of a packet. */
#define SAFEDMA_PACKET_ENDED		(1U << 0)
/* The packet goes on in the next transfer or slot. */
#define SAFEDMA_PACKET_CONTINUES	(1U << 1)
/* The packet was longer, and the card has dropped the rest. */
#define SAFEDMA_PACKET_TRUNCATED	(1U << 2)
/* The first byte is not the first of a packet. */
#define SAFEDMA_PACKET_RESUMED		(1U << 3)

enum safedma_card_state {
	SAFEDMA_CARD_READY = 0,
	/* Being reset, suspended or recovering from a bus error. New transfers wait. */
	SAFEDMA_CARD_PAUSED = 1,
	/* Quiet, but its driver could not bring it back. A reset tries again. */
	SAFEDMA_CARD_OFFLINE = 2,
	SAFEDMA_CARD_QUARANTINED = 3,
	SAFEDMA_CARD_GONE = 4,
};

enum safedma_region_type {
	SAFEDMA_REGION_USER_MEMORY = 0,
	/* Part of a dma-buf. safedma neither waits for its fences nor adds any, and syncs no cache. */
	SAFEDMA_REGION_DMABUF = 1,
};

/* Refuse a range that does not fill its pages: an IOMMU cannot guard the rest of a page. */
#define SAFEDMA_WHOLE_PAGES	(1ULL << 0)
/*
 * The caller will not use the memory again once a transfer or ring on it has ended early. A piece
 * that an engine cannot abort is then parked, where the card would otherwise be reset: the region
 * stays pinned and charged, and the card may still touch it, until it completes or is reset.
 */
#define SAFEDMA_EXPENDABLE	(1ULL << 1)

/**
 * struct safedma_ioc_region - SAFEDMA_IOC_REGION_CREATE: pin memory until it is released
 * @header: flags: SAFEDMA_WHOLE_PAGES, SAFEDMA_EXPENDABLE
 * @address: the first byte; in a dma-buf, its offset
 * @length: bytes
 * @type: enum safedma_region_type
 * @directions: what cards may do with it
 * @id: out: the region, never 0
 * @reserved: zero
 * @charged: out: bytes counted against RLIMIT_MEMLOCK (unless the caller has CAP_IPC_LOCK)
 * @runs: out: the number of physically contiguous runs
 * @fd: for SAFEDMA_REGION_DMABUF, the dma-buf, which the caller may then close; otherwise zero.
 *	@charged and @runs are 0 for one: all of it counts against max_dmabuf_kib instead.
 * @reserved2: zero
 */
struct safedma_ioc_region {
	struct safedma_header header;
	__aligned_u64 address;
	__aligned_u64 length;
	__u32 type;
	__u32 directions;
	__u32 id;
	__u32 reserved;
	__aligned_u64 charged;
	__aligned_u64 runs;
	__s32 fd;
	__u32 reserved2;
};

/* Give up the id even if the object is in use; the object ends with its last use. */
#define SAFEDMA_RELEASE_DEFER	(1ULL << 0)

/**
 * struct safedma_ioc_release - SAFEDMA_IOC_REGION_RELEASE, SAFEDMA_IOC_MAPPING_RELEASE
 * @header: flags: SAFEDMA_RELEASE_DEFER
 * @id: the object
 * @reserved: zero
 *
 * A mapping uses its region; a transfer, a ring and a quarantine use their mapping. An object that
 * is not in use is gone, and its charge credited, when the call returns.
 */
struct safedma_ioc_release {
	struct safedma_header header;
	__u32 id;
	__u32 reserved;
};

/* The card cannot reach some of the pages, so the CPU copies each transfer's bytes. */
#define SAFEDMA_BOUNCED		(1U << 0)

/**
 * struct safedma_ioc_mapping - SAFEDMA_IOC_MAPPING_CREATE: make a region reachable for this card
 * @header: no flags
 * @region_fd: the open node that holds the region; it may be this one
 * @region: the region's id
 * @directions: the region's directions, or one of them
 * @id: out: the mapping, never 0
 * @properties: out: SAFEDMA_BOUNCED
 * @reserved: zero
 */
struct safedma_ioc_mapping {
	struct safedma_header header;
	__s32 region_fd;
	__u32 region;
	__u32 directions;
	__u32 id;
	__u32 properties;
	__u32 reserved;
};

/* An IOMMU translates this card's addresses. */
#define SAFEDMA_CARD_IOMMU	(1U << 0)
/* The card cannot address all of RAM, or bouncing is forced: mappings may bounce. */
#define SAFEDMA_CARD_MAY_BOUNCE	(1U << 1)

/**
 * struct safedma_ioc_card_info - SAFEDMA_IOC_CARD_INFO; all fields are out
 * @header: no flags
 * @index: N of cardN
 * @state: enum safedma_card_state
 * @properties: SAFEDMA_CARD_IOMMU, SAFEDMA_CARD_MAY_BOUNCE
 * @dma_bits: the width of the card's DMA addresses
 * @channels: how many channels it has
 * @windows: how many windows it has
 * @drain_ms: how long a channel may drain before it is stopped
 * @numa_node: the card's NUMA node, or -1
 * @name: the driver's name for the card
 * @device: the bus device, such as 0000:01:00.0
 * @register_windows: how many register windows it has
 * @interrupts: how many user interrupts it has
 */
struct safedma_ioc_card_info {
	struct safedma_header header;
	__u32 index;
	__u32 state;
	__u32 properties;
	__u32 dma_bits;
	__u32 channels;
	__u32 windows;
	__u32 drain_ms;
	__s32 numa_node;
	char name[SAFEDMA_NAME_SIZE];
	char device[SAFEDMA_DEVICE_SIZE];
	__u32 register_windows;
	__u32 interrupts;
};

/* The channel can be claimed through this node. Otherwise only the driver's own node uses it. */
#define SAFEDMA_CHANNEL_ENGINE	(1U << 0)
/* It has an owner, or is draining. */
#define SAFEDMA_CHANNEL_BUSY	(1U << 1)
/* The card counts no losses, so data may have been lost whenever it was left with no slot. */
#define SAFEDMA_CHANNEL_UNCOUNTED (1U << 2)
/* It is of the library tier, and its driver lends it to a claim with SAFEDMA_CLAIM_CHECK. */
#define SAFEDMA_CHANNEL_CHECKABLE (1U << 3)

/**
 * struct safedma_ioc_channel_info - SAFEDMA_IOC_CHANNEL_INFO; all fields but @channel are out
 * @header: no flags
 * @channel: its index
 * @kind: enum safedma_channel_kind
 * @directions: those that it can transfer in
 * @properties: SAFEDMA_CHANNEL_ENGINE, SAFEDMA_CHANNEL_BUSY, SAFEDMA_CHANNEL_UNCOUNTED
 * @alignment: host address, card offset and length must be multiples of this
 * @queue_depth: pieces that the card holds at once
 * @max_piece_bytes: a transfer is split into pieces of at most this many bytes
 * @max_segments: and of at most this many segments,
 * @max_segment_bytes: each at most this long,
 * @reserved: zero
 * @boundary: and none crossing a multiple of this; 0 if there is none
 * @name: the driver's name for the channel
 * @congruence: host address and card offset must be equal modulo this
 * @from_card_alignment: from the card, host address and length must be multiples of this. It is
 *	@alignment, or a cache line if that is more and the card's DMA is not cache-coherent.
 */
struct safedma_ioc_channel_info {
	struct safedma_header header;
	__u32 channel;
	__u32 kind;
	__u32 directions;
	__u32 properties;
	__u32 alignment;
	__u32 queue_depth;
	__u32 max_piece_bytes;
	__u32 max_segments;
	__u32 max_segment_bytes;
	__u32 reserved;
	__aligned_u64 boundary;
	char name[SAFEDMA_NAME_SIZE];
	__u32 congruence;
	__u32 from_card_alignment;
};

/**
 * struct safedma_ioc_window_info - SAFEDMA_IOC_WINDOW_INFO; all fields but @window are out
 * @header: no flags
 * @window: its index
 * @directions: those that transfers may have
 * @size: bytes
 * @name: the driver's name for the window
 */
struct safedma_ioc_window_info {
	struct safedma_header header;
	__u32 window;
	__u32 directions;
	__aligned_u64 size;
	char name[SAFEDMA_NAME_SIZE];
};

/* Take any free channel with the same kind, directions and limits as the one named. */
#define SAFEDMA_CLAIM_ALIKE	(1ULL << 0)
/* Also take a checkable channel, which needs CAP_SYS_ADMIN. Its driver's own node then gets EBUSY. */
#define SAFEDMA_CLAIM_CHECK	(1ULL << 1)

/**
 * struct safedma_ioc_claim - SAFEDMA_IOC_CHANNEL_CLAIM: become a channel's only owner
 * @header: flags: SAFEDMA_CLAIM_ALIKE, SAFEDMA_CLAIM_CHECK
 * @channel: in: the channel wanted; out: the one claimed
 * @wait_ms: how long to wait for another owner to leave, and for its transfers to drain
 */
struct safedma_ioc_claim {
	struct safedma_header header;
	__u32 channel;
	__u32 wait_ms;
};

/**
 * struct safedma_ioc_channel - SAFEDMA_IOC_CHANNEL_RELEASE, SAFEDMA_IOC_RING_RELEASE
 * @header: no flags
 * @channel: a claimed channel
 * @reserved: zero
 *
 * Releasing a channel cancels its transfers and its ring, and does not wait. Releasing a ring
 * waits, killably, until the card is quiet.
 */
struct safedma_ioc_channel {
	struct safedma_header header;
	__u32 channel;
	__u32 reserved;
};

/* As a wait_ms, or the timeout_ms of a submitted transfer: no limit. */
#define SAFEDMA_FOREVER_MS	0xffffffffU

/**
 * struct safedma_transfer_spec - one transfer on a mapping
 * @user_data: comes back in the completion, and names the transfer to SAFEDMA_IOC_CANCEL
 * @flags: zero
 * @offset: into the mapping's region
 * @length: bytes
 * @card_offset: into @window; zero on a stream
 * @window: zero on a stream
 * @mapping: the mapping's id
 * @direction: SAFEDMA_TO_CARD or SAFEDMA_FROM_CARD
 * @timeout_ms: from submission; 0 takes the module's default_timeout_ms; or SAFEDMA_FOREVER_MS
 */
struct safedma_transfer_spec {
	__aligned_u64 user_data;
	__aligned_u64 flags;
	__aligned_u64 offset;
	__aligned_u64 length;
	__aligned_u64 card_offset;
	__u32 window;
	__u32 mapping;
	__u32 direction;
	__u32 timeout_ms;
};

#define SAFEDMA_MAX_BATCH	1024

/**
 * struct safedma_ioc_submit - SAFEDMA_IOC_SUBMIT: queue transfers, which start in order
 * @header: no flags
 * @transfers: address of an array of struct safedma_transfer_spec
 * @stride: the size of an element; it grows by the same rule as the structs
 * @count: 1 to SAFEDMA_MAX_BATCH
 * @channel: a claimed channel
 * @submitted: out: how many were queued. On failure, the next one is the one refused.
 *
 * Each queued transfer gets exactly one completion.
 */
struct safedma_ioc_submit {
	struct safedma_header header;
	__aligned_u64 transfers;
	__u32 stride;
	__u32 count;
	__u32 channel;
	__u32 submitted;
};

/**
 * struct safedma_completion - the end of a transfer
 * @user_data: as submitted
 * @bytes: how many bytes, from the first on, are known to have moved
 * @result: all zero on success
 * @channel: where it ran
 * @reserved: zero
 * @time_ns: by CLOCK_MONOTONIC, when the card completed its last piece; 0 if it completed none
 * @lost: the overruns or underruns that the card had counted by then, since the channel's claim
 * @packet: SAFEDMA_PACKET_ flags
 * @reserved2: zero
 *
 * The card no longer touches the transfer's memory, unless the code is SAFEDMA_CODE_QUARANTINED or
 * the region is SAFEDMA_EXPENDABLE.
 */
struct safedma_completion {
	__aligned_u64 user_data;
	__aligned_u64 bytes;
	struct safedma_result result;
	__u32 channel;
	__u32 reserved;
	__aligned_u64 time_ns;
	__aligned_u64 lost;
	__u32 packet;
	__u32 reserved2;
};

/**
 * struct safedma_ioc_reap - SAFEDMA_IOC_REAP: take completions; POLLIN says that there are some
 * @header: no flags
 * @completions: address of an array of struct safedma_completion
 * @stride: the size of an element
 * @count: the array's length, 1 to SAFEDMA_MAX_BATCH
 * @wait_ms: how long to wait for the first one, before EAGAIN
 * @reaped: out: how many were taken
 *
 * Once the card is gone and all its completions are taken, this gives ENODEV and poll POLLHUP.
 */
struct safedma_ioc_reap {
	struct safedma_header header;
	__aligned_u64 completions;
	__u32 stride;
	__u32 count;
	__u32 wait_ms;
	__u32 reaped;
};

#define SAFEDMA_CANCEL_ALL	(1ULL << 0)

/**
 * struct safedma_ioc_cancel - SAFEDMA_IOC_CANCEL: end submitted transfers early, without waiting
 * @header: flags: SAFEDMA_CANCEL_ALL ignores @user_data, and ends one-shots and a ring too
 * @user_data: which transfers
 * @channel: a claimed channel
 * @cancelled: out: how many
 *
 * If the channel must be stopped, other transfers that the card holds end with ECONNRESET.
 */
struct safedma_ioc_cancel {
	struct safedma_header header;
	__aligned_u64 user_data;
	__u32 channel;
	__u32 cancelled;
};

#define SAFEDMA_MAX_ONESHOT_MS	600000

/**
 * struct safedma_ioc_oneshot - SAFEDMA_IOC_ONESHOT: one transfer on memory that is not registered
 * @header: flags: SAFEDMA_WHOLE_PAGES
 * @address: the first byte
 * @length: bytes
 * @card_offset: into @window; zero on a stream
 * @window: zero on a stream
 * @channel: a claimed channel
 * @direction: SAFEDMA_TO_CARD or SAFEDMA_FROM_CARD
 * @timeout_ms: for the whole call, at most SAFEDMA_MAX_ONESHOT_MS; 0 gives each slice the default
 * @bytes: out: how many bytes, from the first on, are known to have moved; also on failure
 * @properties: out: SAFEDMA_BOUNCED
 * @reserved: zero
 * @time_ns: out: as in struct safedma_completion
 * @lost: out: the same
 * @packet: out: SAFEDMA_PACKET_ flags
 * @reserved2: zero
 *
 * Pins a slice of a few MiB at a time, uncharged, and returns when the card is quiet. As with
 * O_DIRECT, only a fatal signal interrupts it.
 */
struct safedma_ioc_oneshot {
	struct safedma_header header;
	__aligned_u64 address;
	__aligned_u64 length;
	__aligned_u64 card_offset;
	__u32 window;
	__u32 channel;
	__u32 direction;
	__u32 timeout_ms;
	__aligned_u64 bytes;
	__u32 properties;
	__u32 reserved;
	__aligned_u64 time_ns;
	__aligned_u64 lost;
	__u32 packet;
	__u32 reserved2;
};

#define SAFEDMA_MAX_SLOTS	4096

/* Slots are taken and given through a struct safedma_ring_shared. */
#define SAFEDMA_RING_SHARED	(1ULL << 0)

/* A slot takes several pieces, so the card waits for the host within each slot. */
#define SAFEDMA_RING_STEPWISE	(1U << 0)

/**
 * struct safedma_ioc_ring - SAFEDMA_IOC_RING_CREATE: a cyclic transfer on a stream or FIFO
 * @header: flags: SAFEDMA_RING_SHARED
 * @offset: of slot 0 in the mapping's region
 * @slot_bytes: the size of a slot
 * @slot_stride: from one slot to the next; 0 means @slot_bytes
 * @card_offset: into @window; zero on a stream
 * @window: zero on a stream
 * @mapping: the mapping's id
 * @channel: a claimed and idle channel; it names the ring from now on
 * @direction: SAFEDMA_TO_CARD or SAFEDMA_FROM_CARD
 * @slots: 1 to SAFEDMA_MAX_SLOTS
 * @reserved: zero
 * @mappings: optional: address of an array of @slots ids, which gives each slot a mapping of its
 *	own. Each slot then lies at @offset in its region, and @mapping and @slot_stride are zero.
 * @mmap_offset: out: for SAFEDMA_RING_SHARED, where mmap() of this file finds the shared struct
 * @mmap_bytes: out: its length
 * @properties: out: SAFEDMA_RING_STEPWISE
 *
 * A slot belongs either to the card or to the caller. The caller takes a slot, reads or fills it,
 * and gives it back. From the card, all slots start on the card, and POLLIN says that one is full.
 * To the card, all start ready to be taken, and POLLOUT says that one is free.
 */
struct safedma_ioc_ring {
	struct safedma_header header;
	__aligned_u64 offset;
	__aligned_u64 slot_bytes;
	__aligned_u64 slot_stride;
	__aligned_u64 card_offset;
	__u32 window;
	__u32 mapping;
	__u32 channel;
	__u32 direction;
	__u32 slots;
	__u32 reserved;
	__aligned_u64 mappings;
	__aligned_u64 mmap_offset;
	__u32 mmap_bytes;
	__u32 properties;
};

/**
 * struct safedma_ioc_slot - SAFEDMA_IOC_RING_TAKE, SAFEDMA_IOC_RING_GIVE
 * @header: no flags
 * @channel: the ring's channel
 * @slot: take: out; give: in
 * @length: take: out, the bytes that moved (0 for a slot not yet sent); give to a card: in
 * @sequence: take: out, the slot's place in the stream from 0. What the card lost leaves a gap.
 * @lost: out: overruns (from the card) or underruns (to it) so far, as the card counts them
 * @starved: out: how often the card has been left with no slot, as safedma counts it
 * @time_ns: take: out, when the card completed the slot, by CLOCK_MONOTONIC
 * @packet: take: out, SAFEDMA_PACKET_ flags
 * @reserved: zero
 *
 * Slots are taken in the order in which they were given, and may be given in any order. Taking
 * never waits: it gives EAGAIN. After a failure, the good slots can be taken and then the failure.
 */
struct safedma_ioc_slot {
	struct safedma_header header;
	__u32 channel;
	__u32 slot;
	__aligned_u64 length;
	__aligned_u64 sequence;
	__aligned_u64 lost;
	__aligned_u64 starved;
	__aligned_u64 time_ns;
	__u32 packet;
	__u32 reserved;
};

/* A slot in one of a shared ring's queues. The fields are those of struct safedma_ioc_slot. */
struct safedma_ring_entry {
	__u32 slot;
	__u32 packet;
	__aligned_u64 length;
	__aligned_u64 sequence;
	__aligned_u64 time_ns;
};

/* When the module will next look at a shared ring's given slots by itself. */
enum safedma_ring_attention {
	/* The card has slots to spare, and the module looks whenever one completes. */
	SAFEDMA_RING_FED = 0,
	/* The card is short of slots, and the module looks within a timer tick. */
	SAFEDMA_RING_HUNGRY = 1,
	/* It will not look, or the ring has failed: the caller must make a call. */
	SAFEDMA_RING_ASLEEP = 2,
};

/**
 * struct safedma_ring_shared - two queues, through which a busy ring needs no system call
 * @ready: by the module: how many entries it has put into the ready queue
 * @attention: by the module: enum safedma_ring_attention
 * @lost: by the module: as in struct safedma_ioc_slot, when the latest slot became ready
 * @starved: the same
 * @mask: a queue's entries less one. Entry number N lies at N & @mask.
 * @reserved: zero
 * @taken: by the caller: how many entries it has read from the ready queue
 * @given: by the caller: how many it has put into the given queue, each with its slot and length
 * @reserved2: zero
 * @entries: the ready queue, and then the given queue
 *
 * Write an entry before its count, and read it afterwards. After raising @given, issue a full
 * barrier and read @attention. SAFEDMA_IOC_RING_TAKE makes the module look at once; it takes no slot
 * itself, but succeeds if one is ready and otherwise fails as usual. SAFEDMA_IOC_RING_GIVE looks
 * too, before it gives its slot. A given entry that it would refuse ends the ring.
 */
struct safedma_ring_shared {
	__u32 ready;
	__u32 attention;
	__aligned_u64 lost;
	__aligned_u64 starved;
	__u32 mask;
	__u32 reserved[9];
	__u32 taken;
	__u32 given;
	__u32 reserved2[14];

	__extension__ struct safedma_ring_entry entries[];
};

/* They are a DMA engine's own. Writing them, or mapping them writable, needs CAP_SYS_RAWIO. */
#define SAFEDMA_REGISTERS_PRIVILEGED	(1U << 0)

/**
 * struct safedma_ioc_registers_info - SAFEDMA_IOC_REGISTERS_INFO; all fields but @window are out
 * @header: no flags
 * @window: the register window's index
 * @properties: SAFEDMA_REGISTERS_PRIVILEGED
 * @size: bytes
 * @mmap_offset: where mmap() of this node finds it, or 0 if it does not fill its pages
 * @name: the driver's name for it
 *
 * A mapping must be MAP_SHARED. An access through it waits while the card is paused, and raises
 * SIGBUS while the card is offline or quarantined, and for good once it is gone.
 */
struct safedma_ioc_registers_info {
	struct safedma_header header;
	__u32 window;
	__u32 properties;
	__aligned_u64 size;
	__aligned_u64 mmap_offset;
	char name[SAFEDMA_NAME_SIZE];
};

/**
 * struct safedma_ioc_register - SAFEDMA_IOC_REGISTER_READ, SAFEDMA_IOC_REGISTER_WRITE
 * @header: no flags
 * @offset: into the register window; a multiple of 4
 * @window: its index
 * @value: read: out; write: in
 *
 * Both wait while the card is paused, until a signal comes.
 */
struct safedma_ioc_register {
	struct safedma_header header;
	__aligned_u64 offset;
	__u32 window;
	__u32 value;
};

/**
 * struct safedma_ioc_interrupt - SAFEDMA_IOC_INTERRUPT_OPEN: listen to a user interrupt
 * @header: no flags
 * @line: its index
 * @fd: out: a new descriptor, which is closed on exec. read() waits for an interrupt, and gives a
 *	__u64: how many have come since the last read, or since this call. poll() and O_NONBLOCK
 *	work as usual. Once the card is gone, they give ENODEV and POLLHUP.
 */
struct safedma_ioc_interrupt {
	struct safedma_header header;
	__u32 line;
	__s32 fd;
};

#define SAFEDMA_IOC_TYPE		0xDA

/* On every node */
#define SAFEDMA_IOC_REGION_CREATE	_IO(SAFEDMA_IOC_TYPE, 0)
#define SAFEDMA_IOC_REGION_RELEASE	_IO(SAFEDMA_IOC_TYPE, 1)
/* On a card's node */
#define SAFEDMA_IOC_CARD_INFO		_IO(SAFEDMA_IOC_TYPE, 2)
#define SAFEDMA_IOC_CHANNEL_INFO	_IO(SAFEDMA_IOC_TYPE, 3)
#define SAFEDMA_IOC_WINDOW_INFO		_IO(SAFEDMA_IOC_TYPE, 4)
#define SAFEDMA_IOC_MAPPING_CREATE	_IO(SAFEDMA_IOC_TYPE, 5)
#define SAFEDMA_IOC_MAPPING_RELEASE	_IO(SAFEDMA_IOC_TYPE, 6)
#define SAFEDMA_IOC_CHANNEL_CLAIM	_IO(SAFEDMA_IOC_TYPE, 7)
#define SAFEDMA_IOC_CHANNEL_RELEASE	_IO(SAFEDMA_IOC_TYPE, 8)
#define SAFEDMA_IOC_SUBMIT		_IO(SAFEDMA_IOC_TYPE, 9)
#define SAFEDMA_IOC_REAP		_IO(SAFEDMA_IOC_TYPE, 10)
#define SAFEDMA_IOC_CANCEL		_IO(SAFEDMA_IOC_TYPE, 11)
#define SAFEDMA_IOC_ONESHOT		_IO(SAFEDMA_IOC_TYPE, 12)
#define SAFEDMA_IOC_RING_CREATE		_IO(SAFEDMA_IOC_TYPE, 13)
#define SAFEDMA_IOC_RING_RELEASE	_IO(SAFEDMA_IOC_TYPE, 14)
#define SAFEDMA_IOC_RING_TAKE		_IO(SAFEDMA_IOC_TYPE, 15)
#define SAFEDMA_IOC_RING_GIVE		_IO(SAFEDMA_IOC_TYPE, 16)
#define SAFEDMA_IOC_REGISTERS_INFO	_IO(SAFEDMA_IOC_TYPE, 17)
#define SAFEDMA_IOC_REGISTER_READ	_IO(SAFEDMA_IOC_TYPE, 18)
#define SAFEDMA_IOC_REGISTER_WRITE	_IO(SAFEDMA_IOC_TYPE, 19)
#define SAFEDMA_IOC_INTERRUPT_OPEN	_IO(SAFEDMA_IOC_TYPE, 20)

#endif
