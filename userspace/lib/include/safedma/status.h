/* SPDX-License-Identifier: MIT */
/*
 * What the daemon is doing, and its events. Root and the daemon's own user see every client;
 * others see their own user's.
 */
#ifndef SAFEDMA_STATUS_H
#define SAFEDMA_STATUS_H

#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

struct safedma_daemon_events;
struct safedma_session;
struct safedma_status;

enum safedma_daemon_flags {
	SAFEDMA_DAEMON_PRIVATE = 1 << 0,
	/* It hears the module's events. */
	SAFEDMA_DAEMON_HEARS_MODULE = 1 << 1,
	SAFEDMA_DAEMON_ALLOWS_CONTAINERS = 1 << 2,
	/* The last reload met a bad configuration, so older settings hold. */
	SAFEDMA_DAEMON_RELOAD_REFUSED = 1 << 3,
};

struct safedma_status_daemon {
	uint32_t size;
	uint32_t pid;
	uint64_t flags; /* enum safedma_daemon_flags */
	uint64_t uptime_ns;
	uint64_t workers_started;
	uint64_t workers_lost;
	/* With those that concern no device. */
	uint64_t refusals;
	/* All that were asked for, and those of them that met a bad configuration. */
	uint64_t reloads;
	uint64_t reloads_refused;
	/* For each user; 0 is no limit. */
	uint64_t max_workers;
	uint64_t max_memory_bytes;
	uint32_t protocol;
	/* Of every user, whoever asks. */
	uint32_t all_clients;
	/* How many entries the snapshot has of each kind. */
	uint32_t client_count;
	uint32_t worker_count;
	uint32_t buffer_count;
	uint32_t device_count;
	uint32_t pairing_count;
	uint32_t reserved;
	char version[32];
	char socket[112];
	/* The file that its settings came from, or empty. */
	char configuration[256];
};

struct safedma_status_client {
	uint32_t size;
	uint32_t pid;
	uint64_t id;
	uint32_t uid;
	uint32_t reserved;
	char command[16];
};

enum safedma_worker_state {
	SAFEDMA_WORKER_STARTING = 1,
	SAFEDMA_WORKER_SPARE = 2,
	SAFEDMA_WORKER_SERVING = 3,
	SAFEDMA_WORKER_ENDING = 4,
};

struct safedma_status_worker {
	uint32_t size;
	uint32_t pid;
	uint64_t id;
	/* 0 for a spare. */
	uint64_t client_id;
	uint64_t jobs_done;
	uint64_t jobs_queued;
	uint64_t staged_bytes;
	uint32_t state; /* enum safedma_worker_state */
	uint32_t uid;
	char device[32];
};

/* A staged buffer shows as the chunks that it goes through. */
struct safedma_status_buffer {
	uint32_t size;
	uint32_t kind; /* enum safedma_buffer_kind */
	uint64_t flags; /* enum safedma_buffer_flags */
	uint64_t id;
	uint64_t worker_id;
	uint64_t bytes;
};

/* Each device that the daemon has known. The figures are of every user, whoever asks. */
struct safedma_status_device {
	uint32_t size;
	uint32_t health; /* enum safedma_health; absent for one that has left */
	/* Workers in use, and the bytes of their buffers. */
	uint32_t worker_count;
	uint32_t reserved;
	uint64_t buffer_bytes;
	/* These only grow while the daemon lives. A missed deadline loses its worker too. */
	uint64_t workers_started;
	uint64_t workers_lost;
	uint64_t deadlines_missed;
	uint64_t refusals;
	uint64_t jobs_done;
	uint64_t staged_bytes;
	char name[32];
	char model[128];
	char bus_address[32];
};

/* Why a card has its device. Of those from SWITCH on, an earlier one is nearer. */
enum safedma_pairing_basis {
	/* No device works. */
	SAFEDMA_PAIRING_NONE = 0,
	SAFEDMA_PAIRING_CONFIGURED = 1,
	/* The two share a PCIe switch, a host bridge, or a NUMA node. */
	SAFEDMA_PAIRING_SWITCH = 2,
	SAFEDMA_PAIRING_HOST_BRIDGE = 3,
	SAFEDMA_PAIRING_NODE = 4,
	SAFEDMA_PAIRING_OTHER_NODE = 5,
	/* The topology does not tell, so it is the best device. */
	SAFEDMA_PAIRING_UNKNOWN = 6,
};

enum safedma_pairing_flags {
	/* The configuration names another device, which is missing or broken. */
	SAFEDMA_PAIRING_IS_FALLBACK = 1 << 0,
	/* The device exports its memory, so streams are direct if the card can reach that. */
	SAFEDMA_PAIRING_MAY_BE_DIRECT = 1 << 1,
};

/* A card, and the device that safedma_device_open() gives for its name. */
struct safedma_status_pairing {
	uint32_t size;
	uint32_t basis; /* enum safedma_pairing_basis */
	uint64_t flags; /* enum safedma_pairing_flags */
	char card[32]; /* "card0" */
	char card_address[64];
	/* "cuda:0" and its bus address; either may be empty. */
	char device[32];
	char device_address[32];
	/* For people: "behind the same PCIe switch". */
	char reason[160];
};

/* "host-bridge" and so on. Never NULL. */
const char *safedma_pairing_basis_name(uint32_t basis);

/* Takes a snapshot. It starts no probe, and waits for none. */
SAFEDMA_MUST_CHECK int safedma_status_get(struct safedma_session *session,
					  struct safedma_status **status);
void safedma_status_free(struct safedma_status *status);

SAFEDMA_MUST_CHECK int safedma_status_get_daemon(const struct safedma_status *status,
						 struct safedma_status_daemon *daemon);
SAFEDMA_MUST_CHECK int safedma_status_get_client(const struct safedma_status *status, size_t index,
						 struct safedma_status_client *client);
SAFEDMA_MUST_CHECK int safedma_status_get_worker(const struct safedma_status *status, size_t index,
						 struct safedma_status_worker *worker);
SAFEDMA_MUST_CHECK int safedma_status_get_buffer(const struct safedma_status *status, size_t index,
						 struct safedma_status_buffer *buffer);
SAFEDMA_MUST_CHECK int safedma_status_get_device(const struct safedma_status *status, size_t index,
						 struct safedma_status_device *device);
SAFEDMA_MUST_CHECK int safedma_status_get_pairing(const struct safedma_status *status, size_t index,
						  struct safedma_status_pairing *pairing);

enum safedma_daemon_event_type {
	SAFEDMA_DAEMON_EVENT_DEVICE_FOUND = 1,
	SAFEDMA_DAEMON_EVENT_DEVICE_BROKEN = 2,
	SAFEDMA_DAEMON_EVENT_DRIVER_BROKEN = 3,
	SAFEDMA_DAEMON_EVENT_WORKER_STARTED = 4,
	SAFEDMA_DAEMON_EVENT_WORKER_ENDED = 5,
	SAFEDMA_DAEMON_EVENT_WORKER_LOST = 6,
	SAFEDMA_DAEMON_EVENT_DEADLINE = 7,
	SAFEDMA_DAEMON_EVENT_REFUSED = 8,
	/* One of the module's events, passed on. */
	SAFEDMA_DAEMON_EVENT_MODULE = 9,
	SAFEDMA_DAEMON_EVENT_DEVICE_LEFT = 10,
	/* A card has come, or has another device or another reason for it. */
	SAFEDMA_DAEMON_EVENT_PAIRED = 11,
	SAFEDMA_DAEMON_EVENT_RELOADED = 12,
	SAFEDMA_DAEMON_EVENT_RELOAD_REFUSED = 13,
};

struct safedma_daemon_event {
	uint32_t size;
	uint32_t type; /* enum safedma_daemon_event_type */
	uint64_t sequence;
	uint64_t realtime_ns;
	/* Events before this one that this listener was too slow for. */
	uint64_t dropped;
	/* As in <safedma/error.h>; zeroes where nothing failed. */
	uint64_t asked;
	uint64_t allowed;
	uint32_t code;
	int32_t errnum;
	/* The client concerned, if pid is not 0. */
	uint32_t pid;
	uint32_t uid;
	/* "cuda:0", "card0", or empty. */
	char subject[32];
	char message[512];
};

/* "worker-lost" and so on. */
const char *safedma_daemon_event_name(uint32_t type);

SAFEDMA_MUST_CHECK int safedma_daemon_events_open(struct safedma_session *session,
						  struct safedma_daemon_events **events);
void safedma_daemon_events_close(struct safedma_daemon_events *events);

/* For poll(). */
int safedma_daemon_events_fd(const struct safedma_daemon_events *events);

/* Never waits: -EAGAIN when there is none, -ENOTCONN once the daemon has ended. */
SAFEDMA_MUST_CHECK int safedma_daemon_events_read(struct safedma_daemon_events *events,
						  struct safedma_daemon_event *event);

SAFEDMA_END_DECLS

#endif
