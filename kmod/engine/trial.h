/* SPDX-License-Identifier: GPL-2.0-only */
/* Lends a library-tier channel to 'safedma card check'. trial.c has the design. */
#ifndef SAFEDMA_TRIAL_H
#define SAFEDMA_TRIAL_H

#include "engine/engine.h"

/* For engine->trial_work. */
void safedma_trial_work(struct work_struct *work);

/* Stands in for the channel's submit(). */
int safedma_trial_start(void *engine, const struct safedma_piece *piece);

/* After a stop(), and before any piece starts: the driver's wait() must not outlast its piece. */
void safedma_trial_settle(struct safedma_engine *engine);

#endif
