// SPDX-License-Identifier: MIT
// guest: --card sim
/* Pins outlive the owner's task, address space and mappings, and end exactly once. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "child.h"
#include "mapped_channel.h"

#define BYTES (16 * PAGE)
#define SEED 7
#define OWNER_UID CHILD_UID
#define HEIR_UID (CHILD_UID + 1)

/* Whether @uid has exactly this many bytes charged, as a refusal's figure tells. */
static bool charge_is(uid_t uid, uint64_t bytes)
{
	volatile bool *matches = child_flag_new();
	pid_t child = child_fork();

	if (!child) {
		const uint64_t too_much = DEFAULT_MEMLOCK + PAGE;
		struct safedma_region *region;

		child_become(uid);
		assert_fails(safedma_region_new(memory_new(too_much), too_much, SAFEDMA_TO_CARD, 0,
						&region),
			     EDQUOT, SAFEDMA_CODE_MEMLOCK);
		*matches = safedma_error_asked() - too_much == bytes;
		_exit(0);
	}
	child_expect_success(child);
	return *matches;
}

/* Becomes the owner, and returns the descriptor that holds a new region. */
static int owner_pin(void)
{
	struct safedma_region_info info = { .size = sizeof(info) };
	struct safedma_region *region;

	child_become(OWNER_UID);
	assert_succeeds(
		safedma_region_new(memory_new(BYTES), BYTES, SAFEDMA_BOTH_WAYS, 0, &region));
	assert_succeeds(safedma_region_get_info(region, &info));
	return info.fd;
}

static void assert_owner_still_charged(void)
{
	assert_int_equal(guest_pinned_pages(), BYTES / PAGE);
	assert_true(charge_is(OWNER_UID, BYTES));
}

static void assert_owner_credited(void)
{
	assert_eventually(guest_pinned_pages() == 0);
	assert_eventually(charge_is(OWNER_UID, 0));
}

static void a_forked_child_may_close_last(void)
{
	volatile bool *may_end = child_flag_new();
	pid_t owner = child_fork();

	if (!owner) {
		owner_pin();
		if (!child_fork())
			assert_eventually(*may_end);
		_exit(0);
	}
	child_expect_success(owner);
	assert_owner_still_charged();
	*may_end = true;
	assert_owner_credited();
}

static void the_owner_may_exec(void)
{
	pid_t owner = child_fork();

	if (!owner) {
		fcntl(owner_pin(), F_SETFD, 0);
		execlp("sleep", "sleep", "600", NULL);
		_exit(1);
	}
	assert_eventually(!strcmp(guest_read("/proc/%d/comm", owner), "sleep"));
	assert_owner_still_charged();
	child_kill(owner);
	assert_owner_credited();
}

struct parcel {
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

static void parcel_init(struct parcel *parcel)
{
	parcel->message = (struct msghdr){ .msg_control = parcel->control,
					   .msg_controllen = sizeof(parcel->control) };
}

static void the_descriptor_may_pass_to_another_user(void)
{
	volatile bool *received = child_flag_new();
	struct parcel parcel;
	pid_t owner, heir;
	int sockets[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets), 0);
	parcel_init(&parcel);
	owner = child_fork();
	if (!owner) {
		struct cmsghdr *header = (struct cmsghdr *)parcel.control;
		int fd = owner_pin();

		*header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(header), &fd, sizeof(fd));
		_exit(sendmsg(sockets[0], &parcel.message, 0) != 0);
	}
	child_expect_success(owner);
	heir = child_fork();
	if (!heir) {
		child_become(HEIR_UID);
		assert_int_equal(recvmsg(sockets[1], &parcel.message, 0), 0);
		*received = true;
		pause();
	}
	assert_eventually(*received);
	assert_owner_still_charged();
	assert_true(charge_is(HEIR_UID, 0));
	child_kill(heir);
	assert_owner_credited();
	assert_true(charge_is(HEIR_UID, 0));
}

static void a_child_cannot_disturb_inherited_objects(void)
{
	uint8_t *data = memory_new(BYTES);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_BOTH_WAYS);
	struct safedma_transfer *transfer;
	pid_t child;

	mapped_channel_load(&mapped, BYTES, SEED);
	transfer = mapped_channel_hold(&mapped, BYTES);
	child = child_fork();
	if (!child) {
		struct safedma_region *own;

		assert_fails(safedma_transfer_wait(transfer, 0), ENOTCONN, SAFEDMA_CODE_FORKED);
		assert_fails(safedma_channel_cancel(mapped.channel), ENOTCONN, SAFEDMA_CODE_FORKED);
		assert_succeeds(
			safedma_region_new(memory_new(PAGE), PAGE, SAFEDMA_TO_CARD, 0, &own));
		safedma_transfer_free(transfer);
		mapped_channel_close(&mapped);
		_exit(0);
	}
	child_expect_success(child);
	sim_let_go();
	assert_succeeds(safedma_transfer_wait(transfer, PATIENCE_NS));
	assert_true(pattern_holds(data, BYTES, SEED));
}

/*
 * @upset acts on memory that the card is about to write, and returns where the old pages can still
 * be seen, or NULL. The card's bytes must land in those, and in nothing that took their place.
 */
static void transfer_upset(uint8_t *data, uint8_t *(*upset)(uint8_t *data))
{
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_BOTH_WAYS);
	struct safedma_transfer *transfer;
	uint8_t *old, *fresh;

	mapped_channel_load(&mapped, BYTES, SEED);
	transfer = mapped_channel_hold(&mapped, BYTES);
	old = upset(data);
	fresh = old ? memory_new(BYTES) : data;
	pattern_fill(fresh, BYTES, SEED + 1);
	assert_eventually(guest_pinned_pages() == BYTES / PAGE);

	sim_let_go();
	assert_succeeds(safedma_transfer_wait(transfer, PATIENCE_NS));
	assert_true(pattern_holds(fresh, BYTES, SEED + 1));
	assert_true(!old || pattern_holds(old, BYTES, SEED));
	mapped_channel_load(&mapped, BYTES, SEED + 2);
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 0, BYTES);
	assert_true(mapped_channel_card_holds(&mapped, BYTES, SEED));
}

static uint8_t *unmap_and_map_anew(uint8_t *data)
{
	assert_int_equal(munmap(data, BYTES), 0);
	assert_ptr_equal(mmap(data, BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 data);
	return NULL;
}

static uint8_t *move_elsewhere(uint8_t *data)
{
	uint8_t *place = memory_new(BYTES);

	assert_ptr_equal(mremap(data, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, place), place);
	return place;
}

static uint8_t *discard(uint8_t *data)
{
	assert_int_equal(madvise(data, BYTES, MADV_DONTNEED), 0);
	return NULL;
}

static uint8_t *punch_hole(uint8_t *data)
{
	assert_int_equal(madvise(data, BYTES, MADV_REMOVE), 0);
	return NULL;
}

/* The parent writes while the child lives, which must not move the parent to a copy. */
static uint8_t *fork_and_write(uint8_t *data)
{
	if (!child_fork())
		pause();
	memset(data, 1, BYTES);
	return data;
}

static void munmap_in_mid_transfer_leaves_the_card_its_pages(void)
{
	transfer_upset(memory_new(BYTES), unmap_and_map_anew);
}

static void mremap_in_mid_transfer_takes_the_data_along(void)
{
	transfer_upset(memory_new(BYTES), move_elsewhere);
}

static void discarding_in_mid_transfer_leaves_the_card_its_pages(void)
{
	transfer_upset(memory_new(BYTES), discard);
}

static void a_hole_punched_in_mid_transfer_leaves_the_card_its_pages(void)
{
	transfer_upset(
		memory_map(memory_new_file(BYTES), BYTES, PROT_READ | PROT_WRITE, MAP_SHARED),
		punch_hole);
}

static void fork_in_mid_transfer_leaves_the_data_with_the_parent(void)
{
	transfer_upset(memory_new(BYTES), fork_and_write);
}

static void objects_may_be_freed_in_any_order(void)
{
	uint8_t *data = memory_new(BYTES);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_BOTH_WAYS);
	struct safedma_transfer *transfer;

	mapped_channel_load(&mapped, BYTES, SEED);
	transfer = mapped_channel_hold(&mapped, BYTES);
	safedma_region_free(mapped.region);
	safedma_card_close(mapped.card);
	safedma_mapping_free(mapped.mapping);
	assert_eventually(guest_pinned_pages() == BYTES / PAGE);
	sim_let_go();
	assert_succeeds(safedma_transfer_wait(transfer, PATIENCE_NS));
	assert_true(pattern_holds(data, BYTES, SEED));
	assert_eventually(guest_pinned_pages() == 0);
	safedma_channel_release(mapped.channel);
	assert_int_equal(safedma_transfer_moved(transfer), BYTES);
	safedma_transfer_free(transfer);
}

struct race {
	uint8_t *data;
	atomic_uint next_channel;
	atomic_bool over;
};

static void *race_remap(void *context)
{
	struct race *race = context;

	while (!race->over) {
		/* A fault takes the place of a store, which another thread's mmap could cut short. */
		madvise(race->data, BYTES, MADV_POPULATE_WRITE);
		mprotect(race->data + PAGE, PAGE, PROT_READ);
		sched_yield();
		assert_ptr_equal(mmap(race->data, BYTES, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
				 race->data);
		usleep(200);
	}
	return NULL;
}

/* Each round ends by closing the card with its transfer still in flight. */
static void *race_transfer(void *context)
{
	struct race *race = context;
	const uint32_t channel = SIM_CHANNEL_DMA0 + race->next_channel++;
	unsigned long transfers = 0;

	while (transfers < test_count(20, 2000)) {
		struct mapped_channel mapped = mapped_channel_open("sim", channel, NULL, 0, 0);
		int ret = mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, race->data, 0, BYTES);

		assert_true(!ret || ret == -EFAULT);
		ret = safedma_region_new(race->data, BYTES, SAFEDMA_BOTH_WAYS, 0, &mapped.region);
		assert_true(!ret || ret == -EFAULT);
		if (!ret) {
			assert_succeeds(safedma_mapping_new(mapped.card, mapped.region,
							    SAFEDMA_BOTH_WAYS, &mapped.mapping));
			safedma_transfer_free(
				mapped_channel_submit(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES));
			transfers++;
		}
		mapped_channel_close(&mapped);
	}
	return NULL;
}

static void pins_mmaps_faults_and_closes_may_race(void)
{
	struct race race = { .data = memory_new(BYTES) };
	pthread_t remapper, movers[3];

	assert_int_equal(pthread_create(&remapper, NULL, race_remap, &race), 0);
	for (size_t i = 0; i < ARRAY_SIZE(movers); i++)
		assert_int_equal(pthread_create(&movers[i], NULL, race_transfer, &race), 0);
	for (size_t i = 0; i < ARRAY_SIZE(movers); i++)
		pthread_join(movers[i], NULL);
	race.over = true;
	pthread_join(remapper, NULL);
	assert_eventually(guest_pinned_pages() == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_forked_child_may_close_last),
		child_test(the_owner_may_exec),
		child_test(the_descriptor_may_pass_to_another_user),
		child_test(a_child_cannot_disturb_inherited_objects),
		child_test(munmap_in_mid_transfer_leaves_the_card_its_pages),
		child_test(mremap_in_mid_transfer_takes_the_data_along),
		child_test(discarding_in_mid_transfer_leaves_the_card_its_pages),
		child_test(a_hole_punched_in_mid_transfer_leaves_the_card_its_pages),
		child_test(fork_in_mid_transfer_leaves_the_data_with_the_parent),
		child_test(objects_may_be_freed_in_any_order),
		child_test(pins_mmaps_faults_and_closes_may_race),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
