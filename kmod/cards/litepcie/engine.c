// SPDX-License-Identifier: GPL-2.0-only
/*
 * One reader or writer. Its table is a FIFO of descriptors on the card, which the driver fills
 * through registers, and a register counts the descriptors that the engine has taken from it. Each
 * is used once. The core's loop mode is not used, since it overwrites memory that is not yet read.
 *
 * A writer takes a descriptor as its last write leaves, and the answer to our read of the count
 * cannot overtake that write. So the count proves that a piece is done.
 *
 * A reader takes a descriptor as its last read request leaves, and no register says when the host has
 * answered. Until then the memory must stay as it is. There are two proofs. The core keeps requests
 * in order and has few of them open, so one is answered once enough later ones have left. Where
 * none follow, only time tells: PCIe's completion timeout bounds how long the host may take.
 */
#include <linux/delay.h>
#include <linux/iopoll.h>
#include <linux/module.h>
#include <linux/sizes.h>

#include "litepcie.h"

#define ENGINE_ENABLE		0x00
#define  ENABLE_RUN		BIT(0)
#define  ENABLE_IDLE		BIT(1)
/* Two words, in the design's order: the address's low half, and these fields. */
#define TABLE_VALUE		0x04
#define  VALUE_NO_INTERRUPT	BIT(24)
#define  VALUE_IGNORE_LAST	BIT(25)
#define  VALUE_FIELDS		GENMASK(25, 0)
/* Takes the address's high half, and adds the descriptor. */
#define TABLE_WRITE		0x0c
#define TABLE_LOOPS		0x10
#define TABLE_TAKEN		0x14
#define TABLE_LEVEL		0x18
#define TABLE_RESET		0x1c

/* The widest data path, in bytes. csr.csv does not say which a design has. */
#define WORD_BYTES		64
#define MAX_REQUEST_BYTES	512
/* A core has at most 32 tags, and its queue of open requests holds one more. */
#define MAX_OPEN_REQUESTS	33
/* So much of a reader's piece proves the one before it. */
#define PROOF_BYTES		round_up(MAX_OPEN_REQUESTS * MAX_REQUEST_BYTES, SZ_4K)

#define HALT_TIMEOUT_US		(100 * USEC_PER_MSEC)
#define POLL_PERIOD		(HZ / 10)

static unsigned int read_settle_ms = 50;

static int read_settle_set(const char *value, const struct kernel_param *parameter)
{
	unsigned int ms;

	if (kstrtouint(value, 0, &ms) || !ms || ms > MSEC_PER_SEC)
		return -EINVAL;
	WRITE_ONCE(read_settle_ms, ms);
	return 0;
}

module_param_call(read_settle_ms, read_settle_set, param_get_uint, &read_settle_ms, 0644);
MODULE_PARM_DESC(read_settle_ms, "The longest that this machine takes to answer a card's read");

void litepcie_await_reads(void)
{
	fsleep(READ_ONCE(read_settle_ms) * USEC_PER_MSEC);
}

static struct litepcie_job *job_at(struct litepcie_engine *engine, u32 position)
{
	return &engine->jobs[position % LITEPCIE_QUEUE_DEPTH];
}

static void descriptor_write(struct litepcie_engine *engine, u64 address, u32 fields)
{
	const unsigned int address_word = engine->litepcie->low_word_first ? 0 : 4;

	writel(lower_32_bits(address), engine->registers + TABLE_VALUE + address_word);
	writel(fields, engine->registers + TABLE_VALUE + 4 - address_word);
	writel(upper_32_bits(address), engine->registers + TABLE_WRITE);
}

/* Adds the next descriptor of the job that is being fed. */
static void engine_feed_one(struct litepcie_engine *engine)
{
	struct litepcie_job *job = job_at(engine, engine->feeding);
	const struct safedma_segment *segment = &job->piece->segments[engine->segment];
	const u64 address = segment->address + engine->segment_done;
	const bool proves = !engine->map->is_writer && engine->feeding != engine->head &&
			    engine->piece_done < PROOF_BYTES;
	u32 length = segment->length - engine->segment_done;
	bool ends, interrupts;

	/* The core cuts requests from the descriptor's start, and none may cross 4 KiB. */
	if (!IS_ALIGNED(address, MAX_REQUEST_BYTES))
		length = min_t(u32, length, SZ_4K - (address & (SZ_4K - 1)));
	if (proves)
		length = min_t(u32, length, PROOF_BYTES);
	engine->segment_done += length;
	engine->piece_done += length;
	engine->requests_written += DIV_ROUND_UP(length, MAX_REQUEST_BYTES);
	engine->requests_after[engine->written++ % LITEPCIE_MAX_TABLE] = engine->requests_written;

	ends = engine->piece_done == job->piece->length;
	interrupts = ends || (proves && engine->piece_done >= PROOF_BYTES) ||
		     !(engine->written % (engine->table_depth / 2));
	/* A writer that heeded the stream's `last` would end early, and not say where. */
	descriptor_write(engine, address,
			 length | VALUE_IGNORE_LAST | (interrupts ? 0 : VALUE_NO_INTERRUPT));

	if (engine->segment_done == segment->length) {
		engine->segment++;
		engine->segment_done = 0;
	}
	if (ends) {
		job->descriptors = engine->written;
		job->requests = engine->requests_written;
		engine->feeding++;
		engine->segment = 0;
		engine->piece_done = 0;
	}
}

static void engine_feed(struct litepcie_engine *engine)
{
	lockdep_assert_held(&engine->lock);
	while (engine->feeding != engine->tail &&
	       engine->written - engine->taken < engine->table_depth)
		engine_feed_one(engine);
}

static void jobs_forget(struct litepcie_engine *engine)
{
	lockdep_assert_held(&engine->lock);
	engine->head = engine->tail;
	engine->feeding = engine->tail;
	engine->segment = 0;
	engine->segment_done = 0;
	engine->piece_done = 0;
}

/* False if the count cannot be true, as when the design was reset, replaced or unplugged. */
static bool engine_count(struct litepcie_engine *engine)
{
	const u32 taken = readl(engine->registers + TABLE_TAKEN);

	if (taken - engine->taken > engine->written - engine->taken ||
	    (taken == U32_MAX && !litepcie_engine_answers(engine)))
		return false;
	/* A reset before the first descriptor was taken leaves the count right, but not this. */
	if (!taken && !(readl(engine->registers + ENGINE_ENABLE) & ENABLE_RUN))
		return false;
	if (taken != engine->taken)
		engine->requests_taken = engine->requests_after[(taken - 1) % LITEPCIE_MAX_TABLE];
	engine->taken = taken;
	return true;
}

/* Notes when each job that the engine has newly taken will be safe by time alone. */
static void jobs_stamp(struct litepcie_engine *engine)
{
	const ktime_t settled = ktime_add_ms(ktime_get(), READ_ONCE(read_settle_ms));

	for (u32 position = engine->head; position != engine->feeding; position++) {
		struct litepcie_job *job = job_at(engine, position);

		if ((s32)(engine->taken - job->descriptors) < 0)
			break;
		job->settled = job->settled ?: settled;
	}
}

static bool job_is_done(const struct litepcie_engine *engine, const struct litepcie_job *job,
			ktime_t now)
{
	return job->settled && (engine->map->is_writer || ktime_after(now, job->settled) ||
				engine->requests_taken - job->requests >= MAX_OPEN_REQUESTS);
}

static void engine_advance(struct litepcie_engine *engine)
{
	struct safedma_card *card = engine->litepcie->card;
	const ktime_t now = ktime_get();

	if (!engine_count(engine)) {
		/* safedma does not believe such a count either: it keeps the pages, and stops us. */
		safedma_complete(card, job_at(engine, engine->head)->piece->ticket, -EIO, U32_MAX);
		engine->derailed = true;
		jobs_forget(engine);
		return;
	}
	engine_feed(engine);
	jobs_stamp(engine);
	for (; engine->head != engine->tail; engine->head++) {
		const struct litepcie_job *job = job_at(engine, engine->head);

		if (!job_is_done(engine, job, now)) {
			if (job->settled)
				mod_delayed_work(system_highpri_wq, &engine->poller,
						 usecs_to_jiffies(ktime_us_delta(job->settled, now)) + 1);
			break;
		}
		safedma_complete(card, job->piece->ticket, 0, job->piece->length);
	}
}

/* An engine without jobs is not touched, so nothing here runs beside a halt or a reset. */
void litepcie_engine_serve(struct litepcie_engine *engine)
{
	unsigned long flags;

	spin_lock_irqsave(&engine->lock, flags);
	if (engine->head != engine->tail && !pci_channel_offline(engine->litepcie->pci)) {
		engine_advance(engine);
		/* A card that has gone or been reset sends no interrupt. */
		queue_delayed_work(system_highpri_wq, &engine->poller, POLL_PERIOD);
	}
	spin_unlock_irqrestore(&engine->lock, flags);
}

static void engine_poll(struct work_struct *work)
{
	litepcie_engine_serve(container_of(to_delayed_work(work), struct litepcie_engine, poller));
}

static void engine_enable(struct litepcie_engine *engine)
{
	if (!engine->enabled)
		writel(ENABLE_RUN, engine->registers + ENGINE_ENABLE);
	engine->enabled = true;
}

static int engine_submit(void *driver_data, const struct safedma_piece *piece)
{
	struct litepcie *litepcie = driver_data;
	struct litepcie_engine *engine = &litepcie->engines[piece->channel];
	int ret = -EIO;

	spin_lock_irq(&engine->lock);
	if (!engine->derailed) {
		*job_at(engine, engine->tail++) = (struct litepcie_job){ .piece = piece };
		engine_feed(engine);
		engine_enable(engine);
		queue_delayed_work(system_highpri_wq, &engine->poller, POLL_PERIOD);
		ret = 0;
	}
	spin_unlock_irq(&engine->lock);
	return ret;
}

/* True if there were any. */
static bool engine_drop_jobs(struct litepcie_engine *engine)
{
	bool any;

	spin_lock_irq(&engine->lock);
	any = engine->head != engine->tail;
	jobs_forget(engine);
	spin_unlock_irq(&engine->lock);
	return any;
}

/* On success the engine makes no further request. A reader's last ones may still be open. */
int litepcie_engine_halt(struct litepcie_engine *engine)
{
	u32 state;

	engine_drop_jobs(engine);
	writel(0, engine->registers + ENGINE_ENABLE);
	writel(0, engine->registers + TABLE_LOOPS);
	if (readl_poll_timeout(engine->registers + ENGINE_ENABLE, state, state == ENABLE_IDLE, 100,
			       HALT_TIMEOUT_US))
		return -EBUSY;
	writel(1, engine->registers + TABLE_RESET);
	if (readl_poll_timeout(engine->registers + TABLE_LEVEL, state, !state, 100, HALT_TIMEOUT_US))
		return -EIO;
	engine->written = 0;
	engine->taken = 0;
	engine->enabled = false;
	engine->must_halt = false;
	return 0;
}

/* A disabled writer throws its stream away, which in a loop would be what the reader has sent. */
static bool engine_is_always_on(const struct litepcie_engine *engine)
{
	return engine->litepcie->map.looped && engine->map->loopback != LITEPCIE_ABSENT;
}

int litepcie_engine_stop(void *driver_data, unsigned int channel)
{
	struct litepcie *litepcie = driver_data;
	struct litepcie_engine *engine = &litepcie->engines[channel];
	int ret;

	engine->must_halt |= engine_drop_jobs(engine);
	/* Without a descriptor it is quiet, and a halt would empty a FIFO of bytes that were delivered. */
	if (!engine->must_halt && !engine->derailed &&
	    (!engine->enabled || !engine->map->is_writer || engine_is_always_on(engine)))
		return 0;
	engine->must_halt = true;
	ret = litepcie_engine_halt(engine);
	if (!engine->map->is_writer)
		litepcie_await_reads();
	if (ret || engine->derailed)
		return ret ?: -EIO;
	if (engine_is_always_on(engine))
		engine_enable(engine);
	return 0;
}

/* After a halt. */
void litepcie_engine_start(struct litepcie_engine *engine)
{
	engine->derailed = false;
	if (engine->map->loopback != LITEPCIE_ABSENT)
		writel(engine_is_always_on(engine), engine->litepcie->registers + engine->map->loopback);
	if (engine_is_always_on(engine))
		engine_enable(engine);
}

/* It only reads. An engine is running or idle, whereas an address with no register gives 0. */
bool litepcie_engine_answers(const struct litepcie_engine *engine)
{
	const u32 state = readl(engine->registers + ENGINE_ENABLE);

	return state && state <= (ENABLE_RUN | ENABLE_IDLE) &&
	       readl(engine->registers + TABLE_LOOPS) <= 1;
}

/* Learns from a halted engine what csr.csv leaves out: the order of words, and the table's depth. */
bool litepcie_engine_measure(struct litepcie_engine *engine)
{
	u32 first, second;

	writel(U32_MAX, engine->registers + TABLE_VALUE);
	writel(U32_MAX, engine->registers + TABLE_VALUE + 4);
	first = readl(engine->registers + TABLE_VALUE);
	second = readl(engine->registers + TABLE_VALUE + 4);
	if (max(first, second) != U32_MAX || min(first, second) != VALUE_FIELDS)
		return false;
	engine->litepcie->low_word_first = first == U32_MAX;

	for (int i = 0; i < LITEPCIE_MAX_TABLE; i++)
		descriptor_write(engine, 0, 0);
	engine->table_depth = readl(engine->registers + TABLE_LEVEL);
	return !litepcie_engine_halt(engine) && engine->table_depth >= 2 &&
	       engine->table_depth <= LITEPCIE_MAX_TABLE;
}

void litepcie_engine_init(struct litepcie *litepcie, unsigned int index,
			  struct safedma_channel_config *config)
{
	const struct litepcie_engine_map *map = &litepcie->map.engines[index];
	struct litepcie_engine *engine = &litepcie->engines[index];

	engine->litepcie = litepcie;
	engine->map = map;
	engine->registers = litepcie->registers + map->registers;
	spin_lock_init(&engine->lock);
	INIT_DELAYED_WORK(&engine->poller, engine_poll);
	litepcie->interrupts |= BIT(map->interrupt);
	*config = (struct safedma_channel_config){
		.name = map->name,
		.kind = SAFEDMA_CHANNEL_STREAM,
		.directions = map->is_writer ? SAFEDMA_FROM_CARD : SAFEDMA_TO_CARD,
		.limits = {
			.alignment = WORD_BYTES,
			.max_segment_bytes = SZ_8M,
			.max_segments = 4096,
			.queue_depth = LITEPCIE_QUEUE_DEPTH,
		},
		.submit = engine_submit,
		.properties = map->is_writer ? SAFEDMA_CHANNEL_UNCOUNTED : 0,
	};
}

/* Once the card is withdrawn, which has left the engine without jobs. */
void litepcie_engine_uninit(struct litepcie_engine *engine)
{
	cancel_delayed_work_sync(&engine->poller);
	if (engine->enabled && !pci_channel_offline(engine->litepcie->pci))
		writel(0, engine->registers + ENGINE_ENABLE);
}
