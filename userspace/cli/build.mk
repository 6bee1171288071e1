# SPDX-License-Identifier: MIT
CLI_LIBS := $(shell pkg-config --libs jansson liblz4 libpng libzstd)

$(BUILD)/bin/safedma: $(call objects,userspace/cli userspace/cli/*) $(LIB_ARCHIVE)
	$(call link,$(CLI_LIBS) $(LIB_LIBS) -lm -ldl)

USERSPACE += $(BUILD)/bin/safedma

# The parts that unit tests link.
cli_objects = $(patsubst %,$(BUILD)/obj/userspace/cli/%.o,$(1))
$(BUILD)/tests/unit/test_launch_arguments: $(call cli_objects,launch/argument npy)
$(BUILD)/tests/unit/test_files: $(call cli_objects,input output)
