/* SPDX-License-Identifier: MIT */
/* What is said for each of the module's codes and events. */
#ifndef LIB_CARD_WORDING_H
#define LIB_CARD_WORDING_H

#include <stdint.h>

/*
 * In the texts, {asked} and {allowed} stand for the figures. After a colon may come their form:
 * hex, kib, errno, pid, ways (a set of directions) or state. In an event's, {code} is the name of
 * its code.
 */
struct wording {
	const char *name;
	/* Both NULL for an event that says what its code says. */
	const char *message;
	const char *remedy;
};

/* Never NULL: a newer module's numbers get words too. */
const struct wording *wording_of_code(uint32_t code);
const struct wording *wording_of_event(uint32_t type);

#endif
