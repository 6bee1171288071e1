// SPDX-License-Identifier: GPL-2.0-or-later
/* The IRQ block. A message is sent only as a request rises; the legacy line follows the level. */
#include "card.h"

#include "hw/pci/msi.h"
#include "hw/pci/msix.h"

/* The bits are packed: the first C2H channel's follows the last H2C channel's. */
static uint32_t channel_bit(const struct engine *engine)
{
	return BIT(engine->channel + (engine->c2h ? engine->card->design.channels[0] : 0));
}

uint32_t interrupts_pending_channels(struct card *card)
{
	uint32_t pending = 0;

	for (int i = 0; i < MAX_ENGINES; i++)
		if (card->engines[i].state.status & card->engines[i].state.interrupt_mask)
			pending |= channel_bit(&card->engines[i]);
	return pending;
}

uint32_t interrupts_pending_users(const struct card *card)
{
	return extract32(card->knobs[XDMA_USER_LINES] | card->knobs[XDMA_USER_PULSES], 0,
			 USER_INTERRUPTS);
}

static void send_message(struct card *card, unsigned int vector)
{
	PCIDevice *pci = &card->pci;

	if (!msix_enabled(pci) && !msi_enabled(pci))
		return;
	if (card->knobs[XDMA_LOSE_MESSAGES])
		card->knobs[XDMA_LOSE_MESSAGES]--;
	else if (msix_enabled(pci))
		msix_notify(pci, vector);
	else
		msi_notify(pci, vector % msi_nr_vectors_allocated(pci));
}

/* Returns the requests that have risen. */
static uint32_t signal_group(struct card *card, struct interrupt_group *group, uint32_t pending)
{
	uint32_t risen = pending & group->enabled & ~group->signalled;

	group->signalled = pending & group->enabled;
	for (int i = 0; risen >> i; i++)
		if (risen & BIT(i))
			send_message(card, extract32(group->vectors[i / 4], 8 * (i % 4), 5));
	return risen;
}

void interrupts_update(struct card *card)
{
	struct card_state *state = &card->state;
	uint32_t channels = signal_group(card, &state->channel, interrupts_pending_channels(card));
	uint32_t users = signal_group(card, &state->user, interrupts_pending_users(card));
	PCIDevice *pci = &card->pci;

	for (int i = 0; i < MAX_ENGINES; i++)
		if (engine_exists(&card->engines[i]) && channels & channel_bit(&card->engines[i]))
			card->engines[i].knobs[XDMA_INTERRUPTS]++;
	if (msix_enabled(pci)) {
		card->knobs[XDMA_USER_PULSES] &= ~users;
		state->user.signalled &= interrupts_pending_users(card);
	}
	pci_set_irq(pci, !msix_enabled(pci) && !msi_enabled(pci) &&
				 (state->channel.signalled || state->user.signalled));
}
