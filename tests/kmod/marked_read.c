// SPDX-License-Identifier: MIT
#include "marked_read.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define MARK 0xa5

static struct marked_read reads[8];
static size_t marked_read_count;

static bool marked_read_is_library(const struct marked_read *marked)
{
	return marked->channel_index == SIM_CHANNEL_LIBRARY;
}

struct marked_read *marked_read_new(const struct subject *subject, uint32_t channel_index)
{
	void *data = mmap(NULL, MARKED_READ_BYTES, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(data, MAP_FAILED);
	assert_true(marked_read_count < ARRAY_SIZE(reads));
	reads[marked_read_count] = (struct marked_read){
		.subject = subject,
		.channel_index = channel_index,
		.data = memset(data, MARK, MARKED_READ_BYTES),
		.node = -1,
	};
	return &reads[marked_read_count++];
}

void marked_read_end_all(void)
{
	while (marked_read_count) {
		struct marked_read *marked = &reads[--marked_read_count];

		marked_read_close(marked);
		munmap(marked->data, MARKED_READ_BYTES);
	}
}

static int marked_read_ask_node(struct marked_read *marked, unsigned long command, uint64_t address)
{
	struct sim_ioc ioc = {
		.address = address,
		.length = MARKED_READ_BYTES,
		.card_offset = MARKED_READ_BLANK_OFFSET,
		.directions = SAFEDMA_FROM_CARD,
		.timeout_ms = marked->deadline_ms ?: PATIENCE_NS / NS_PER_MS,
	};
	int error = ioctl(marked->node, command, &ioc) < 0 ? -errno : 0;

	marked->result = ioc.result;
	return error;
}

static int marked_read_note(struct marked_read *marked, int error)
{
	marked->result = (struct safedma_result){};
	if (error)
		marked->result = (struct safedma_result){
			.code = safedma_error_code(),
			.error = -error,
			.asked = safedma_error_asked(),
			.allowed = safedma_error_allowed(),
		};
	return error;
}

void marked_read_prepare(struct marked_read *marked)
{
	struct safedma_region *region;

	if (marked_read_is_library(marked)) {
		marked->node = open("/dev/" SIM_NODE_NAME, O_RDWR | O_CLOEXEC);
		assert_return_code(marked->node, errno);
		assert_int_equal(marked_read_ask_node(marked, SIM_IOC_MAP, (uintptr_t)marked->data),
				 0);
		return;
	}
	marked->card = subject_open(marked->subject);
	assert_succeeds(
		safedma_region_new(marked->data, MARKED_READ_BYTES, SAFEDMA_FROM_CARD, 0, &region));
	assert_succeeds(
		safedma_mapping_new(marked->card, region, SAFEDMA_FROM_CARD, &marked->mapping));
	safedma_region_free(region);
	assert_succeeds(safedma_channel_claim(marked->card, marked->channel_index, 0, PATIENCE_NS,
					      &marked->channel));
}

int marked_read_try_submit(struct marked_read *marked)
{
	const struct safedma_request request = {
		.size = sizeof(request),
		.direction = SAFEDMA_FROM_CARD,
		.mapping = marked->mapping,
		.bytes = MARKED_READ_BYTES,
		.card_offset = MARKED_READ_BLANK_OFFSET,
		.timeout_ns = marked->deadline_ms * NS_PER_MS ?: SAFEDMA_FOREVER,
	};

	marked->cancelled = false;
	if (marked_read_is_library(marked))
		return marked_read_ask_node(marked, SIM_IOC_BEGIN, 0);
	safedma_transfer_free(marked->transfer);
	marked->transfer = NULL;
	return marked_read_note(
		marked, safedma_channel_submit(marked->channel, &request, &marked->transfer));
}

void marked_read_start(struct marked_read *marked)
{
	uint64_t pieces = subject_counters(marked->subject).pieces;

	marked_read_prepare(marked);
	assert_int_equal(marked_read_try_submit(marked), 0);
	assert_eventually(subject_counters(marked->subject).pieces > pieces);
}

void marked_read_start_and_exit(struct marked_read *marked)
{
	pid_t child = fork();
	int status;

	assert_return_code(child, errno);
	if (!child) {
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		marked_read_start(marked);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

void marked_read_cancel(struct marked_read *marked)
{
	marked->cancelled = true;
	if (!marked_read_is_library(marked))
		assert_succeeds(safedma_transfer_cancel(marked->transfer));
}

int marked_read_wait(struct marked_read *marked)
{
	if (marked_read_is_library(marked))
		return marked_read_ask_node(marked,
					    marked->cancelled ? SIM_IOC_CANCEL : SIM_IOC_END, 0);
	return marked_read_note(marked, safedma_transfer_wait(marked->transfer, PATIENCE_NS));
}

void marked_read_expect(struct marked_read *marked, int errnum, enum safedma_code code)
{
	int error = marked_read_wait(marked);

	if (error != -errnum || marked->result.code != code)
		fail_msg("ended with errno %d, %s; expected errno %d, %s", -error,
			 safedma_code_name(marked->result.code), errnum, safedma_code_name(code));
}

void marked_read_close(struct marked_read *marked)
{
	if (marked->node >= 0)
		close(marked->node);
	safedma_transfer_free(marked->transfer);
	safedma_channel_release(marked->channel);
	safedma_mapping_free(marked->mapping);
	safedma_card_close(marked->card);
	marked->node = -1;
	marked->transfer = NULL;
	marked->channel = NULL;
	marked->mapping = NULL;
	marked->card = NULL;
}

static bool marked_read_holds_only(const struct marked_read *marked, uint8_t value)
{
	return marked->data[0] == value &&
	       !memcmp(marked->data, marked->data + 1, MARKED_READ_BYTES - 1);
}

bool marked_read_is_untouched(const struct marked_read *marked)
{
	return marked_read_holds_only(marked, MARK);
}

bool marked_read_has_landed(const struct marked_read *marked)
{
	return marked_read_holds_only(marked, 0);
}
