# SPDX-License-Identifier: GPL-2.0-only
# Builds against an installed safedma: make [KERNEL_RELEASE=6.12.0] [KDIR=/path/to/headers]
KERNEL_RELEASE ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KERNEL_RELEASE)/build
safedma = $(or $(shell pkg-config --variable=$(1) safedma-kmod),$(error install safedma first))

.PHONY: modules clean
modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) SAFEDMA_INCLUDE=$(call safedma,includedir) \
		KBUILD_EXTRA_SYMBOLS=$(call safedma,symversdir)/$(KERNEL_RELEASE)/Module.symvers $@
