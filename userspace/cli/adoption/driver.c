// SPDX-License-Identifier: MIT
#include "cli/adoption/driver.h"

const struct card_driver card_drivers[] = {
	{ "xdma", "safedma_xdma", "an XDMA design", "xdma", "0x10ee" },
	{},
};
