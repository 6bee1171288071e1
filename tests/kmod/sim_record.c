// SPDX-License-Identifier: MIT
#include "sim_record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

#define MOST_ENTRIES 65536

void sim_set_number(const char *parameter, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, number);
	sim_set(parameter, text);
}

struct sim_record sim_record_start(uint32_t piece_bytes)
{
	struct sim_record record = { .entries = calloc(MOST_ENTRIES, sizeof(struct sim_entry)) };

	sim_set_number("stream_piece_bytes", piece_bytes);
	subject_rebind_with(&subject_sim, "frame_rate", "0");
	record.fd = open(SIM_RECORD_PATH, O_RDONLY | O_CLOEXEC);
	assert_return_code(record.fd, errno);
	return record;
}

void sim_record_end(struct sim_record *record)
{
	close(record->fd);
	free(record->entries);
}

void sim_record_update(struct sim_record *record)
{
	const ssize_t bytes = read(record->fd, record->entries + record->count,
				   (MOST_ENTRIES - record->count) * sizeof(struct sim_entry));

	assert_return_code(bytes, errno);
	record->count += bytes / sizeof(struct sim_entry);
	assert_true(record->count < MOST_ENTRIES);
}

size_t sim_record_count(struct sim_record *record, enum sim_entry_type type)
{
	size_t count = 0;

	sim_record_update(record);
	for (size_t i = 0; i < record->count; i++)
		count += record->entries[i].type == type;
	return count;
}

struct sim_entry sim_record_nth(struct sim_record *record, enum sim_entry_type type, size_t place)
{
	const struct sim_entry *entry = record->entries;

	assert_true(place < sim_record_count(record, type));
	while (entry->type != type || place--)
		entry++;
	return *entry;
}

uint32_t sim_checksum(const void *data, size_t bytes)
{
	return crc32_z(0, data, bytes);
}
