// SPDX-License-Identifier: MIT
#include "dmabuf.h"

#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

int udmabuf_new(size_t bytes, uint8_t **data)
{
	const int node = open("/dev/udmabuf", O_RDWR);
	const int memory = memfd_create("test", MFD_ALLOW_SEALING);
	int fd;

	if (node < 0)
		child_skip("this kernel has no udmabuf");
	assert_int_equal(ftruncate(memory, (off_t)bytes), 0);
	assert_int_equal(fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	*data = memory_map(memory, bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
	fd = ioctl(node, UDMABUF_CREATE,
		   &(struct udmabuf_create){ .memfd = memory, .size = bytes });
	assert_true(fd >= 0);
	close(memory);
	close(node);
	return fd;
}

int exporter_export(unsigned int flags, int *node)
{
	const int opened = open("/dev/" EXPORTER_NODE_NAME, O_RDWR | O_CLOEXEC);
	const int fd = ioctl(opened, EXPORTER_IOC_EXPORT, flags);

	assert_true(fd >= 0);
	if (node)
		*node = opened;
	return fd;
}

int exporter_export_elsewhere(unsigned int flags, pid_t *process)
{
	int channel[2], theirs, handle, fd;

	assert_int_equal(pipe(channel), 0);
	*process = child_fork();
	if (!*process) {
		theirs = exporter_export(flags, NULL);
		assert_int_equal(write(channel[1], &theirs, sizeof(theirs)), sizeof(theirs));
		for (;;)
			pause();
	}
	close(channel[1]);
	assert_int_equal(read(channel[0], &theirs, sizeof(theirs)), sizeof(theirs));
	close(channel[0]);
	handle = (int)syscall(SYS_pidfd_open, *process, 0);
	fd = (int)syscall(SYS_pidfd_getfd, handle, theirs, 0);
	assert_true(fd >= 0);
	close(handle);
	return fd;
}

bool exporter_dies_within(pid_t process, unsigned int ms)
{
	const uint64_t give_up = monotonic_ns() + ms * NS_PER_MS;

	assert_int_equal(kill(process, SIGKILL), 0);
	while (waitpid(process, NULL, WNOHANG) != process) {
		if (monotonic_ns() > give_up)
			return false;
		usleep(5000);
	}
	return true;
}

int exporter_setup(void **state __maybe_unused)
{
	return guest_run("modprobe safedma_exporter_test");
}

int exporter_teardown(void **state __maybe_unused)
{
	assert_eventually(exporter_count("buffers") == 0);
	assert_int_equal(exporter_count("tables"), 0);
	assert_int_equal(exporter_count("pins"), 0);
	return 0;
}

struct mapped_channel mapped_channel_open_dmabuf(const struct subject *subject, uint32_t channel,
						 int fd, uint64_t offset, uint64_t bytes,
						 uint64_t flags)
{
	struct mapped_channel mapped = { .card = subject_open(subject) };

	assert_succeeds(
		safedma_channel_claim(mapped.card, channel, 0, PATIENCE_NS, &mapped.channel));
	assert_succeeds(safedma_region_new_dmabuf(fd, offset, bytes, SAFEDMA_BOTH_WAYS, flags,
						  &mapped.region));
	close(fd);
	assert_succeeds(safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_BOTH_WAYS,
					    &mapped.mapping));
	return mapped;
}
