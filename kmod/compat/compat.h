/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between kernels. */
#ifndef SAFEDMA_COMPAT_H
#define SAFEDMA_COMPAT_H

#include <linux/export.h>
#include <linux/types.h>

#include "compat/probed.h"

#ifdef SAFEDMA_HAVE_BARE_NAMESPACE
#define SAFEDMA_EXPORT(symbol) EXPORT_SYMBOL_NS_GPL(symbol, SAFEDMA)
#else
#define SAFEDMA_EXPORT(symbol) EXPORT_SYMBOL_NS_GPL(symbol, "SAFEDMA")
#endif

#ifdef SAFEDMA_HAVE_CONST_DEVNODE
#define safedma_devnode_const const
#else
#define safedma_devnode_const
#endif

struct page;

/* pin_user_pages_fast(), whose long-term pins always follow what the CPU writes afterwards. */
int __must_check safedma_compat_pin(unsigned long address, int count, unsigned int gup_flags,
				    struct page **pages);

#endif
