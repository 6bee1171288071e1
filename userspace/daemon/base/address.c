// SPDX-License-Identifier: MIT
#include "daemon/base/address.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

#include "common/error.h"
#include "common/number.h"

#define HEX "[[:xdigit:]]"
#define PCI_WITHOUT_DOMAIN HEX HEX ":[01]" HEX ".[0-7]"
#define MAX_DOMAIN_DIGITS 8

static bool matches(const char *text, const char *pattern)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD);
}

static bool pci_parse(const char *text, char *address, size_t size)
{
	unsigned long domain = 0, bus, slot;
	char *end;

	if (matches(text, "+(" HEX "):" PCI_WITHOUT_DOMAIN) &&
	    strcspn(text, ":") <= MAX_DOMAIN_DIGITS) {
		domain = strtoul(text, &end, 16);
		text = end + 1;
	}
	if (!matches(text, PCI_WITHOUT_DOMAIN))
		return false;
	bus = strtoul(text, &end, 16);
	slot = strtoul(end + 1, &end, 16);
	snprintf(address, size, "%04lx:%02lx:%02lx%s", domain, bus, slot, end);
	return true;
}

static bool is_made_of(const char *text, const char *characters)
{
	return !text[strspn(text, characters)];
}

int address_parse_card(const char *text, char *address, size_t size)
{
	bool is_broken_pci = strchr(text, ':') && is_made_of(text, "0123456789abcdefABCDEF:.");

	if (pci_parse(text, address, size))
		return 0;
	if (matches(text, "card[0-9]*") || is_made_of(text, "0123456789"))
		error_set(EINVAL, "'%s' may be another card after a reboot", text);
	else if (is_broken_pci || matches(text, "*[![:alnum:]_.:,@+-]*") ||
		 (size_t)snprintf(address, size, "%s", text) >= size)
		error_set(EINVAL, "'%s' is not a bus address", text);
	else
		return 0;
	return error_remedy(
		"name the card by the bus device that 'safedma card list' shows, such as 0000:01:00.0");
}

int address_parse_device(const char *text, char *device, size_t size)
{
	const char *backend = matches(text, "cuda:*") ? "cuda" : "opencl";
	uint64_t number;

	if (pci_parse(text, device, size))
		return 0;
	if (matches(text, "@(cuda|opencl):*") &&
	    !number_parse_unsigned(text + strlen(backend) + 1, backend, 0, UINT32_MAX, &number)) {
		snprintf(device, size, "%s:%u", backend, (unsigned int)number);
		return 0;
	}
	error_set(
		EINVAL,
		"device must be a name such as cuda:0 or a bus address such as 0000:3b:00.0, not '%s'",
		text);
	return error_remedy("'safedma devices' lists them");
}
