# SPDX-License-Identifier: MIT
DAEMON_LIBS := $(shell pkg-config --libs libsystemd inih) -lm

$(BUILD)/bin/safedmad: $(call objects,userspace/daemon userspace/daemon/*) $(LIB_ARCHIVE)
	$(call link,$(DAEMON_LIBS) $(LIB_LIBS))

USERSPACE += $(BUILD)/bin/safedmad
