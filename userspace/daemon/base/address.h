/* SPDX-License-Identifier: MIT */
/* Cards and devices as people name them, brought into the spelling of sysfs and of the daemon. */
#ifndef DAEMON_ADDRESS_H
#define DAEMON_ADDRESS_H

#include "common/util.h"

/* A PCI address, as sysfs, lspci or nvidia-smi writes it; or a device's name on another bus. */
__must_check int address_parse_card(const char *text, char *address, size_t size);

/* A PCI address, or a name such as cuda:0. */
__must_check int address_parse_device(const char *text, char *device, size_t size);

#endif
