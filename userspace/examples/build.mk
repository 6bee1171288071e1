# SPDX-License-Identifier: MIT
# Built as an application would be: against the public headers and the shared library alone.
PUBLIC_INCLUDES := -Iuserspace/lib/include -Ikmod/include/uapi
EXAMPLES := $(patsubst userspace/%.c,$(BUILD)/%,$(call sources,userspace/examples))

$(BUILD)/obj/userspace/examples/%.o: ALL_CPPFLAGS := $(PUBLIC_INCLUDES)

$(EXAMPLES): $(BUILD)/%: $(BUILD)/obj/userspace/%.o $(BUILD)/lib/libsafedma.so
	$(call link,-L$(BUILD)/lib -lsafedma)

# The manual's programs, each a block of C that starts with its file's name.
MANUAL_PAGES := $(wildcard $(patsubst %,Documentation/%.md,builtins cards compute streams))
MANUAL_PROGRAMS := $(shell sed -n 's|^// \(.*\)\.c$$|$(BUILD)/manual/\1|p' $(MANUAL_PAGES) /dev/null)

$(BUILD)/manual/%.c: $(MANUAL_PAGES)
	$(call say,GEN,$@)mkdir -p $(@D) && sed -n '\|^// $*\.c$$|,/^```/{/^```/!p}' $^ >$@

$(MANUAL_PROGRAMS): %: %.c $(BUILD)/lib/libsafedma.so
	$(call link,$(PUBLIC_INCLUDES) -Werror $< -L$(BUILD)/lib -lsafedma)

test-programs: $(EXAMPLES) $(MANUAL_PROGRAMS)
