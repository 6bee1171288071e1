/* SPDX-License-Identifier: MIT */
/* Stands in for the answers of the module's compile probes. */
#define SAFEDMA_HAVE_UNPIN_FOLIO
#define SAFEDMA_HAVE_UNPIN_RANGE
