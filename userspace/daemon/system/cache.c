// SPDX-License-Identifier: MIT
#include "daemon/system/cache.h"

#include <stdarg.h>
#include <sys/stat.h>

#include "daemon/base/log.h"
#include "daemon/base/settings.h"
#include "daemon/system/credentials.h"

#define SYSTEM_CACHE_ROOT "/var/cache/safedma"

static __printf(2, 3) bool set_cache(struct message_setup *setup, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(setup->cache_folder, sizeof(setup->cache_folder), format, arguments);
	va_end(arguments);
	if ((size_t)length >= sizeof(setup->cache_folder))
		setup->cache_folder[0] = '\0';
	return setup->cache_folder[0];
}

static void set_usual_cache(struct message_setup *setup)
{
	if (variable("SAFEDMA_CACHE_DIR"))
		set_cache(setup, "%s", variable("SAFEDMA_CACHE_DIR"));
	else if (variable("XDG_CACHE_HOME"))
		set_cache(setup, "%s/safedma", variable("XDG_CACHE_HOME"));
	else if (variable("HOME"))
		set_cache(setup, "%s/.cache/safedma", variable("HOME"));
}

/* A folder that is there already counts only if it is that user's own. */
static bool make_user_folder(const char *path, const struct credentials *user)
{
	struct stat status;

	if (!mkdir(path, 0700))
		return !lchown(path, user->uid, user->gid);
	if (errno != EEXIST || lstat(path, &status))
		return false;
	errno = EPERM;
	return S_ISDIR(status.st_mode) && status.st_uid == user->uid;
}

void cache_set_up(struct message_setup *setup)
{
	const struct credentials *credentials = &setup->credentials;
	const char *root = settings.cache_root[0] ? settings.cache_root : SYSTEM_CACHE_ROOT;

	setup->cache_limit = settings.cache_limit;
	if (!settings.cache_root[0] && !(setup->flags & SETUP_SWITCH_USER)) {
		set_usual_cache(setup);
		return;
	}
	/* Whatever the umask, each user must get through it. */
	if (!mkdir(root, 0755))
		chmod(root, 0755);
	errno = ENAMETOOLONG;
	if (set_cache(setup, "%s/%u", root, credentials->uid) &&
	    make_user_folder(setup->cache_folder, credentials))
		return;
	error_system(errno, "user %u gets no compile cache under %s", credentials->uid, root);
	log_error();
	setup->cache_folder[0] = '\0';
}

void cache_restore(const struct credentials *credentials)
{
	struct message_setup setup = {
		.flags = credentials->uid == credentials_own()->uid ? 0 : SETUP_SWITCH_USER,
		.credentials = *credentials,
	};

	cache_set_up(&setup);
}
