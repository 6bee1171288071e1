// SPDX-License-Identifier: GPL-2.0-only
/*
 * The vendor API's symbols. A symbol's version is a hash of every type that its export can see, so
 * this file includes no private header: a change within a card, a region or a mapping must not keep
 * a driver that is already built from loading.
 */
#include <linux/pci.h>
#include <linux/safedma.h>

#include "compat/compat.h"

SAFEDMA_EXPORT(devm_safedma_card_register);
SAFEDMA_EXPORT(safedma_window_set_size);
SAFEDMA_EXPORT(devm_safedma_card_publish);
SAFEDMA_EXPORT(safedma_card_withdraw);
SAFEDMA_EXPORT(safedma_card_get);
SAFEDMA_EXPORT(safedma_card_put);
SAFEDMA_EXPORT(safedma_descriptors_alloc);
SAFEDMA_EXPORT(safedma_complete);
SAFEDMA_EXPORT(safedma_complete_packet);
SAFEDMA_EXPORT(safedma_park);
SAFEDMA_EXPORT(safedma_report_lost);

SAFEDMA_EXPORT(safedma_pci_error_handlers);
SAFEDMA_EXPORT(safedma_pm_ops);
SAFEDMA_EXPORT(safedma_card_pause);
SAFEDMA_EXPORT(safedma_card_resume);

SAFEDMA_EXPORT(safedma_pin);
SAFEDMA_EXPORT(safedma_pin_dmabuf);
SAFEDMA_EXPORT(safedma_pin_shared);
SAFEDMA_EXPORT(safedma_region_alloc);
SAFEDMA_EXPORT(safedma_unpin);
SAFEDMA_EXPORT(safedma_map);
SAFEDMA_EXPORT(safedma_unmap);
SAFEDMA_EXPORT(safedma_begin);
SAFEDMA_EXPORT(safedma_end);
SAFEDMA_EXPORT(safedma_cancel);
SAFEDMA_EXPORT(safedma_oneshot);
SAFEDMA_EXPORT(safedma_move);

SAFEDMA_EXPORT(safedma_region_alloc_user);
SAFEDMA_EXPORT(safedma_mmap);
SAFEDMA_EXPORT(safedma_map_standing);
SAFEDMA_EXPORT(safedma_grant);
SAFEDMA_EXPORT(safedma_sync_for_card);
SAFEDMA_EXPORT(safedma_sync_for_cpu);
SAFEDMA_EXPORT(safedma_revoke);

SAFEDMA_EXPORT(safedma_claim);
SAFEDMA_EXPORT(safedma_claim_release);
SAFEDMA_EXPORT(safedma_run);
SAFEDMA_EXPORT(safedma_submit);
SAFEDMA_EXPORT(safedma_io_cancel);

SAFEDMA_EXPORT(safedma_port_create);
SAFEDMA_EXPORT(safedma_port_destroy);
SAFEDMA_EXPORT(safedma_port_open);
SAFEDMA_EXPORT(safedma_port_close);
SAFEDMA_EXPORT(safedma_port_move);

SAFEDMA_EXPORT(safedma_registers_read);
SAFEDMA_EXPORT(safedma_registers_write);
SAFEDMA_EXPORT(safedma_registers_mmap);
SAFEDMA_EXPORT(safedma_interrupt_raise);
SAFEDMA_EXPORT(safedma_interrupt_take);
SAFEDMA_EXPORT(safedma_interrupt_poll);
