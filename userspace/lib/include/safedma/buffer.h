/* SPDX-License-Identifier: MIT */
/* Memory that jobs work on: safedma_buffer(3). */
#ifndef SAFEDMA_BUFFER_H
#define SAFEDMA_BUFFER_H

#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

struct safedma_buffer;
struct safedma_device;
struct safedma_region;

enum safedma_buffer_kind {
	/* Host memory that the device reaches with no CPU copy: by copies, or in place by kernels. */
	SAFEDMA_BUFFER_SHARED = 1,
	/* The caller's own memory, which the library copies through shared chunks. For copies only. */
	SAFEDMA_BUFFER_STAGED = 2,
	/* The device's own memory. */
	SAFEDMA_BUFFER_RESIDENT = 3,
};

enum safedma_buffer_flags {
	/* A shared buffer that the module has pinned as a region. */
	SAFEDMA_BUFFER_IS_REGION = 1 << 0,
	/* A shared buffer that the driver would not register, so that it stages each use itself. */
	SAFEDMA_BUFFER_IS_UNREGISTERED = 1 << 1,
	/* A resident buffer that went with its worker. Free it and make another. */
	SAFEDMA_BUFFER_IS_LOST = 1 << 2,
	/* A resident buffer that safedma_buffer_export() takes. */
	SAFEDMA_BUFFER_IS_EXPORTABLE = 1 << 3,
};

struct safedma_buffer_info {
	uint32_t size;
	uint32_t kind; /* enum safedma_buffer_kind */
	uint64_t flags; /* enum safedma_buffer_flags */
	/* Its number within the device, as messages and the daemon's status give it. */
	uint64_t id;
	uint64_t bytes;
	uint64_t pitch;
	/* What the driver stages of an unregistered buffer, and why; otherwise empty. */
	char notice[160];
};

/* Page-aligned and zeroed. Leave the bytes that an unfinished job uses alone. */
SAFEDMA_MUST_CHECK int safedma_buffer_new_shared(struct safedma_device *device, uint64_t bytes,
						 struct safedma_buffer **buffer);

/* Wraps @data, which must outlive the buffer, and may be read-only if it is only copied from. */
SAFEDMA_MUST_CHECK int safedma_buffer_new_staged(struct safedma_device *device, void *data,
						 uint64_t bytes, struct safedma_buffer **buffer);

/* The first contents of these two are undefined. A pitched one has rows that suit the device. */
SAFEDMA_MUST_CHECK int safedma_buffer_new_resident(struct safedma_device *device, uint64_t bytes,
						   struct safedma_buffer **buffer);
SAFEDMA_MUST_CHECK int safedma_buffer_new_pitched(struct safedma_device *device, uint64_t row_bytes,
						  uint64_t rows, struct safedma_buffer **buffer);

/* Of the start and the length of a range that is exported. */
#define SAFEDMA_EXPORT_ALIGNMENT 65536

/* A resident buffer on a device with SAFEDMA_DEVICE_EXPORTS. Its size is rounded up to 2 MiB. */
SAFEDMA_MUST_CHECK int safedma_buffer_new_exportable(struct safedma_device *device, uint64_t bytes,
						     struct safedma_buffer **buffer);

/* Returns a new dma-buf of a range of such a buffer, or a negative errno. */
SAFEDMA_MUST_CHECK int safedma_buffer_export(struct safedma_buffer *buffer, uint64_t offset,
					     uint64_t bytes);

/* Waits for the jobs that use the buffer. Their outcome is still there to be waited for. */
void safedma_buffer_free(struct safedma_buffer *buffer);

/* NULL for a resident buffer. */
void *safedma_buffer_data(const struct safedma_buffer *buffer);
uint64_t safedma_buffer_size(const struct safedma_buffer *buffer);
/* Bytes from one row to the next; 0 unless pitched. */
uint64_t safedma_buffer_pitch(const struct safedma_buffer *buffer);
SAFEDMA_MUST_CHECK int safedma_buffer_get_info(const struct safedma_buffer *buffer,
					       struct safedma_buffer_info *info);

/* Copy between any buffer and plain memory, on the device's own queue, and wait for that queue. */
SAFEDMA_MUST_CHECK int safedma_buffer_write(struct safedma_buffer *buffer, uint64_t offset,
					    const void *data, uint64_t bytes);
SAFEDMA_MUST_CHECK int safedma_buffer_read(struct safedma_buffer *buffer, uint64_t offset,
					   void *data, uint64_t bytes);

/*
 * The region that covers a shared buffer, for a card's transfers and rings (<safedma/card.h>). It
 * is pinned now if it was not yet, and the buffer owns it.
 */
SAFEDMA_MUST_CHECK int safedma_buffer_region(struct safedma_buffer *buffer,
					     struct safedma_region **region);

enum safedma_memory_flags {
	/* The pool figures are the driver's. Otherwise they are safedma's own count. */
	SAFEDMA_MEMORY_FROM_DRIVER = 1 << 0,
};

struct safedma_memory_info {
	uint32_t size;
	uint32_t flags; /* enum safedma_memory_flags */
	/* The whole device. */
	uint64_t total_bytes;
	uint64_t free_bytes;
	/* This open device's buffers. */
	uint64_t resident_bytes;
	uint64_t shared_bytes;
	/* What its worker holds of the device's memory, what it uses of that, and the most it used. */
	uint64_t pool_reserved_bytes;
	uint64_t pool_used_bytes;
	uint64_t pool_peak_bytes;
	/* All that has gone through staging. */
	uint64_t staged_bytes;
};

SAFEDMA_MUST_CHECK int safedma_device_get_memory(struct safedma_device *device,
						 struct safedma_memory_info *info);

SAFEDMA_END_DECLS

#endif
