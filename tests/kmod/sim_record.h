/* SPDX-License-Identifier: MIT */
/* What sim really saw, to hold against what the module reported. */
#ifndef TESTS_SIM_RECORD_H
#define TESTS_SIM_RECORD_H

#include "mapped_channel.h"

struct sim_record {
	int fd;
	struct sim_entry *entries;
	size_t count;
};

/* Rebinds sim, with streams that wait for no clock and take pieces of @piece_bytes, and records. */
struct sim_record sim_record_start(uint32_t piece_bytes);
void sim_record_end(struct sim_record *record);

/* Takes in what has happened since. */
void sim_record_update(struct sim_record *record);
/* These update it first. The second gives the Nth such entry, from 0, which must exist. */
size_t sim_record_count(struct sim_record *record, enum sim_entry_type type);
struct sim_entry sim_record_nth(struct sim_record *record, enum sim_entry_type type, size_t place);

uint32_t sim_checksum(const void *data, size_t bytes);
void sim_set_number(const char *parameter, uint64_t number);

#endif
