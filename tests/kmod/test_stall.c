// SPDX-License-Identifier: MIT
// guest: --card sim
/* One pin that is stuck in a page fault holds up no other call, on the same descriptors too. */
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "child.h"
#include "mapped_channel.h"
#include "page_trap.h"

#define SEED 5
#define FUSE_FILE "/tmp/stalling"

struct stall {
	struct mapped_channel mapped;
	struct safedma_channel *channel;
	uint8_t *page;
	bool one_shot;
	pthread_t thread;
	volatile bool over;
	int outcome;
};

static void *stall_pin(void *context)
{
	struct stall *stall = context;
	struct safedma_region *region;

	if (stall->one_shot)
		stall->outcome = mapped_channel_oneshot(
			&(struct mapped_channel){ .channel = stall->channel }, SAFEDMA_TO_CARD,
			stall->page, PAGE, PAGE);
	else
		stall->outcome = safedma_region_new(stall->page, PAGE, SAFEDMA_TO_CARD, 0, &region);
	stall->over = true;
	return NULL;
}

static void stall_start(struct stall *stall)
{
	stall->mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, memory_new(PAGE), PAGE,
					    SAFEDMA_BOTH_WAYS);
	assert_succeeds(safedma_channel_claim(stall->mapped.card, SIM_CHANNEL_DMA1, 0, PATIENCE_NS,
					      &stall->channel));
	assert_int_equal(pthread_create(&stall->thread, NULL, stall_pin, stall), 0);
}

/* It maps no memory: on 6.1 the fault holds mmap_lock, and mmap() would wait for any driver. */
static void other_calls_go_on(const struct stall *stall)
{
	uint8_t *data = safedma_region_data(stall->mapped.region);
	struct mapped_channel mapped = { .card = stall->mapped.card };

	assert_succeeds(
		safedma_channel_claim(mapped.card, SIM_CHANNEL_DMA2, 0, 0, &mapped.channel));
	assert_succeeds(safedma_region_new(data, PAGE, SAFEDMA_BOTH_WAYS, 0, &mapped.region));
	assert_succeeds(safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_BOTH_WAYS,
					    &mapped.mapping));
	pattern_fill(data, PAGE, SEED);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, PAGE));
	memset(data, 0, PAGE);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, PAGE);
	assert_true(pattern_holds(data, PAGE, SEED));
	mapped.card = NULL;
	mapped_channel_close(&mapped);
	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_false(stall->over);
}

static void stall_finish(struct stall *stall)
{
	pthread_join(stall->thread, NULL);
	assert_int_equal(stall->outcome, 0);
}

static void fuse_reply(int fd, const struct fuse_in_header *request, int error, void *data,
		       size_t bytes)
{
	struct fuse_out_header header = { sizeof(header) + bytes, error, request->unique };
	const struct iovec parts[] = { { &header, sizeof(header) }, { data, bytes } };

	assert_true(writev(fd, parts, ARRAY_SIZE(parts)) > 0);
}

/* The file system's root is a file of one page. @stalled waits while @may_answer is down. */
static void fuse_serve(int fd, uint32_t stalled, volatile bool *asked,
		       volatile const bool *may_answer)
{
	struct fuse_init_out init = { .major = FUSE_KERNEL_VERSION,
				      .minor = FUSE_KERNEL_MINOR_VERSION,
				      .max_write = PAGE };
	struct fuse_attr_out attributes = {
		.attr_valid = 600,
		.attr = { .ino = 1, .size = PAGE, .mode = S_IFREG | 0644, .nlink = 1 }
	};
	const size_t room = FUSE_MIN_READ_BUFFER + PAGE;
	struct fuse_in_header *request = (void *)memory_new(room);

	while (read(fd, request, room) > 0) {
		if (request->opcode == stalled && !*may_answer) {
			*asked = true;
			assert_eventually(*may_answer);
		}
		if (request->opcode == FUSE_INIT) {
			fuse_reply(fd, request, 0, &init, sizeof(init));
		} else if (request->opcode == FUSE_GETATTR) {
			fuse_reply(fd, request, 0, &attributes, sizeof(attributes));
		} else if (request->opcode == FUSE_OPEN) {
			fuse_reply(fd, request, 0, &(struct fuse_open_out){},
				   sizeof(struct fuse_open_out));
		} else if (request->opcode == FUSE_READ) {
			fuse_reply(fd, request, 0, memory_new(PAGE), PAGE);
		} else if (request->opcode == FUSE_WRITE) {
			fuse_reply(fd, request, 0, &(struct fuse_write_out){ .size = PAGE },
				   sizeof(struct fuse_write_out));
		} else {
			fuse_reply(fd, request, -ENOSYS, NULL, 0);
		}
	}
	_exit(0);
}

static uint8_t *fuse_map(uint32_t stalled, volatile bool *asked, volatile const bool *may_answer)
{
	char options[128];
	int fd;

	assert_int_equal(guest_run("modprobe fuse && touch " FUSE_FILE), 0);
	assert_int_equal(unshare(CLONE_NEWNS), 0);
	fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	snprintf(options, sizeof(options), "fd=%d,rootmode=%o,user_id=0,group_id=0", fd, S_IFREG);
	assert_int_equal(mount("test", FUSE_FILE, "fuse", 0, options), 0);
	if (!child_fork())
		fuse_serve(fd, stalled, asked, may_answer);
	close(fd);
	fd = open(FUSE_FILE, O_RDWR | O_CLOEXEC);
	assert_int_equal(lseek(fd, 0, SEEK_END), PAGE);
	return memory_map(fd, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED);
}

static void fuse_stall(bool one_shot)
{
	volatile bool *asked = child_flag_new(), *may_answer = child_flag_new();
	struct stall stall = { .one_shot = one_shot,
			       .page = fuse_map(FUSE_READ, asked, may_answer) };

	stall_start(&stall);
	assert_eventually(*asked);
	other_calls_go_on(&stall);
	*may_answer = true;
	stall_finish(&stall);
}

static void a_registration_stalled_by_fuse_holds_up_nothing(void)
{
	fuse_stall(false);
}

static void a_one_shot_stalled_by_fuse_holds_up_nothing(void)
{
	fuse_stall(true);
}

static bool waits_to_write(pid_t child)
{
	char text[4096] = "";
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/stack", child);
	fd = open(text, O_RDONLY | O_CLOEXEC);
	assert_true(read(fd, text, sizeof(text) - 1) >= 0);
	close(fd);
	return strstr(text, "page_mkwrite");
}

/* A write to a page that is being written back waits with the page's lock, which dirtying needs. */
static void a_slice_whose_release_is_stalled_by_fuse_stays_counted(void)
{
	volatile bool *asked = child_flag_new(), *may_answer = child_flag_new();
	uint8_t *page = fuse_map(FUSE_WRITE, asked, may_answer), *data = memory_new(PAGE);
	const struct safedma_card_counters before = subject_counters(&subject_sim);
	struct mapped_channel mapped;
	pid_t owner, syncer, writer;

	/* The kernel may write the page back unasked, and that must not stall the pin itself. */
	*may_answer = true;
	subject_sim.hold(true);
	owner = child_fork();
	if (!owner) {
		mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
		_exit(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, page, 0, PAGE));
	}
	assert_eventually(subject_counters(&subject_sim).pieces > before.pieces);
	*may_answer = false;
	writer = child_fork();
	if (!writer) {
		for (; !*may_answer; usleep(1000))
			*(volatile uint8_t *)page = 1;
		_exit(0);
	}
	syncer = child_fork();
	if (!syncer) {
		assert_eventually(!msync(page, PAGE, MS_SYNC) && *asked);
		_exit(0);
	}
	assert_eventually(*asked);
	assert_eventually(waits_to_write(writer));
	kill(owner, SIGKILL);
	assert_eventually(subject_counters(&subject_sim).stops > before.stops);
	sim_let_go();

	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA1, NULL, 0, 0);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, PAGE));
	guest_set("safedma", "max_oneshots", "1");
	assert_eventually(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, PAGE) ==
			  -EDQUOT);
	*may_answer = true;
	assert_eventually(!mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, PAGE));
	guest_restore_parameters();
	child_expect_success(syncer);
	child_expect_success(writer);
	child_kill(owner);
}

static void a_registration_stalled_by_userfaultfd_holds_up_nothing(void)
{
	struct stall stall = { .page = memory_new(PAGE) };
	const int trap = page_trap_set(stall.page);

	stall_start(&stall);
	assert_eventually(stall.over || page_trap_is_sprung(trap));
	if (stall.over) {
		assert_int_equal(stall.outcome, -EFAULT);
		child_skip("this kernel's long-term pins do not wait for userfaultfd");
	}
	other_calls_go_on(&stall);
	close(trap);
	stall_finish(&stall);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_registration_stalled_by_fuse_holds_up_nothing),
		child_test(a_one_shot_stalled_by_fuse_holds_up_nothing),
		child_test(a_slice_whose_release_is_stalled_by_fuse_stays_counted),
		child_test(a_registration_stalled_by_userfaultfd_holds_up_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
