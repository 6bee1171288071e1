// SPDX-License-Identifier: MIT
#include "bus_error.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

void bus_error_inject(const struct subject *subject, uint32_t status)
{
	struct {
		uint8_t bus, device, function;
		uint32_t uncorrectable, correctable, header[4], domain;
	} error = { .uncorrectable = status };
	char parent[64], *port;
	int injector;

	snprintf(parent, sizeof(parent), "/sys/bus/pci/devices/%s/..", subject->device);
	port = realpath(parent, NULL);
	assert_int_equal(sscanf(strrchr(port, '/'), "/0000:00:%hhx.0", &error.device), 1);
	free(port);
	assert_int_equal(guest_run("modprobe aer_inject"), 0);
	injector = open("/dev/aer_inject", O_WRONLY);
	assert_int_equal(write(injector, &error, sizeof(error)), sizeof(error));
	close(injector);
}
