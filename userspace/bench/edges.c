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
	uint8_t (*pixel)(uint32_t x, uint32_t y, uint32_t width);
	/* FNV-1a of the edges that OpenCV finds in the picture. */
	uint32_t digest;
};

static uint8_t rings_pixel(uint32_t x, uint32_t y, uint32_t width __maybe_unused)
{
	return (uint8_t)((x * x + 3 * y * y) >> 7);
}

/* Weak pixels all over that lead nowhere, so that nearly all of our output is sent twice. */
static uint8_t noise_pixel(uint32_t x, uint32_t y, uint32_t width)
{
	uint32_t hash = (y * width + x + 1) * 2654435761U;

	return (uint8_t)(((hash ^ hash >> 15) * 2654435761U >> 16) % 24);
}

static const struct format full_hd = { 1920, 1080, rings_pixel, 0xf5266d16 };
static const struct format full_hd_noise = { 1920, 1080, noise_pixel, 0x4b2e3189 };
static const struct format ultra_hd = { 3840, 2160, rings_pixel, 0x076787aa };

/* Where the peer's frames lie. Ours lie on the device too, or else in shared buffers. */
enum frame_place {
	IN_PINNED_MEMORY,
	IN_PLAIN_MEMORY,
	/* There a sample waits only for its last frame. */
	ON_DEVICE,
};

struct edges {
	const struct format *format;
	size_t bytes;
	uint64_t frames;
	enum frame_place place;
	struct safedma_device *device;
	struct safedma_canny *canny;
	struct safedma_canny_frame frame;
	struct npp_canny *npp;
	/* From malloc(). They also carry our picture in and our result out, outside the timing. */
	uint8_t *picture;
	uint8_t *result;
};

static uint8_t *peer_result(const struct edges *edges)
{
	return edges->place == IN_PLAIN_MEMORY ? edges->result : npp_canny_pinned_edges(edges->npp);
}

static int edges_prepare(void *context, bool checked)
{
	struct edges *edges = context;

	if (!checked)
		return 0;
	memset(peer_result(edges), 1, edges->bytes);
	return safedma_buffer_write(edges->frame.out, 0, peer_result(edges), edges->bytes);
}

static int ours_work(void *context)
{
	struct edges *edges = context;
	struct safedma_queue *queue = safedma_device_queue(edges->device);
	int ret = 0;

	for (uint64_t left = edges->frames; !ret && left--;) {
		ret = safedma_queue_canny(queue, edges->canny, &edges->frame, NULL);
		if (!ret && (edges->place != ON_DEVICE || !left))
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

static __must_check int peer_detect(const struct edges *edges, bool writes_in_place)
{
	const uint8_t *picture = edges->place == IN_PLAIN_MEMORY ?
					 edges->picture :
					 npp_canny_pinned_picture(edges->npp);
	bool on_host = edges->place != ON_DEVICE;
	int ret = 0;

	for (uint64_t left = edges->frames; !ret && left--;) {
		if (on_host)
			ret = npp_canny_upload(edges->npp, picture);
		ret = ret   ?:
			      npp_canny_detect(edges->npp, LOW, HIGH,
					       writes_in_place ? peer_result(edges) : NULL);
		if (!ret && on_host && !writes_in_place)
			ret = npp_canny_download(edges->npp, peer_result(edges));
		if (!ret && (on_host || !left))
			ret = npp_canny_wait(edges->npp);
	}
	return ret;
}

static int peer_work(void *context)
{
	return peer_detect(context, false);
}

static int peer_work_in_place(void *context)
{
	return peer_detect(context, true);
}

/* NPP's rules differ from OpenCV's, so only the form of its result can be checked. */
static int peer_finish(void *context, bool checked)
{
	struct edges *edges = context;
	uint8_t *result = peer_result(edges);
	int ret = 0;

	if (checked && edges->place == ON_DEVICE)
		ret = npp_canny_download(edges->npp, result) ?: npp_canny_wait(edges->npp);
	if (ret || !checked)
		return ret;
	for (size_t i = 0; i < edges->bytes; i++) {
		if (result[i] && result[i] != UINT8_MAX)
			return bench_wrong_result(i);
	}
	return memchr(result, UINT8_MAX, edges->bytes) ? 0 : error_set(EBADMSG, "no edges");
}

static __must_check int edges_draw(struct edges *edges)
{
	uint32_t width = edges->format->width;

	edges->picture = malloc(edges->bytes);
	edges->result = malloc(edges->bytes);
	if (!edges->picture || !edges->result)
		return error_no_memory();
	for (uint32_t i = 0; i < edges->bytes; i++)
		edges->picture[i] = edges->format->pixel(i % width, i / width, width);
	memcpy(npp_canny_pinned_picture(edges->npp), edges->picture, edges->bytes);
	return npp_canny_upload(edges->npp, edges->picture) ?:
		       safedma_buffer_write(edges->frame.in, 0, edges->picture, edges->bytes);
}

static __must_check int edges_init(struct edges *edges, struct bench *bench)
{
	int (*buffer_new)(struct safedma_device *, uint64_t, struct safedma_buffer **) =
		edges->place == ON_DEVICE ? safedma_buffer_new_resident : job_buffer_new_shared;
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

static int edges_compare(struct bench *bench, const struct format *format, enum frame_place place)
{
	static const char *const peers[] = {
		[IN_PINNED_MEMORY] = "NPP on pinned memory",
		[IN_PLAIN_MEMORY] = "NPP on malloc memory",
		[ON_DEVICE] = "NPP",
	};
	struct edges edges = {
		.format = format,
		.bytes = (size_t)format->width * format->height,
		.frames = bench_scale(bench, FRAMES_PER_SAMPLE),
		.place = place,
		.frame = { .size = sizeof(edges.frame), .low = LOW, .high = HIGH },
	};
	const struct bench_side sides[] = {
		{ NULL, &edges, edges_prepare, ours_work, ours_finish },
		{ peers[place], &edges, edges_prepare, peer_work, peer_finish },
		{ "NPP writing pinned memory in place", &edges, edges_prepare, peer_work_in_place,
		  peer_finish },
	};
	int ret = edges_init(&edges, bench);

	ret = ret   ?:
		      bench_compare(bench, sides, ARRAY_SIZE(sides) - (place != IN_PINNED_MEMORY),
				    edges.frames);
	safedma_canny_free(edges.canny);
	safedma_device_close(edges.device);
	npp_canny_free(edges.npp);
	free(edges.picture);
	free(edges.result);
	return ret;
}

#define EDGES_ROW(id, name, summary, format, place, target) \
	BENCH_DEVICE_ROW(id, name, summary, target, edges_compare(bench, &(format), place))

EDGES_ROW(hd_row, "canny-1080p", "one frame, host to host, against NPP on pinned memory", full_hd,
	  IN_PINNED_MEMORY, 0.8);
EDGES_ROW(hd_device_row, "canny-1080p-device", "the same on the device alone", full_hd, ON_DEVICE,
	  0);
EDGES_ROW(hd_noise_row, "canny-1080p-noise", "host to host, for a picture of faint noise",
	  full_hd_noise, IN_PINNED_MEMORY, 0);
EDGES_ROW(hd_plain_row, "canny-1080p-plain", "host to host, against NPP on malloc memory", full_hd,
	  IN_PLAIN_MEMORY, 0.5);
EDGES_ROW(uhd_row, "canny-4k", "one frame, host to host, against NPP on pinned memory", ultra_hd,
	  IN_PINNED_MEMORY, 0.8);
EDGES_ROW(uhd_device_row, "canny-4k-device", "the same on the device alone", ultra_hd, ON_DEVICE,
	  0);
