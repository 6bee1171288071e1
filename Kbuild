# SPDX-License-Identifier: GPL-2.0-only
obj-m += kmod/

# Only the guest rig asks for these. They are never installed.
ifdef SAFEDMA_TEST_DRIVERS
obj-m += $(if $(wildcard $(src)/tests/vm/drivers/Kbuild),tests/vm/drivers/)
endif

include $(src)/kmod/compat/Kbuild.probes
