// SPDX-License-Identifier: MIT
// guest: --card sim
/* The rules that every ioctl keeps, tried on each with a call that would otherwise work. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "child.h"
#include "ioctl_sequence.h"

#define GROWTH 64
#define SHORTEST_COMPLETION offsetof(struct safedma_completion, time_ns)
#define UNKNOWN_FLAG (1ULL << 63)

static void call_expect(const struct ioctl_sequence *calls, const struct step *step,
			union call *call, int errnum, enum safedma_code code)
{
	const int outcome = ioctl(calls->fd, step->request, call) ? errno : 0;

	if (outcome != errnum || call->header.result.code != code ||
	    call->header.result.error != (uint32_t)errnum)
		fail_msg("ioctl %lu gave errno %d and code %u, not %d and %u",
			 _IOC_NR(step->request), outcome, call->header.result.code, errnum, code);
}

/* Runs @abuse before each of the first @count steps, and then the step with a longer struct. */
static void ioctl_sequence_run(struct ioctl_sequence *calls, size_t count,
			       void (*abuse)(const struct ioctl_sequence *calls,
					     const struct step *step, union call *call))
{
	for (const struct step *step = steps; step < steps + count; step++) {
		union call call;

		call_fill(&call, step, calls);
		if (abuse)
			abuse(calls, step, &call);
		call_fill(&call, step, calls);
		call.header.size += GROWTH;
		call.header.result.code = UINT32_MAX;
		call_expect(calls, step, &call, 0, SAFEDMA_CODE_OK);
		ioctl_sequence_note(calls, step, &call);
	}
}

static void each_call(void (*abuse)(const struct ioctl_sequence *calls, const struct step *step,
				    union call *call))
{
	struct ioctl_sequence calls = ioctl_sequence_new();

	ioctl_sequence_run(&calls, STEPS, abuse);
	assert_int_equal(guest_pinned_pages(), 0);
}

static const struct step *step_of(unsigned long request)
{
	const struct step *step = steps;

	while (step->request != request)
		step++;
	return step;
}

/* Runs the sequence up to @request, and fills @call for that. */
static const struct step *ioctl_sequence_reach(struct ioctl_sequence *calls, unsigned long request,
					       union call *call)
{
	ioctl_sequence_run(calls, step_of(request) - steps, NULL);
	call_fill(call, step_of(request), calls);
	return step_of(request);
}

static void shorten(const struct ioctl_sequence *calls, const struct step *step, union call *call)
{
	for (uint32_t size = sizeof(call->header); size < step->shortest; size++) {
		call->header.size = size;
		call_expect(calls, step, call, EINVAL, SAFEDMA_CODE_STRUCT_SIZE);
		assert_int_equal(call->header.result.asked, size);
		assert_int_equal(call->header.result.allowed, step->shortest);
	}

	/* With no room for a result, nothing may be written. */
	memset(call, 0xaa, sizeof(*call));
	call->header.size = sizeof(call->header.size);
	assert_int_equal(ioctl(calls->fd, step->request, call) ? errno : 0, EINVAL);
	assert_int_equal(call->header.result.code, 0xaaaaaaaa);
}

static void a_struct_that_is_too_short_is_refused(void)
{
	each_call(shorten);
}

static void the_first_releases_structs_work_and_nothing_is_written_past_them(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new();

	for (const struct step *step = steps; step < steps + STEPS; step++) {
		union call call, before;

		call_fill(&call, step, &calls);
		call.header.size = step->shortest;
		memset(call.bytes + step->shortest, 0xaa, sizeof(call) - step->shortest);
		before = call;
		call_expect(&calls, step, &call, 0, SAFEDMA_CODE_OK);
		assert_int_equal(call.header.size, step->shortest);
		assert_memory_equal(call.bytes + step->shortest, before.bytes + step->shortest,
				    sizeof(call) - step->shortest);
		ioctl_sequence_note(&calls, step, &call);
	}
}

static void lengthen(const struct ioctl_sequence *calls, const struct step *step, union call *call)
{
	call->header.size += GROWTH;
	call->bytes[call->header.size - 1] = 1;
	call_expect(calls, step, call, E2BIG, SAFEDMA_CODE_UNKNOWN_FIELD);
	assert_int_equal(call->header.result.allowed, step->size);
	call->header.size = UINT32_MAX;
	call_expect(calls, step, call, E2BIG, SAFEDMA_CODE_UNKNOWN_FIELD);
}

static void a_longer_struct_must_end_in_zeroes(void)
{
	each_call(lengthen);
}

static void set_reserved(const struct ioctl_sequence *calls, const struct step *step,
			 union call *call)
{
	call->header.reserved = 1;
	call_expect(calls, step, call, EOPNOTSUPP, SAFEDMA_CODE_UNKNOWN_VALUE);
	call->header.reserved = 0;
	for (size_t i = 0; i < ARRAY_SIZE(step->reserved) && step->reserved[i]; i++) {
		for (size_t byte = 0; byte < sizeof(uint32_t); byte++) {
			call->bytes[step->reserved[i] + byte] = 1;
			call_expect(calls, step, call, EOPNOTSUPP, SAFEDMA_CODE_UNKNOWN_VALUE);
			call->bytes[step->reserved[i] + byte] = 0;
		}
	}
}

static void reserved_fields_must_be_zero(void)
{
	each_call(set_reserved);
}

static uint64_t known_flags(const struct step *step)
{
	switch (step->request) {
	case SAFEDMA_IOC_REGION_CREATE:
		return SAFEDMA_WHOLE_PAGES | SAFEDMA_EXPENDABLE;
	case SAFEDMA_IOC_ONESHOT: /* NOLINT(bugprone-branch-clone): each call's flags start at 1. */
		return SAFEDMA_WHOLE_PAGES;
	case SAFEDMA_IOC_RING_CREATE:
		return SAFEDMA_RING_SHARED;
	case SAFEDMA_IOC_REGION_RELEASE:
	case SAFEDMA_IOC_MAPPING_RELEASE:
		return SAFEDMA_RELEASE_DEFER;
	case SAFEDMA_IOC_CHANNEL_CLAIM:
		return SAFEDMA_CLAIM_ALIKE | SAFEDMA_CLAIM_CHECK;
	case SAFEDMA_IOC_CANCEL:
		return SAFEDMA_CANCEL_ALL;
	default:
		return 0;
	}
}

static void set_unknown_flag(const struct ioctl_sequence *calls, const struct step *step,
			     union call *call)
{
	for (uint64_t flag = 1; flag; flag <<= 1) {
		if (flag & known_flags(step))
			continue;
		call->header.flags = flag;
		call_expect(calls, step, call, EOPNOTSUPP, SAFEDMA_CODE_UNKNOWN_FLAGS);
		assert_int_equal(call->header.result.asked, flag);
	}
}

static void unknown_flags_are_refused(void)
{
	each_call(set_unknown_flag);
}

static void point_astray(const struct ioctl_sequence *calls, const struct step *step,
			 union call *call)
{
	uint8_t *pages = memory_new(2 * PAGE), *cut = pages + PAGE - sizeof(call->header);

	memcpy(cut, call, step->size);
	assert_int_equal(mprotect(pages + PAGE, PAGE, PROT_NONE), 0);
	assert_int_equal(ioctl(calls->fd, step->request, cut) ? errno : 0, EFAULT);
	assert_int_equal(ioctl(calls->fd, step->request, NULL) ? errno : 0, EFAULT);
}

static void a_struct_that_cannot_be_read_is_refused(void)
{
	each_call(point_astray);
}

/* The calls could not go on, or would end with a pin, had one of these left its object behind. */
static void protect_result(const struct ioctl_sequence *calls, const struct step *step,
			   union call *call)
{
	const uint64_t pinned = guest_pinned_pages();
	uint8_t *page = memory_new(PAGE);

	if (step->request != SAFEDMA_IOC_REGION_CREATE &&
	    step->request != SAFEDMA_IOC_MAPPING_CREATE &&
	    step->request != SAFEDMA_IOC_CHANNEL_CLAIM && step->request != SAFEDMA_IOC_ONESHOT &&
	    step->request != SAFEDMA_IOC_RING_CREATE && step->request != SAFEDMA_IOC_REAP &&
	    step->request != SAFEDMA_IOC_RING_TAKE)
		return;
	memcpy(page, call, sizeof(*call));
	assert_int_equal(mprotect(page, PAGE, PROT_READ), 0);
	assert_int_equal(ioctl(calls->fd, step->request, page) ? errno : 0, EFAULT);
	assert_eventually(guest_pinned_pages() == pinned);
}

static void a_result_that_cannot_be_written_leaves_nothing_behind_and_loses_nothing(void)
{
	each_call(protect_result);
}

static void a_completion_that_cannot_be_written_is_kept(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new();
	union call call;
	const struct step *step = ioctl_sequence_reach(&calls, SAFEDMA_IOC_REAP, &call);

	call.reap.completions =
		(uintptr_t)memory_map(-1, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS);
	call_expect(&calls, step, &call, EFAULT, SAFEDMA_CODE_BAD_POINTER);
	call_fill(&call, step, &calls);
	call_expect(&calls, step, &call, 0, SAFEDMA_CODE_OK);
	assert_int_equal(call.reap.reaped, 1);
	call.reap.wait_ms = 0;
	call_expect(&calls, step, &call, EAGAIN, SAFEDMA_CODE_NOT_READY);
}

static void an_arrays_elements_keep_the_same_rules(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new();
	union call call;
	const struct step *step = ioctl_sequence_reach(&calls, SAFEDMA_IOC_SUBMIT, &call);
	struct {
		struct safedma_transfer_spec spec;
		uint64_t newer;
	} elements[2] = { { calls.spec, 0 }, { calls.spec, 1 } };

	call.submit.stride--;
	call_expect(&calls, step, &call, EINVAL, SAFEDMA_CODE_STRUCT_SIZE);
	call.submit.stride++;
	calls.spec.flags = UNKNOWN_FLAG;
	call_expect(&calls, step, &call, EOPNOTSUPP, SAFEDMA_CODE_UNKNOWN_FLAGS);
	call.submit.transfers = 0;
	call_expect(&calls, step, &call, EFAULT, SAFEDMA_CODE_BAD_POINTER);
	call.submit.count = 0;
	call_expect(&calls, step, &call, ERANGE, SAFEDMA_CODE_BAD_COUNT);
	call.submit.count = SAFEDMA_MAX_BATCH + 1;
	call_expect(&calls, step, &call, ERANGE, SAFEDMA_CODE_BAD_COUNT);

	call.submit.transfers = (uintptr_t)elements;
	call.submit.stride = sizeof(elements[0]);
	call.submit.count = ARRAY_SIZE(elements);
	call_expect(&calls, step, &call, E2BIG, SAFEDMA_CODE_UNKNOWN_FIELD);
	assert_int_equal(call.submit.submitted, 1);
}

static void a_completion_may_be_longer_but_not_shorter(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new();
	union call call;
	const struct step *step = ioctl_sequence_reach(&calls, SAFEDMA_IOC_REAP, &call);
	struct {
		struct safedma_completion completion;
		uint64_t newer;
	} element;

	call.reap.stride = SHORTEST_COMPLETION - 1;
	call_expect(&calls, step, &call, EINVAL, SAFEDMA_CODE_STRUCT_SIZE);
	call.reap.stride = UINT32_MAX;
	call_expect(&calls, step, &call, E2BIG, SAFEDMA_CODE_UNKNOWN_FIELD);
	call.reap.completions = (uintptr_t)memset(&element, 0xaa, sizeof(element));
	call.reap.stride = sizeof(element);
	call_expect(&calls, step, &call, 0, SAFEDMA_CODE_OK);
	assert_int_equal(element.completion.channel, SIM_CHANNEL_FIXED);
	assert_int_equal(element.completion.reserved, 0);
	assert_int_equal(element.completion.reserved2, 0);
	assert_int_equal(element.newer, 0);
}

static void the_first_releases_completion_works_and_nothing_is_written_past_it(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new();
	union call call;
	const struct step *step = ioctl_sequence_reach(&calls, SAFEDMA_IOC_REAP, &call);

	calls.completion.time_ns = UINT64_MAX;
	call.reap.stride = SHORTEST_COMPLETION;
	call_expect(&calls, step, &call, 0, SAFEDMA_CODE_OK);
	assert_int_equal(calls.completion.channel, SIM_CHANNEL_FIXED);
	assert_int_equal(calls.completion.time_ns, UINT64_MAX);
}

static void objects_belong_to_their_open_file(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new(), other = ioctl_sequence_new();
	union call call;
	const struct step *step = ioctl_sequence_reach(&calls, SAFEDMA_IOC_SUBMIT, &call);

	call_expect(&other, step, &call, EPERM, SAFEDMA_CODE_CHANNEL_NOT_CLAIMED);
	step = step_of(SAFEDMA_IOC_MAPPING_RELEASE);
	call_fill(&call, step, &calls);
	call_expect(&other, step, &call, ENOENT, SAFEDMA_CODE_NO_MAPPING);
	step = step_of(SAFEDMA_IOC_REGION_RELEASE);
	call_fill(&call, step, &calls);
	call_expect(&other, step, &call, ENOENT, SAFEDMA_CODE_NO_REGION);
	call_expect(&calls, step, &call, EBUSY, SAFEDMA_CODE_IN_USE);
	step = step_of(SAFEDMA_IOC_MAPPING_CREATE);
	call_fill(&call, step, &calls);
	call.mapping.region_fd = STDERR_FILENO;
	call_expect(&calls, step, &call, EBADF, SAFEDMA_CODE_BAD_FD);
	call.mapping.region_fd = open("/dev/safedma/control", O_RDONLY | O_CLOEXEC);
	call_expect(&calls, step, &call, EBADF, SAFEDMA_CODE_BAD_FD);
	step = step_of(SAFEDMA_IOC_REGION_CREATE);
	call_fill(&call, step, &calls);
	call.region.type = SAFEDMA_REGION_DMABUF + 1;
	call_expect(&calls, step, &call, EOPNOTSUPP, SAFEDMA_CODE_UNKNOWN_VALUE);
	call.region.type = SAFEDMA_REGION_DMABUF;
	call.header.size = step->shortest;
	call_expect(&calls, step, &call, EOPNOTSUPP, SAFEDMA_CODE_UNKNOWN_VALUE);
}

static uint32_t *channel_field(const struct step *step, union call *call)
{
	switch (step->request) {
	case SAFEDMA_IOC_ONESHOT:
		return &call->oneshot.channel;
	case SAFEDMA_IOC_SUBMIT:
		return &call->submit.channel;
	case SAFEDMA_IOC_CANCEL:
		return &call->cancel.channel;
	case SAFEDMA_IOC_RING_CREATE:
		return &call->ring.channel;
	case SAFEDMA_IOC_RING_TAKE:
	case SAFEDMA_IOC_RING_GIVE:
		return &call->slot.channel;
	case SAFEDMA_IOC_RING_RELEASE:
	case SAFEDMA_IOC_CHANNEL_RELEASE:
		return &call->channel.channel;
	default:
		return NULL;
	}
}

static void name_other_channels(const struct ioctl_sequence *calls, const struct step *step,
				union call *call)
{
	uint32_t *channel = channel_field(step, call);

	if (!channel)
		return;
	*channel = SIM_NR_CHANNELS;
	call_expect(calls, step, call, ENOENT, SAFEDMA_CODE_NO_CHANNEL);
	*channel = SIM_CHANNEL_SINK;
	call_expect(calls, step, call, EPERM, SAFEDMA_CODE_CHANNEL_NOT_CLAIMED);
}

static void a_channel_must_exist_and_be_claimed(void)
{
	each_call(name_other_channels);
}

static void what_a_call_names_must_exist(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new();
	union call call;
	const struct step *step = ioctl_sequence_reach(&calls, SAFEDMA_IOC_RING_CREATE, &call);

	call.ring.mapping++;
	call_expect(&calls, step, &call, ENOENT, SAFEDMA_CODE_NO_MAPPING);
	while (++step <= step_of(SAFEDMA_IOC_RING_RELEASE)) {
		call_fill(&call, step, &calls);
		call_expect(&calls, step, &call, ENOENT, SAFEDMA_CODE_NO_RING);
	}
	step = step_of(SAFEDMA_IOC_CANCEL);
	call_fill(&call, step, &calls);
	call.header.flags = 0;
	call_expect(&calls, step, &call, ENOENT, SAFEDMA_CODE_NO_TRANSFER);
	step = step_of(SAFEDMA_IOC_MAPPING_CREATE);
	call_fill(&call, step, &calls);
	call.mapping.region++;
	call_expect(&calls, step, &call, ENOENT, SAFEDMA_CODE_NO_REGION);
}

static void a_one_shot_may_not_pin_for_long(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new();
	union call call;
	const struct step *step = ioctl_sequence_reach(&calls, SAFEDMA_IOC_ONESHOT, &call);

	call.oneshot.timeout_ms = SAFEDMA_MAX_ONESHOT_MS + 1;
	call_expect(&calls, step, &call, ERANGE, SAFEDMA_CODE_TIMEOUT_TOO_LONG);
	assert_int_equal(call.header.result.allowed, SAFEDMA_MAX_ONESHOT_MS);
	call.oneshot.timeout_ms--;
	call_expect(&calls, step, &call, 0, SAFEDMA_CODE_OK);
}

static void a_rings_slots_keep_the_channels_alignment(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new();
	union call call;
	const struct step *step = ioctl_sequence_reach(&calls, SAFEDMA_IOC_RING_CREATE, &call);

	call.ring.slots = 2;
	call.ring.slot_bytes = SIM_WORD_BYTES;
	call.ring.slot_stride = SIM_WORD_BYTES + 1;
	call_expect(&calls, step, &call, EINVAL, SAFEDMA_CODE_LENGTH_ALIGNMENT);
}

static void unknown_ioctls_are_not_taken(void)
{
	const int control = open("/dev/safedma/control", O_RDWR | O_CLOEXEC);
	struct ioctl_sequence calls = ioctl_sequence_new();
	union call call;

	call_fill(&call, step_of(SAFEDMA_IOC_CARD_INFO), &calls);
	assert_int_equal(ioctl(control, SAFEDMA_IOC_CARD_INFO, &call) ? errno : 0, ENOTTY);
	assert_int_equal(ioctl(calls.fd, SAFEDMA_IOC_INTERRUPT_OPEN + 1, &call) ? errno : 0,
			 ENOTTY);
	assert_int_equal(ioctl(calls.fd, _IO(SAFEDMA_IOC_TYPE + 1, 2), &call) ? errno : 0, ENOTTY);
}

static void call_in_each_mode(const struct ioctl_sequence *calls, const struct step *step,
			      union call *call)
{
	const bool only_looks = step->request == SAFEDMA_IOC_CARD_INFO ||
				step->request == SAFEDMA_IOC_CHANNEL_INFO ||
				step->request == SAFEDMA_IOC_WINDOW_INFO;
	static const int modes[] = { O_RDONLY, O_WRONLY, O_ACCMODE };
	struct ioctl_sequence other = *calls;

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		other.fd = open("/dev/safedma/card0", modes[i] | O_CLOEXEC);
		assert_true(other.fd >= 0);
		call_expect(&other, step, call, only_looks ? 0 : EBADF,
			    only_looks ? SAFEDMA_CODE_OK : SAFEDMA_CODE_OPEN_MODE);
		close(other.fd);
	}
}

static void a_node_that_is_not_open_both_ways_can_only_be_looked_at(void)
{
	each_call(call_in_each_mode);
}

static void the_default_deadline_is_neither_zero_nor_endless(void)
{
	const char *path = "/sys/module/safedma/parameters/default_timeout_ms";

	assert_int_equal(guest_try_write("0", "%s", path), -EINVAL);
	assert_int_equal(guest_try_write("600001", "%s", path), -EINVAL);
	assert_int_equal(guest_read_number("%s", path), 30000);
	guest_write("600000", "%s", path);
	assert_int_equal(guest_read_number("%s", path), SAFEDMA_MAX_ONESHOT_MS);
}

/* Through the 32-bit entry to the kernel, and so through the module's compat_ioctl. */
static void every_call_works_for_a_32_bit_caller(void)
{
#ifdef __x86_64__
	enum {
		IOCTL_32 = 54
	};
	union call *call = (void *)memory_map(-1, PAGE, PROT_READ | PROT_WRITE,
					      MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT);
	struct ioctl_sequence calls = ioctl_sequence_new();

	for (const struct step *step = steps; step < steps + STEPS; step++) {
		int outcome;

		call_fill(call, step, &calls);
		asm volatile("int $0x80"
			     : "=a"(outcome)
			     : "a"(IOCTL_32), "b"(calls.fd), "c"(step->request), "d"(call)
			     : "memory", "r8", "r9", "r10", "r11");
		assert_int_equal(outcome, 0);
		ioctl_sequence_note(&calls, step, call);
	}
	assert_int_equal(calls.completion.channel, SIM_CHANNEL_FIXED);
	assert_int_equal(guest_pinned_pages(), 0);
#else
	child_skip("only on x86-64 can a 64-bit program make 32-bit calls");
#endif
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_struct_that_is_too_short_is_refused),
		child_test(the_first_releases_structs_work_and_nothing_is_written_past_them),
		child_test(a_longer_struct_must_end_in_zeroes),
		child_test(reserved_fields_must_be_zero),
		child_test(unknown_flags_are_refused),
		child_test(a_struct_that_cannot_be_read_is_refused),
		child_test(a_result_that_cannot_be_written_leaves_nothing_behind_and_loses_nothing),
		child_test(a_completion_that_cannot_be_written_is_kept),
		child_test(an_arrays_elements_keep_the_same_rules),
		child_test(a_completion_may_be_longer_but_not_shorter),
		child_test(the_first_releases_completion_works_and_nothing_is_written_past_it),
		child_test(objects_belong_to_their_open_file),
		child_test(a_channel_must_exist_and_be_claimed),
		child_test(what_a_call_names_must_exist),
		child_test(a_one_shot_may_not_pin_for_long),
		child_test(a_rings_slots_keep_the_channels_alignment),
		child_test(unknown_ioctls_are_not_taken),
		child_test(a_node_that_is_not_open_both_ways_can_only_be_looked_at),
		child_test(the_default_deadline_is_neither_zero_nor_endless),
		child_test(every_call_works_for_a_32_bit_caller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
