// SPDX-License-Identifier: GPL-2.0-only
#include <linux/errno.h>

#include "base/result.h"

static const u8 errno_of_code[] = {
	[SAFEDMA_CODE_STRUCT_SIZE] = EINVAL,
	[SAFEDMA_CODE_UNKNOWN_FIELD] = E2BIG,
	[SAFEDMA_CODE_UNKNOWN_FLAGS] = EOPNOTSUPP,
	[SAFEDMA_CODE_UNKNOWN_VALUE] = EOPNOTSUPP,
	[SAFEDMA_CODE_BAD_POINTER] = EFAULT,
	[SAFEDMA_CODE_BAD_FD] = EBADF,
	[SAFEDMA_CODE_NO_MEMORY] = ENOMEM,
	[SAFEDMA_CODE_INTERRUPTED] = EINTR,
	[SAFEDMA_CODE_NOT_READY] = EAGAIN,
	[SAFEDMA_CODE_BAD_COUNT] = ERANGE,
	[SAFEDMA_CODE_OPEN_MODE] = EBADF,
	[SAFEDMA_CODE_NOT_DMABUF] = EBADF,
	[SAFEDMA_CODE_ZERO_LENGTH] = EINVAL,
	[SAFEDMA_CODE_RANGE_WRAPS] = EOVERFLOW,
	[SAFEDMA_CODE_NOT_USER_MEMORY] = EFAULT,
	[SAFEDMA_CODE_PAST_REGION ... SAFEDMA_CODE_PAST_WINDOW] = ERANGE,
	[SAFEDMA_CODE_PARTIAL_PAGE ... SAFEDMA_CODE_BAD_DIRECTION] = EINVAL,
	[SAFEDMA_CODE_DIRECTION_DENIED] = EACCES,
	[SAFEDMA_CODE_TIMEOUT_TOO_LONG] = ERANGE,
	[SAFEDMA_CODE_INCONGRUENT] = EINVAL,
	[SAFEDMA_CODE_PAST_DMABUF] = ERANGE,
	[SAFEDMA_CODE_HOLE ... SAFEDMA_CODE_PRIVATE_HUGETLB] = EFAULT,
	[SAFEDMA_CODE_MEMLOCK ... SAFEDMA_CODE_MAX_DMABUF] = EDQUOT,
	[SAFEDMA_CODE_NARROW_MASK ... SAFEDMA_CODE_DMABUF_MISSHAPEN] = ENOSPC,
	[SAFEDMA_CODE_NO_REGION ... SAFEDMA_CODE_NO_RING] = ENOENT,
	[SAFEDMA_CODE_IN_USE ... SAFEDMA_CODE_CHANNEL_IN_USE] = EBUSY,
	[SAFEDMA_CODE_CHANNEL_NOT_CLAIMED] = EPERM,
	[SAFEDMA_CODE_CHANNEL_UNSUITED] = EOPNOTSUPP,
	[SAFEDMA_CODE_SLOT_NOT_HELD] = EPERM,
	[SAFEDMA_CODE_PAST_SLOT] = ERANGE,
	[SAFEDMA_CODE_NO_REGISTERS ... SAFEDMA_CODE_NO_INTERRUPT] = ENOENT,
	[SAFEDMA_CODE_REGISTER_ALIGNMENT] = EINVAL,
	[SAFEDMA_CODE_PAST_REGISTERS] = ERANGE,
	[SAFEDMA_CODE_REGISTERS_PRIVILEGED] = EPERM,
	[SAFEDMA_CODE_MAX_DESCRIPTORS] = EDQUOT,
	[SAFEDMA_CODE_DEADLINE] = ETIMEDOUT,
	[SAFEDMA_CODE_CANCELLED ... SAFEDMA_CODE_OWNER_LEFT] = ECANCELED,
	[SAFEDMA_CODE_CHANNEL_STOPPED ... SAFEDMA_CODE_BUS_ERROR] = ECONNRESET,
	[SAFEDMA_CODE_CARD_ERROR ... SAFEDMA_CODE_CARD_OFFLINE] = EIO,
	[SAFEDMA_CODE_QUARANTINED] = ENOTRECOVERABLE,
	[SAFEDMA_CODE_CARD_GONE] = ENODEV,
	[SAFEDMA_CODE_REVOKED] = ESTALE,
};

int safedma_fail_with(struct safedma_result *result, enum safedma_code code, u64 asked, u64 allowed)
{
	*result = (struct safedma_result){
		.code = code,
		.error = errno_of_code[code],
		.asked = asked,
		.allowed = allowed,
	};
	return safedma_errno(result);
}

void safedma_result_set_progress(struct safedma_result *result, u64 length, u64 bytes)
{
	switch (result->code) {
	case SAFEDMA_CODE_CANCELLED ... SAFEDMA_CODE_BUS_ERROR:
	case SAFEDMA_CODE_CARD_OFFLINE ... SAFEDMA_CODE_REVOKED:
		result->asked = length;
		fallthrough;
	case SAFEDMA_CODE_DEADLINE:
	case SAFEDMA_CODE_CARD_ERROR:
		result->allowed = bytes;
	}
}

int safedma_check_directions(unsigned int directions, unsigned int allowed,
			     struct safedma_result *result)
{
	if (!directions || directions & ~SAFEDMA_BOTH_WAYS)
		return safedma_fail_with(result, SAFEDMA_CODE_BAD_DIRECTION, directions, 0);
	if (directions & ~allowed)
		return safedma_fail_with(result, SAFEDMA_CODE_DIRECTION_DENIED, directions,
					 allowed);
	return 0;
}

int safedma_check_flags(u64 flags, u64 known, struct safedma_result *result)
{
	if (flags & ~known)
		return safedma_fail_with(result, SAFEDMA_CODE_UNKNOWN_FLAGS, flags, known);
	return 0;
}
