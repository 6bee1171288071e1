// SPDX-License-Identifier: GPL-2.0-only
/* From 5.18 on, a kernel has all that old/folios.h stands in for. */
#include <linux/mm.h>

void *const probe[] = { folio_is_zone_device, folio_test_large };
