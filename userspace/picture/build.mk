# SPDX-License-Identifier: MIT
# Picture and video formats. They stay out of the library, which must not need libpng.
PICTURE_OBJECTS := $(call objects,userspace/picture)
PICTURE_LIBS := $(shell pkg-config --libs libpng)

$(BUILD)/bin/safedma: $(PICTURE_OBJECTS)

PICTURE_TESTS := $(BUILD)/tests/unit/test_picture $(BUILD)/tests/unit/test_y4m
$(PICTURE_TESTS): $(PICTURE_OBJECTS)
$(PICTURE_TESTS): TEST_LIBS += $(PICTURE_LIBS) -lmd
