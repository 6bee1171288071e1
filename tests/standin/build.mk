# SPDX-License-Identifier: MIT
# Stand-in drivers. The CUDA one needs the toolkit's headers, as the back end that it tests does.

STANDIN := $(BUILD)/tests/standin
STANDIN_OBJ := $(BUILD)/obj/tests/standin
STANDIN_FLAGS := -shared -Wl,-Bsymbolic -Wl,--version-script,tests/standin/exports.map

$(STANDIN_OBJ)/%.o: ALL_CPPFLAGS += $(CUDA_CPPFLAGS)

$(STANDIN)/cuda/libcuda.so.1: $(call objects,tests/standin/cuda) $(STANDIN_OBJ)/fleet.o \
		$(STANDIN_OBJ)/assembler.o $(BUILD)/obj/userspace/worker/cuda/cubin.o $(LIB_ARCHIVE)
	$(call link,$(STANDIN_FLAGS) -Xlinker -soname=libcuda.so.1)

$(STANDIN)/libstandin-opencl.so: $(STANDIN_OBJ)/opencl.o $(STANDIN_OBJ)/fleet.o
	$(call link,$(STANDIN_FLAGS) -ldl)

$(STANDIN)/ptxas: $(STANDIN_OBJ)/ptxas.o $(STANDIN_OBJ)/assembler.o
	$(call link)

.PHONY: standins
standins: $(STANDIN)/libstandin-opencl.so $(STANDIN)/ptxas \
	$(if $(CUDA_INCLUDE),$(STANDIN)/cuda/libcuda.so.1)
test-programs: standins

# The cache's unit tests link its files, which are the worker's.
CACHE_TESTS := $(BUILD)/tests/unit/test_cache_entries $(BUILD)/tests/unit/test_cache_key
$(CACHE_TESTS): $(addprefix $(BUILD)/obj/userspace/worker/backend/,cache.o key.o includes.o)
$(CACHE_TESTS): TEST_LIBS += -lmd

$(BUILD)/tests/daemon/test_cuda_streams: $(STANDIN_OBJ)/assembler.o
