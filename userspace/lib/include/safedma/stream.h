/* SPDX-License-Identifier: MIT */
/* A source, a chain of kernels and a sink, with the slots between them: safedma_stream(3). */
#ifndef SAFEDMA_STREAM_H
#define SAFEDMA_STREAM_H

#include <safedma/api.h>
#include <safedma/job.h>

SAFEDMA_BEGIN_DECLS

struct safedma_session;
struct safedma_status;
struct safedma_stream;

#define SAFEDMA_STREAM_MAX_SLOT_BYTES (UINT64_C(1) << 30)
/* Launches, copies and fills in one chain. */
#define SAFEDMA_STREAM_MAX_STEPS 64

/* In place of 0: the stream has ended, and all of it was delivered. */
#define SAFEDMA_STREAM_END 1

enum safedma_stream_flags {
	/* What a card lost or cut is counted, but the stream still ends well. */
	SAFEDMA_STREAM_ALLOW_LOSS = 1 << 0,
	/* Keep the daemon's other clients off the device until the stream is freed. */
	SAFEDMA_STREAM_RESERVE = 1 << 1,
	/* Copy even small slots to the device and back, for kernels that visit them many times. */
	SAFEDMA_STREAM_COPY = 1 << 2,
	/* Other threads send, take or give slots, so a wait for one of them is no deadlock. */
	SAFEDMA_STREAM_THREADED = 1 << 3,
	/* That end is the descriptor, which stays the caller's. Its name is only for messages. */
	SAFEDMA_STREAM_SOURCE_FD = 1 << 4,
	SAFEDMA_STREAM_SINK_FD = 1 << 5,
	/* Keep a card's slots in the host's memory, even if it could reach the GPU's. */
	SAFEDMA_STREAM_HOST_SLOTS = 1 << 6,
};

struct safedma_stream_options {
	uint32_t size;
	uint32_t flags; /* enum safedma_stream_flags */
	/* Each is a card, a file's path, "-" for the standard stream, or NULL for the caller. */
	const char *source;
	const char *sink;
	uint64_t slot_bytes;
	/* Where the chain runs; NULL for no chain. Free the stream before you close the device. */
	struct safedma_device *device;
	/* What the chain makes of each slot; 0 for as many bytes as came. */
	uint64_t out_slot_bytes;
	/* The source ends after this many slots; 0 for no limit. */
	uint64_t limit;
	/* How long a card or the chain may take over one slot; 0 for no limit. */
	uint64_t timeout_ns;
	/* A card's channel, by number or name; NULL for its first stream in that direction. */
	const char *source_channel;
	const char *sink_channel;
	/* For an addressed or fixed source. An addressed one is read to its window's end. */
	uint64_t card_offset;
	uint32_t window;
	/* How many slots each side of the chain has; 0 for as many as suit their size. */
	uint32_t slots;
	int32_t source_fd;
	int32_t sink_fd;
	/* Without a device: the daemon whose status is to show the stream, or NULL. */
	struct safedma_session *session;
};

/* Whether a source or sink of that name is a card. A file with a card's name is ./cardN. */
bool safedma_stream_names_card(const char *name);

/* Opens both ends and lays out the slots. No data moves yet. */
SAFEDMA_MUST_CHECK int safedma_stream_new(const struct safedma_stream_options *options,
					  struct safedma_stream **stream);

/* Drops what is on its way. The slots that the caller holds stay valid until they are given. */
void safedma_stream_free(struct safedma_stream *stream);

/* The chain. It is recorded before the stream starts, and then runs once for each slot. */

enum safedma_stream_arg_kind {
	SAFEDMA_ARG_KIND_SLOT_IN = 256,
	SAFEDMA_ARG_KIND_SLOT_OUT = 257,
	SAFEDMA_ARG_KIND_SLOT_BYTES = 258,
	SAFEDMA_ARG_KIND_SLOT_SEQUENCE = 259,
};

/* clang-format off */
/* The slot that came, with zeroes after its length. With no SLOT_OUT it is the result too. */
#define SAFEDMA_ARG_SLOT_IN { SAFEDMA_ARG_KIND_SLOT_IN, NULL, 0, NULL, 0 }
#define SAFEDMA_ARG_SLOT_OUT { SAFEDMA_ARG_KIND_SLOT_OUT, NULL, 0, NULL, 0 }
/* Its length as 32 bits, and its sequence as 64. */
#define SAFEDMA_ARG_SLOT_BYTES { SAFEDMA_ARG_KIND_SLOT_BYTES, NULL, 0, NULL, 0 }
#define SAFEDMA_ARG_SLOT_SEQUENCE { SAFEDMA_ARG_KIND_SLOT_SEQUENCE, NULL, 0, NULL, 0 }
/* clang-format on */

/* Appends a launch. Scalars are read now. Its buffers must outlive the stream. */
SAFEDMA_MUST_CHECK int safedma_stream_add_kernel(struct safedma_stream *stream,
						 struct safedma_kernel *kernel,
						 const struct safedma_launch *launch);

/* Zeroed device memory, for intermediates and for state. The stream owns it. */
SAFEDMA_MUST_CHECK int safedma_stream_add_buffer(struct safedma_stream *stream, uint64_t bytes,
						 struct safedma_buffer **buffer);

/*
 * For any other work, such as a built-in kernel: jobs that are submitted to @queue are appended to
 * the chain, and in them @in and @out stand for the slot. @out may be NULL. The stream owns all three.
 */
SAFEDMA_MUST_CHECK int safedma_stream_record(struct safedma_stream *stream,
					     struct safedma_queue **queue,
					     struct safedma_buffer **in,
					     struct safedma_buffer **out);

/*
 * Running. The stream has no thread: slots move on while one of its calls waits. Each wait returns
 * -EAGAIN after @timeout_ns and -EINTR at a signal, and neither harms the stream. A failure is
 * returned once the slots before it have been delivered, and again by every later wait.
 */

/*
 * Both are optional, since the first wait does them. The first does all that is slow or likely to be
 * refused. At the second a card starts to send, and a file that is the sink is emptied.
 */
SAFEDMA_MUST_CHECK int safedma_stream_prepare(struct safedma_stream *stream);
SAFEDMA_MUST_CHECK int safedma_stream_start(struct safedma_stream *stream);

/* Waits until the stream has ended, and returns 0 if it ended well. Not for the caller's sink. */
SAFEDMA_MUST_CHECK int safedma_stream_run(struct safedma_stream *stream, uint64_t timeout_ns);

/* Ends the source; what has come is still delivered. Any thread or signal handler may call it. */
void safedma_stream_stop(struct safedma_stream *stream);

enum safedma_stream_slot_flags {
	/* Its packet goes on in the next slot. */
	SAFEDMA_STREAM_SLOT_CONTINUES = 1 << 0,
	/* Its packet was longer, and the card dropped the rest. */
	SAFEDMA_STREAM_SLOT_TRUNCATED = 1 << 1,
	/* The card cannot count what it loses, and ran out of slots at about this one. */
	SAFEDMA_STREAM_SLOT_MAYBE_LOST = 1 << 2,
	/* Its last byte ends a packet. A source that has no packets sets no flag for them. */
	SAFEDMA_STREAM_SLOT_ENDS = 1 << 3,
	/* Its first byte is not the first of a packet. */
	SAFEDMA_STREAM_SLOT_RESUMES = 1 << 4,
};

struct safedma_stream_slot {
	uint32_t size;
	uint32_t flags; /* enum safedma_stream_slot_flags */
	void *data;
	uint64_t bytes;
	/* How many slots came before it, the lost ones included. */
	uint64_t sequence;
	/* How many of those were lost. */
	uint64_t lost;
	/* CLOCK_MONOTONIC, when its data had arrived from the source. */
	uint64_t time_ns;
	/* The library's. NULL once the slot has been sent or given. */
	void *handle;
};

/* The caller as the source: lends an empty slot, whose @bytes is all that it has room for. */
SAFEDMA_MUST_CHECK int safedma_stream_acquire(struct safedma_stream *stream, uint64_t timeout_ns,
					      struct safedma_stream_slot *slot);

/* Sends its first @slot->bytes, and does not wait. If this fails the slot is still the caller's. */
SAFEDMA_MUST_CHECK int safedma_stream_send(struct safedma_stream *stream,
					   struct safedma_stream_slot *slot);

/* The caller as the sink: lends the next finished slot, or returns SAFEDMA_STREAM_END. */
SAFEDMA_MUST_CHECK int safedma_stream_take(struct safedma_stream *stream, uint64_t timeout_ns,
					   struct safedma_stream_slot *slot);

/* Gives back a lent slot: in any order, on any thread, and even after its stream was freed. */
void safedma_stream_give(struct safedma_stream_slot *slot);

enum safedma_stream_info_flags {
	/* The source is a card's ring, which has a clock of its own and no end. */
	SAFEDMA_STREAM_IS_LIVE = 1 << 0,
	/* safedma_stream_stop() ended the source. */
	SAFEDMA_STREAM_IS_STOPPED = 1 << 1,
	SAFEDMA_STREAM_IS_ENDED = 1 << 2,
	SAFEDMA_STREAM_IS_RESERVED = 1 << 3,
	/* The kernels work on the slots where they lie. Otherwise slots are copied to the device. */
	SAFEDMA_STREAM_IS_IN_PLACE = 1 << 4,
	/* The chain is replayed as a CUDA graph. */
	SAFEDMA_STREAM_IS_GRAPH = 1 << 5,
	/* A card cannot reach the slots, so the CPU copies each one. */
	SAFEDMA_STREAM_IS_BOUNCED = 1 << 6,
	/* The device's driver would not register the slots, and stages each copy itself. */
	SAFEDMA_STREAM_IS_UNREGISTERED = 1 << 7,
	/* A slot is more than a card takes at once, so the card waits for the host within each. */
	SAFEDMA_STREAM_IS_STEPWISE = 1 << 8,
	/* A card reaches the slots in the GPU's memory, so they do not pass through the host's. */
	SAFEDMA_STREAM_IS_DIRECT = 1 << 9,
};

struct safedma_stream_info {
	uint32_t size;
	uint32_t flags; /* enum safedma_stream_info_flags */
	uint64_t slot_bytes;
	uint32_t slot_count;
	/* Other workers on the device now. A GPU runs one process at a time, so each adds delay. */
	uint32_t neighbours;
	/* What the source has sent, and what the sink has taken. */
	uint64_t slots_in;
	uint64_t bytes_in;
	uint64_t slots_out;
	uint64_t bytes_out;
	/* Slots that the source lost, and slots with each of those two flags. */
	uint64_t lost;
	uint64_t truncated;
	uint64_t maybe_lost;
	/* How often a card as the sink wanted a slot and had none. No data is lost by that. */
	uint64_t underruns;
	/* From the start until now, or until the end. */
	uint64_t elapsed_ns;
	/* From a slot's arrival until the sink has it. The first two are exact to 3%. */
	uint64_t latency_median_ns;
	uint64_t latency_p99_ns;
	uint64_t latency_max_ns;
	/* The process, and the stream's number in it. */
	uint32_t pid;
	uint32_t id;
	/* "card0", the start of a path, or "caller". */
	char source[128];
	char sink[128];
	/* Empty without a chain or a CUDA context. */
	char device[32];
	/* Why a stream between a card and a device is not direct; otherwise empty. */
	char detour[320];
};

SAFEDMA_MUST_CHECK int safedma_stream_get_info(struct safedma_stream *stream,
					       struct safedma_stream_info *info);

/* The running streams of the daemon's clients, as of a quarter of a second before the snapshot. */
size_t safedma_status_stream_count(const struct safedma_status *status);
SAFEDMA_MUST_CHECK int safedma_status_get_stream(const struct safedma_status *status, size_t index,
						 struct safedma_stream_info *info);

SAFEDMA_END_DECLS

#endif
