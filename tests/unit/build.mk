# SPDX-License-Identifier: MIT
# Here <linux/safedma.h> is the vendor API's, not the UAPI's.
$(BUILD)/obj/tests/unit/test_segments.o: ALL_CPPFLAGS := -Itests/unit/kernel -Ikmod/include -Itests $(ALL_CPPFLAGS)
