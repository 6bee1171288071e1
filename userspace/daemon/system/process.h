/* SPDX-License-Identifier: MIT */
/* A child that loads a driver: a probe or a worker. Nothing that it does can hold the daemon up. */
#ifndef DAEMON_PROCESS_H
#define DAEMON_PROCESS_H

#include "protocol/message.h"

struct process;

struct process_ops {
	/* An error ends the process. */
	int (*message)(void *owner, const struct message *message);
	/*
	 * It has gone, or has been given up on, and this thread's error says how, in words that
	 * follow its name: "crashed with SIGSEGV". The errno is ETIMEDOUT if it hung.
	 */
	void (*ended)(void *owner);
};

/*
 * With no @credentials it is the daemon's own probe, which runs nobody's code and so is not
 * confined. With no @visibility its driver shows it what it shows the daemon.
 */
__must_check int process_start(struct process **process, const struct backend_driver *driver,
			       const struct credentials *credentials,
			       const struct visibility *visibility);

/* With NULL it has no owner, and is freed when it ends. */
void process_own(struct process *process, const struct process_ops *ops, void *owner);

pid_t process_pid(const struct process *process);
bool process_is_alive(const struct process *process);

/* A failure ends the process. */
void process_send(struct process *process, const struct message *message);

/* While it is watched, a process that makes no progress is given up on. */
void process_watch(struct process *process, bool watched);

/* Watches it, with @timeout_ns in place of the driver timeout if that is longer. */
void process_watch_within(struct process *process, uint64_t timeout_ns);

/* Kills it and its children. */
void process_kill(struct process *process);

/* Kills and frees all of them, and waits a little for them to go. */
void processes_stop(void);

#endif
