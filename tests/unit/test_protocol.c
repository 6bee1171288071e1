// SPDX-License-Identifier: MIT
/* The parsers of messages, jobs and programs take what is whole, and nothing else. */
#include "lib/expect.h"
#include "protocol/bundle.h"
#include "protocol/memfd.h"
#include "protocol/queues.h"
#include "protocol/wire.h"

#define assert_malformed(call) assert_fails(call, EPROTO, SAFEDMA_CODE_PROTOCOL)

static int parse(const struct message *message, size_t size, size_t fd_count)
{
	struct message parsed;

	return message_parse(&parsed, (const char *)message + offsetof(struct message, type), size,
			     fd_count);
}

static int parse_whole(const struct message *message)
{
	return parse(message, message_wire_size(message), 0);
}

static void test_each_message_has_one_size_and_its_own_descriptors(__maybe_unused void **state)
{
	for (uint32_t type = 1; type < MESSAGE_TYPE_END; type++) {
		struct message message = { .type = type, .buffer.kind = SAFEDMA_BUFFER_SHARED };
		size_t size = message_wire_size(&message), fd_count = 0;

		if (size - 8 != sizeof(message.buffer))
			message.buffer.kind = 0;
		while (parse(&message, size, fd_count))
			assert_true(++fd_count <= GRANT_FD_COUNT);
		assert_malformed(parse(&message, size, PROTOCOL_MAX_FDS + 1));
		for (size_t other = 0; other <= MESSAGE_MAX_BYTES + 1; other++) {
			if (other != size)
				assert_malformed(parse(&message, other, fd_count));
		}
		message.zero = 1;
		assert_malformed(parse(&message, size, fd_count));
	}
	assert_malformed(parse(&(struct message){ .type = 0 }, 8, 0));
	assert_malformed(parse(&(struct message){ .type = MESSAGE_TYPE_END }, 8, 0));
}

static void test_the_first_words_of_every_version_keep_their_layout(__maybe_unused void **state)
{
	static const uint32_t hello[] = { 1, 0, 7, 0 };
	struct message message;

	assert_succeeds(message_parse(&message, hello, sizeof(hello), 0));
	assert_int_equal(message.type, MESSAGE_HELLO);
	assert_int_equal(message.number, 7);
	assert_int_equal(message_wire_size(&(struct message){ .type = 2 }), 8 + 24 + 1024 + 512);
}

static void test_a_public_struct_has_room_that_is_sent_as_zeroes(__maybe_unused void **state)
{
	struct message sent, received;
	int pair[2];

	memset(&sent, 0xff, sizeof(sent));
	sent.fd_count = sent.zero = 0;
	sent.type = MESSAGE_MEMORY;
	assert_succeeds(wire_pair(pair));
	assert_succeeds(wire_send(pair[0], &sent, 0));
	assert_succeeds(wire_receive(pair[1], &received, 0));
	assert_int_equal(message_wire_size(&received), 8 + 256);
	assert_memory_equal(&received.memory, &sent.memory, sizeof(sent.memory));
	for (size_t i = sizeof(sent.memory); i < 256; i++)
		assert_int_equal(received.room[i], 0);
	/* A later release's fields in that room are no fault. */
	assert_succeeds(parse_whole(&sent));
	close(pair[0]);
	close(pair[1]);
}

static void test_queues_may_grow_but_not_shrink(__maybe_unused void **state)
{
	struct shared_queues *queues;
	int fd;

	assert_succeeds(memfd_new_shared("longer", sizeof(*queues) + MIB, &fd));
	assert_succeeds(shared_queues_map(fd, &queues));
	shared_queues_unmap(queues);
	close(fd);
	assert_succeeds(memfd_new_shared("shorter", sizeof(*queues) - 1, &fd));
	assert_malformed(shared_queues_map(fd, &queues));
	close(fd);
}

static void test_fields_out_of_range_are_refused(__maybe_unused void **state)
{
	struct message open = { .type = MESSAGE_OPEN }, find = { .type = MESSAGE_KERNEL_FIND };

	memset(open.open.name, 'x', sizeof(open.open.name));
	assert_malformed(parse_whole(&open));
	memset(find.kernel_find.name, 'x', sizeof(find.kernel_find.name));
	assert_malformed(parse_whole(&find));
	assert_malformed(
		parse_whole(&(struct message){ .type = MESSAGE_OPEN, .open.flags = 1ULL << 40 }));
	assert_malformed(parse_whole(
		&(struct message){ .type = MESSAGE_QUEUE_START, .number = SAFEDMA_MAX_QUEUES }));
	assert_malformed(parse_whole(
		&(struct message){ .type = MESSAGE_BUFFER_FREE, .number = PROTOCOL_MAX_BUFFERS }));
	assert_malformed(parse_whole(&(struct message){
		.type = MESSAGE_CHARGE,
		.buffer = { .kind = SAFEDMA_BUFFER_SHARED, .handle = PROTOCOL_MAX_BUFFERS } }));
	assert_malformed(parse_whole(
		&(struct message){ .type = MESSAGE_KERNEL,
				   .kernel.info.parameter_count = BACKEND_MAX_PARAMETERS + 1 }));
	assert_malformed(parse_whole(&(struct message){
		.type = MESSAGE_SETUP, .setup.credentials.group_count = PROTOCOL_MAX_GROUPS + 1 }));
}

#define SCALAR_AT (COMMAND_BASE_SIZE + 2 * sizeof(struct command_argument))

static const struct command launch = {
	.type = COMMAND_LAUNCH,
	.size = SCALAR_AT + 8,
	.epoch = 1,
	.launch = { .dimensions = 1,
		    .global = { 8, 1, 1 },
		    .local = { 4, 1, 1 },
		    .argument_count = 2 },
	.arguments = { { .kind = SAFEDMA_ARG_KIND_BUFFER },
		       { .kind = SAFEDMA_ARG_KIND_SCALAR, .offset = SCALAR_AT, .bytes = 8 } },
};

#define assert_spoilt_by(field, value)                           \
	do {                                                     \
		slot = launch;                                   \
		slot.field = (value);                            \
		assert_malformed(command_parse(&parsed, &slot)); \
	} while (0)

static void test_a_job_cannot_point_outside_itself_or_its_tables(__maybe_unused void **state)
{
	struct command slot = launch, parsed;

	assert_succeeds(command_parse(&parsed, &slot));
	assert_memory_equal(&parsed, &launch, launch.size);
	assert_spoilt_by(type, COMMAND_GATE + 1);
	assert_spoilt_by(flags, COMMAND_OFFSET << 1);
	assert_spoilt_by(epoch, 0);
	assert_spoilt_by(size, sizeof(slot) + 1);
	assert_spoilt_by(size, COMMAND_BASE_SIZE - 1);
	assert_spoilt_by(size, COMMAND_BASE_SIZE);
	assert_spoilt_by(launch.kernel, PROTOCOL_MAX_KERNELS);
	assert_spoilt_by(launch.dimensions, 4);
	assert_spoilt_by(launch.local[2], 0);
	assert_spoilt_by(launch.global[1], 2);
	assert_spoilt_by(launch.argument_count, UINT32_MAX);
	assert_spoilt_by(arguments[0].kind, 0);
	assert_spoilt_by(arguments[0].buffer, PROTOCOL_MAX_BUFFERS);
	assert_spoilt_by(arguments[1].bytes, 9);
	assert_spoilt_by(arguments[1].offset, UINT64_MAX - 3);
}

static void test_a_program_survives_the_trip_and_no_cut_is_misread(__maybe_unused void **state)
{
	struct bundle_writer writer = { 0 };
	struct bundle bundle;

	assert_succeeds(bundle_append(&writer, BUNDLE_DEFINE, "N=1", NULL, 0));
	assert_succeeds(bundle_append(&writer, BUNDLE_FOLDER, "/a folder of 17 b", NULL, 0));
	assert_succeeds(bundle_append(&writer, SAFEDMA_FORM_PTX, "k.ptx", "ab\0cd", 5));
	assert_succeeds(bundle_parse(&bundle, writer.bytes, writer.size));
	assert_int_equal(bundle.form_count + bundle.folder_count + bundle.define_count, 3);
	assert_string_equal(bundle.defines[0], "N=1");
	assert_string_equal(bundle.folders[0], "/a folder of 17 b");
	assert_string_equal(bundle.forms[0].name, "k.ptx");
	assert_int_equal(bundle.forms[0].size, 5);
	assert_memory_equal(bundle.forms[0].data, "ab\0cd", 5);
	for (size_t size = 0; size < writer.size; size++)
		assert_malformed(bundle_parse(&bundle, writer.bytes, size));

	for (int i = 0; i < PROTOCOL_MAX_FOLDERS; i++)
		assert_succeeds(bundle_append(&writer, BUNDLE_FOLDER, "/", NULL, 0));
	assert_malformed(bundle_parse(&bundle, writer.bytes, writer.size));
	free(writer.bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_message_has_one_size_and_its_own_descriptors),
		cmocka_unit_test(test_the_first_words_of_every_version_keep_their_layout),
		cmocka_unit_test(test_a_public_struct_has_room_that_is_sent_as_zeroes),
		cmocka_unit_test(test_queues_may_grow_but_not_shrink),
		cmocka_unit_test(test_fields_out_of_range_are_refused),
		cmocka_unit_test(test_a_job_cannot_point_outside_itself_or_its_tables),
		cmocka_unit_test(test_a_program_survives_the_trip_and_no_cut_is_misread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
