// SPDX-License-Identifier: MIT
#include <sys/mman.h>

#include "worker/backend/ops.h"

#define SELF_TEST_BYTES (64 * KIB)
#define SELF_TEST_FILL 0xa5

static const struct backend_ops *driver_ops(const struct backend_driver *driver)
{
	if (driver->type == BACKEND_OPENCL)
		return &opencl_ops;
#ifdef HAVE_CUDA
	return &cuda_ops;
#else
	error_set(ENOTSUP, "this safedma was built without the CUDA toolkit");
	error_remedy(
		"NVIDIA cards are used through OpenCL; for CUDA, install the toolkit and build again");
	return NULL;
#endif
}

int backend_driver_probe(const struct backend_driver *driver, struct backend_device_info *devices,
			 size_t capacity)
{
	const struct backend_ops *ops = driver_ops(driver);

	return ops ? ops->probe(driver, devices, capacity) : -ENOTSUP;
}

int backend_device_open(const struct backend_driver *driver, uint32_t ordinal,
			struct backend_device **out)
{
	const struct backend_ops *ops = driver_ops(driver);
	struct backend_device *device;
	int ret;

	if (!ops)
		return -ENOTSUP;
	device = calloc(1, sizeof(*device));
	if (!device)
		return error_no_memory();
	device->ops = ops;
	pthread_mutex_init(&device->lock, NULL);
	ret = ops->open(device, driver, ordinal);
	if (ret) {
		free(device);
		return ret == -EBUSY ? error_figures(SAFEDMA_CODE_DEVICE_IN_USE, 0, 0) : ret;
	}
	*out = device;
	return 0;
}

const struct backend_device_info *backend_device_info(const struct backend_device *device)
{
	return &device->info;
}

bool backend_device_lost(const struct backend_device *device)
{
	return device->lost;
}

int backend_device_lose(struct backend_device *device)
{
	device->lost = true;
	error_figures(SAFEDMA_CODE_WORKER_LOST, 0, 0);
	return error_remedy("check the kernel's indices against the sizes of its buffers");
}

void backend_device_statistics(struct backend_device *device, struct backend_statistics *out)
{
	pthread_mutex_lock(&device->lock);
	*out = (struct backend_statistics){
		.used = device->used,
		.used_peak = device->used_peak,
		.reserved = device->used,
		.free = device->info.memory_size - MIN(device->used, device->info.memory_size),
	};
	pthread_mutex_unlock(&device->lock);
	if (device->ops->statistics)
		device->ops->statistics(device, out);
}

/* Uploads the first half of @host, fills a half of that on the device, and downloads it behind. */
static int self_test_run(struct backend_queue *queue, struct backend_marker *marker,
			 struct backend_memory *host, struct backend_memory *memory)
{
	const struct backend_copy upload = {
		.to = { memory }, .from = { host }, .width = SELF_TEST_BYTES, .height = 1
	};
	const struct backend_copy download = { .to = { host, SELF_TEST_BYTES },
					       .from = { memory },
					       .width = SELF_TEST_BYTES,
					       .height = 1 };

	return backend_queue_copy(queue, &upload)						 ?:
		       backend_queue_fill(queue, memory, 0, SELF_TEST_BYTES / 2, SELF_TEST_FILL) ?:
		       backend_queue_copy(queue, &download)					 ?:
		       backend_queue_mark(queue, marker)					 ?:
		       backend_marker_wait(marker);
}

static int self_test_check(const uint8_t *bytes)
{
	for (size_t i = 0; i < SELF_TEST_BYTES; i++) {
		uint8_t expected = i < SELF_TEST_BYTES / 2 ? SELF_TEST_FILL : bytes[i];

		if (bytes[SELF_TEST_BYTES + i] == expected)
			continue;
		error_set(EIO, "byte %zu came back as %#x, not %#x", i, bytes[SELF_TEST_BYTES + i],
			  expected);
		return error_remedy("look for the device's faults in the kernel's log (dmesg)");
	}
	return 0;
}

static int self_test(struct backend_device *device)
{
	uint8_t *bytes = mmap(NULL, 2 * SELF_TEST_BYTES, PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct backend_memory *host = NULL, *memory = NULL;
	struct backend_marker *marker = NULL;
	struct backend_queue *queue = NULL;
	int ret;

	if (bytes == MAP_FAILED)
		return error_no_memory();
	for (size_t i = 0; i < SELF_TEST_BYTES; i++)
		bytes[i] = i % 251 + 1;
	ret = backend_memory_register(device, bytes, 2 * SELF_TEST_BYTES, &host) ?:
		      backend_memory_alloc(device, SELF_TEST_BYTES, &memory)	 ?:
		      backend_queue_create(device, &queue)			 ?:
		      backend_marker_create(device, 0, &marker)			 ?:
		      self_test_run(queue, marker, host, memory)		 ?:
		      self_test_check(bytes);
	backend_queue_free(queue);
	backend_marker_free(marker);
	backend_memory_free(memory);
	backend_memory_free(host);
	munmap(bytes, 2 * SELF_TEST_BYTES);
	return ret ? error_context("%s failed its self-test", device->info.name) : 0;
}

int backend_device_self_test(struct backend_device *device)
{
	return device->blank ? 0 : self_test(device);
}
