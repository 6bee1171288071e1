# SPDX-License-Identifier: MIT
# Embeds each kernels/NAME.cl in the library as builtin_program_NAME: its source, and with nvcc a
# fatbin too. NVCC= builds without one.

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
# A cubin also runs on the later cards of its major version. PTX of the oldest covers the rest.
CUDA_ARCHS ?= 60 70 75 80 90 100 120
NVCC_CODES = $(filter $(shell $(NVCC) --list-gpu-code),$(CUDA_ARCHS:%=sm_%))
# One virtual architecture for all, so that the slow front end runs once.
nvcc_targets = $(foreach virtual,$(patsubst sm_%,compute_%,$(firstword $(1))), \
	-arch=$(virtual) $(addprefix -code=,$(1) $(virtual)))

KERNEL_OBJECTS := $(patsubst %.cl,$(BUILD)/obj/%.o,$(wildcard kernels/*.cl))
# The command links this one itself: the library has no use for it.
BENCH_KERNEL_OBJECT := $(BUILD)/obj/kernels/bench.o

$(BUILD)/obj/kernels/%.source: kernels/%.cl kernels/flatten.awk $(wildcard kernels/*.h)
	$(call say,GEN,$@)mkdir -p $(@D) && awk -f kernels/flatten.awk $< >$@

# Not compressed, since older drivers cannot unpack what newer toolkits pack.
$(BUILD)/obj/kernels/%.fatbin: $(BUILD)/obj/kernels/%.source
	$(call say,NVCC,kernels/$*.cl)$(NVCC) -x cu -fatbin --no-compress -Wno-deprecated-gpu-targets \
		$(if $(WERROR),-Werror all-warnings) $(call nvcc_targets,$(NVCC_CODES)) -o $@ $<

$(KERNEL_OBJECTS): $(BUILD)/obj/kernels/%.o: kernels/embed.S $(BUILD)/obj/kernels/%.source \
		$(if $(NVCC),$(BUILD)/obj/kernels/%.fatbin)
	$(call say,AS,$@)$(CC) -c -DSYMBOL=builtin_program_$* -DNAME='"$*"' \
		-DSOURCE='"$(@:.o=.source)"' $(if $(NVCC),-DFATBIN='"$(@:.o=.fatbin)"') -o $@ $<
