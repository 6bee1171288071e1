// SPDX-License-Identifier: GPL-2.0-only
/* From 6.12 on, a caller that knows a page's folio can spare the kernel the search for it. */
#include <linux/mm.h>

static_assert(__same_type(&unpin_user_folio, (void (*)(struct folio *, unsigned long))NULL));
