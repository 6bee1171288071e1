// SPDX-License-Identifier: GPL-2.0-only
/* From 5.15 on, a PCI device lists its resets. */
#include <linux/pci.h>

static_assert(sizeof_field(struct pci_dev, reset_methods));
