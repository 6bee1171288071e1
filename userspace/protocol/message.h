/* SPDX-License-Identifier: MIT */
/*
 * The messages between the library, the supervisor and a worker. Each is one packet on a
 * SOCK_SEQPACKET socket: a type, a zero word, and a body whose size the type fixes. Whatever has
 * no bound travels as a sealed memfd. Documentation/daemon.md tells who says what.
 *
 * A library of any release must work with any daemon, so a session speaks the lower of their two
 * versions, and a message that a library sends or takes never changes its size. A later version
 * adds types, flags and jobs. Public structs grow without one, into room that is sent as zeroes.
 */
#ifndef PROTOCOL_MESSAGE_H
#define PROTOCOL_MESSAGE_H

#include <safedma/compute.h>
#include <safedma/stream.h>

#include "common/backend_info.h"
#include "common/error.h"
#include "common/visibility.h"

#define PROTOCOL_VERSION 2

#define PROTOCOL_MAX_DEVICES 64
#define PROTOCOL_MAX_BUFFERS 65536
#define PROTOCOL_MAX_PROGRAMS 4096
#define PROTOCOL_MAX_KERNELS 65536
#define PROTOCOL_MAX_FOLDERS 32
#define PROTOCOL_MAX_GROUPS 256
#define PROTOCOL_MAX_FDS (1 + PROTOCOL_MAX_FOLDERS)
#define PROTOCOL_MAX_TABLES 16

enum message_type {
	MESSAGE_HELLO = 1, /* the library's highest version, and in reply the session's */
	MESSAGE_ERROR = 2, /* perhaps with a log */
	MESSAGE_DONE = 3,

	/* A session: the library and the supervisor. */
	MESSAGE_LIST = 4,
	MESSAGE_STATUS = 5,
	MESSAGE_SNAPSHOT = 6, /* with its tables */
	MESSAGE_SUBSCRIBE = 7,
	MESSAGE_STREAM = 8, /* with a socket that carries EVENTs */
	MESSAGE_EVENT = 9,
	MESSAGE_OPEN = 10,
	MESSAGE_GRANT = 11, /* with enum grant_fd */

	/* A tether: the same two, about one worker. An ERROR comes back when the worker is lost. */
	MESSAGE_WATCH = 12,

	/* The library and its worker. */
	MESSAGE_ATTACH = 13, /* with enum attach_fd */
	MESSAGE_QUEUE_START = 14,
	MESSAGE_BUFFER_NEW = 15, /* with the memfd of a shared one */
	MESSAGE_BUFFER = 16,
	MESSAGE_BUFFER_PINNED = 17,
	MESSAGE_BUFFER_FREE = 18,
	MESSAGE_MEMORY_GET = 19,
	MESSAGE_MEMORY = 20,
	MESSAGE_FIT = 21, /* with a bundle, then its include folders */
	MESSAGE_BUILD = 22, /* the same */
	MESSAGE_PROGRESS = 23,
	MESSAGE_PROGRAM = 24, /* perhaps with a log */
	MESSAGE_KERNEL_FIND = 25,
	MESSAGE_KERNEL = 26,

	/* The supervisor and a worker. An ERROR that nobody asked for is the worker's last word. */
	MESSAGE_SETUP = 27,
	MESSAGE_PROBE = 28,
	MESSAGE_DEVICE = 29,
	MESSAGE_START = 30,
	MESSAGE_SERVE = 31, /* with enum serve_fd */
	MESSAGE_CHARGE = 32,

	/* Since version 2: from the library before its first request, and on to a worker. */
	MESSAGE_VISIBILITY = 33,

	/* Since version 2, on a session. FIGURES may come at any time, and has no reply. */
	MESSAGE_RESERVE = 34,
	MESSAGE_FIGURES = 35,

	/* The library and its worker, from version 2. */
	MESSAGE_OUTPUT = 36, /* with enum output_fd */
	MESSAGE_TYPES_GET = 37,
	MESSAGE_TYPES = 38,
	MESSAGE_VARIABLE_FIND = 39, /* answered by a BUFFER */
	MESSAGE_EXPORT = 40,
	MESSAGE_DMABUF = 41, /* with it */

	MESSAGE_TYPE_END,
};

enum grant_fd {
	GRANT_FD_WORKER,
	GRANT_FD_TETHER,
	GRANT_FD_QUEUES,
	GRANT_FD_COUNT
};
enum attach_fd {
	ATTACH_FD_WAKE,
	ATTACH_FD_NOTIFY,
	ATTACH_FD_COUNT
};
enum output_fd {
	/* What kernels print, and what the driver says. */
	OUTPUT_FD_KERNELS,
	OUTPUT_FD_DRIVER,
	OUTPUT_FD_COUNT
};
enum serve_fd {
	SERVE_FD_CLIENT,
	SERVE_FD_QUEUES,
	SERVE_FD_COUNT
};

enum list_table {
	LIST_TABLE_DEVICES,
	LIST_TABLE_DRIVERS
};
enum status_table {
	STATUS_TABLE_DAEMON,
	STATUS_TABLE_CLIENTS,
	STATUS_TABLE_WORKERS,
	STATUS_TABLE_BUFFERS,
	STATUS_TABLE_DEVICES,
	STATUS_TABLE_PAIRINGS,
	STATUS_TABLE_STREAMS,
};

/* Arrays of public structs, one after another. */
struct message_snapshot {
	struct {
		uint32_t count;
		uint32_t record_size;
	} tables[PROTOCOL_MAX_TABLES];
};

enum open_flags {
	/* The device that is the named one's hardware under the other back end. */
	OPEN_TWIN = 1 << 0,
	/* Where no device is named: the program has nothing for that back end. */
	OPEN_NO_CUDA = 1 << 1,
	OPEN_NO_OPENCL = 1 << 2,
	/* The name is a card's: its device, or else the next best for it. */
	OPEN_PAIRED = 1 << 3,
	OPEN_KNOWN_FLAGS = (1 << 4) - 1,
};

struct message_open {
	uint64_t flags; /* enum open_flags */
	/* A bit for each grant's index that has been tried. */
	uint64_t skip;
	char name[32];
};

static inline bool open_names_device(const struct message_open *open)
{
	return open->name[0] && !(open->flags & OPEN_PAIRED);
}

struct launch_limits {
	uint64_t max_groups[3];
	uint32_t max_local[3];
	uint32_t offset_alignment;
	uint32_t backend; /* enum safedma_backend */
	uint32_t reserved;
};

struct message_grant {
	uint32_t index;
	uint32_t reserved;
	struct launch_limits limits;
	/* Why a better device than this one was not chosen, if there is one. */
	char passed_over[512];
	/* Last, since it can grow. */
	struct safedma_device_info info;
};

/* As a CHARGE, it tells the supervisor what the handle now stands for: nothing, with 0 bytes. */
struct message_buffer {
	uint32_t handle;
	uint32_t kind; /* enum safedma_buffer_kind */
	uint64_t flags; /* enum safedma_buffer_flags */
	uint64_t id;
	/* To ask for a pitched buffer: the bytes of a row, and the rows. */
	uint64_t bytes;
	uint64_t rows;
	uint64_t pitch;
	char notice[160];
};

struct message_range {
	uint64_t handle;
	uint64_t offset;
	uint64_t bytes;
};

/* Among a program's flags, for a library that has sent an OUTPUT and so speaks version 2. */
#define PROGRAM_HAS_VARIABLES (1ULL << 63)

struct message_program {
	uint32_t handle;
	uint32_t form; /* enum safedma_form */
	uint64_t flags; /* enum safedma_compile_flags */
	char image[256];
	char notice[512];
};

struct message_kernel_find {
	uint32_t program;
	char name[1020];
};

struct message_kernel {
	uint32_t handle;
	uint32_t reserved;
	struct backend_kernel_info info;
};

struct message_reserve {
	uint64_t worker_id;
	/* 0 gives one reservation back. */
	uint64_t wanted;
};

struct credentials {
	uint32_t uid;
	uint32_t gid;
	uint32_t group_count;
	uint32_t groups[PROTOCOL_MAX_GROUPS];
};

enum setup_flags {
	SETUP_CONFINE = 1 << 0,
	SETUP_SWITCH_USER = 1 << 1,
};

struct message_setup {
	uint32_t version;
	uint32_t flags; /* enum setup_flags */
	struct backend_driver driver;
	struct credentials credentials;
	uint32_t reserved;
	/* In bytes; 0 for the default. */
	uint64_t cache_limit;
	char cache_folder[1024];
};

#define MESSAGE_MAX_BODY_BYTES 3072

struct message {
	/* Not on the wire. A received message owns them until they are taken. */
	int fds[PROTOCOL_MAX_FDS];
	uint32_t fd_count;

	uint32_t type; /* enum message_type */
	uint32_t zero;
	union {
		/* HELLO's version, START's ordinal, a queue's index or a handle. */
		uint64_t number;
		struct error_record error;
		struct message_snapshot snapshot;
		struct safedma_daemon_event event;
		struct message_open open;
		struct message_grant grant;
		struct message_buffer buffer;
		struct message_range range;
		struct safedma_memory_info memory;
		char step[256];
		struct message_program program;
		struct message_kernel_find kernel_find;
		struct message_kernel kernel;
		struct backend_kernel_types types;
		struct message_setup setup;
		struct backend_device_info device;
		struct visibility visibility;
		struct message_reserve reserve;
		struct safedma_stream_info figures;
		char room[MESSAGE_MAX_BODY_BYTES];
	};
};

#define MESSAGE_MAX_BYTES (sizeof(struct message) - offsetof(struct message, type))

/* The bytes on the wire, from @message->type on, and how many of the last are unused room. */
size_t message_wire_size(const struct message *message);
size_t message_room(const struct message *message);

/*
 * Fills @message, except for its descriptors, from a packet that came with @fd_count of them. After
 * it every string is terminated and every count is within its array. It does no I/O.
 */
__must_check int message_parse(struct message *message, const void *bytes, size_t size,
			       size_t fd_count);

static inline enum safedma_backend backend_public(enum backend_type type)
{
	return type == BACKEND_CUDA ? SAFEDMA_BACKEND_CUDA : SAFEDMA_BACKEND_OPENCL;
}

/* Starts an EPROTO error. */
int protocol_error(const char *format, ...) __printf(1, 2);

#endif
