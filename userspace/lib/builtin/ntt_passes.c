// SPDX-License-Identifier: MIT
/*
 * The first pass reads the caller's buffer in place and the last one writes it in place, so on a
 * shared buffer the transfers overlap the arithmetic. Between them the data goes back and forth
 * between two scratch buffers.
 */
#include "lib/builtin/ntt_passes.h"

#include "../../../kernels/ntt_layout.h"

#define MAX_PASSES 3
/* A pass over the host's memory keeps 4 columns in a tile: the link wants runs of 128 bytes. */
#define HOST_COLUMN_BITS 2
#define OUTER_RADIX_BITS (NTT_MAX_TILE_BITS - HOST_COLUMN_BITS)
/* The longest transforms that take two passes. Smaller tiles overlap the link's work better. */
#define TWO_PASS_BITS 18
#define TWO_PASS_HOST_BITS 14
/* With few elements, small tiles in large groups keep more of a GPU busy. */
#define FEW_ELEMENTS (1U << 17)
#define FEW_TILE_BITS 7
/* With many, the largest tiles no longer leave a GPU half idle at a launch's end. */
#define MANY_ELEMENTS (1U << 22)

static __must_check int ntt_launch(struct safedma_queue *queue, struct safedma_kernel *kernel,
				   uint64_t groups, uint32_t group_size,
				   const struct safedma_arg *args, uint32_t arg_count,
				   struct safedma_job **job)
{
	const struct safedma_launch launch = {
		.size = sizeof(launch),
		.global = { groups * group_size },
		.local = { group_size },
		.args = args,
		.arg_count = arg_count,
	};

	return safedma_queue_launch(queue, kernel, &launch, job);
}

static __must_check int ntt_queue_factors(const struct ntt_passes *passes,
					  struct safedma_queue *queue)
{
	const struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(passes->factors),
					    SAFEDMA_ARG_VALUE(passes->size_bits) };

	return ntt_launch(queue, passes->kernels[NTT_KERNEL_FACTORS],
			  howmany(NTT_FACTORS(passes->size_bits), NTT_GROUP), NTT_GROUP, args,
			  ARRAY_SIZE(args), NULL);
}

uint32_t ntt_passes_verdict(const struct ntt_passes *passes)
{
	return *(const uint32_t *)safedma_buffer_data(passes->verdict);
}

int ntt_passes_clear_verdict(struct ntt_passes *passes, struct safedma_queue *queue)
{
	int ret = safedma_queue_fill(queue, passes->check, 0, sizeof(struct ntt_check),
				     (uint8_t)NTT_ALL_VALID, NULL);

	ret = ret ?: safedma_queue_wait(queue, SAFEDMA_FOREVER);
	if (!ret)
		*(uint32_t *)safedma_buffer_data(passes->verdict) = NTT_ALL_VALID;
	return ret;
}

int ntt_passes_grow(const struct ntt_passes *passes, struct safedma_buffer **buffer, uint64_t count)
{
	uint64_t bytes = count * SAFEDMA_NTT_ELEMENT_BYTES;

	if (*buffer && safedma_buffer_size(*buffer) >= bytes)
		return 0;
	safedma_buffer_free(*buffer);
	*buffer = NULL;
	return safedma_buffer_new_resident(passes->device, bytes, buffer);
}

static __must_check int ntt_scratch_grow(struct ntt_passes *passes, uint64_t count)
{
	return ntt_passes_grow(passes, &passes->scratch[0], count) ?:
		       ntt_passes_grow(passes, &passes->scratch[1], count);
}

int ntt_passes_init(struct ntt_passes *passes, struct safedma_device *device,
		    struct safedma_program *program, uint32_t size_bits)
{
	static const char *const names[NTT_KERNELS] = { "ntt_factors", "ntt_pass" };
	struct safedma_queue *queue = safedma_device_queue(device);
	struct safedma_kernel_info kernel = { .size = sizeof(kernel) };
	int ret;

	*passes = (struct ntt_passes){ .size_bits = size_bits,
				       .device = device,
				       .info.size = sizeof(passes->info) };
	ret = safedma_device_get_info(device, &passes->info);
	ret = ret   ?:
		      builtin_kernels_open(device, &builtin_program_ntt, program, names,
					   passes->kernels, NTT_KERNELS);
	ret = ret ?: safedma_kernel_get_info(passes->kernels[NTT_KERNEL_PASS], &kernel);
	/* A CPU's driver compiles the kernel anew for each size of group. */
	passes->may_double_groups =
		passes->info.type == SAFEDMA_DEVICE_GPU && kernel.max_group_size >= 2 * NTT_GROUP;
	ret = ret ?: ntt_scratch_grow(passes, 1U << size_bits);
	ret = ret ?: ntt_passes_grow(passes, &passes->factors, NTT_FACTORS(size_bits));
	ret = ret ?: safedma_buffer_new_resident(device, sizeof(struct ntt_check), &passes->check);
	ret = ret ?: safedma_buffer_new_shared(device, sizeof(uint32_t), &passes->verdict);
	ret = ret ?: ntt_queue_factors(passes, queue);
	return ret ?: ntt_passes_clear_verdict(passes, queue);
}

void ntt_passes_uninit(struct ntt_passes *passes)
{
	safedma_buffer_free(passes->verdict);
	safedma_buffer_free(passes->check);
	safedma_buffer_free(passes->factors);
	for (size_t i = 0; i < ARRAY_SIZE(passes->scratch); i++)
		safedma_buffer_free(passes->scratch[i]);
	builtin_kernels_close(passes->kernels, NTT_KERNELS);
}

/* Never a single pass: all elements are checked before the first is written. Returns how many. */
static uint32_t ntt_plan_radices(uint32_t size_bits, bool on_host, uint32_t radix_bits[MAX_PASSES])
{
	if (size_bits <= (on_host ? TWO_PASS_HOST_BITS : TWO_PASS_BITS)) {
		radix_bits[0] = size_bits / 2;
		radix_bits[1] = size_bits - radix_bits[0];
		return 2;
	}
	radix_bits[0] = radix_bits[2] = MIN((size_bits + 1) / 3, OUTER_RADIX_BITS);
	radix_bits[1] = size_bits - 2 * radix_bits[0];
	return 3;
}

static uint32_t ntt_plan_columns(uint64_t count, uint32_t radix_bits, bool on_host)
{
	uint32_t tile_bits =
		count <= FEW_ELEMENTS ? FEW_TILE_BITS : NTT_MAX_TILE_BITS - (count < MANY_ELEMENTS);

	tile_bits = MAX(tile_bits, radix_bits + (on_host ? HOST_COLUMN_BITS : 0));
	/* Every tile is full. */
	return MIN(tile_bits, (uint32_t)__builtin_ctzll(count)) - radix_bits;
}

static uint32_t ntt_plan_group(const struct ntt_passes *passes, uint64_t count, uint32_t tile_bits)
{
	bool doubled =
		passes->may_double_groups && count <= FEW_ELEMENTS && 1U << tile_bits > NTT_GROUP;

	return NTT_GROUP << doubled;
}

static bool ntt_on_host(struct ntt_place from, struct ntt_place to)
{
	return (from.reachable && from.kind == SAFEDMA_BUFFER_SHARED) ||
	       (to.reachable && to.kind == SAFEDMA_BUFFER_SHARED);
}

static __must_check int ntt_queue_pass(const struct ntt_passes *passes, struct safedma_queue *queue,
				       struct ntt_place to, struct ntt_place from, uint64_t count,
				       const struct ntt_pass *pass, struct safedma_job **job)
{
	uint32_t tile_bits = pass->radix_bits + pass->column_bits;
	const struct safedma_arg args[] = {
		SAFEDMA_ARG_BUFFER(from.buffer),
		SAFEDMA_ARG_U64(from.offset / SAFEDMA_NTT_ELEMENT_BYTES),
		SAFEDMA_ARG_BUFFER(to.buffer),
		SAFEDMA_ARG_U64(to.offset / SAFEDMA_NTT_ELEMENT_BYTES),
		SAFEDMA_ARG_BUFFER(passes->factors),
		SAFEDMA_ARG_BUFFER(passes->check),
		/* Some drivers copy a shared buffer for each launch, and only the last writes it. */
		SAFEDMA_ARG_BUFFER(pass->flags & NTT_PASS_LAST ? passes->verdict : passes->check),
		SAFEDMA_ARG_VALUE(*pass),
		SAFEDMA_ARG_LOCAL(SAFEDMA_NTT_ELEMENT_BYTES << tile_bits),
	};

	return ntt_launch(queue, passes->kernels[NTT_KERNEL_PASS], count >> tile_bits,
			  ntt_plan_group(passes, count, tile_bits), args, ARRAY_SIZE(args), job);
}

static struct ntt_place ntt_scratch(const struct ntt_passes *passes, uint32_t number)
{
	return (struct ntt_place){ passes->scratch[number % 2], 0, SAFEDMA_BUFFER_RESIDENT, true };
}

int ntt_passes_queue(struct ntt_passes *passes, struct safedma_queue *queue,
		     struct ntt_chunk *chunk, struct safedma_job **job)
{
	uint32_t radix_bits[MAX_PASSES];
	uint32_t count =
		ntt_plan_radices(passes->size_bits, ntt_on_host(chunk->in, chunk->out), radix_bits);
	uint32_t flags = (chunk->flags & SAFEDMA_NTT_INVERSE ? NTT_PASS_INVERSE : 0) |
			 (chunk->flags & SAFEDMA_NTT_COSET ? NTT_PASS_COSET : 0);
	struct ntt_pass pass = { .size_bits = passes->size_bits, .first = (uint32_t)chunk->first };
	struct ntt_place from = chunk->in;
	int ret = ntt_scratch_grow(passes, chunk->count);

	if (!ret && !from.reachable) {
		from = ntt_scratch(passes, 1);
		ret = safedma_queue_copy(queue, from.buffer, 0, chunk->in.buffer, chunk->in.offset,
					 chunk->count * SAFEDMA_NTT_ELEMENT_BYTES, NULL);
	}
	for (uint32_t number = 0; !ret && number < count; number++) {
		bool last = number == count - 1;
		struct ntt_place to =
			last && chunk->out.reachable ? chunk->out : ntt_scratch(passes, number);

		pass.radix_bits = radix_bits[number];
		pass.column_bits =
			ntt_plan_columns(chunk->count, pass.radix_bits, ntt_on_host(from, to));
		pass.flags = flags | (number ? 0 : NTT_PASS_FIRST) | (last ? NTT_PASS_LAST : 0);
		ret = ntt_queue_pass(passes, queue, to, from, chunk->count, &pass,
				     last ? job : NULL);
		pass.done_bits += pass.radix_bits;
		from = to;
	}
	chunk->out = from;
	return ret;
}
