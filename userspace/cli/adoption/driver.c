// SPDX-License-Identifier: MIT
#include "cli/adoption/driver.h"

const struct card_driver card_drivers[] = {
	{
		.name = "xdma",
		.module = "safedma_xdma",
		.design = "an XDMA design",
		.rival = "xdma",
		.usual_vendor = "0x10ee",
		.parameter = "windows",
		.needs = "",
		.remedy = "check the address with 'lspci -D', and the bitstream on the card",
	},
	{
		.name = "litepcie",
		.module = "safedma_litepcie",
		.design = "a LitePCIe design",
		.rival = "litepcie",
		.parameter = "maps",
		.needs = " --csr csr.csv",
		.remedy =
			"adopt the card with the csr.csv that was built together with the bitstream on it",
	},
	{},
};
