// SPDX-License-Identifier: MIT
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "worker/worker.h"

/*
 * Vendors' drivers and their compilers differ too much for a list of what is allowed. These reach
 * other processes, the system's set-up or the kernel's rarely used parts, or would let a child
 * leave the process group that the supervisor kills.
 */
static const char *const denied_calls[] = {
	"acct",
	"add_key",
	"bpf",
	"chroot",
	"delete_module",
	"finit_module",
	"fsconfig",
	"fsmount",
	"fsopen",
	"init_module",
	"io_uring_setup",
	"ioperm",
	"iopl",
	"kexec_file_load",
	"kexec_load",
	"keyctl",
	"mount",
	"move_mount",
	"open_by_handle_at",
	"open_tree",
	"perf_event_open",
	"pidfd_getfd",
	"pivot_root",
	"process_vm_readv",
	"process_vm_writev",
	"ptrace",
	"reboot",
	"request_key",
	"setns",
	"setpgid",
	"setsid",
	"swapoff",
	"swapon",
	"umount2",
	"unshare",
	"userfaultfd",
};

static int switch_user(const struct credentials *user, const char *home)
{
	if (setgroups(user->group_count, user->groups) ||
	    setresgid(user->gid, user->gid, user->gid) ||
	    setresuid(user->uid, user->uid, user->uid)) {
		error_system(errno, "the worker cannot become user %u", user->uid);
		return error_remedy(
			"run safedmad as root, or with CAP_SETUID, CAP_SETGID and CAP_KILL");
	}
	/* The drivers' own caches hold code too, so users must not share them. */
	home = *home ? home : "/nonexistent";
	if (setenv("HOME", home, 1) || setenv("XDG_CACHE_HOME", home, 1) ||
	    unsetenv("POCL_CACHE_DIR") || unsetenv("CUDA_CACHE_PATH"))
		return error_no_memory();
	return 0;
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return error_system(errno, "the worker cannot give up its privileges");
	return 0;
}

static int add_rules(scmp_filter_ctx filter)
{
	const uint32_t deny = SCMP_ACT_ERRNO(EPERM);
	int ret =
		seccomp_rule_add(filter, deny, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_NE, AF_UNIX));

	if (!ret)
		ret = seccomp_rule_add(filter, deny, SCMP_SYS(clone), 1,
				       SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER));
	/* A filter cannot read its flags; the C library then falls back on clone(). */
	if (!ret)
		ret = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(denied_calls); i++)
		ret = seccomp_rule_add(filter, deny, seccomp_syscall_resolve_name(denied_calls[i]),
				       0);
	return ret;
}

static int load_filter(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int ret;

	if (!filter)
		return error_no_memory();
	ret = add_rules(filter) ?: seccomp_load(filter);
	seccomp_release(filter);
	if (!ret)
		return 0;
	error_system(-ret, "the worker cannot load its seccomp filter");
	return error_remedy("use a kernel with CONFIG_SECCOMP_FILTER, or a private daemon");
}

int confine_self(const struct message_setup *setup)
{
	int ret = 0;

	if (setup->flags & SETUP_SWITCH_USER)
		ret = switch_user(&setup->credentials, setup->cache_folder);
	if (ret || !(setup->flags & SETUP_CONFINE))
		return ret;
	return drop_capabilities() ?: load_filter();
}
