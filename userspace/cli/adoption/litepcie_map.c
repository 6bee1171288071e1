// SPDX-License-Identifier: MIT
#include "cli/adoption/litepcie_map.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/adoption/csr_file.h"
#include "common/error.h"

#define MAX_DMAS 8
#define MAX_INTERRUPT 31
#define MAX_IDENTIFIER 255
#define CSR_BITS 32

struct reading {
	struct csr_file file;
	/* The address that BAR 0 starts at. */
	uint64_t base;
	struct card_setting *map;
	unsigned int engines;
	unsigned int loopbacks;
	uint32_t interrupts;
};

/* The driver is told only where an engine's first register is. */
static const struct {
	const char *name;
	unsigned int words;
} engine_layout[] = {
	{ "enable", 1 },
	{ "table_value", 2 },
	{ "table_we", 1 },
	{ "table_loop_prog_n", 1 },
	{ "table_loop_status", 1 },
	{ "table_level", 1 },
	{ "table_reset", 1 },
};

/* The limits above keep a map within its buffer. */
static __printf(2, 3) void map_add(struct reading *reading, const char *format, ...)
{
	const size_t used = strlen(reading->map->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reading->map->text + used, sizeof(reading->map->text) - used, format, arguments);
	va_end(arguments);
}

/* Each of the finders returns 1, or 0 if the file has no such row. */
static int number_find(const struct reading *reading, const char *kind, const char *name,
		       uint64_t max, uint64_t *number)
{
	const struct csr_row *row;
	const int ret = csr_file_find(&reading->file, kind, name, &row);

	return ret <= 0 ? ret : csr_row_number(row, 0, max, number) ?: 1;
}

static int offset_find(const struct reading *reading, const char *kind, const char *name,
		       uint64_t *offset)
{
	const int ret = number_find(reading, kind, name, UINT64_MAX, offset);

	if (ret <= 0)
		return ret;
	if (*offset < reading->base || *offset - reading->base > INT32_MAX || *offset % 4)
		return error_set(EINVAL,
				 "%s at %#" PRIx64 " is no word of the region csr at %#" PRIx64,
				 name, *offset, reading->base);
	*offset -= reading->base;
	return 1;
}

/* @words may be NULL. */
static int register_find(const struct reading *reading, const char *name, uint64_t *offset,
			 uint64_t *words)
{
	const struct csr_row *row;
	const int ret = offset_find(reading, "csr_register", name, offset);

	if (ret <= 0 || !words || csr_file_find(&reading->file, "csr_register", name, &row) <= 0)
		return ret;
	return csr_row_number(row, 1, UINT32_MAX, words) ?: 1;
}

/* Turns a finder's result into 0 or an error. */
static int require(int found, const char *name)
{
	if (found)
		return MIN(found, 0);
	error_set(EINVAL, "it has no row for %s", name);
	return error_remedy("give the whole csr.csv of a design that has LitePCIe's DMA and MSI");
}

static int layout_check(const struct reading *reading, const char *engine, uint64_t expected)
{
	for (size_t i = 0; i < ARRAY_SIZE(engine_layout); i++) {
		uint64_t offset = 0, words = 0;
		char name[64];

		snprintf(name, sizeof(name), "%s_%s", engine, engine_layout[i].name);
		if (require(register_find(reading, name, &offset, &words), name))
			return -EINVAL;
		if (offset != expected || words != engine_layout[i].words) {
			error_set(EINVAL,
				  "%s has %" PRIu64 " words at offset %#" PRIx64
				  ", where LitePCIe has %u at %#" PRIx64,
				  name, words, offset, engine_layout[i].words, expected);
			return error_remedy(
				"give csr.csv as LiteX wrote it; the driver knows the layout of LitePCIe 2024.12");
		}
		expected += 4 * words;
	}
	return 0;
}

static int interrupt_take(struct reading *reading, const char *engine, uint64_t *line)
{
	char name[64];

	snprintf(name, sizeof(name), "%s_interrupt", engine);
	if (require(number_find(reading, "constant", name, MAX_INTERRUPT, line), name))
		return -EINVAL;
	if (reading->interrupts & 1U << *line)
		return error_set(EINVAL, "%s is %" PRIu64 ", like another engine's", name, *line);
	reading->interrupts |= 1U << *line;
	return 0;
}

static int loopback_add(struct reading *reading, unsigned int dma)
{
	uint64_t offset;
	char name[64];
	int ret;

	snprintf(name, sizeof(name), "pcie_dma%u_loopback_enable", dma);
	ret = register_find(reading, name, &offset, NULL);
	if (ret <= 0)
		return ret;
	reading->loopbacks++;
	map_add(reading, ":%#" PRIx64, offset);
	return 0;
}

static bool has_rows_of(const struct reading *reading, const char *prefix)
{
	for (size_t i = 0; i < reading->file.count; i++) {
		if (!strncmp(reading->file.rows[i].name, prefix, strlen(prefix)))
			return true;
	}
	return false;
}

static int engine_add(struct reading *reading, unsigned int dma, bool is_writer)
{
	const char *role = is_writer ? "writer" : "reader";
	uint64_t offset = 0, line = 0;
	char engine[32], name[64];
	int ret;

	snprintf(engine, sizeof(engine), "pcie_dma%u_%s", dma, role);
	if (!has_rows_of(reading, engine))
		return 0;
	if (dma == MAX_DMAS)
		return error_set(E2BIG, "it has more DMAs than the %d that the driver takes",
				 MAX_DMAS);
	snprintf(name, sizeof(name), "%s_enable", engine);
	ret = require(register_find(reading, name, &offset, NULL), name);
	ret = ret					    ?:
		      layout_check(reading, engine, offset) ?:
							      interrupt_take(reading, engine, &line);
	if (ret)
		return ret;
	reading->engines++;
	map_add(reading, "/%s%u:%#" PRIx64 ":%" PRIu64, role, dma, offset, line);
	return is_writer ? loopback_add(reading, dma) : 0;
}

static int engines_add(struct reading *reading, bool looped)
{
	int ret = 0;

	for (unsigned int dma = 0; !ret && dma <= MAX_DMAS; dma++)
		ret = engine_add(reading, dma, false) ?: engine_add(reading, dma, true);
	ret = ret ?: require(!!reading->engines, "a reader or writer of pcie_dma0");
	if (ret || !looped)
		return ret;
	map_add(reading, "/looped");
	if (reading->loopbacks)
		return 0;
	error_set(EINVAL, "it has no row for pcie_dma0_loopback_enable, which --loopback needs");
	return error_remedy("build the design with its DMA's loopback, or leave the option out");
}

static int widths_add(struct reading *reading)
{
	uint64_t csr_bits = CSR_BITS, dma_bits = 32;

	if (number_find(reading, "constant", "config_csr_data_width", UINT32_MAX, &csr_bits) < 0 ||
	    number_find(reading, "constant", "dma_addr_width", UINT32_MAX, &dma_bits) < 0)
		return -EINVAL;
	if (csr_bits != CSR_BITS)
		return error_set(EINVAL,
				 "its registers have %" PRIu64 " bits, and LitePCIe's have %d",
				 csr_bits, CSR_BITS);
	if (dma_bits != 32 && dma_bits != 64)
		return error_set(EINVAL, "dma_addr_width is %" PRIu64 ", and not 32 or 64",
				 dma_bits);
	map_add(reading, "bits:%" PRIu64, dma_bits);
	return 0;
}

/* Only letters and digits count: LiteX changes their case, and a spreadsheet adds quotes and commas. */
static int identifier_add(struct reading *reading)
{
	const struct csr_row *row;
	unsigned int length = 0;
	uint64_t offset = 0;

	if (require(offset_find(reading, "csr_base", "identifier_mem", &offset),
		    "identifier_mem") ||
	    csr_file_find(&reading->file, "constant", "config_identifier", &row) < 0)
		return -EINVAL;
	map_add(reading, "/identifier:%#" PRIx64 ":", offset);
	for (const char *each = row ? row->rest : ""; *each; each++) {
		if (!isascii(*each) || !isalnum(*each))
			continue;
		if (++length > MAX_IDENTIFIER)
			return error_set(EINVAL, "line %u: an identifier has at most %d characters",
					 row->line, MAX_IDENTIFIER);
		map_add(reading, "%c", tolower(*each));
	}
	return 0;
}

static int optional_add(struct reading *reading, const char *name, const char *word)
{
	uint64_t offset;
	const int ret = register_find(reading, name, &offset, NULL);

	if (ret > 0)
		map_add(reading, "/%s:%#" PRIx64, word, offset);
	return MIN(ret, 0);
}

static int interrupts_add(struct reading *reading)
{
	uint64_t offset = 0, words = 0;

	if (require(register_find(reading, "pcie_msi_enable", &offset, &words), "pcie_msi_enable"))
		return -EINVAL;
	if (words != 1 && words != 2)
		return error_set(EINVAL, "pcie_msi_enable has %" PRIu64 " words, and not 1 or 2",
				 words);
	map_add(reading, "/enable:%#" PRIx64 ":%" PRIu64 "%s", offset, words,
		has_rows_of(reading, "pcie_msi_pba") ? "/msix" : "");
	return optional_add(reading, "pcie_msi_clear", "clear");
}

int litepcie_map_read(const char *path, bool looped, struct card_setting *map)
{
	struct reading reading = { .map = map };
	int ret = csr_file_load(&reading.file, path);

	*map = (struct card_setting){};
	if (!ret)
		ret = require(
			number_find(&reading, "memory_region", "csr", UINT64_MAX, &reading.base),
			"the memory_region csr");
	ret = ret ?: widths_add(&reading) ?: engines_add(&reading, looped);
	ret = ret ?: identifier_add(&reading) ?: interrupts_add(&reading);
	ret = ret ?: optional_add(&reading, "ctrl_reset", "reset");
	csr_file_free(&reading.file);
	return ret ? error_context("--csr %s", path) : 0;
}
