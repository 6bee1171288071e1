// SPDX-License-Identifier: GPL-2.0-only
/*
 * The card's side of the bus: DMA and interrupts. No IOMMU stands before a platform device, so a
 * DMA address leads straight to a page, a bounce buffer's included, whoever owns it by now.
 */
#include <linux/dma-direct.h>
#include <linux/highmem.h>
#include <linux/mm.h>

#include "sim.h"

/* As much of the @length bytes at @address as lies in the first page. */
static bool sim_bus_find_span(struct sim *sim, dma_addr_t address, u32 length,
			      struct sim_span *span)
{
	phys_addr_t physical = dma_to_phys(sim->dev, address);

	if (!pfn_valid(PHYS_PFN(physical)))
		return false;
	span->page = pfn_to_page(PHYS_PFN(physical));
	span->offset = offset_in_page(physical);
	span->length = min_t(u32, length, PAGE_SIZE - span->offset);
	return true;
}

/* Visits the bytes of @piece from @start up to @end in order, at most a page at a time. */
int sim_bus_walk(struct sim *sim, const struct safedma_piece *piece, u32 start, u32 end,
		 sim_visit_fn *visit, void *context)
{
	const struct safedma_segment *segment = piece->segments;
	u32 position = start, used = start;

	for (; used >= segment->length; segment++)
		used -= segment->length;
	while (position < end) {
		struct sim_span span;
		int error;
		u8 *host;

		if (!sim_bus_find_span(sim, segment->address + used,
				       min(segment->length - used, end - position), &span))
			return -EFAULT;
		host = kmap_local_page(span.page);
		error = visit(context, piece, host + span.offset, position, span.length);
		kunmap_local(host);
		if (error)
			return error;

		position += span.length;
		used += span.length;
		if (used == segment->length) {
			segment++;
			used = 0;
		}
	}
	return 0;
}

/*
 * Where the first @length bytes of @piece end, for a card that writes where it should not. Bounce
 * buffers are reserved pages that other devices share, so the card spares them.
 */
bool sim_bus_find_tail(struct sim *sim, const struct safedma_piece *piece, u32 length,
		       struct sim_span *tail)
{
	const struct safedma_segment *segment = piece->segments;
	dma_addr_t end, start;

	if (piece->direction != SAFEDMA_FROM_CARD)
		return false;
	for (; length > segment->length; segment++)
		length -= segment->length;
	end = segment->address + length;
	start = max_t(dma_addr_t, segment->address, ALIGN_DOWN(end - 1, PAGE_SIZE));
	return sim_bus_find_span(sim, start, end - start, tail) && !PageReserved(tail->page);
}

void sim_bus_interrupt(struct sim *sim, u64 ticket, int error, size_t bytes, unsigned int packet)
{
	spin_lock_irq(&sim->driver_lock);
	if (sim->card) {
		if (packet)
			safedma_complete_packet(sim->card, ticket, error, bytes, packet);
		else
			safedma_complete(sim->card, ticket, error, bytes);
		sim_node_settle(sim, ticket, error ?: (long)bytes);
	}
	spin_unlock_irq(&sim->driver_lock);
}

void sim_bus_report_lost(struct sim *sim, unsigned int channel)
{
	spin_lock_irq(&sim->driver_lock);
	if (sim->card)
		safedma_report_lost(sim->card, channel, 1);
	spin_unlock_irq(&sim->driver_lock);
}

bool sim_bus_park(struct sim *sim, u64 ticket)
{
	bool parked;

	spin_lock_irq(&sim->driver_lock);
	parked = sim->card && safedma_park(sim->card, ticket);
	spin_unlock_irq(&sim->driver_lock);
	return parked;
}
