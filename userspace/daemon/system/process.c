// SPDX-License-Identifier: MIT
#include "daemon/system/process.h"

#include <signal.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/wait.h>

#include "common/deadline.h"
#include "common/spawn.h"
#include "daemon/base/loop.h"
#include "daemon/base/settings.h"
#include "daemon/system/cache.h"
#include "daemon/system/credentials.h"
#include "daemon/system/worker_file.h"
#include "protocol/wire.h"

/* A slow machine is no hung driver: one that uses the CPU gets this many timeouts in all. */
#define BUSY_TIMEOUTS 6
#define LOOKS_PER_TIMEOUT 8
#define PROGRESS_CPU_NS (2 * NS_PER_MS)
#define STOP_WAIT_NS (5 * NS_PER_S)

struct process {
	LIST_ENTRY(process) link;
	pid_t pid;
	int socket;
	const struct process_ops *ops;
	void *owner;
	sd_event_source *messages;
	sd_event_source *exit;
	sd_event_source *watchdog;
	uint64_t longest_timeout_ns;
	uint64_t watched_ns;
	uint64_t progress_ns;
	uint64_t cpu_ns;
	bool killed;
	bool broke_protocol;
};

static LIST_HEAD(, process) processes;

static void process_free(struct process *process)
{
	LIST_REMOVE(process, link);
	loop_remove(&process->messages);
	loop_remove(&process->exit);
	loop_remove(&process->watchdog);
	fd_close(&process->socket);
	free(process);
}

void process_kill(struct process *process)
{
	/* Its pid, and so its group's, stays ours until we have reaped it. */
	kill(-process->pid, SIGKILL);
	process->killed = true;
}

static void process_report_end(struct process *process)
{
	const struct process_ops *ops = process->ops;

	process->ops = NULL;
	if (ops)
		ops->ended(process->owner);
}

/* Returns whether there may be more. */
static bool process_receive(struct process *process)
{
	struct message message;
	int ret = wire_receive(process->socket, &message, WIRE_NO_WAIT | WIRE_NO_FDS);

	if (!ret && process->ops)
		ret = process->ops->message(process->owner, &message);
	if (ret && ret != -EAGAIN) {
		process->broke_protocol = ret != -ECONNRESET;
		loop_remove(&process->messages);
		process_kill(process);
	}
	return !ret;
}

static int on_message(__maybe_unused sd_event_source *source, __maybe_unused int fd,
		      __maybe_unused uint32_t events, void *context)
{
	process_receive(context);
	return 0;
}

static void describe_exit(const struct process *process, const siginfo_t *info)
{
	if (process->broke_protocol)
		error_set(EIO, "broke the protocol");
	else if (info->si_code == CLD_EXITED)
		error_set(
			EIO, "exited with status %d%s", info->si_status,
			worker_file_has_changed() ?
				", and safedma-worker has been overwritten, so safedmad needs a restart" :
				"");
	else
		error_set(EIO, "%s SIG%s (%s)",
			  info->si_status == SIGKILL ? "was killed by" : "crashed with",
			  sigabbrev_np(info->si_status) ?: "RT", strsignal(info->si_status));
	if (!process->broke_protocol && info->si_code != CLD_EXITED)
		error_figures(0, info->si_status, 0);
}

static int on_exit_seen(__maybe_unused sd_event_source *source, const siginfo_t *info,
			void *context)
{
	struct process *process = context;

	process_kill(process);
	shutdown(process->socket, SHUT_RD);
	while (process->messages && process_receive(process))
		;
	describe_exit(process, info);
	process_report_end(process);
	process_free(process);
	return 0;
}

static uint64_t process_cpu_ns(const struct process *process)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (!clock_getcpuclockid(process->pid, &clock))
		clock_gettime(clock, &used);
	return (uint64_t)used.tv_sec * NS_PER_S + used.tv_nsec;
}

static uint64_t process_timeout_ns(const struct process *process)
{
	return MIN(process->longest_timeout_ns, settings.driver_timeout_ns);
}

static int on_watchdog(sd_event_source *source, __maybe_unused uint64_t usec, void *context)
{
	struct process *process = context;
	uint64_t now = monotonic_ns(), cpu_ns = process_cpu_ns(process);
	uint64_t timeout_ns = process_timeout_ns(process);

	if (cpu_ns > process->cpu_ns + PROGRESS_CPU_NS)
		process->progress_ns = now;
	process->cpu_ns = cpu_ns;
	if (now - process->progress_ns < timeout_ns &&
	    (now - process->watched_ns) / BUSY_TIMEOUTS < timeout_ns) {
		loop_arm_timer(source, now + timeout_ns / LOOKS_PER_TIMEOUT);
		return 0;
	}
	/* It may be stuck in the kernel, so its owner is not kept waiting for the exit. */
	process_kill(process);
	error_set(ETIMEDOUT, "hung, and was given up on after %.1f s",
		  (double)(now - process->watched_ns) / NS_PER_S);
	process_report_end(process);
	return 0;
}

void process_watch_within(struct process *process, uint64_t timeout_ns)
{
	process->longest_timeout_ns = timeout_ns;
	process->watched_ns = process->progress_ns = monotonic_ns();
	loop_arm_timer(process->watchdog,
		       process->watched_ns + process_timeout_ns(process) / LOOKS_PER_TIMEOUT);
}

void process_watch(struct process *process, bool watched)
{
	if (watched)
		process_watch_within(process, UINT64_MAX);
	else
		sd_event_source_set_enabled(process->watchdog, SD_EVENT_OFF);
}

static int process_add_sources(struct process *process)
{
	int ret = sd_event_add_child(loop, &process->exit, process->pid, WEXITED, on_exit_seen,
				     process);

	if (ret < 0)
		return error_system(-ret, "the daemon cannot watch a process");
	sd_event_source_set_priority(process->exit, PRIORITY_END);
	return loop_add_timer(&process->watchdog, on_watchdog, process) ?:
		       loop_watch(&process->messages, process->socket, PRIORITY_REQUEST, on_message,
				  process);
}

int process_start(struct process **out, const struct backend_driver *driver,
		  const struct credentials *credentials, const struct visibility *visibility)
{
	struct message message = { .type = MESSAGE_SETUP,
				   .setup = { .version = PROTOCOL_VERSION,
					      .driver = *driver,
					      .credentials =
						      *(credentials ?: credentials_own()) } };
	char *const argv[] = { worker_file_path(), NULL };
	struct process *process = calloc(1, sizeof(*process));
	int ret;

	if (!process)
		return error_no_memory();
	if (message.setup.credentials.uid != credentials_own()->uid)
		message.setup.flags |= SETUP_SWITCH_USER;
	cache_set_up(&message.setup);
	if (credentials && !settings.is_private)
		message.setup.flags |= SETUP_CONFINE;
	/* Another user's kernel is not to write lines into the daemon's log. */
	ret = spawn_start(argv, message.setup.flags & SETUP_SWITCH_USER, &process->pid,
			  &process->socket);
	if (ret) {
		free(process);
		return ret;
	}
	LIST_INSERT_HEAD(&processes, process, link);
	ret = process_add_sources(process);
	if (ret) {
		process_kill(process);
		waitpid(process->pid, NULL, 0);
		process_free(process);
		return ret;
	}
	process_send(process, &message);
	if (visibility)
		process_send(process, &(struct message){ .type = MESSAGE_VISIBILITY,
							 .visibility = *visibility });
	*out = process;
	return 0;
}

void process_own(struct process *process, const struct process_ops *ops, void *owner)
{
	process->ops = ops;
	process->owner = owner;
}

pid_t process_pid(const struct process *process)
{
	return process->pid;
}

bool process_is_alive(const struct process *process)
{
	return !process->killed;
}

void process_send(struct process *process, const struct message *message)
{
	if (wire_send(process->socket, message, WIRE_NO_WAIT))
		process_kill(process);
}

/* False if the wait ran out first. */
static bool await_any_child(uint64_t until_ns)
{
	uint64_t left = deadline_left(until_ns);
	const struct timespec timeout = { (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	return sigtimedwait(&child, NULL, &timeout) > 0 || errno == EINTR;
}

void processes_stop(void)
{
	uint64_t until_ns = monotonic_ns() + STOP_WAIT_NS;
	struct process *process, *next;
	pid_t reaped;

	for (process = LIST_FIRST(&processes); process; process = next) {
		next = LIST_NEXT(process, link);
		process_kill(process);
		process_free(process);
	}
	do
		reaped = waitpid(-1, NULL, WNOHANG);
	while (reaped > 0 || (!reaped && await_any_child(until_ns)));
}
