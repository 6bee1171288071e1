/* SPDX-License-Identifier: MIT */
/* The module's codes and events, in words. */
#ifndef LIB_CARD_CODE_H
#define LIB_CARD_CODE_H

#include <safedma/event.h>

#include "common/util.h"

/* Makes @result the thread's error, and returns the negative errno. */
int code_error(const struct safedma_result *result);

/* The same for a refusal that the library makes in the module's place. */
int code_refuse(enum safedma_code code, int errnum, uint64_t asked, uint64_t allowed);

/* "to the card", "both ways". */
const char *code_directions_text(uint64_t directions);

/* Writes the message and the remedy from the event's other fields. */
void code_describe_event(struct safedma_event *event);

#endif
