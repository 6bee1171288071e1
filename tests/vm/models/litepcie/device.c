// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a LitePCIe design needs around it to be a card: the configuration space, which on an FPGA is
 * the hard block's, and a host that turns the design's packets into memory accesses.
 */
#include "qemu/osdep.h"

#include "hw/pci/msi.h"
#include "hw/pci/pci.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/module.h"
#include "qemu/timer.h"
#include "qemu/units.h"

#include "knobs.h"
#include "logic.h"

#define INTERRUPT_CAPABILITY 0x48
#define PCIE_CAPABILITY 0x70
/* Where design.py puts them. */
#define MSIX_PENDING 0x1808
#define MSIX_TABLE 0x2000
#define MSIX_VECTORS 32

/* The first word of a packet. */
#define TLP_HAS_DATA BIT(30)
#define TLP_LONG_ADDRESS BIT(29)
#define TLP_COMPLETION (0x0a << 24)
#define TLP_TYPE (0x1f << 24)
#define TLP_FIRST_BYTES 0xf
#define COMPLETION_WORDS 32

/* The logic runs in bursts, between which the guest does, until its largest FIFO could have drained. */
#define BURST_CYCLES 2000
#define BURST_PAUSE_NS (500 * SCALE_US)
#define CALM_CYCLES 2500
#define ACCESS_CYCLES 20000
#define RESET_CYCLES 16

struct host_read {
	uint64_t address;
	uint32_t words;
	uint32_t requester_and_tag;
	int64_t due_ns;
};

struct card {
	PCIDevice pci;
	bool dual;
	MemoryRegion registers, knob_bar;
	uint32_t knobs[LITEPCIE_KNOBS];
	struct logic *logic;
	QEMUTimer *timer;
	unsigned int calm_cycles;
	GQueue reads;
	bool answered;
	uint32_t answer;
};

static int64_t now_ns(void)
{
	return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static void host_access(struct card *card, uint64_t address, void *data, uint32_t words,
			DMADirection direction)
{
	MemTxAttrs attributes = { .requester_id = pci_requester_id(&card->pci) };

	if (pci_dma_rw(&card->pci, address, data, words * 4, direction, attributes) != MEMTX_OK)
		card->knobs[LITEPCIE_REFUSED_ACCESSES]++;
}

static void read_serve(struct card *card, const struct host_read *read)
{
	for (uint32_t done = 0; done < read->words; done += COMPLETION_WORDS) {
		const uint32_t count = MIN(read->words - done, COMPLETION_WORDS);
		const uint64_t address = read->address + done * 4;
		uint32_t packet[3 + COMPLETION_WORDS] = {
			TLP_HAS_DATA | TLP_COMPLETION | count,
			(read->words - done) * 4 & 0xfff,
			read->requester_and_tag | (address & 0x7f),
		};

		host_access(card, address, packet + 3, count, DMA_DIRECTION_TO_DEVICE);
		logic_send(card->logic, packet, 3 + count);
	}
}

/* Gives the next read, which is not yet due. */
static struct host_read *reads_serve(struct card *card)
{
	struct host_read *read;

	while ((read = g_queue_peek_head(&card->reads)) && read->due_ns <= now_ns()) {
		read_serve(card, read);
		g_free(g_queue_pop_head(&card->reads));
	}
	return read;
}

static void read_queue(struct card *card, uint64_t address, uint32_t words, uint32_t identity)
{
	struct host_read *read;

	if (card->knobs[LITEPCIE_READS_TO_LOSE]) {
		card->knobs[LITEPCIE_READS_TO_LOSE]--;
		return;
	}
	read = g_new(struct host_read, 1);
	*read = (struct host_read){ address, words, identity & ~0xff,
				    now_ns() + card->knobs[LITEPCIE_READ_DELAY_US] * SCALE_US };
	g_queue_push_tail(&card->reads, read);
	reads_serve(card);
}

static void packet_take(void *context, const uint32_t *packet, size_t count)
{
	const uint32_t words = extract32(packet[0], 0, 10) ?: 1024;
	const size_t header = packet[0] & TLP_LONG_ADDRESS ? 4 : 3;
	const uint64_t address = header == 4 ? deposit64(packet[3], 32, 32, packet[2]) : packet[2];
	struct card *card = context;
	uint32_t *allowance = &card->knobs[LITEPCIE_PAUSE_AFTER];

	if ((packet[0] & TLP_TYPE) == TLP_COMPLETION) {
		card->answer = packet[3];
		card->answered = true;
		return;
	}
	if (*allowance != LITEPCIE_UNLIMITED)
		*allowance -= MIN(*allowance, words * 4);
	if (address % (4 * KiB) + words * 4 > 4 * KiB ||
	    (packet[0] & TLP_HAS_DATA && count < header + words))
		card->knobs[LITEPCIE_MALFORMED_REQUESTS]++;
	else if (packet[0] & TLP_HAS_DATA)
		host_access(card, address, (void *)(packet + header), words,
			    DMA_DIRECTION_FROM_DEVICE);
	else
		read_queue(card, address, words, packet[1]);
}

static void interrupt_take(void *context)
{
	struct card *card = context;

	if (msi_enabled(&card->pci))
		msi_notify(&card->pci, 0);
}

static void card_tick(struct card *card)
{
	card->calm_cycles = logic_tick(card->logic) ? 0 : card->calm_cycles + 1;
}

static bool card_is_active(const struct card *card)
{
	return card->calm_cycles < CALM_CYCLES || logic_has_input(card->logic);
}

static void card_burst(void *context)
{
	struct card *card = context;
	const struct host_read *next;

	reads_serve(card);
	for (int i = 0;
	     i < BURST_CYCLES && card->knobs[LITEPCIE_PAUSE_AFTER] && card_is_active(card); i++)
		card_tick(card);
	next = reads_serve(card);
	if (card->knobs[LITEPCIE_PAUSE_AFTER] && card_is_active(card))
		timer_mod(card->timer, now_ns() + BURST_PAUSE_NS);
	else if (next)
		timer_mod(card->timer, next->due_ns);
}

static void card_wake(struct card *card)
{
	timer_mod_anticipate(card->timer, now_ns() + BURST_PAUSE_NS);
}

static uint64_t csr_read(void *context, hwaddr offset, unsigned int size)
{
	const uint32_t packet[] = { 1, TLP_FIRST_BYTES, offset };
	struct card *card = context;
	const bool was_active = reads_serve(card) || card_is_active(card);

	card->answered = false;
	logic_send(card->logic, packet, ARRAY_SIZE(packet));
	for (int i = 0; i < ACCESS_CYCLES && !card->answered; i++)
		card_tick(card);
	if (was_active)
		card_wake(card);
	else
		card->calm_cycles = CALM_CYCLES;
	return card->answered ? card->answer : UINT32_MAX;
}

static void csr_write(void *context, hwaddr offset, uint64_t value, unsigned int size)
{
	const uint32_t packet[] = { TLP_HAS_DATA | 1, TLP_FIRST_BYTES, offset, value };
	struct card *card = context;

	logic_send(card->logic, packet, ARRAY_SIZE(packet));
	for (int i = 0; i < ACCESS_CYCLES && logic_has_input(card->logic); i++)
		card_tick(card);
	/* The write takes effect within these, so that a reset cannot swallow the next access. */
	for (int i = 0; i < RESET_CYCLES; i++)
		card_tick(card);
	card_wake(card);
}

static uint64_t knob_read(void *context, hwaddr offset, unsigned int size)
{
	const struct card *card = context;

	return offset / 4 < LITEPCIE_KNOBS ? card->knobs[offset / 4] : 0;
}

static void knob_write(void *context, hwaddr offset, uint64_t value, unsigned int size)
{
	struct card *card = context;

	if (offset / 4 < LITEPCIE_KNOBS)
		card->knobs[offset / 4] = value;
	card_wake(card);
}

#define WORD_OPS(reader, writer)                                                     \
	{                                                                            \
		.read = reader, .write = writer, .endianness = DEVICE_LITTLE_ENDIAN, \
		.valid = { .min_access_size = 4, .max_access_size = 4 },             \
	}

static const MemoryRegionOps csr_ops = WORD_OPS(csr_read, csr_write);
static const MemoryRegionOps knob_ops = WORD_OPS(knob_read, knob_write);

/* The table is the design's, and so is sending the messages. */
static void msix_announce(PCIDevice *pci)
{
	uint8_t *capability = pci->config + INTERRUPT_CAPABILITY;

	pci_add_capability(pci, PCI_CAP_ID_MSIX, INTERRUPT_CAPABILITY, PCI_CAP_MSIX_SIZEOF,
			   &error_fatal);
	pci_set_word(capability + PCI_MSIX_FLAGS, MSIX_VECTORS - 1);
	pci_set_long(capability + PCI_MSIX_TABLE, MSIX_TABLE);
	pci_set_long(capability + PCI_MSIX_PBA, MSIX_PENDING);
	pci_set_word(pci->wmask + INTERRUPT_CAPABILITY + PCI_MSIX_FLAGS,
		     PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
}

static void card_realize(PCIDevice *pci, Error **error)
{
	struct card *card = container_of(pci, struct card, pci);

	memory_region_init_io(&card->registers, OBJECT(pci), &csr_ops, card, "litepcie", MiB);
	memory_region_init_io(&card->knob_bar, OBJECT(pci), &knob_ops, card, "litepcie-knobs",
			      LITEPCIE_KNOB_BYTES);
	pci_register_bar(pci, 0, 0, &card->registers);
	pci_register_bar(pci, 2, 0, &card->knob_bar);
	if (card->dual)
		msix_announce(pci);
	else
		msi_init(pci, INTERRUPT_CAPABILITY, 1, true, false, &error_fatal);
	pcie_endpoint_cap_init(pci, PCIE_CAPABILITY);
	pcie_cap_deverr_init(pci);
	pcie_aer_init(pci, PCI_ERR_VER, PCI_CONFIG_SPACE_SIZE, PCI_ERR_SIZEOF, &error_fatal);

	card->knobs[LITEPCIE_PAUSE_AFTER] = LITEPCIE_UNLIMITED;
	card->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, card_burst, card);
	card->logic =
		logic_new(card->dual, (struct logic_listener){ packet_take, interrupt_take, card });
	for (int i = 0; i < RESET_CYCLES; i++)
		card_tick(card);
}

/* As on an FPGA, this resets the link and leaves the design as it is. */
static void card_reset(DeviceState *device)
{
	struct card *card = container_of(device, struct card, pci.qdev);

	while (!g_queue_is_empty(&card->reads))
		g_free(g_queue_pop_head(&card->reads));
}

static void card_exit(PCIDevice *pci)
{
	struct card *card = container_of(pci, struct card, pci);

	card_reset(&pci->qdev);
	timer_free(card->timer);
	logic_free(card->logic);
	pcie_aer_exit(pci);
	pcie_cap_exit(pci);
	msi_uninit(pci);
}

static Property card_properties[] = {
	DEFINE_PROP_BOOL("dual", struct card, dual, false),
	DEFINE_PROP_END_OF_LIST(),
};

static void card_class_init(ObjectClass *class, void *data)
{
	PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);

	/* QEMU has no interface for devices from outside, so its headers must be its very own. */
	g_assert(object_type_get_instance_size(TYPE_PCI_DEVICE) == sizeof(PCIDevice));
	pci->realize = card_realize;
	pci->exit = card_exit;
	pci->vendor_id = PCI_VENDOR_ID_XILINX;
	pci->device_id = 0x7021;
	pci->class_id = PCI_CLASS_MEMORY_OTHER;
	DEVICE_CLASS(class)->reset = card_reset;
	device_class_set_props(DEVICE_CLASS(class), card_properties);
}

static void register_card(void)
{
	static InterfaceInfo interfaces[] = { { INTERFACE_PCIE_DEVICE }, {} };
	static const TypeInfo type = {
		.name = "litepcie",
		.parent = TYPE_PCI_DEVICE,
		.instance_size = sizeof(struct card),
		.class_init = card_class_init,
		.interfaces = interfaces,
	};

	type_register_static(&type);
}

type_init(register_card)
