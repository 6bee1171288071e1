# SPDX-License-Identifier: MIT
# The objects and libraries that a program using worker/backend.h needs. Of the CUDA toolkit (11.3
# or later) only the headers are used. CUDA_INCLUDE= builds without them.

CUDA_ROOTS := $(CUDA_HOME) $(patsubst %/bin/nvcc,%,$(shell command -v nvcc)) /usr/local/cuda /usr
CUDA_INCLUDE ?= $(patsubst %/nvrtc.h,%,$(firstword $(wildcard $(CUDA_ROOTS:%=%/include/nvrtc.h))))
CUDA_CPPFLAGS := $(if $(CUDA_INCLUDE),-DHAVE_CUDA -idirafter $(CUDA_INCLUDE))

BACKEND_OBJECTS := $(call objects,$(addprefix userspace/worker/, \
	backend opencl $(if $(CUDA_INCLUDE),cuda)))
# The C++ library is there for its demangler alone.
BACKEND_LIBS := -lmd -ldl -l:libstdc++.so.6

$(BACKEND_OBJECTS): ALL_CPPFLAGS += $(CUDA_CPPFLAGS)

# The name of this file changes when a toolkit comes or goes, which rebuilds the choice of back end.
CUDA_CHOICE := $(BUILD)/obj/cuda-$(if $(CUDA_INCLUDE),present,absent)
$(BUILD)/obj/userspace/worker/backend/device.o: $(CUDA_CHOICE)
$(CUDA_CHOICE):
	@mkdir -p $(@D) && rm -f $(@D)/cuda-present $(@D)/cuda-absent && touch $@
	$(if $(CUDA_INCLUDE),,@echo 'No CUDA toolkit found: NVIDIA cards will be used through OpenCL.')
