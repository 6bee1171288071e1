# SPDX-License-Identifier: MIT
# Built as an application would be: against the public headers and the shared library alone.
EXAMPLES := $(patsubst userspace/%.c,$(BUILD)/%,$(call sources,userspace/examples))

$(BUILD)/obj/userspace/examples/%.o: ALL_CPPFLAGS := -Iuserspace/lib/include -Ikmod/include/uapi

$(EXAMPLES): $(BUILD)/%: $(BUILD)/obj/userspace/%.o $(BUILD)/lib/libsafedma.so
	$(call link,-L$(BUILD)/lib -lsafedma)

test-programs: $(EXAMPLES)
