// SPDX-License-Identifier: MIT
#include "common/ntt_element.h"

#include <inttypes.h>
#include <safedma/ntt.h>

#include "common/error.h"

int ntt_element_refuse(uint64_t index, uint64_t count)
{
	error_set(EDOM,
		  "element %" PRIu64 " (at byte %" PRIu64 ") is not below the field's modulus",
		  index, index * SAFEDMA_NTT_ELEMENT_BYTES);
	error_remedy("reduce it modulo r, and check that elements are 32 bytes, little-endian");
	return error_figures(SAFEDMA_CODE_NTT_ELEMENT, index, count);
}
