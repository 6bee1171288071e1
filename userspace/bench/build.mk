# SPDX-License-Identifier: MIT
BENCH := $(BUILD)/lib/safedma/safedma-bench
BENCH_LIBS := $(shell pkg-config --libs jansson) -lm -ldl -Wl,-rpath,'$$ORIGIN/..'
# It talks to the user as the command does.
BENCH_CLI_PARTS := main command options job progress report table text

$(BENCH): $(call objects,userspace/bench) $(BENCH_CLI_PARTS:%=$(BUILD)/obj/userspace/cli/%.o) \
	$(BENCH_KERNEL_OBJECT) $(LIB_ARCHIVE)
	$(call link,$(BENCH_LIBS) $(LIB_LIBS))

USERSPACE += $(BENCH)
