/* SPDX-License-Identifier: MIT */
/* The card under test: its driver's switches, and what the module says of it. */
#ifndef TESTS_SUBJECT_H
#define TESTS_SUBJECT_H

#include "guest.h"

struct subject {
	const char *bus;
	const char *device;
	/* Also the driver's name. */
	const char *module;
	/* Makes the card keep its pieces unmoved, or go on with them. */
	void (*hold)(bool on);
	/* Turns every fault off. */
	void (*mend)(void);
};

extern const struct subject subject_sim, subject_nvme;

#define SIM_UNSTOPPABLE "never-completes,stop-fails,reset-fails,function-reset-fails"

__must_check int subject_try_bind(const struct subject *subject);
/* What that gives for a probe that failed with @errnum. An old kernel does not pass it on. */
int subject_bind_error(int errnum);
void subject_unbind(const struct subject *subject);
/* For a parameter that the driver reads when it binds. */
void subject_rebind_with(const struct subject *subject, const char *parameter, const char *text);
/* From any state to a mended and newly bound card with no pins; waits for what is still ending. */
void subject_renew(const struct subject *subject);

/* SAFEDMA_CARD_GONE if the module does not list it. */
struct safedma_card_status subject_status(const struct subject *subject);
struct safedma_card_counters subject_counters(const struct subject *subject);
struct safedma_card *subject_open(const struct subject *subject);

/* Fresh bytes go to the card and come back, through channel 0 or one like it. */
void subject_assert_works(const struct subject *subject);

#endif
