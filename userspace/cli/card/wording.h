/* SPDX-License-Identifier: MIT */
/* What the commands for cards say alike. */
#ifndef CLI_CARD_WORDING_H
#define CLI_CARD_WORDING_H

#include "cli/report.h"

#define CARD_HELP \
	"CARD is cardN or N, a bus device such as 0000:01:00.0, or the path of a node.\n\n"

static inline const char *card_reach_text(const json_t *card)
{
	if (report_flag(card, "may_bounce"))
		return "may bounce";
	return report_flag(card, "iommu") ? "IOMMU" : "direct";
}

#endif
