# SPDX-License-Identifier: MIT
# Compiler settings, and the rules that the parts of user space share.

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wstrict-prototypes -Wmissing-prototypes
ALL_CPPFLAGS := -D_GNU_SOURCE -DSAFEDMA_VERSION='"$(VERSION)"' -Iuserspace -Iuserspace/lib/include \
	-Ikmod/include/uapi $(CPPFLAGS)
# SANITIZE=address,undefined or SANITIZE=thread wants a BUILD of its own. WERROR=1 is for CI.
ALL_CFLAGS := -std=gnu11 -fPIC -pthread $(WARNINGS) $(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all) $(CFLAGS)
# Programs look in ../lib first, so that the build folder can be moved.
ALL_LDFLAGS := -Wl,--as-needed -Wl,--disable-new-dtags -Wl,-rpath,'$$ORIGIN/../lib' $(LDFLAGS)

sources = $(sort $(wildcard $(addsuffix /*.c,$(1))))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources,$(1)))
link = $(call say,LD,$@)mkdir -p $(@D) && \
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(1)
compile = $(call say,CC,$<)mkdir -p $(@D) && $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.o: %.c
	$(compile)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

# Each part adds what it makes to USERSPACE. The library comes first: the others link it.
USERSPACE :=
include userspace/lib/build.mk
include $(filter-out userspace/lib/build.mk,$(wildcard userspace/*/build.mk))

.PHONY: userspace
userspace: $(USERSPACE)
