/* SPDX-License-Identifier: MIT */
/*
 * An open device and what it owns. The library is the keeper of all that must outlive a worker:
 * each object notes the generation of the worker that knows it, and is made known to a newer one
 * when it is next used.
 */
#ifndef LIB_COMPUTE_OBJECTS_H
#define LIB_COMPUTE_OBJECTS_H

#include <sys/queue.h>

#include "lib/compute/session.h"
#include "protocol/memfd.h"
#include "protocol/queues.h"

/* The hold on one worker. */
struct tether {
	/* NULL while there is no worker. */
	struct shared_queues *shared;
	int worker;
	int supervisor;
	/* Counts workers from 1. */
	uint64_t generation;
	/* Why the last one was lost. */
	struct error_record loss;
	/* A memfd that is the worker's stderr, or -1, and how much of it has been passed on. */
	int driver_log;
	off_t driver_log_read;
};

struct safedma_job {
	LIST_ENTRY(safedma_job) link;
	struct safedma_queue *queue;
	uint64_t number;
	uint64_t epoch;
	uint64_t device_ns;
	bool done;
	bool failed;
	/* NULL if there was no memory for it. */
	struct error_record *error;
};

/* What the library keeps of a job that has been submitted and not yet collected. */
struct pending_job {
	uint64_t epoch;
	struct safedma_job *handle;
	struct gate *gate;
};

struct safedma_queue {
	struct safedma_device *device;
	unsigned int index;
	bool in_use;
	uint64_t flags;
	uint64_t timeout_ns;
	uint64_t generation;
	/* Both start again with each worker. */
	uint64_t submitted;
	uint64_t collected;
	/* Reporting a failure starts a new epoch, so one is unreported while these two are equal. */
	uint64_t epoch;
	uint64_t failed_epoch;
	struct error_record failure;
	/* Takes the jobs in the worker's place, while it is not NULL. */
	struct queue_recorder *recorder;
	struct pending_job pending[QUEUE_SLOTS];
};

struct safedma_buffer {
	LIST_ENTRY(safedma_buffer) link;
	struct safedma_device *device;
	enum safedma_buffer_kind kind;
	uint64_t flags;
	uint64_t id;
	uint64_t bytes;
	uint64_t pitch;
	void *data;
	uint64_t generation;
	uint32_t handle;
	/* The last job on each queue that uses it. */
	uint64_t last_use[SAFEDMA_MAX_QUEUES];

	/* Of a shared buffer; is_chunks if it is the one that staging goes through. */
	int fd;
	struct memfd_map map;
	struct safedma_region *region;
	bool region_is_lent;
	bool is_chunks;
	/* It is pinned only a part at a time, and perhaps has no huge pages. */
	bool is_in_parts;
	bool has_small_pages;
	char notice[sizeof(((struct message_buffer *)NULL)->notice)];
};

/* A program as one device has compiled it. */
struct compiled {
	LIST_ENTRY(compiled) link;
	struct safedma_program *program;
	/* Of a copy that was made for one instance of a template: the original. */
	const struct compiled *original;
	uint64_t generation;
	uint32_t handle;
	uint64_t timeout_ns;
	bool has_variables;
	struct safedma_compile_report report;
	char *log;
};

struct safedma_kernel {
	LIST_ENTRY(safedma_kernel) link;
	struct safedma_device *device;
	struct compiled *compiled;
	uint64_t generation;
	uint32_t handle;
	struct backend_kernel_info info;
	struct backend_kernel_types types;
	char name[];
};

struct safedma_device {
	struct safedma_session *session;
	struct safedma_device_info info;
	struct launch_limits limits;
	char notice[1024];
	bool changed_backend;
	uint64_t spin_ns;

	struct tether tether;
	/* Eventfds that the worker signals: for our own waits, and for the application's poll(). */
	int wake_fd;
	int notify_fd;
	/* An epoll set of notify_fd and the tether, once the application has asked for it. */
	int poll_fd;
	/* Where kernels print to. */
	int output_fd;

	struct safedma_queue queues[SAFEDMA_MAX_QUEUES];
	LIST_HEAD(, safedma_job) jobs;
	LIST_HEAD(, safedma_buffer) buffers;
	LIST_HEAD(, compiled) programs;
	LIST_HEAD(, safedma_kernel) kernels;
	uint64_t last_buffer_id;
	struct safedma_buffer *chunks;
	uint64_t staged_bytes;
};

#endif
