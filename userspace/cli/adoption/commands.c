// SPDX-License-Identifier: MIT
/* safedma card adopt, disown and reload */
#include <inttypes.h>
#include <string.h>

#include "cli/adoption/binding.h"
#include "cli/adoption/litepcie_map.h"
#include "cli/adoption/provider.h"
#include "cli/adoption/record.h"
#include "cli/command.h"
#include "common/error.h"
#include "common/number.h"

#define WINDOW_ALIGNMENT (4 * KIB)
#define DEVICE_HELP                                                                        \
	"BUS-DEVICE is a PCI address, such as 0000:01:00.0, or for dmaengine any device\n" \
	"that has channels in /sys/class/dma. The command needs root.\n"

struct adoption {
	struct system_text device;
	const struct card_driver *driver;
	bool dmaengine;
	/* "BASE:BYTES" or "". */
	char window[40];
	const char *csr_path;
	bool looped;
};

static int driver_take(const struct option_row *row, char *text)
{
	struct adoption *adoption = row->target;

	adoption->dmaengine = !strcmp(text, PROVIDER_DRIVER);
	if (adoption->dmaengine)
		return 0;
	for (const struct card_driver *driver = card_drivers; driver->name; driver++) {
		if (!strcmp(driver->name, text)) {
			adoption->driver = driver;
			return 0;
		}
	}
	return error_set(EINVAL, "--driver: there is no driver '%s'; --help lists them", text);
}

static int window_take(const struct option_row *row, char *text)
{
	struct adoption *adoption = row->target;
	char *length = strchr(text, ':');
	uint64_t base, bytes;

	if (!length)
		return error_set(EINVAL, "--window: '%s' is not BASE:BYTES, such as 0:4G", text);
	*length++ = '\0';
	if (number_parse_size(text, "--window's base", &base) ||
	    number_parse_size(length, "--window's size", &bytes))
		return -EINVAL;
	if (!bytes || bytes > UINT64_MAX - base)
		return error_set(EINVAL, "--window must hold some bytes, and end below 2^64");
	if (base % WINDOW_ALIGNMENT)
		return error_set(EINVAL, "--window's base must be a multiple of 4 KiB");
	snprintf(adoption->window, sizeof(adoption->window), "0x%" PRIx64 ":0x%" PRIx64, base,
		 bytes);
	return 0;
}

/* Returns EXIT_DONE to go on. */
static int arguments_parse(int argc, char **argv, const struct option_row *rows, const char **name)
{
	struct operands operands;

	if (options_parse(argc, argv, rows, &operands))
		return EXIT_USAGE;
	if (operands.count != 1)
		return command_usage("name one device");
	*name = operands.words[0];
	return EXIT_DONE;
}

static int root_require(void)
{
	if (!geteuid())
		return 0;
	error_set(EPERM, "only root may change a card's driver");
	return error_remedy("run the command with sudo");
}

static void binding_show(const struct card_driver *driver, const char *device)
{
	printf("%s is bound to %s, now and at each boot\n", device, driver->module);
}

/* Keeps the error that led here. */
static int adoption_take_back(const struct card_driver *driver, const char *device)
{
	struct error_record cause;

	error_save(&cause);
	if (record_remove(driver, device) | binding_undo(driver, device))
		command_note("%s", safedma_error_message());
	return error_restore(&cause);
}

/* Keeps the error that led here. */
static int adoption_put_back(const struct card_driver *driver, const char *device)
{
	struct error_record cause;

	error_save(&cause);
	if (!binding_make(driver, device, record_setting(driver, device).text))
		command_note("%s keeps its earlier adoption", device);
	return error_restore(&cause);
}

static int adopt(const struct card_driver *driver, const char *device, const char *setting)
{
	const struct card_driver *earlier = record_find(device);
	bool unchanged = earlier && !strcmp(record_setting(driver, device).text, setting);
	int ret = root_require() ?: binding_check(driver, device);

	if (!ret && earlier && earlier != driver) {
		error_set(EEXIST, "%s is adopted for %s", device, earlier->module);
		return error_remedy("first run 'safedma card disown %s'", device);
	}
	ret = ret ?: binding_displace_rival(driver, device);
	if (ret)
		return ret;
	unchanged = unchanged && pci_is_bound_to(device, driver->module);
	ret = binding_make(driver, device, unchanged ? NULL : setting) ?:
		      record_write(driver, device, setting);
	if (ret)
		return (earlier ? adoption_put_back : adoption_take_back)(driver, device);
	binding_show(driver, device);
	return 0;
}

static int adopt_with_map(const struct adoption *adoption)
{
	struct card_setting map;

	if (!adoption->csr_path)
		return command_usage("give the design's register map with --csr csr.csv");
	if (*adoption->window)
		return command_usage("a LitePCIe card has only streams, and so no --window");
	return command_finish(litepcie_map_read(adoption->csr_path, adoption->looped, &map) ?:
				      adopt(adoption->driver, adoption->device.text, map.text));
}

static int adopt_run(int argc, char **argv)
{
	struct adoption adoption = {};
	const struct option_row rows[] = {
		OPTION_CALL("--driver", driver_take, &adoption),
		OPTION_CALL("--window", window_take, &adoption),
		OPTION_TEXT("--csr", &adoption.csr_path),
		OPTION_FLAG("--loopback", &adoption.looped),
		{},
	};
	const char *name = "";

	if (arguments_parse(argc, argv, rows, &name))
		return EXIT_USAGE;
	if ((adoption.csr_path || adoption.looped) && !(adoption.driver && *adoption.driver->needs))
		return command_usage("--csr and --loopback go with --driver litepcie");
	if (adoption.dmaengine)
		return command_finish(root_require() ?: provider_adopt(name, adoption.window));
	if (pci_parse_device(name, &adoption.device))
		return command_bad_value();
	if (!adoption.driver)
		return command_usage("say with --driver which DMA core the card's design has");
	if (*adoption.driver->needs)
		return adopt_with_map(&adoption);
	return command_finish(adopt(adoption.driver, adoption.device.text, adoption.window));
}

static int disown(const struct card_driver *driver, const char *device)
{
	int ret = record_remove(driver, device) ?: binding_undo(driver, device);
	struct system_text owner = system_read_link(PCI_DEVICES "/%s/driver", device);

	if (!ret)
		printf("%s is no longer adopted, and has %s%s\n", device,
		       *owner.text ? "the driver " : "no driver", owner.text);
	return ret;
}

/* Scanning the card's own bus lets the kernel resize the bridge's window for larger BARs. */
static int rescan(const char *device)
{
	int bus_length = (int)(strrchr(device, ':') - device);
	int ret = 0;

	if (system_has(PCI_DEVICES "/%s", device))
		ret = system_write("1", PCI_DEVICES "/%s/remove", device);
	if (!ret && system_has("/sys/class/pci_bus/%.*s", bus_length, device))
		ret = system_write("1", "/sys/class/pci_bus/%.*s/rescan", bus_length, device);
	if (ret || system_has(PCI_DEVICES "/%s", device))
		return ret;
	error_set(ENODEV, "no card answers at %s, which stays adopted", device);
	return error_remedy(
		"try again once the bitstream is loaded; if the link stays down, restart the machine without cutting its power");
}

static int reload(const struct card_driver *driver, const char *device)
{
	int ret = system_has(PCI_DEVICES "/%s", device) ? binding_check(driver, device) : 0;

	ret = ret ?: binding_displace_rival(driver, device) ?: rescan(device);
	ret = ret ?: binding_make(driver, device, NULL) ?: record_write(driver, device, NULL);
	if (!ret)
		binding_show(driver, device);
	return ret;
}

static int run_on_adopted(int argc, char **argv,
			  int (*action)(const struct card_driver *driver, const char *device),
			  int (*provider_action)(const char *provider))
{
	const struct option_row rows[] = { {} };
	const struct card_driver *driver;
	struct system_text device;
	const char *name = "";

	if (arguments_parse(argc, argv, rows, &name))
		return EXIT_USAGE;
	if (provider_is_adopted(name, &device))
		return command_finish(root_require() ?: provider_action(device.text));
	if (pci_parse_device(name, &device)) {
		error_set(EINVAL, "'%s' names no PCI device, and no adopted dmaengine provider",
			  name);
		return command_bad_value();
	}
	driver = record_find(device.text);
	if (driver)
		return command_finish(root_require() ?: action(driver, device.text));
	error_set(ENOENT, "%s is not adopted", device.text);
	return command_finish(error_remedy("'safedma doctor' lists the cards that are"));
}

static int disown_run(int argc, char **argv)
{
	return run_on_adopted(argc, argv, disown, provider_disown);
}

static int reload_run(int argc, char **argv)
{
	return run_on_adopted(argc, argv, reload, provider_reload);
}

static const struct command card_adopt = {
	.name = "card adopt",
	.synopsis = "BUS-DEVICE --driver NAME [--window BASE:BYTES] [--csr FILE [--loopback]]",
	.summary = "Give a card to one of safedma's drivers, now and at each boot",
	.help = "  --driver NAME        the DMA core of the card's design: xdma, litepcie, dmaengine\n"
		"  --window BASE:BYTES  the card's memory, such as 0:4G; default: any address\n"
		"  --csr FILE           for litepcie: the design's register map, csr.csv\n"
		"  --loopback           for litepcie: return what is sent, as 'card check' needs\n"
		"\n" DEVICE_HELP
		"It unloads the module of the core's maker, and keeps that from loading at boot.\n",
	.run = adopt_run,
};
COMMAND_REGISTER(card_adopt);

static const struct command card_disown = {
	.name = "card disown",
	.synopsis = "BUS-DEVICE",
	.summary = "Undo an adoption, and offer the card to its usual driver",
	.help = DEVICE_HELP,
	.run = disown_run,
};
COMMAND_REGISTER(card_disown);

static const struct command card_reload = {
	.name = "card reload",
	.synopsis = "BUS-DEVICE",
	.summary = "Remove an adopted card and find it anew, after a new bitstream",
	.help = DEVICE_HELP "Programs that use the card see it unplugged.\n",
	.run = reload_run,
};
COMMAND_REGISTER(card_reload);
