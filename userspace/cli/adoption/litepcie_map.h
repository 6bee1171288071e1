/* SPDX-License-Identifier: MIT */
#ifndef CLI_ADOPTION_LITEPCIE_MAP_H
#define CLI_ADOPTION_LITEPCIE_MAP_H

#include <stdbool.h>

#include "cli/adoption/driver.h"
#include "common/util.h"

/* Turns a design's csr.csv into the words that safedma_litepcie takes. No text of the file gets there. */
__must_check int litepcie_map_read(const char *path, bool looped, struct card_setting *map);

#endif
