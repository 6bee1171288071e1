/* SPDX-License-Identifier: MIT */
/*
 * Adoption for safedma_dmaengine. Its provider, the device with the dmaengine channels, keeps its
 * own driver, and need not be on PCI. The two files that make it last are named as in record.h.
 */
#ifndef CLI_ADOPTION_PROVIDER_H
#define CLI_ADOPTION_PROVIDER_H

#include <glob.h>

#include "cli/adoption/system.h"

#define PROVIDER_DRIVER "dmaengine"
#define PROVIDER_MODULE "safedma_dmaengine"

/* Whether @name, which may also be a card's, stands for an adopted provider. */
bool provider_is_adopted(const char *name, struct system_text *provider);
bool provider_has_card(const char *provider);

/* Lists the adopted providers. The caller calls globfree(). */
void provider_list(glob_t *found);
struct system_text provider_listed(const glob_t *found, size_t index);

/* @window is "BASE:BYTES" or "". After a refusal, all is as it was. */
__must_check int provider_adopt(const char *name, const char *window);
__must_check int provider_disown(const char *provider);
/* Makes the card anew, with the same window. */
__must_check int provider_reload(const char *provider);

#endif
