/* SPDX-License-Identifier: MIT */
/* The option --channel, which gives a channel's number or its name. */
#ifndef CLI_CARD_CHANNEL_H
#define CLI_CARD_CHANNEL_H

#include <safedma/card.h>

#include "cli/options.h"

#define OPTION_CHANNEL(text, ...) OPTION_TEXT("--channel", text, __VA_ARGS__)

/*
 * Finds the channel that the option's @text stands for. Without the option @text is NULL, and it is
 * the first channel with @direction among the @preferred kinds, or else among the @accepted ones.
 */
__must_check int channel_choose(struct safedma_card *card, const char *text, uint32_t direction,
				uint32_t preferred, uint32_t accepted, uint32_t *index);

#endif
