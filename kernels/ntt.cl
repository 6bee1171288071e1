// SPDX-License-Identifier: MIT
/*
 * The number-theoretic transform as Stockham passes, which keep the natural order. A pass of radix
 * R sees its input as R rows, multiplies each element by its twiddle and transforms each column.
 * A work-group does so for a tile of adjacent columns, in local memory.
 *
 * Roots are in Montgomery form, so a product keeps the form of the data, whichever that is.
 * A root is named by its angle in units of 2^-32 turns, so that angles wrap and negate for free.
 */
#include "field.h"
#include "ntt_layout.h"

#define FINE_SHIFT (32 - NTT_COARSE_BITS - NTT_FINE_BITS)
#define FINE_MASK (0xffffffffU >> NTT_COARSE_BITS)
#define LOW_SHIFTS (1U << NTT_SHIFT_BITS)
/* The most blocks of butterflies in a stage. */
#define BLOCKS (1 << (NTT_MAX_TILE_BITS - 1))
/* How often each work-item touches their roots in advance. */
#define TOUCHES 4

FUNCTION u32 reverse_bits(u32 x)
{
#if IS_CUDA
	return __brev(x);
#else
	x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
	x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
	x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
	x = (x & 0x00ff00ff) << 8 | (x >> 8 & 0x00ff00ff);
	return x << 16 | x >> 16;
#endif
}

FUNCTION struct field element_join(uint4 low, uint4 high)
{
	struct field a = { { low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w } };

	return a;
}

FUNCTION uint4 element_half(struct field a, int first)
{
	uint4 words;

	words.x = a.limb[first];
	words.y = a.limb[first + 1];
	words.z = a.limb[first + 2];
	words.w = a.limb[first + 3];
	return words;
}

/*
 * The butterflies' roots lie in rows of 16 bytes for each block, so that neighbouring blocks read
 * neighbouring memory. This is the first of a direction's rows.
 */
FUNCTION u32 parts_start(u32 inverse)
{
	return 2 * (NTT_PARTS_START + inverse * FIELD_PARTS * BLOCKS);
}

/* Coarse roots are in bit-reversed order, so a short transform needs only the first. */
KERNEL_GROUP(NTT_GROUP, 1, 1) void ntt_factors(GLOBAL uint4 *factors, u32 size_bits)
{
	u32 index = get_global_id(0), exponent, place = 2 * index, stride = 1, steps = 64;
	struct field power = FIELD_OF(field_one), base = FIELD_OF(field_root);
	struct field scale = FIELD_OF(field_part_scales[index / BLOCKS % FIELD_PARTS]);

	if (index >= NTT_FACTORS(size_bits))
		return;
	if (index >= NTT_SHIFTS_START(size_bits)) {
		u32 shift = index - NTT_SHIFTS_START(size_bits), low = shift / 2;
		struct field chosen = FIELD_OF(field_shifts[shift % 2]);

		base = chosen;
		exponent = low < LOW_SHIFTS ? low : (low - LOW_SHIFTS) << NTT_SHIFT_BITS;
	} else if (index >= NTT_COARSE_START) {
		exponent = reverse_bits(index - NTT_COARSE_START);
	} else if (index >= NTT_PARTS_START) {
		u32 block = index % BLOCKS,
		    inverse = (index - NTT_PARTS_START) / BLOCKS / FIELD_PARTS;

		exponent = (inverse ? -1 : 1) * (reverse_bits(block) >> 1);
		place = parts_start(inverse) + index / BLOCKS % FIELD_PARTS * 2 * BLOCKS + block;
		stride = BLOCKS;
		steps++;
	} else {
		exponent = index << FINE_SHIFT;
	}
#pragma unroll 1
	for (u32 step = 2 * clz(exponent); step < steps; step++) {
		/* Squaring, multiplying and scaling share one call, which is quicker to compile. */
		if (step % 2 == 0 || exponent << step / 2 >> 31)
			power = field_multiply(power, step == 64 ? scale : step % 2 ? base : power);
	}
	factors[place] = element_half(power, 0);
	factors[place + stride] = element_half(power, 4);
}

/* A product of up to two entries of the table. Entry 0 is the number 1, and costs nothing. */
struct factor {
	u32 first;
	u32 second;
};

FUNCTION struct factor factor_of_angle(u32 angle)
{
	u32 fine = angle & FINE_MASK, coarse = angle - fine;
	struct factor factor = { fine >> FINE_SHIFT,
				 coarse ? NTT_COARSE_START + reverse_bits(coarse) : 0 };

	return factor;
}

FUNCTION struct field factor_apply(GLOBAL const uint4 *RESTRICT factors, struct factor factor,
				   struct field a)
{
	u32 index = factor.first ? factor.first : factor.second;
	u32 next = factor.first ? factor.second : 0;

#pragma unroll 1
	for (; index; index = next, next = 0)
		a = field_multiply(a, element_join(factors[2 * index], factors[2 * index + 1]));
	return a;
}

FUNCTION u32 pass_is(struct ntt_pass pass, u32 flags)
{
	return (pass.flags & flags) == flags;
}

FUNCTION u32 pass_tile_size(struct ntt_pass pass)
{
	return 1U << (pass.radix_bits + pass.column_bits);
}

/* A tile holds the low halves and then the high ones, which keeps local memory's banks apart. */
FUNCTION struct field tile_get(struct ntt_pass pass, LOCAL const uint4 *tile, u32 place)
{
	return element_join(tile[place], tile[pass_tile_size(pass) + place]);
}

FUNCTION void tile_put(struct ntt_pass pass, LOCAL uint4 *tile, u32 place, struct field a)
{
	tile[place] = element_half(a, 0);
	tile[pass_tile_size(pass) + place] = element_half(a, 4);
}

/* Columns are counted on from one transform to the next. */
FUNCTION u32 pass_column(struct ntt_pass pass, u32 place)
{
	return (u32)get_group_id(0) << pass.column_bits | (place & ((1U << pass.column_bits) - 1));
}

/* Which output of the earlier passes' transforms this column holds. */
FUNCTION u32 pass_frequency(struct ntt_pass pass, u32 place)
{
	return pass_column(pass, place) & ((1U << pass.done_bits) - 1);
}

FUNCTION u32 pass_source(struct ntt_pass pass, u32 place)
{
	u32 row_bits = pass.size_bits - pass.radix_bits, row = place >> pass.column_bits;
	u32 column = pass_column(pass, place), within = column & ((1U << row_bits) - 1);

	return (column - within) << pass.radix_bits | row << row_bits | within;
}

/* The butterflies leave the rows in bit-reversed order. */
FUNCTION u32 pass_destination(struct ntt_pass pass, u32 place)
{
	u32 row = reverse_bits(place >> pass.column_bits) >> 1 >> (31 - pass.radix_bits);
	u32 frequency = pass_frequency(pass, place);

	return (pass_column(pass, place) - frequency) << pass.radix_bits | row << pass.done_bits |
	       frequency;
}

FUNCTION struct factor pass_twiddle(struct ntt_pass pass, u32 place)
{
	u32 steps = (place >> pass.column_bits) * pass_frequency(pass, place);
	u32 angle = steps << 1 << (31 - pass.done_bits - pass.radix_bits);

	return factor_of_angle(pass_is(pass, NTT_PASS_INVERSE) ? -angle : angle);
}

/* The coset's shift to the power of an element's index, or the inverse of that. */
FUNCTION struct factor pass_shift(struct ntt_pass pass, u32 index)
{
	u32 start = NTT_SHIFTS_START(pass.size_bits) + pass_is(pass, NTT_PASS_INVERSE);
	u32 power = index & ((1U << pass.size_bits) - 1), high = power >> NTT_SHIFT_BITS;
	struct factor factor = { start + 2 * (power % LOW_SHIFTS),
				 high ? start + 2 * (LOW_SHIFTS + high) : 0 };

	return factor;
}

/* Neighbouring work-items move neighbouring 16 bytes, as the host's memory needs for speed. */
FUNCTION void pass_load(struct ntt_pass pass, LOCAL uint4 *tile, GLOBAL const uint4 *RESTRICT in)
{
	u32 size = pass_tile_size(pass);

	for (u32 i = get_local_id(0); i < size; i += get_local_size(0)) {
		u32 j = i + size;
		uint4 early = in[2 * pass_source(pass, i / 2) + i % 2];
		uint4 late = in[2 * pass_source(pass, j / 2) + j % 2];

		tile[i % 2 * size + i / 2] = early;
		tile[j % 2 * size + j / 2] = late;
	}
}

FUNCTION void pass_store(struct ntt_pass pass, LOCAL const uint4 *tile, GLOBAL uint4 *RESTRICT out,
			 u32 limit)
{
	u32 size = pass_tile_size(pass);

	for (u32 i = get_local_id(0); i < 2 * size; i += get_local_size(0)) {
		u32 index = pass_destination(pass, i / 2);

		if (((pass.first + index) | ((1U << pass.size_bits) - 1)) < limit)
			out[2 * index + i % 2] = tile[i % 2 * size + i / 2];
	}
}

/*
 * The first pass has no twiddles. It checks the input instead, and does the inverse's division or
 * the coset's shift. The others read the device's memory, where each element can be fetched alone.
 */
FUNCTION void pass_prepare(struct ntt_pass pass, LOCAL uint4 *tile, GLOBAL const uint4 *RESTRICT in,
			   GLOBAL const uint4 *RESTRICT factors, GLOBAL struct ntt_check *check)
{
#pragma unroll 1
	for (u32 place = get_local_id(0); place < pass_tile_size(pass);
	     place += get_local_size(0)) {
		u32 index = pass_source(pass, place);
		struct factor factor = pass_twiddle(pass, place);
		struct field a;

		if (!pass_is(pass, NTT_PASS_FIRST)) {
			a = element_join(in[2 * index], in[2 * index + 1]);
		} else {
			a = tile_get(pass, tile, place);
			if (!field_is_valid(a))
				atomic_min(&check->limit, pass.first + index);
			else if (pass_is(pass, NTT_PASS_INVERSE))
				a = field_halve(a, pass.size_bits);
			else if (pass_is(pass, NTT_PASS_COSET))
				factor = pass_shift(pass, index);
		}
		tile_put(pass, tile, place, factor_apply(factors, factor, a));
	}
}

/*
 * Brings the butterflies' roots into the cache while the elements arrive. In a short transform each
 * stage would otherwise wait for its own, with no other work to fill the time.
 */
FUNCTION u32 pass_touch_roots(struct ntt_pass pass, GLOBAL const uint4 *RESTRICT roots)
{
	u32 touched = 0;

#pragma unroll
	for (u32 k = 0; k < TOUCHES; k++) {
		/* A read brings 32 bytes: two blocks of one row. */
		u32 i = get_local_id(0) + k * get_local_size(0);
		u32 row = i % (2 * FIELD_PARTS), block = i / (2 * FIELD_PARTS) * 2;

		touched |= block < (1U << pass.radix_bits) / 2 ? roots[row * BLOCKS + block].x : 0;
	}
	return touched;
}

/* A block of butterflies shares one root. The first block's is 1, and costs no product. */
FUNCTION void pass_butterflies(struct ntt_pass pass, LOCAL uint4 *tile,
			       GLOBAL const uint4 *RESTRICT roots, u32 span_bits)
{
#pragma unroll 1
	for (u32 i = get_local_id(0); i < pass_tile_size(pass) / 2; i += get_local_size(0)) {
		u32 block = i >> span_bits;
		u32 upper = i + (block << span_bits), lower = upper + (1U << span_bits);
		struct field a, b = tile_get(pass, tile, lower), parts[FIELD_PARTS];

		if (block) {
			GLOBAL const uint4 *root = roots + block;

#pragma unroll
			for (u32 k = 0; k < FIELD_PARTS; k++)
				parts[k] = element_join(root[2 * k * BLOCKS],
							root[(2 * k + 1) * BLOCKS]);
			b = field_multiply_parts(b, parts);
		}
		a = tile_get(pass, tile, upper);
		tile_put(pass, tile, upper, field_add(a, b));
		tile_put(pass, tile, lower, field_subtract(a, b));
	}
}

FUNCTION void pass_unshift(struct ntt_pass pass, LOCAL uint4 *tile,
			   GLOBAL const uint4 *RESTRICT factors)
{
#pragma unroll 1
	for (u32 place = get_local_id(0); place < pass_tile_size(pass);
	     place += get_local_size(0)) {
		struct factor factor = pass_shift(pass, pass_destination(pass, place));

		tile_put(pass, tile, place,
			 factor_apply(factors, factor, tile_get(pass, tile, place)));
	}
}

/* For one work-item. A verdict goes to the host at once, and stops all later launches' output. */
FUNCTION void pass_judge(struct ntt_pass pass, GLOBAL struct ntt_check *check, u32 limit,
			 u32 verdict, GLOBAL u32 *host_verdict)
{
	if (pass_is(pass, NTT_PASS_FIRST) && verdict != NTT_ALL_VALID)
		atomic_min(&check->limit, 0U);
	if (limit != NTT_ALL_VALID && verdict == NTT_ALL_VALID)
		*host_verdict = check->verdict = limit;
}

/*
 * Offsets count elements. The last pass writes no transform from the first bad one on, because
 * @out may be the input.
 */
KERNEL void ntt_pass(GLOBAL const uint4 *RESTRICT in, u64 in_offset, GLOBAL uint4 *RESTRICT out,
		     u64 out_offset, GLOBAL const uint4 *RESTRICT factors,
		     GLOBAL struct ntt_check *check, GLOBAL u32 *host_verdict, struct ntt_pass pass
#if !IS_CUDA
		     ,
		     LOCAL uint4 *tile
#endif
)
{
#if IS_CUDA
	extern LOCAL_ARRAY uint4 tile[];
#endif
	GLOBAL const uint4 *roots = factors + parts_start(pass_is(pass, NTT_PASS_INVERSE));
	/* Read now, so that the end need not wait for them. */
	u32 limit = pass_is(pass, NTT_PASS_LAST) ? check->limit : NTT_ALL_VALID;
	u32 verdict = get_global_id(0) ? NTT_ALL_VALID : check->verdict;
	u32 touched = pass_touch_roots(pass, roots);

	in += 2 * in_offset;
	if (pass_is(pass, NTT_PASS_FIRST))
		pass_load(pass, tile, in);
	local_barrier();
	pass_prepare(pass, tile, in, factors, check);
	/* Changes nothing, but the compiler cannot know that, and so keeps the reads. */
	limit ^= touched & pass.zero;
	local_barrier();
#pragma unroll 1
	for (u32 span_bits = pass.radix_bits + pass.column_bits; span_bits-- > pass.column_bits;) {
		pass_butterflies(pass, tile, roots, span_bits);
		local_barrier();
	}
	if (pass_is(pass, NTT_PASS_LAST | NTT_PASS_INVERSE | NTT_PASS_COSET))
		pass_unshift(pass, tile, factors);
	local_barrier();
	pass_store(pass, tile, out + 2 * out_offset, limit);
	if (!get_global_id(0))
		pass_judge(pass, check, limit, verdict, host_verdict);
}
