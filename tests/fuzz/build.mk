# SPDX-License-Identifier: MIT
# `make fuzz` builds each fuzz_NAME.c with libFuzzer and runs it briefly, from a fixed seed.
# FUZZ_SECONDS=600 runs each for that long instead, and FUZZERS=NAME... picks some.

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_PROGRAMS = $(FUZZERS:%=$(BUILD)/fuzz/tests/fuzz/fuzz_%)

$(BUILD)/tests/fuzz/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/obj/userspace/common/error.o
	$(call link,-fsanitize=fuzzer -lm $(FUZZ_LIBS))

$(BUILD)/tests/fuzz/fuzz_config: $(patsubst %,$(BUILD)/obj/userspace/daemon/base/%.o,address config settings) \
	$(BUILD)/obj/userspace/common/number.o
$(BUILD)/tests/fuzz/fuzz_config: FUZZ_LIBS := $(shell pkg-config --libs inih)
$(BUILD)/tests/fuzz/fuzz_cubin_kernels: $(call objects,userspace/image) \
	$(BUILD)/obj/userspace/worker/cuda/cubin.o
$(BUILD)/tests/fuzz/fuzz_image: $(call objects,userspace/image)
$(BUILD)/tests/fuzz/fuzz_includes: $(BUILD)/obj/userspace/worker/backend/includes.o
$(BUILD)/tests/fuzz/fuzz_includes: FUZZ_LIBS := -Wl,--wrap=stat
$(BUILD)/tests/fuzz/fuzz_launch_arguments: $(call cli_objects,launch/argument npy) \
	$(patsubst %,$(BUILD)/obj/userspace/common/%.o,number type)
$(BUILD)/tests/fuzz/fuzz_npy: $(call cli_objects,npy) $(BUILD)/obj/userspace/common/type.o
$(BUILD)/tests/fuzz/fuzz_protocol: $(patsubst %,$(BUILD)/obj/userspace/protocol/%.o,bundle command launch message)

PICTURE_FUZZERS := $(BUILD)/tests/fuzz/fuzz_picture $(BUILD)/tests/fuzz/fuzz_y4m
$(PICTURE_FUZZERS): $(PICTURE_OBJECTS) $(BUILD)/obj/userspace/common/canny_size.o \
	$(patsubst %,$(BUILD)/obj/userspace/common/%.o,memory number)
$(PICTURE_FUZZERS): FUZZ_LIBS := $(PICTURE_LIBS)

.PHONY: fuzz
fuzz:
	@scripts/setup lint
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=address,undefined,fuzzer-no-link $(FUZZ_PROGRAMS)
	@tests/fuzz/run $(FUZZ_PROGRAMS)
