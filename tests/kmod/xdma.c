// SPDX-License-Identifier: MIT
#include "xdma.h"

#include <glob.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/time.h>

#define USER_BAR_BYTES MIB
#define DEFAULT_RATE (512 * MIB)

const struct subject xdma_memory = { "pci", "0000:01:00.0", "safedma_xdma", NULL, NULL };
const struct subject xdma_stream = { "pci", "0000:02:00.0", "safedma_xdma", NULL, NULL };

static uint8_t *user_bars[2];

volatile uint32_t *xdma_knobs(const struct subject *design, size_t page)
{
	uint8_t **bar = &user_bars[design == &xdma_stream];
	char path[64];

	if (!*bar) {
		int fd;

		snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/resource0", design->device);
		fd = open(path, O_RDWR);
		*bar = memory_map(fd, USER_BAR_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED);
		close(fd);
	}
	return (uint32_t *)(*bar + page);
}

int xdma_try_open(const struct subject *design, const char *name, int flags)
{
	char path[128];
	glob_t found;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/xdma/xdma[0-9]_%s", design->device,
		 name);
	assert_int_equal(glob(path, 0, NULL, &found), 0);
	snprintf(path, sizeof(path), "/dev%s", strrchr(found.gl_pathv[0], '/'));
	globfree(&found);
	return open(path, flags);
}

int xdma_open(const struct subject *design, const char *name, int flags)
{
	const int fd = xdma_try_open(design, name, flags);

	if (fd < 0)
		fail_msg("cannot open %s: %m", name);
	return fd;
}

void xdma_rebind(const struct subject *design)
{
	subject_unbind(design);
	assert_int_equal(subject_try_bind(design), 0);
}

void xdma_assert_works(const struct subject *design, unsigned int number)
{
	static uint64_t seed = 1000;
	const size_t bytes = 3 * PAGE + 24;
	uint8_t *memory = memory_new(8 * PAGE);
	char name[16];
	int in, out;

	snprintf(name, sizeof(name), "h2c_%u", number);
	out = xdma_open(design, name, O_WRONLY);
	snprintf(name, sizeof(name), "c2h_%u", number);
	in = xdma_open(design, name, O_RDONLY);
	pattern_fill(memory, bytes, ++seed);
	assert_int_equal(write(out, memory, bytes), bytes);
	assert_int_equal(read(in, memory + 4 * PAGE, bytes), bytes);
	assert_true(pattern_holds(memory + 4 * PAGE, bytes, seed));
	close(in);
	close(out);
	munmap(memory, 8 * PAGE);
}

static void signal_ignore(int number __maybe_unused)
{
}

void xdma_signal_every(unsigned int ms)
{
	const struct timeval period = { ms / 1000, ms % 1000 * 1000L };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = signal_ignore }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

aio_context_t aio_open(void)
{
	aio_context_t context = 0;

	assert_int_equal(syscall(SYS_io_setup, 64, &context), 0);
	return context;
}

struct iocb aio_request(int fd, int operation, void *data, size_t bytes, off_t offset)
{
	return (struct iocb){ .aio_fildes = fd,
			      .aio_lio_opcode = operation,
			      .aio_buf = (uintptr_t)data,
			      .aio_nbytes = bytes,
			      .aio_offset = offset };
}

void aio_submit(aio_context_t context, struct iocb *request)
{
	assert_int_equal(syscall(SYS_io_submit, context, 1, &request), 1);
}

int64_t aio_reap(aio_context_t context)
{
	struct timespec patience = { PATIENCE_NS / NS_PER_S, 0 };
	struct io_event event;

	assert_int_equal(syscall(SYS_io_getevents, context, 1, 1, &event, &patience), 1);
	return event.res;
}

static struct io_uring_params uring_layout;

static void *uring_map(int ring, off_t part)
{
	void *memory = mmap(NULL, PAGE / 8, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

int uring_submit(int fd, int operation, void *data, size_t bytes, off_t offset)
{
	struct io_uring_sqe *entry;
	uint8_t *queues;
	int ring;

	memset(&uring_layout, 0, sizeof(uring_layout));
	ring = (int)syscall(SYS_io_uring_setup, 1, &uring_layout);
	assert_true(ring >= 0);
	queues = uring_map(ring, IORING_OFF_SQ_RING);
	entry = uring_map(ring, IORING_OFF_SQES);
	*entry = (struct io_uring_sqe){
		.opcode = operation, .fd = fd, .addr = (uintptr_t)data, .len = bytes, .off = offset
	};
	*(uint32_t *)(queues + uring_layout.sq_off.tail) = 1;
	assert_int_equal(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0), 1);
	munmap(entry, PAGE);
	munmap(queues, PAGE);
	return ring;
}

int uring_reap(int ring)
{
	uint8_t *queues = uring_map(ring, IORING_OFF_CQ_RING);
	int result;

	assert_int_equal(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0),
			 0);
	result = ((struct io_uring_cqe *)(queues + uring_layout.cq_off.cqes))->res;
	munmap(queues, PAGE);
	close(ring);
	return result;
}

/* Returns what the model had to complain of. */
static uint32_t design_put_back(const struct subject *design)
{
	uint32_t complaints;

	for (int i = 0; i < 4; i++) {
		engine_knob(design, i / 2, i % 2, XDMA_STALL_AFTER) = XDMA_UNLIMITED;
		engine_knob(design, i / 2, i % 2, XDMA_BYTES_PER_SECOND) = DEFAULT_RATE;
		engine_knob(design, i / 2, i % 2, XDMA_FAULT) = 0;
		engine_knob(design, i / 2, i % 2, XDMA_DISCARD) = 0;
	}
	subject_unbind(design);
	for (int i = 0; i < 2; i++) {
		engine_knob(design, C2H, i, XDMA_SEND_PACKETS) = 0;
		engine_knob(design, C2H, i, XDMA_PATTERN_OFFSET) = 0;
	}
	card_knob(design, XDMA_USER_LINES) = 0;
	assert_int_equal(subject_try_bind(design), 0);
	complaints = card_knob(design, XDMA_MISUSES) | card_knob(design, XDMA_REFUSED_ACCESSES)
							       << 16;
	card_knob(design, XDMA_MISUSES) = 0;
	card_knob(design, XDMA_REFUSED_ACCESSES) = 0;
	card_knob(design, XDMA_RESETS) = 0;
	munmap(user_bars[design == &xdma_stream], USER_BAR_BYTES);
	user_bars[design == &xdma_stream] = NULL;
	return complaints;
}

int xdma_teardown(void **state __maybe_unused)
{
	xdma_set("h2c_timeout", "10");
	xdma_set("c2h_timeout", "10");
	xdma_set("poll_mode", "0");
	xdma_set("interrupt_mode", "0");
	xdma_set("stream_credits", "1");
	xdma_set("desc_blen_max", "268435455");
	assert_int_equal(design_put_back(&xdma_memory) | design_put_back(&xdma_stream), 0);
	return 0;
}
