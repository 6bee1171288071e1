/* SPDX-License-Identifier: MIT */
/* The 32-bit words of the simulated card's BAR 2. They belong to its link, and no driver uses them. */
#ifndef LITEPCIE_KNOBS_H
#define LITEPCIE_KNOBS_H

#define LITEPCIE_KNOB_BYTES 4096

enum litepcie_knob {
	/* How long the host takes to serve a read of its memory. It reads the bytes at the end. */
	LITEPCIE_READ_DELAY_US,
	/* So many of the next reads are never answered. */
	LITEPCIE_READS_TO_LOSE,
	/* The link stands still, but for register accesses, once it has carried so many more bytes. */
	LITEPCIE_PAUSE_AFTER,
	/* Accesses that the IOMMU refused, or that came without bus mastering. */
	LITEPCIE_REFUSED_ACCESSES,
	/* Requests across a 4 KiB boundary, which PCIe forbids. */
	LITEPCIE_MALFORMED_REQUESTS,
	LITEPCIE_KNOBS
};

#define LITEPCIE_UNLIMITED 0xffffffffU

#endif
