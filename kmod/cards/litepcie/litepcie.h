/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SAFEDMA_LITEPCIE_H
#define SAFEDMA_LITEPCIE_H

#include <linux/ktime.h>
#include <linux/pci.h>
#include <linux/safedma.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#define LITEPCIE_MAX_ENGINES	16
#define LITEPCIE_QUEUE_DEPTH	64
/* A design's table may be deeper, and the rest of it then stays unused. */
#define LITEPCIE_MAX_TABLE	256
#define LITEPCIE_NAME_BYTES	256
#define LITEPCIE_ENGINE_BYTES	32
#define LITEPCIE_ABSENT		U32_MAX

/* A reader takes the host's memory to the card, and a writer the card's stream to the host. */
struct litepcie_engine_map {
	char name[12];
	bool is_writer;
	u32 registers;
	u32 interrupt;
	u32 loopback;
};

/* What the design's csr.csv says. Registers are offsets into BAR 0, or LITEPCIE_ABSENT. */
struct litepcie_map {
	u32 dma_bits;
	u32 identifier;
	/* The identifier's letters and digits, in lower case. Empty if the map does not have it. */
	char name[LITEPCIE_NAME_BYTES];
	u32 reset;
	u32 msi_enable;
	u32 msi_enable_words;
	u32 msi_clear;
	bool msix;
	bool looped;
	unsigned int nr_engines;
	struct litepcie_engine_map engines[LITEPCIE_MAX_ENGINES];
};

struct litepcie_job {
	const struct safedma_piece *piece;
	/* The engine's counts after the piece's last descriptor. */
	u32 descriptors;
	u32 requests;
	/* 0 until the engine has been seen to take that descriptor. */
	ktime_t settled;
};

struct litepcie_engine {
	struct litepcie *litepcie;
	const struct litepcie_engine_map *map;
	void __iomem *registers;
	u32 table_depth;
	struct delayed_work poller;

	/* These two belong to submit() and the ladder, which never run at once. */
	bool enabled;
	bool must_halt;

	/* Guards the rest, and the table's registers while there are jobs. */
	spinlock_t lock;
	/* The engine has reported the impossible, and only a reset clears that. */
	bool derailed;
	/* Jobs from @head to @feeding are wholly in the table, and those up to @tail not yet. */
	struct litepcie_job jobs[LITEPCIE_QUEUE_DEPTH];
	u32 head, feeding, tail;
	/* How far the job at @feeding has got. */
	u32 segment, segment_done, piece_done;
	/* Descriptors since the table's reset. */
	u32 written, taken;
	/* The least number of requests that those make, and that count after each one in the table. */
	u32 requests_written, requests_taken;
	u32 requests_after[LITEPCIE_MAX_TABLE];
};

struct litepcie {
	struct pci_dev *pci;
	struct safedma_card *card;
	void __iomem *registers;
	struct litepcie_map map;
	/* The design's csr_ordering is "little": a wide register's low word comes first. */
	bool low_word_first;
	u32 interrupts;
	struct litepcie_engine engines[LITEPCIE_MAX_ENGINES];
};

#define litepcie_for_each_engine(engine, litepcie)                  \
	for (struct litepcie_engine *engine = (litepcie)->engines; \
	     engine < (litepcie)->engines + (litepcie)->map.nr_engines; engine++)

/* map.c */
bool litepcie_map_find(const struct pci_dev *pci, struct litepcie_map *map);
bool litepcie_map_fits(const struct litepcie_map *map, u64 bar_bytes);
/* Logs the reason, keeps it for 'card adopt', and returns @error. */
__printf(3, 4) int litepcie_refuse(struct pci_dev *pci, int error, const char *format, ...);

/* design.c */
int litepcie_design_recognize(struct litepcie *litepcie);
int litepcie_design_measure(struct litepcie *litepcie);
int litepcie_design_reset(void *driver_data);
void litepcie_design_start(struct litepcie *litepcie);

/* engine.c */
void litepcie_engine_init(struct litepcie *litepcie, unsigned int index,
			  struct safedma_channel_config *config);
void litepcie_engine_uninit(struct litepcie_engine *engine);
bool litepcie_engine_answers(const struct litepcie_engine *engine);
bool litepcie_engine_measure(struct litepcie_engine *engine);
void litepcie_engine_start(struct litepcie_engine *engine);
void litepcie_engine_serve(struct litepcie_engine *engine);
int litepcie_engine_halt(struct litepcie_engine *engine);
int litepcie_engine_stop(void *driver_data, unsigned int channel);
void litepcie_await_reads(void);

#endif
