# SPDX-License-Identifier: MIT
$(BUILD)/tests/daemon/test_canny: TEST_LIBS += -lmd
$(BUILD)/tests/daemon/test_ntt: TEST_LIBS += -lgmp -lmd
