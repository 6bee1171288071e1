// SPDX-License-Identifier: MIT
/* Checks a batch of transforms, and takes it through the passes a chunk at a time. */
#include <inttypes.h>
#include <safedma/ntt.h>

#include "common/error.h"
#include "common/ntt_element.h"
#include "common/sized.h"
#include "lib/builtin/ntt_passes.h"

/* Short transforms share their launches, up to this many elements. */
#define CHUNK_ELEMENTS (1U << 20)
/* Overlapped chunks are smaller, since the first upload and the last download overlap nothing. */
#define OVERLAPPED_ELEMENTS (1U << 17)
/* One chunk goes up and one comes down while a third is transformed. */
#define SLOTS 3

struct safedma_ntt {
	struct ntt_passes passes;
	/* Made for the first batch that overlaps its copies. */
	struct safedma_buffer *slots[SLOTS];
};

/* A batch whose copies overlap. The passes run on the caller's queue, whose deadlines cover all. */
struct overlap {
	struct safedma_ntt *ntt;
	const struct ntt_chunk *batch;
	uint64_t chunk_elements;
	struct safedma_queue *queue;
	struct safedma_queue *uploads;
	struct safedma_queue *downloads;
	/* The latest copy to or from each slot. */
	struct safedma_job *copies[SLOTS];
};

int safedma_ntt_check_count(uint64_t count)
{
	uint64_t below = count ? 1ULL << (63 - __builtin_clzll(count)) : 1;

	if (count > SAFEDMA_NTT_MAX_COUNT) {
		error_set(EINVAL, "cannot transform %" PRIu64 " elements: the limit is %d (2^26)",
			  count, SAFEDMA_NTT_MAX_COUNT);
		error_remedy("split the transform into smaller ones");
	} else if (!count) {
		error_set(EINVAL, "cannot transform 0 elements");
		error_remedy("give a power of two from 1 to 2^26 of them");
	} else if (count != below) {
		error_set(EINVAL,
			  "cannot transform %" PRIu64 " elements: that is not a power of two",
			  count);
		error_remedy("pad with zeros to %" PRIu64 " elements, or cut to %" PRIu64,
			     2 * below, below);
	} else {
		return 0;
	}
	return error_figures(SAFEDMA_CODE_NTT_COUNT, count, MIN(below, SAFEDMA_NTT_MAX_COUNT));
}

int safedma_ntt_program(struct safedma_program **program)
{
	return builtin_program_new(&builtin_program_ntt, program);
}

static uint64_t ntt_count(const struct safedma_ntt *ntt)
{
	return 1ULL << ntt->passes.size_bits;
}

int safedma_ntt_new(struct safedma_device *device, struct safedma_program *program, uint64_t count,
		    struct safedma_ntt **ntt)
{
	int ret = safedma_ntt_check_count(count);

	*ntt = NULL;
	if (ret)
		return ret;
	*ntt = calloc(1, sizeof(**ntt));
	if (!*ntt)
		return error_no_memory();
	ret = ntt_passes_init(&(*ntt)->passes, device, program, (uint32_t)__builtin_ctzll(count));
	if (ret) {
		safedma_ntt_free(*ntt);
		*ntt = NULL;
	}
	return ret;
}

void safedma_ntt_free(struct safedma_ntt *ntt)
{
	if (!ntt)
		return;
	for (size_t i = 0; i < SLOTS; i++)
		safedma_buffer_free(ntt->slots[i]);
	ntt_passes_uninit(&ntt->passes);
	free(ntt);
}

/* Checks that @place has room for @bytes, and fills in its kind. */
static __must_check int ntt_place_init(const struct safedma_ntt *ntt, struct ntt_place *place,
				       uint64_t bytes, const char *name)
{
	struct safedma_buffer_info info = { .size = sizeof(info) };
	int ret = place->buffer ? safedma_buffer_get_info(place->buffer, &info) : 0;
	uint64_t end;

	if (ret)
		return ret;
	place->kind = info.kind;
	place->reachable = info.kind == SAFEDMA_BUFFER_RESIDENT ||
			   builtin_reaches_shared(&ntt->passes.info, &info);
	if (place->offset % SAFEDMA_NTT_ELEMENT_BYTES) {
		error_set(EINVAL, "the offset %" PRIu64 " in buffer '%s' splits an element",
			  place->offset, name);
		return error_remedy("use a multiple of %d", SAFEDMA_NTT_ELEMENT_BYTES);
	}
	if (__builtin_add_overflow(place->offset, bytes, &end))
		end = UINT64_MAX;
	if (end <= info.bytes)
		return 0;
	error_set(ERANGE,
		  "cannot transform %" PRIu64 " bytes at offset %" PRIu64
		  ": buffer '%s' holds %" PRIu64,
		  bytes, place->offset, name, info.bytes);
	error_remedy("pass a smaller offset, or a larger buffer");
	return error_figures(SAFEDMA_CODE_BUFFER_RANGE, end, info.bytes);
}

static __must_check int ntt_batch_init(const struct safedma_ntt *ntt, struct ntt_chunk *batch,
				       const struct safedma_ntt_transform *given)
{
	uint64_t most = SAFEDMA_NTT_MAX_BATCH_ELEMENTS / ntt_count(ntt), bytes;
	uint64_t apart =
		MAX(given->in_offset, given->out_offset) - MIN(given->in_offset, given->out_offset);
	int ret = sized_check_flags(given->flags, SAFEDMA_NTT_INVERSE | SAFEDMA_NTT_COSET,
				    "transform");

	*batch = (struct ntt_chunk){
		.in = { .buffer = given->in, .offset = given->in_offset },
		.out = { .buffer = given->out, .offset = given->out_offset },
		.flags = given->flags,
		.count = MAX(given->batch, 1) * ntt_count(ntt),
	};
	if (!ret && given->batch > most) {
		error_set(EINVAL,
			  "a batch of %" PRIu64 " transforms of %" PRIu64
			  " elements is over the limit of 2^31 elements in all",
			  given->batch, ntt_count(ntt));
		error_remedy("give at most %" PRIu64 " transforms in each call", most);
		return error_figures(SAFEDMA_CODE_NTT_COUNT, given->batch, most);
	}
	bytes = batch->count * SAFEDMA_NTT_ELEMENT_BYTES;
	ret = ret ?: ntt_place_init(ntt, &batch->in, bytes, "in");
	ret = ret ?: ntt_place_init(ntt, &batch->out, bytes, "out");
	if (ret || given->batch <= 1 || given->in != given->out || !apart || apart >= bytes)
		return ret;
	error_set(EINVAL,
		  "a batch's output at offset %" PRIu64 " overlaps its input at offset %" PRIu64,
		  given->out_offset, given->in_offset);
	return error_remedy("give the same offset for both, or ranges that lie apart");
}

/* Up to @count elements of @batch, from @first on. */
static struct ntt_chunk ntt_batch_cut(const struct ntt_chunk *batch, uint64_t first, uint64_t count)
{
	struct ntt_chunk chunk = *batch;

	chunk.in.offset += first * SAFEDMA_NTT_ELEMENT_BYTES;
	chunk.out.offset += first * SAFEDMA_NTT_ELEMENT_BYTES;
	chunk.first = first;
	chunk.count = MIN(count, batch->count - first);
	return chunk;
}

static bool ntt_is_clean(const struct safedma_ntt *ntt)
{
	return ntt_passes_verdict(&ntt->passes) == UINT32_MAX;
}

/* Once its passes have ended: copies out a chunk's transforms, up to one with a bad element. */
static __must_check int ntt_copy_out(const struct safedma_ntt *ntt, struct safedma_queue *queue,
				     const struct ntt_chunk *chunk, struct safedma_buffer *result,
				     struct safedma_job **job)
{
	uint64_t good = MIN(ntt_passes_verdict(&ntt->passes) - chunk->first, chunk->count);

	good -= good % ntt_count(ntt);
	return safedma_queue_copy(queue, chunk->out.buffer, chunk->out.offset, result, 0,
				  good * SAFEDMA_NTT_ELEMENT_BYTES, ntt_is_clean(ntt) ? job : NULL);
}

static __must_check int ntt_queue_chunk(struct safedma_ntt *ntt, struct safedma_queue *queue,
					const struct ntt_chunk *chunk, struct safedma_job **job)
{
	struct ntt_chunk done = *chunk;
	int ret;

	if (chunk->out.reachable)
		return ntt_passes_queue(&ntt->passes, queue, &done, job);
	/* A verdict from an earlier call must not pass for this chunk's. */
	ret = safedma_ntt_wait(ntt, queue, SAFEDMA_FOREVER);
	ret = ret ?: ntt_passes_queue(&ntt->passes, queue, &done, NULL);
	ret = ret ?: safedma_queue_wait(queue, SAFEDMA_FOREVER);
	ret = ret ?: ntt_copy_out(ntt, queue, chunk, done.out.buffer, job);
	return ret || ntt_is_clean(ntt) ? ret : safedma_ntt_wait(ntt, queue, SAFEDMA_FOREVER);
}

static struct ntt_chunk overlap_chunk(const struct overlap *overlap, uint64_t number)
{
	return ntt_batch_cut(overlap->batch, number * overlap->chunk_elements,
			     overlap->chunk_elements);
}

/* Puts @queue behind the slot's latest copy, if there was one. */
static __must_check int overlap_follow(struct overlap *overlap, struct safedma_queue *queue,
				       uint64_t slot)
{
	int ret = overlap->copies[slot] ? safedma_queue_after(queue, overlap->copies[slot]) : 0;

	safedma_job_free(overlap->copies[slot]);
	overlap->copies[slot] = NULL;
	return ret;
}

static __must_check int overlap_upload(struct overlap *overlap, uint64_t number)
{
	struct ntt_chunk chunk = overlap_chunk(overlap, number);
	struct safedma_buffer **slot = &overlap->ntt->slots[number % SLOTS];
	int ret = ntt_passes_grow(&overlap->ntt->passes, slot, overlap->chunk_elements);

	ret = ret ?: overlap_follow(overlap, overlap->uploads, number % SLOTS);
	return ret   ?:
		       safedma_queue_copy(overlap->uploads, *slot, 0, chunk.in.buffer,
					  chunk.in.offset, chunk.count * SAFEDMA_NTT_ELEMENT_BYTES,
					  &overlap->copies[number % SLOTS]);
}

/* A copy cannot depend on the device's check, so the host sees the verdict before it queues one. */
static __must_check int overlap_transform(struct overlap *overlap, uint64_t number)
{
	struct safedma_ntt *ntt = overlap->ntt;
	struct safedma_buffer *slot = ntt->slots[number % SLOTS];
	struct ntt_chunk chunk = overlap_chunk(overlap, number), in_slot = chunk;
	int ret = overlap_follow(overlap, overlap->queue, number % SLOTS);

	in_slot.in = in_slot.out = (struct ntt_place){ slot, 0, SAFEDMA_BUFFER_RESIDENT, true };
	ret = ret ?: ntt_passes_queue(&ntt->passes, overlap->queue, &in_slot, NULL);
	ret = ret ?: safedma_queue_wait(overlap->queue, SAFEDMA_FOREVER);
	return ret   ?:
		       ntt_copy_out(ntt, overlap->downloads, &chunk, slot,
				    &overlap->copies[number % SLOTS]);
}

static __must_check int overlap_run(struct overlap *overlap)
{
	uint64_t chunks = howmany(overlap->batch->count, overlap->chunk_elements), uploaded = 0;
	int ret = 0;

	for (uint64_t number = 0; !ret && number < chunks && ntt_is_clean(overlap->ntt); number++) {
		while (!ret && uploaded < MIN(number + SLOTS, chunks))
			ret = overlap_upload(overlap, uploaded++);
		ret = ret ?: overlap_transform(overlap, number);
	}
	for (uint64_t slot = 0; !ret && slot < SLOTS; slot++)
		ret = overlap_follow(overlap, overlap->queue, slot);
	ret = ret ?: safedma_queue_wait(overlap->queue, SAFEDMA_FOREVER);
	return ret ?: safedma_queue_wait(overlap->downloads, SAFEDMA_FOREVER);
}

static __must_check int ntt_run_overlapped(struct safedma_ntt *ntt, struct safedma_queue *queue,
					   const struct ntt_chunk *batch, struct safedma_job **job)
{
	struct overlap overlap = {
		.ntt = ntt,
		.batch = batch,
		.chunk_elements = MAX(ntt_count(ntt), OVERLAPPED_ELEMENTS),
		.queue = queue,
	};
	int ret = safedma_ntt_wait(ntt, queue, SAFEDMA_FOREVER);

	if (!ret && (safedma_queue_new(ntt->passes.device, 0, &overlap.uploads) ||
		     safedma_queue_new(ntt->passes.device, 0, &overlap.downloads)))
		ret = error_context("a batch needs two queues for its copies");
	ret = ret ?: overlap_run(&overlap);
	for (size_t slot = 0; slot < SLOTS; slot++)
		safedma_job_free(overlap.copies[slot]);
	safedma_queue_free(overlap.downloads);
	safedma_queue_free(overlap.uploads);
	ret = ret ?: safedma_ntt_wait(ntt, queue, SAFEDMA_FOREVER);
	/* An empty job gives the caller a handle. */
	return ret || !job ? ret : safedma_queue_fill(queue, ntt->slots[0], 0, 0, 0, job);
}

/* The library moves a staged buffer's bytes itself, one copy at a time. */
static bool ntt_overlaps(const struct safedma_ntt *ntt, const struct ntt_chunk *batch)
{
	enum safedma_buffer_kind in = batch->in.kind, out = batch->out.kind;

	return batch->count > MAX(ntt_count(ntt), OVERLAPPED_ELEMENTS) &&
	       in != SAFEDMA_BUFFER_STAGED && out != SAFEDMA_BUFFER_STAGED &&
	       (in == SAFEDMA_BUFFER_SHARED || out == SAFEDMA_BUFFER_SHARED);
}

int safedma_queue_ntt(struct safedma_queue *queue, struct safedma_ntt *ntt,
		      const struct safedma_ntt_transform *transform, struct safedma_job **job)
{
	uint64_t step = MAX(ntt_count(ntt), CHUNK_ELEMENTS);
	struct safedma_ntt_transform ours;
	struct ntt_chunk batch;
	int ret = sized_import(&ours, sizeof(ours), transform, "safedma_ntt_transform");

	if (job)
		*job = NULL;
	ret = ret ?: ntt_batch_init(ntt, &batch, &ours);
	if (ret)
		return ret;
	if (ntt_overlaps(ntt, &batch))
		return ntt_run_overlapped(ntt, queue, &batch, job);
	for (uint64_t first = 0; !ret && first < batch.count; first += step) {
		const struct ntt_chunk chunk = ntt_batch_cut(&batch, first, step);

		ret = ntt_queue_chunk(ntt, queue, &chunk, first + step < batch.count ? NULL : job);
	}
	return ret;
}

int safedma_ntt_wait(struct safedma_ntt *ntt, struct safedma_queue *queue, uint64_t timeout_ns)
{
	int ret = safedma_queue_wait(queue, timeout_ns);
	uint32_t index;

	if (ret || ntt_is_clean(ntt))
		return ret;
	index = ntt_passes_verdict(&ntt->passes);
	ret = ntt_passes_clear_verdict(&ntt->passes, queue);
	return ret ?: ntt_element_refuse(index, ntt_count(ntt));
}
