/* SPDX-License-Identifier: GPL-2.0-only */
/* Memory that a driver shares with its card. It comes from here so that a quarantine covers it. */
#ifndef SAFEDMA_DESCRIPTOR_H
#define SAFEDMA_DESCRIPTOR_H

#include <linux/safedma.h>

/* At unbind. A quarantined card's memory is unmapped but kept. Returns the bytes leaked. */
u64 safedma_descriptors_unmap(struct safedma_card *card);

/* Frees what has been unmapped. The card must be quiet. */
void safedma_descriptors_free(struct safedma_card *card);

#endif
