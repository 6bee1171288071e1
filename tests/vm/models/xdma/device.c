// SPDX-License-Identifier: GPL-2.0-or-later
/* The card as a PCI function: its options, BARs, capabilities and resets. */
#include "card.h"

#include "hw/pci/msi.h"
#include "hw/pci/msix.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/module.h"
#include "qemu/units.h"

#define USER_BAR_BYTES MiB
#define CONTROL_BAR_BYTES (64 * KiB)
#define MSIX_TABLE 0x8000
#define MSIX_PENDING 0x8fe0
#define DEFAULT_LATENCY_NS 1000

enum {
	PM_CAPABILITY = 0x40,
	MSI_CAPABILITY = 0x48,
	MSIX_CAPABILITY = 0x60,
	PCIE_CAPABILITY = 0x70
};

static struct card *to_card(void *device)
{
	return device;
}

bool card_read_host(struct card *card, uint64_t address, void *data, size_t bytes)
{
	if (pci_dma_read(&card->pci, address, data, bytes) == MEMTX_OK)
		return true;
	card->knobs[XDMA_REFUSED_ACCESSES]++;
	return false;
}

/* Writes are posted, so the core never learns that one failed. */
void card_write_host(struct card *card, uint64_t address, const void *data, size_t bytes)
{
	if (pci_dma_write(&card->pci, address, data, bytes) != MEMTX_OK)
		card->knobs[XDMA_REFUSED_ACCESSES]++;
}

void card_wake_engines(struct card *card)
{
	for (int i = 0; i < MAX_ENGINES; i++)
		engine_wake(&card->engines[i]);
}

static void reset_logic(struct card *card)
{
	for (int i = 0; i < MAX_ENGINES; i++)
		engine_reset(&card->engines[i]);
	memset(&card->state, 0, sizeof(card->state));
	memset(card->knobs, 0, XDMA_LATENCY_NS * sizeof(*card->knobs));
}

static void card_reset(DeviceState *device)
{
	struct card *card = to_card(device);

	card->knobs[XDMA_UNMUTED_RESETS] += card->state.user.enabled || card->state.channel.enabled;
	reset_logic(card);
	madvise(memory_region_get_ram_ptr(&card->memory), XDMA_MEMORY_BYTES, MADV_DONTNEED);
	pci_set_word(card->pci.config + PM_CAPABILITY + PCI_PM_CTRL, PCI_PM_CTRL_NO_SOFT_RESET);
	card->knobs[XDMA_RESETS]++;
}

static void load_design(void *opaque)
{
	struct card *card = opaque;
	uint32_t design = card->knobs[XDMA_LOAD_DESIGN];

	card->design.channels[0] = MIN(extract32(design, 0, 4), MAX_CHANNELS);
	card->design.channels[1] = MIN(extract32(design, 4, 4), MAX_CHANNELS);
	card->design.stream = extract32(design, 8, 1);
	pci_device_reset(&card->pci);
}

static void card_write_config(PCIDevice *pci, uint32_t address, uint32_t value, int size)
{
	struct card *card = to_card(pci);

	pci_default_write_config(pci, address, value, size);
	pcie_aer_write_config(pci, address, value, size);
	if (card->design.flr)
		pcie_cap_flr_write_config(pci, address, value, size);
	/* A machine that sleeps cuts the slot's power, and a guest's does not, so D3 stands for it. */
	if (pci_get_word(pci->config + PM_CAPABILITY + PCI_PM_CTRL) & PCI_PM_CTRL_STATE_MASK)
		reset_logic(card);
	card_wake_engines(card);
	interrupts_update(card);
}

/* Returns the number of the next free BAR. */
static int add_bar(struct card *card, int number, MemoryRegion *region)
{
	bool wide = card->design.wide_bars;

	pci_register_bar(&card->pci, number, wide ? PCI_BASE_ADDRESS_MEM_TYPE_64 : 0, region);
	return number + 1 + wide;
}

/* Returns the number of the control BAR. */
static int add_bars(struct card *card)
{
	Object *owner = OBJECT(card);
	int control, bypass;

	memory_region_init_ram_nomigrate(&card->memory, owner, "xdma-memory", XDMA_MEMORY_BYTES,
					 &error_fatal);
	memory_region_init_io(&card->user_bar, owner, &user_bar_ops, card, "xdma-user",
			      USER_BAR_BYTES);
	memory_region_init_io(&card->control_bar, owner, &control_bar_ops, card, "xdma-control",
			      CONTROL_BAR_BYTES);
	memory_region_init_alias(&card->bypass_bar, owner, "xdma-bypass", &card->memory, 0,
				 XDMA_BYPASS_BYTES);
	control = card->design.user_bar ? add_bar(card, 0, &card->user_bar) : 0;
	bypass = add_bar(card, control, &card->control_bar);
	if (card->design.bypass_bar)
		add_bar(card, bypass, &card->bypass_bar);
	return control;
}

static void add_capabilities(struct card *card, int control_bar)
{
	PCIDevice *pci = &card->pci;

	pci_config_set_interrupt_pin(pci->config, 1);
	pci_add_capability(pci, PCI_CAP_ID_PM, PM_CAPABILITY, PCI_PM_SIZEOF, &error_fatal);
	pci_set_word(pci->config + PM_CAPABILITY + PCI_PM_PMC, PCI_PM_CAP_VER_1_2);
	pci_set_word(pci->config + PM_CAPABILITY + PCI_PM_CTRL, PCI_PM_CTRL_NO_SOFT_RESET);
	pci_set_word(pci->wmask + PM_CAPABILITY + PCI_PM_CTRL, PCI_PM_CTRL_STATE_MASK);
	if (card->design.msi)
		msi_init(pci, MSI_CAPABILITY, 1, true, false, &error_fatal);
	if (card->design.msix) {
		msix_init(pci, VECTORS, &card->control_bar, control_bar, MSIX_TABLE,
			  &card->control_bar, control_bar, MSIX_PENDING, MSIX_CAPABILITY,
			  &error_fatal);
		for (int i = 0; i < VECTORS; i++)
			msix_vector_use(pci, i);
	}
	pcie_endpoint_cap_init(pci, PCIE_CAPABILITY);
	pcie_cap_deverr_init(pci);
	if (card->design.flr)
		pcie_cap_flr_init(pci);
	pcie_aer_init(pci, PCI_ERR_VER, PCI_CONFIG_SPACE_SIZE, PCI_ERR_SIZEOF, &error_fatal);
}

static void card_realize(PCIDevice *pci, Error **error)
{
	struct card *card = to_card(pci);

	if (card->design.channels[0] > MAX_CHANNELS || card->design.channels[1] > MAX_CHANNELS) {
		error_setg(error, "h2c and c2h can be at most %d", MAX_CHANNELS);
		return;
	}
	if (!is_power_of_2(card->design.alignment)) {
		error_setg(error, "alignment must be a power of two");
		return;
	}
	add_capabilities(card, add_bars(card));
	card->load_design = qemu_bh_new(load_design, card);
	card->knobs[XDMA_LATENCY_NS] = DEFAULT_LATENCY_NS;
	for (int i = 0; i < MAX_ENGINES; i++) {
		struct engine *engine = &card->engines[i];

		engine->card = card;
		engine->c2h = i / MAX_CHANNELS;
		engine->channel = i % MAX_CHANNELS;
		engine->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, engine_tick, engine);
		engine->knobs[XDMA_BYTES_PER_SECOND] = card->design.bytes_per_second;
	}
	reset_logic(card);
}

static void card_exit(PCIDevice *pci)
{
	struct card *card = to_card(pci);

	reset_logic(card);
	for (int i = 0; i < MAX_ENGINES; i++)
		timer_free(card->engines[i].timer);
	qemu_bh_delete(card->load_design);
	pcie_aer_exit(pci);
	pcie_cap_exit(pci);
	msix_uninit(pci, &card->control_bar, &card->control_bar);
	msi_uninit(pci);
}

static Property card_properties[] = {
	DEFINE_PROP_BOOL("stream", struct card, design.stream, false),
	DEFINE_PROP_UINT8("h2c", struct card, design.channels[0], 2),
	DEFINE_PROP_UINT8("c2h", struct card, design.channels[1], 2),
	DEFINE_PROP_UINT8("alignment", struct card, design.alignment, 1),
	DEFINE_PROP_UINT32("rate", struct card, design.bytes_per_second, 512 * MiB),
	DEFINE_PROP_BOOL("msix", struct card, design.msix, true),
	DEFINE_PROP_BOOL("msi", struct card, design.msi, true),
	DEFINE_PROP_BOOL("flr", struct card, design.flr, false),
	DEFINE_PROP_BOOL("user-bar", struct card, design.user_bar, true),
	DEFINE_PROP_BOOL("bypass-bar", struct card, design.bypass_bar, true),
	DEFINE_PROP_BOOL("wide-bars", struct card, design.wide_bars, false),
	DEFINE_PROP_END_OF_LIST(),
};

static void card_class_init(ObjectClass *class, void *data)
{
	PCIDeviceClass *pci = PCI_DEVICE_CLASS(class);
	DeviceClass *device = DEVICE_CLASS(class);

	/* QEMU has no interface for devices from outside, so its headers must be its very own. */
	g_assert(object_type_get_instance_size(TYPE_PCI_DEVICE) == sizeof(PCIDevice));
	pci->realize = card_realize;
	pci->exit = card_exit;
	pci->config_write = card_write_config;
	pci->vendor_id = pci->subsystem_vendor_id = PCI_VENDOR_ID_XILINX;
	pci->device_id = 0x9038;
	pci->subsystem_id = 0x0007;
	pci->class_id = PCI_CLASS_MEMORY_OTHER;
	device->reset = card_reset;
	device_class_set_props(device, card_properties);
}

static void register_card(void)
{
	static InterfaceInfo interfaces[] = { { INTERFACE_PCIE_DEVICE }, {} };
	static const TypeInfo type = {
		.name = "xdma",
		.parent = TYPE_PCI_DEVICE,
		.instance_size = sizeof(struct card),
		.class_init = card_class_init,
		.interfaces = interfaces,
	};

	type_register_static(&type);
}

type_init(register_card)
