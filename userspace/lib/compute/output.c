// SPDX-License-Identifier: MIT
#include "lib/compute/output.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "common/standard_fds.h"
#include "lib/compute/tether.h"

/* Of the 1,024 bytes of a message. */
#define LAST_WORDS_BYTES 600

/* A negative @fd gives /dev/null. */
static int output_take(struct safedma_device *device, int fd)
{
	int copy = fd < 0 ? open("/dev/null", O_WRONLY | O_CLOEXEC) :
			    fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (copy < 0)
		return error_system(errno, "cannot keep a descriptor for what kernels print");
	fd_close(&device->output_fd);
	device->output_fd = copy;
	return 0;
}

static int standard_error(void)
{
	return standard_fd_is_original(STDERR_FILENO) ? STDERR_FILENO : -1;
}

int output_attach(struct safedma_device *device)
{
	struct message message = { .type = MESSAGE_OUTPUT, .fd_count = OUTPUT_FD_COUNT };
	struct tether *tether = &device->tether;

	if (!session_speaks(device->session, 2))
		return 0;
	if (device->output_fd < 0 && output_take(device, standard_error()))
		return error_context("%s", device->info.name);
	if (tether->driver_log < 0) {
		tether->driver_log = memfd_create("safedma-driver-log", MFD_CLOEXEC);
		tether->driver_log_read = 0;
	}
	if (tether->driver_log < 0 || fcntl(tether->driver_log, F_SETFL, O_APPEND))
		return error_system(errno, "cannot make a log for the driver");
	message.fds[OUTPUT_FD_KERNELS] = device->output_fd;
	message.fds[OUTPUT_FD_DRIVER] = tether->driver_log;
	return tether_call(device, &message, MESSAGE_DONE);
}

void output_detach(struct safedma_device *device)
{
	if (!session_is_inherited(device->session))
		output_forward(device);
	fd_close(&device->tether.driver_log);
}

int safedma_device_set_output(struct safedma_device *device, int fd)
{
	int ret = session_require(device->session, 2, "choosing where kernels print");

	if (!ret)
		ret = tether_ensure(device) ?: output_take(device, fd);
	return ret ?: output_attach(device);
}

static off_t log_size(const struct tether *tether)
{
	return tether->driver_log < 0 ? 0 : lseek(tether->driver_log, 0, SEEK_END);
}

static void forward_up_to(struct safedma_device *device, off_t end)
{
	struct tether *tether = &device->tether;
	char text[4 * KIB];

	if (end <= tether->driver_log_read)
		return;
	for (off_t at = tether->driver_log_read; at < end;) {
		ssize_t count =
			pread(tether->driver_log, text, MIN(end - at, (off_t)sizeof(text)), at);

		if (count > 0)
			count = TEMP_FAILURE_RETRY(write(device->output_fd, text, count));
		at = count > 0 ? at + count : end;
	}
	tether->driver_log_read = end;
	/* Or a driver that traces each call would fill the host's memory. */
	fallocate(tether->driver_log, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, end);
}

void output_forward(struct safedma_device *device)
{
	forward_up_to(device, log_size(&device->tether));
}

/* Takes the last whole lines that fit, as one line, and passes on those before them. */
static void last_words_take(struct safedma_device *device, char words[LAST_WORDS_BYTES])
{
	struct tether *tether = &device->tether;
	off_t end = log_size(tether),
	      start = MAX(tether->driver_log_read, end - LAST_WORDS_BYTES + 1);
	ssize_t count = start < end ? pread(tether->driver_log, words, end - start, start) : 0;
	const char *line;

	while (count > 0 && words[count - 1] == '\n')
		count--;
	words[MAX(count, 0)] = '\0';
	line = start > tether->driver_log_read ? strchr(words, '\n') : NULL;
	if (line) {
		start += line + 1 - words;
		memmove(words, line + 1, strlen(line));
	}
	forward_up_to(device, start);
	tether->driver_log_read = MAX(end, 0);
	for (char *at = words; (at = strchr(at, '\n'));)
		*at = ' ';
}

static bool has_unfinished_jobs(const struct safedma_device *device)
{
	for (size_t i = 0; i < SAFEDMA_MAX_QUEUES; i++) {
		if (atomic_load(&device->tether.shared->queues[i].completed) <
		    device->queues[i].submitted)
			return true;
	}
	return false;
}

/* Only on a CPU is a kernel part of the worker's process, so only there can it raise a signal. */
static void crash_advise(const struct safedma_device *device, uint64_t signal, bool has_words)
{
	bool kernel_ran = device->info.type == SAFEDMA_DEVICE_CPU && has_unfinished_jobs(device);

	if (signal == SIGKILL)
		error_remedy("see in the kernel's log (dmesg) whether the host ran out of memory");
	else if (kernel_ran && (signal == SIGSEGV || signal == SIGBUS))
		error_remedy(
			"check the kernel's indices against the sizes of its buffers; if it has large private arrays, try smaller groups");
	else if (kernel_ran && (signal == SIGILL || signal == SIGTRAP))
		error_remedy(
			"look for a trap in the kernel, or for a path whose result is undefined");
	else if (has_words)
		error_remedy("mend what the driver's last words name");
	else if (!has_unfinished_jobs(device))
		error_remedy(
			"no kernel was running, so the driver or its compiler is at fault; if it does so again, delete the driver's own cache (PoCL's is ~/.cache/pocl), or try another version of it");
}

void output_explain_loss(struct safedma_device *device)
{
	char words[LAST_WORDS_BYTES];
	struct error_record record;
	size_t used;

	error_save(&record);
	if (record.code != SAFEDMA_CODE_WORKER_LOST)
		return;
	last_words_take(device, words);
	used = strlen(record.message);
	if (*words)
		snprintf(record.message + used, sizeof(record.message) - used,
			 "; the driver said: %s", words);
	error_restore(&record);
	if (record.asked)
		crash_advise(device, record.asked, *words);
}
