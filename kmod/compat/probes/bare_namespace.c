// SPDX-License-Identifier: GPL-2.0-only
/* From 6.13 on, a symbol namespace is a string. */
#include <linux/module.h>

MODULE_IMPORT_NS(SAFEDMA);
