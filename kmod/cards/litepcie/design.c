// SPDX-License-Identifier: GPL-2.0-only
/*
 * The design as a whole. A write to the wrong register could erase the card's flash, so nothing is
 * written before reads alone have shown that the map belongs to the design.
 */
#include <linux/ctype.h>
#include <linux/delay.h>

#include "litepcie.h"

#define RESET_SOC BIT(0)
/* As long as LitePCIe's own driver gives the clocks to come back. */
#define RESET_US (10 * USEC_PER_MSEC)

/* It has a byte in each word. False if what is there is no text. */
static bool identifier_read(const struct litepcie *litepcie, char text[LITEPCIE_NAME_BYTES])
{
	for (unsigned int i = 0; i < LITEPCIE_NAME_BYTES; i++) {
		const u32 word = readl(litepcie->registers + litepcie->map.identifier + 4 * i);

		if (word > U8_MAX || (word && word < ' ' && !isspace(word)))
			return false;
		text[i] = !word || (isascii(word) && isprint(word)) ? word : '?';
		if (!word)
			return i;
	}
	return false;
}

static bool identifier_matches(const char *text, const char *name)
{
	if (!*name)
		return true;
	for (; *text; text++) {
		if (isalnum(*text) && tolower(*text) != *name++)
			return false;
	}
	return !*name;
}

static int identifier_check(struct litepcie *litepcie)
{
	char text[LITEPCIE_NAME_BYTES];

	if (!identifier_read(litepcie, text))
		return litepcie_refuse(litepcie->pci, -ENODEV,
				       "it has no LiteX identifier at %#x, where the map puts one",
				       litepcie->map.identifier);
	if (!identifier_matches(text, litepcie->map.name))
		return litepcie_refuse(litepcie->pci, -ENODEV,
				       "the map is of another design or build than its own, '%s'", text);
	return 0;
}

int litepcie_design_recognize(struct litepcie *litepcie)
{
	const int ret = identifier_check(litepcie);

	if (ret)
		return ret;
	litepcie_for_each_engine(engine, litepcie) {
		if (!litepcie_engine_answers(engine))
			return litepcie_refuse(litepcie->pci, -ENODEV,
					       "it has no %s at %#x, or one that is stuck or has no idle bit",
					       engine->map->name, engine->map->registers);
	}
	return 0;
}

static int engines_halt(struct litepcie *litepcie)
{
	int ret = 0;

	litepcie_for_each_engine(engine, litepcie)
		ret = litepcie_engine_halt(engine) ?: ret;
	litepcie_await_reads();
	return ret;
}

/*
 * Not every design wires its reset register, so the proof is that each engine is idle afterwards. The
 * reads before it are waited for, since a late answer would upset the tags of a fresh core.
 */
int litepcie_design_reset(void *driver_data)
{
	struct litepcie *litepcie = driver_data;
	int ret = identifier_check(litepcie);

	if (ret)
		return ret;
	ret = engines_halt(litepcie);
	if (litepcie->map.reset == LITEPCIE_ABSENT)
		return ret;
	writel(RESET_SOC, litepcie->registers + litepcie->map.reset);
	fsleep(RESET_US);
	return engines_halt(litepcie);
}

/* Its low word, which has the engines' bits. */
static void __iomem *msi_enable(const struct litepcie *litepcie)
{
	const struct litepcie_map *map = &litepcie->map;

	return litepcie->registers + map->msi_enable +
	       (litepcie->low_word_first ? 0 : 4 * (map->msi_enable_words - 1));
}

/* After a reset. */
int litepcie_design_measure(struct litepcie *litepcie)
{
	litepcie_for_each_engine(engine, litepcie) {
		if (!litepcie_engine_measure(engine))
			return litepcie_refuse(litepcie->pci, -ENODEV,
					       "its %s at %#x has no table of descriptors",
					       engine->map->name, engine->map->registers);
	}
	writel(litepcie->interrupts, msi_enable(litepcie));
	if (readl(msi_enable(litepcie)) != litepcie->interrupts)
		return litepcie_refuse(litepcie->pci, -ENODEV,
				       "it has no register at %#x to enable the engines' interrupts",
				       litepcie->map.msi_enable);
	return 0;
}

void litepcie_design_start(struct litepcie *litepcie)
{
	writel(litepcie->interrupts, msi_enable(litepcie));
	litepcie_for_each_engine(engine, litepcie)
		litepcie_engine_start(engine);
}
