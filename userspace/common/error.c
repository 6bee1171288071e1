// SPDX-License-Identifier: MIT
#include "common/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_ERRNO 4095

static __thread struct error_record current;

/* A log has no bound, so it lives on the heap and a key frees it when its thread ends. */
static pthread_key_t log_key;
static pthread_once_t log_key_once = PTHREAD_ONCE_INIT;
static bool log_key_ready;

static void log_key_create(void)
{
	log_key_ready = !pthread_key_create(&log_key, free);
}

static char *log_get(void)
{
	pthread_once(&log_key_once, log_key_create);
	return log_key_ready ? pthread_getspecific(log_key) : NULL;
}

int error_log(const char *text)
{
	char *old = log_get();
	char *copy = text && log_key_ready ? strdup(text) : NULL;

	if (log_key_ready && !pthread_setspecific(log_key, copy))
		free(old);
	else
		free(copy);
	return -current.errnum;
}

int error_restore(const struct error_record *record)
{
	current = *record;
	current.message[sizeof(current.message) - 1] = '\0';
	current.remedy[sizeof(current.remedy) - 1] = '\0';
	if (current.errnum <= 0 || current.errnum > MAX_ERRNO)
		current.errnum = EIO;
	return error_log(NULL);
}

void error_save(struct error_record *record)
{
	*record = current;
}

static __printf(2, 0) int error_start(int errnum, const char *format, va_list arguments)
{
	struct error_record record = { .errnum = errnum };

	vsnprintf(record.message, sizeof(record.message), format, arguments);
	return error_restore(&record);
}

int error_set(int errnum, const char *format, ...)
{
	va_list arguments;
	int ret;

	va_start(arguments, format);
	ret = error_start(errnum, format, arguments);
	va_end(arguments);
	return ret;
}

int error_remedy(const char *format, ...)
{
	char remedy[sizeof(current.remedy)] = "";
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(remedy, sizeof(remedy), format, arguments);
	va_end(arguments);
	memcpy(current.remedy, remedy, sizeof(remedy));
	return -current.errnum;
}

int error_figures(uint32_t code, uint64_t asked, uint64_t allowed)
{
	current.code = code;
	current.asked = asked;
	current.allowed = allowed;
	return -current.errnum;
}

static const char *system_remedy(int errnum)
{
	switch (errnum) {
	case ENOENT:
	case ENOTDIR:
		return "check the path";
	case EISDIR:
		return "name a file, not a folder";
	case EACCES:
	case EPERM:
		return "check the permissions of the file and its folder, or run as a user who has them";
	case EROFS:
		return "choose a path on a writable file system";
	case ENOSPC:
	case EDQUOT:
		return "free some space, or choose a path on another file system";
	case EFBIG:
		return "raise the file size limit (ulimit -f), or choose another file system";
	case EMFILE:
		return "raise the limit on open files (ulimit -n)";
	case ENOMEM:
		return "free some memory, or work on less data at a time";
	default:
		return "";
	}
}

static void message_append(const char *text)
{
	size_t used = strlen(current.message);

	snprintf(current.message + used, sizeof(current.message) - used, ": %s", text);
}

int error_system(int errnum, const char *format, ...)
{
	char text[128];
	va_list arguments;

	va_start(arguments, format);
	error_start(errnum, format, arguments);
	va_end(arguments);
	message_append(strerror_r(errnum, text, sizeof(text)));
	return error_remedy("%s", system_remedy(errnum));
}

int error_context(const char *format, ...)
{
	char cause[sizeof(current.message)];
	va_list arguments;

	memcpy(cause, current.message, sizeof(cause));
	va_start(arguments, format);
	vsnprintf(current.message, sizeof(current.message), format, arguments);
	va_end(arguments);
	message_append(cause);
	return -current.errnum;
}

int error_no_memory(void)
{
	error_set(ENOMEM, "out of memory");
	return error_remedy("%s", system_remedy(ENOMEM));
}

const char *safedma_error_message(void)
{
	return current.message;
}

const char *safedma_error_remedy(void)
{
	return current.remedy;
}

const char *safedma_error_log(void)
{
	return log_get() ?: "";
}

uint32_t safedma_error_code(void)
{
	return current.code;
}

uint64_t safedma_error_asked(void)
{
	return current.asked;
}

uint64_t safedma_error_allowed(void)
{
	return current.allowed;
}
