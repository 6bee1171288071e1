# SPDX-License-Identifier: MIT
# sim's record holds zlib's checksums.
$(BUILD)/tests/kmod/test_%: TEST_LIBS += -lz
$(BUILD)/tests/kmod/test_stream_canny: | $(EXAMPLES)

# An emulated guest takes a minute to compile Canny, so one does it for all. Code that the host has
# compiled would not be taken: PoCL ties it to the CPU.
GUEST_CACHE := $(BUILD)/tests/kmod/compile-cache.tar
$(GUEST_CACHE): $(BUILD)/obj/kernels/canny.source | userspace
	$(call say,GUEST,$@)mkdir -p $(@D) && echo P2 1 1 255 0 | tests/vm/run --card none --timeout 900 -- \
		sh -c 'SAFEDMA_CACHE_DIR=/tmp/cache safedma run canny - -o /dev/null && tar -C /tmp -c cache' >$@

.PHONY: guest-cache
guest-cache: $(GUEST_CACHE)

.PHONY: coverage
coverage:
	@scripts/setup full
	@$(MAKE) $(JOBS) test-programs
	-@$(if $(TESTS),true,$(MAKE) guest-cache)
	@scripts/coverage $(TESTS)

# All that tests/kmod needs in a guest that has no OpenCL device, as on arm64.
.PHONY: kmod-test-programs
kmod-test-programs: userspace $(filter $(BUILD)/tests/kmod/%,$(TEST_PROGRAMS)) $(EXAMPLES) $(MANUAL_PROGRAMS)
