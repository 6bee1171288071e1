// SPDX-License-Identifier: MIT
/* The rows that run Canny, beside NPP. */
#include <safedma/canny.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/npp.h"
#include "common/error.h"

#define FRAMES_PER_SAMPLE 128
#define LOW 50
#define HIGH 100

struct format {
	int width, height;
	/* FNV-1a of the edges that OpenCV finds in the picture. */
	uint32_t digest;
};

static const struct format full_hd = { 1920, 1080, 0xf5266d16 };
static const struct format ultra_hd = { 3840, 2160, 0x076787aa };

struct edges {
	const struct format *format;
	size_t bytes;
	uint64_t frames;
	/* Frames stay on the device, and a sample waits only for its last. */
	bool on_device;
	struct safedma_device *device;
	struct safedma_canny *canny;
	struct safedma_canny_frame frame;
	struct npp_canny *npp;
	/* From malloc(). They also carry our picture in and our result out, outside the timing. */
	uint8_t *picture;
	uint8_t *result;
};

static int edges_prepare(void *context, bool checked)
{
	struct edges *edges = context;

	if (!checked)
		return 0;
	memset(edges->result, 1, edges->bytes);
	return safedma_buffer_write(edges->frame.out, 0, edges->result, edges->bytes);
}

static int ours_work(void *context)
{
	struct edges *edges = context;
	struct safedma_queue *queue = safedma_device_queue(edges->device);
	int ret = 0;

	for (uint64_t left = edges->frames; !ret && left--;) {
		ret = safedma_queue_canny(queue, edges->canny, &edges->frame, NULL);
		if (!ret && (!edges->on_device || !left))
			ret = safedma_queue_wait(queue, SAFEDMA_FOREVER);
	}
	return ret;
}

static int ours_finish(void *context, bool checked)
{
	struct edges *edges = context;
	uint32_t digest = 2166136261U;
	int ret;

	if (!checked)
		return 0;
	ret = safedma_buffer_read(edges->frame.out, 0, edges->result, edges->bytes);
	for (size_t i = 0; i < edges->bytes; i++)
		digest = (digest ^ edges->result[i]) * 16777619U;
	if (!ret && digest != edges->format->digest)
		ret = error_set(EBADMSG, "the edges are not those that OpenCV finds");
	return ret;
}

static int peer_work(void *context)
{
	struct edges *edges = context;
	int ret = 0;

	for (uint64_t i = 0; !ret && i < edges->frames; i++) {
		if (!edges->on_device)
			ret = npp_canny_upload(edges->npp, edges->picture);
		ret = ret ?: npp_canny_detect(edges->npp, LOW, HIGH);
		if (!ret && !edges->on_device)
			ret = npp_canny_download(edges->npp, edges->result);
	}
	return ret ?: npp_canny_wait();
}

/* NPP's rules differ from OpenCV's, so only the form of its result can be checked. */
static int peer_finish(void *context, bool checked)
{
	struct edges *edges = context;
	int ret = checked && edges->on_device ? npp_canny_download(edges->npp, edges->result) : 0;

	if (ret || !checked)
		return ret;
	for (size_t i = 0; i < edges->bytes; i++) {
		if (edges->result[i] && edges->result[i] != UINT8_MAX)
			return bench_wrong_result(i);
	}
	return memchr(edges->result, UINT8_MAX, edges->bytes) ? 0 : error_set(EBADMSG, "no edges");
}

static __must_check int edges_draw(struct edges *edges)
{
	edges->picture = malloc(edges->bytes);
	edges->result = malloc(edges->bytes);
	if (!edges->picture || !edges->result)
		return error_no_memory();
	for (int y = 0; y < edges->format->height; y++) {
		for (int x = 0; x < edges->format->width; x++)
			edges->picture[y * edges->format->width + x] = (x * x + 3 * y * y) >> 7;
	}
	return npp_canny_upload(edges->npp, edges->picture) ?:
		       safedma_buffer_write(edges->frame.in, 0, edges->picture, edges->bytes);
}

static __must_check int edges_init(struct edges *edges, struct bench *bench)
{
	int (*buffer_new)(struct safedma_device *, uint64_t, struct safedma_buffer **) =
		edges->on_device ? safedma_buffer_new_resident : job_buffer_new_shared;
	const struct format *format = edges->format;
	struct safedma_program *program = NULL;
	int ret;

	if (bench->device.backend != SAFEDMA_BACKEND_CUDA && !*bench->device.same_as)
		return bench_skip("its peer, NPP, needs an NVIDIA GPU");
	ret = npp_canny_new(bench->device.bus_address, format->width, format->height, &edges->npp);
	ret = ret ?: safedma_canny_program(&program);
	ret = ret   ?:
		      job_device_open_in(bench->session, &bench->options, program, &edges->device,
					 NULL);
	ret = ret   ?:
		      safedma_canny_new(edges->device, program, format->width, format->height,
					&edges->canny);
	ret = ret ?: buffer_new(edges->device, edges->bytes, &edges->frame.in);
	ret = ret ?: buffer_new(edges->device, edges->bytes, &edges->frame.out);
	safedma_program_free(program);
	return ret ?: edges_draw(edges);
}

static int edges_compare(struct bench *bench, const struct format *format, bool on_device)
{
	struct edges edges = {
		.format = format,
		.bytes = (size_t)format->width * format->height,
		.frames = bench_scale(bench, FRAMES_PER_SAMPLE),
		.on_device = on_device,
		.frame = { .size = sizeof(edges.frame), .low = LOW, .high = HIGH },
	};
	const struct bench_side sides[] = {
		{ NULL, &edges, edges_prepare, ours_work, ours_finish },
		{ on_device ? "NPP" : "NPP with malloc and cudaMemcpy", &edges, edges_prepare,
		  peer_work, peer_finish },
	};
	int ret = edges_init(&edges, bench);

	ret = ret ?: bench_compare(bench, sides, ARRAY_SIZE(sides), edges.frames);
	safedma_canny_free(edges.canny);
	safedma_device_close(edges.device);
	npp_canny_free(edges.npp);
	free(edges.picture);
	free(edges.result);
	return ret;
}

#define EDGES_ROW(id, row_name, row_summary, format, on_device, row_target) \
	static int id##_run(struct bench *bench)                            \
	{                                                                   \
		return edges_compare(bench, &(format), on_device);          \
	}                                                                   \
	static const struct bench_row id = {                                \
		.name = (row_name),                                         \
		.summary = (row_summary),                                   \
		.unit = BENCH_MS,                                           \
		.target = (row_target),                                     \
		.needs_device = true,                                       \
		.run = id##_run,                                            \
	};                                                                  \
	BENCH_REGISTER(id)

EDGES_ROW(hd_row, "canny-1080p", "one frame, host to host, against NPP", full_hd, false, 0.5);
EDGES_ROW(hd_device_row, "canny-1080p-device", "the same on the device alone", full_hd, true, 0);
EDGES_ROW(uhd_row, "canny-4k", "one frame, host to host, against NPP", ultra_hd, false, 0);
EDGES_ROW(uhd_device_row, "canny-4k-device", "the same on the device alone", ultra_hd, true, 0);
