// SPDX-License-Identifier: MIT
#include "bench/npp.h"

#include "bench/engine.h"
#include "common/error.h"

#define NEWEST_TOOLKIT 13
#define OLDEST_TOOLKIT 11

/* From the toolkit's headers, which the build does not need. */
#define CUDA_STREAM_NON_BLOCKING 1
enum {
	CUDA_HOST_TO_DEVICE = 1,
	CUDA_DEVICE_TO_HOST = 2
};
enum {
	CUDA_THREADS_PER_BLOCK = 1,
	CUDA_SHARED_PER_BLOCK = 8,
	CUDA_PROCESSORS = 16,
	CUDA_THREADS_PER_PROCESSOR = 39,
	CUDA_MAJOR = 75,
	CUDA_MINOR = 76,
};
enum {
	NPP_SOBEL = 0,
	NPP_NORM_L1 = 1,
	NPP_BORDER_REPLICATE = 2,
	NPP_MASK_3_X_3 = 200
};

struct npp_pair {
	int x, y;
};

struct npp_context {
	void *stream;
	int device, processors, threads_per_processor, threads_per_block;
	size_t shared_per_block;
	int major, minor;
	unsigned int stream_flags;
	int reserved;
};

#define RUNTIME_CALLS(CALL)                                              \
	CALL(cudaDeviceGetByPCIBusId, int *, const char *)               \
	CALL(cudaSetDevice, int)                                         \
	CALL(cudaDeviceGetAttribute, int *, int, int)                    \
	CALL(cudaMalloc, void **, size_t)                                \
	CALL(cudaFree, void *)                                           \
	CALL(cudaMallocHost, void **, size_t)                            \
	CALL(cudaFreeHost, void *)                                       \
	CALL(cudaStreamCreateWithFlags, void **, unsigned int)           \
	CALL(cudaStreamDestroy, void *)                                  \
	CALL(cudaMemcpyAsync, void *, const void *, size_t, int, void *) \
	CALL(cudaStreamSynchronize, void *)

#define FILTER_CALLS(CALL)                                                                        \
	CALL(nppiFilterCannyBorderGetBufferSize, struct npp_pair, int *)                          \
	CALL(nppiFilterCannyBorder_8u_C1R_Ctx, const void *, int, struct npp_pair,                \
	     struct npp_pair, void *, int, struct npp_pair, int, int, int16_t, int16_t, int, int, \
	     void *, struct npp_context)

#define NPP_MEMBER(name, ...) int (*name)(__VA_ARGS__);
#define NPP_SYMBOL(name, ...) { #name, offsetof(struct npp_calls, name) },
#define NPP_TRY(name, ...) npp_check(npp.name(__VA_ARGS__), #name)

static struct npp_calls {
	RUNTIME_CALLS(NPP_MEMBER)
	FILTER_CALLS(NPP_MEMBER)
} npp;

struct npp_canny {
	struct npp_pair size;
	size_t bytes;
	struct npp_context context;
	void *picture;
	void *edges;
	void *scratch;
	/* A picture, and then its edges. */
	void *pinned;
};

static int npp_check(int status, const char *call)
{
	return status ? error_set(EIO, "%s failed with status %d", call, status) : 0;
}

static __must_check int npp_load(void)
{
	static const struct engine_symbol runtime[] = { RUNTIME_CALLS(NPP_SYMBOL) };
	static const struct engine_symbol filters[] = { FILTER_CALLS(NPP_SYMBOL) };
	char name[32];

	for (int version = NEWEST_TOOLKIT; version >= OLDEST_TOOLKIT; version--) {
		snprintf(name, sizeof(name), "libnppif.so.%d", version);
		if (engine_library_load(name, filters, ARRAY_SIZE(filters), &npp))
			continue;
		snprintf(name, sizeof(name), "libcudart.so.%d", version);
		return engine_library_load(name, runtime, ARRAY_SIZE(runtime), &npp);
	}
	return bench_skip("NPP (libnppif) is not on the library path");
}

static __must_check int npp_context_fill(struct npp_context *context, const char *bus_address)
{
	int shared = 0;
	const struct {
		int attribute, *value;
	} wanted[] = {
		{ CUDA_PROCESSORS, &context->processors },
		{ CUDA_THREADS_PER_PROCESSOR, &context->threads_per_processor },
		{ CUDA_THREADS_PER_BLOCK, &context->threads_per_block },
		{ CUDA_SHARED_PER_BLOCK, &shared },
		{ CUDA_MAJOR, &context->major },
		{ CUDA_MINOR, &context->minor },
	};
	int ret = NPP_TRY(cudaDeviceGetByPCIBusId, &context->device, bus_address);

	ret = ret ?: NPP_TRY(cudaSetDevice, context->device);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(wanted); i++)
		ret = NPP_TRY(cudaDeviceGetAttribute, wanted[i].value, wanted[i].attribute,
			      context->device);
	context->shared_per_block = shared;
	context->stream_flags = CUDA_STREAM_NON_BLOCKING;
	return ret ?: NPP_TRY(cudaStreamCreateWithFlags, &context->stream, context->stream_flags);
}

int npp_canny_new(const char *bus_address, int width, int height, struct npp_canny **result)
{
	struct npp_canny *canny = calloc(1, sizeof(*canny));
	int scratch_bytes = 0, ret;

	*result = canny;
	if (!canny)
		return error_no_memory();
	canny->size = (struct npp_pair){ width, height };
	canny->bytes = (size_t)width * height;
	ret = npp_load() ?: npp_context_fill(&canny->context, bus_address);
	ret = ret ?: NPP_TRY(nppiFilterCannyBorderGetBufferSize, canny->size, &scratch_bytes);
	ret = ret ?: NPP_TRY(cudaMalloc, &canny->picture, canny->bytes);
	ret = ret ?: NPP_TRY(cudaMalloc, &canny->edges, canny->bytes);
	ret = ret ?: NPP_TRY(cudaMallocHost, &canny->pinned, 2 * canny->bytes);
	return ret ?: NPP_TRY(cudaMalloc, &canny->scratch, scratch_bytes);
}

void npp_canny_free(struct npp_canny *canny)
{
	if (canny && canny->context.stream) {
		npp.cudaStreamDestroy(canny->context.stream);
		npp.cudaFreeHost(canny->pinned);
		npp.cudaFree(canny->scratch);
		npp.cudaFree(canny->edges);
		npp.cudaFree(canny->picture);
	}
	free(canny);
}

uint8_t *npp_canny_pinned_picture(const struct npp_canny *canny)
{
	return canny->pinned;
}

uint8_t *npp_canny_pinned_edges(const struct npp_canny *canny)
{
	return (uint8_t *)canny->pinned + canny->bytes;
}

int npp_canny_upload(struct npp_canny *canny, const uint8_t *picture)
{
	return NPP_TRY(cudaMemcpyAsync, canny->picture, picture, canny->bytes, CUDA_HOST_TO_DEVICE,
		       canny->context.stream);
}

int npp_canny_detect(struct npp_canny *canny, int16_t low, int16_t high, uint8_t *edges)
{
	const struct npp_pair origin = { 0, 0 };

	return NPP_TRY(nppiFilterCannyBorder_8u_C1R_Ctx, canny->picture, canny->size.x, canny->size,
		       origin, edges ?: canny->edges, canny->size.x, canny->size, NPP_SOBEL,
		       NPP_MASK_3_X_3, low, high, NPP_NORM_L1, NPP_BORDER_REPLICATE, canny->scratch,
		       canny->context);
}

int npp_canny_download(struct npp_canny *canny, uint8_t *edges)
{
	return NPP_TRY(cudaMemcpyAsync, edges, canny->edges, canny->bytes, CUDA_DEVICE_TO_HOST,
		       canny->context.stream);
}

int npp_canny_wait(const struct npp_canny *canny)
{
	return NPP_TRY(cudaStreamSynchronize, canny->context.stream);
}
