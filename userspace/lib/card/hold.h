/* SPDX-License-Identifier: MIT */
/* Keeps a transfer's handle good for safedma_transfer_wait(), even once its owner has freed it. */
#ifndef LIB_CARD_HOLD_H
#define LIB_CARD_HOLD_H

#include <safedma/transfer.h>

void transfer_hold(struct safedma_transfer *transfer);
void transfer_drop(struct safedma_transfer *transfer);

#endif
