// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/overflow.h>

#include "base/range.h"

int safedma_range_check(u64 start, u64 length, struct safedma_result *result)
{
	u64 end;

	if (!length)
		return safedma_fail(result, SAFEDMA_CODE_ZERO_LENGTH);
	if (check_add_overflow(start, length, &end))
		return safedma_fail_with(result, SAFEDMA_CODE_RANGE_WRAPS, length, 0);
	return 0;
}

int safedma_range_check_within(u64 start, u64 length, u64 size, enum safedma_code code,
			       struct safedma_result *result)
{
	const int ret = safedma_range_check(start, length, result);

	if (!ret && start + length > size)
		return safedma_fail_with(result, code, start + length, size);
	return ret;
}

int safedma_range_check_aligned(const struct safedma_range *range, u64 host_address, u32 alignment,
				struct safedma_result *result)
{
	const u64 mask = alignment - 1;

	if (host_address & mask)
		return safedma_fail_with(result, SAFEDMA_CODE_HOST_ALIGNMENT, host_address & mask,
					 alignment);
	if (range->card_offset & mask)
		return safedma_fail_with(result, SAFEDMA_CODE_CARD_ALIGNMENT, range->card_offset,
					 alignment);
	if (range->length & mask)
		return safedma_fail_with(result, SAFEDMA_CODE_LENGTH_ALIGNMENT, range->length,
					 alignment);
	return 0;
}

int safedma_range_check_congruent(const struct safedma_range *range, u64 host_address, u32 modulus,
				  struct safedma_result *result)
{
	const u64 excess = (host_address - range->card_offset) & (modulus - 1);

	return excess ? safedma_fail_with(result, SAFEDMA_CODE_INCONGRUENT, excess, modulus) : 0;
}

int safedma_range_check_cache_lines(const struct safedma_range *range, u64 host_address,
				    u32 line_bytes, struct safedma_result *result)
{
	const struct safedma_range on_host = { .length = range->length };

	if (range->direction != SAFEDMA_FROM_CARD)
		return 0;
	return safedma_range_check_aligned(&on_host, host_address, line_bytes, result);
}

int safedma_range_check_whole_pages(u64 start, u64 length, struct safedma_result *result)
{
	const u64 excess = offset_in_page(start) ?: offset_in_page(length);

	return excess ? safedma_fail_with(result, SAFEDMA_CODE_PARTIAL_PAGE, excess, PAGE_SIZE) : 0;
}

int safedma_range_of_slots(u32 slots, u64 stride, u64 slot_bytes, u64 *length,
			   struct safedma_result *result)
{
	u64 last_start;

	if (check_mul_overflow(stride, (u64)slots - 1, &last_start) ||
	    check_add_overflow(last_start, slot_bytes, length))
		return safedma_fail_with(result, SAFEDMA_CODE_RANGE_WRAPS, stride, 0);
	return 0;
}

u64 safedma_range_pages(u64 start, u64 length)
{
	return ((start + length - 1) >> PAGE_SHIFT) - (start >> PAGE_SHIFT) + 1;
}

u64 safedma_range_slice(u64 start, u64 length, u64 size)
{
	return length <= size ? length : size - offset_in_page(start);
}
