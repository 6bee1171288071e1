# SPDX-License-Identifier: MIT
# Here <linux/safedma.h> is the vendor API's, not the UAPI's.
$(patsubst %,$(BUILD)/obj/tests/unit/test_%.o,range_arithmetic runs segments): \
	ALL_CPPFLAGS := -Itests/unit/kernel -Ikmod/include -Ikmod -Itests $(ALL_CPPFLAGS)
