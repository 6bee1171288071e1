# SPDX-License-Identifier: MIT
CLI_LIBS := $(shell pkg-config --libs jansson libpng)

$(BUILD)/bin/safedma: $(call objects,userspace/cli userspace/cli/*) $(LIB_ARCHIVE)
	$(call link,$(CLI_LIBS) $(LIB_LIBS) -lm)

USERSPACE += $(BUILD)/bin/safedma
