/* SPDX-License-Identifier: MIT */
#ifndef TESTS_BUS_ERROR_H
#define TESTS_BUS_ERROR_H

#include "subject.h"

/* The first is fatal, and the second is not. */
#define AER_MALFORMED_PACKET (1U << 18)
#define AER_COMPLETION_TIMEOUT (1U << 14)

/* The card's root port reports the error, since a card may have no error registers. */
void bus_error_inject(const struct subject *subject, uint32_t status);

#endif
