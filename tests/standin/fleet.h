/* SPDX-License-Identifier: MIT */
/*
 * The machine that the stand-in drivers pretend to be, as the environment describes it.
 *
 *   STANDIN_CARDS          "Quadro P5000:61,RTX A5000:86"; architecture 0 makes an FPGA. They are at
 *                          0000:e1:00.0, 0000:e2:00.0 and so on, and "-" leaves a slot empty.
 *                          A third field, as in "A100:80:3", divides a card into MIG instances, and
 *                          "MI100:amd" is a GPU as ROCm shows it.
 *   STANDIN_DRIVER         the CUDA version, such as 11.6; 13.0 if unset
 *   STANDIN_MEMORY_MIB     of each card; 1024 if unset
 *   STANDIN_JIT_MS         how long compiling PTX takes
 *   STANDIN_CUDA_FAULTS    any of: stub mismatch forward no-device crash hang exclusive prohibited
 *                          no-pools pools-lie no-register first-card-lost bad-memory
 *                          no-export false-export (gives a descriptor that no card can use)
 *   STANDIN_OPENCL_FAULTS  any of: no-device crash hang exclusive claims-unified xrt
 *   CUDA_VISIBLE_DEVICES, CUDA_DEVICE_ORDER, ROCR_VISIBLE_DEVICES
 *                          as the vendors' manuals say. Each byte of a UUID is the slot's number,
 *                          plus 0x10 times the instance's, from 1. The fastest is the newest.
 *   STANDIN_FOLDER         Where processes share state. A file there with the name of one of these
 *                          variables overrides it, so that the machine can change under a running
 *                          daemon. The file `calls` gets a line for each call worth counting.
 */
#ifndef STANDIN_FLEET_H
#define STANDIN_FLEET_H

#include <stdbool.h>

#include "common/util.h"

#define FLEET_MAX_CARDS 16

struct fleet_card {
	char name[64];
	unsigned int architecture;
	bool is_amd;
	/* Of MIG, from 1; 0 for a whole card. */
	unsigned int instance;
	unsigned int pci_bus;
	uint8_t uuid[16];
};

struct fleet {
	struct fleet_card cards[FLEET_MAX_CARDS];
	unsigned int card_count;
	unsigned int driver;
	uint64_t memory;
	unsigned int jit_ms;
	char faults[256];
};

/* Reads the environment, and crashes or hangs if the variable named @faults says so. */
void fleet_load(struct fleet *fleet, const char *faults);
bool fleet_has_fault(const struct fleet *fleet, const char *fault);

/* Takes a card for the rest of this process's life. False if another process has it. */
bool fleet_claim(unsigned int card);

void fleet_record(const char *call);

#endif
