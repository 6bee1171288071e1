/* SPDX-License-Identifier: MIT */
/*
 * One of the library's objects.
 *
 * A device and all that is made on it are for one thread at a time, and nothing may be closed while
 * it is in use. So each call takes a turn at the object's root. It does that without the GIL, and
 * runs no Python meanwhile, so that neither a destructor nor a signal handler can deadlock on it.
 */
#ifndef PYTHON_HANDLE_H
#define PYTHON_HANDLE_H

#include "python/core/core.h"

#include <pthread.h>

#include "common/deadline.h"

/* How soon a wait notices Ctrl-C at the latest, and lets another thread have a turn. */
#define WAIT_SLICE_NS (20 * NS_PER_MS)

enum handle_kind {
	HANDLE_DEVICE,
	HANDLE_PROGRAM,
	HANDLE_KERNEL,
	HANDLE_BUFFER,
	HANDLE_JOB,
	HANDLE_STREAM,
	HANDLE_CARD,
	HANDLE_EVENTS,
};

/* Served in order. The threads of one party may have their turns together. */
struct turns {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned int next_ticket;
	unsigned int served;
	unsigned int users;
	const void *party;
};

struct handle {
	PyObject base;
	enum handle_kind kind;
	/* NULL once it is closed. */
	void *pointer;
	/* Its device, of which it holds a reference, or else itself. */
	struct handle *root;
	struct turns turns;
	/* A device's streams, which are closed before it. */
	struct handle *next_stream;
	/* What must outlive it, or NULL. */
	PyObject *kept;
};

extern PyType_Spec handle_spec;
extern PyTypeObject *handle_type;

/* It starts closed. @device may be NULL. */
struct handle *handle_new(enum handle_kind kind, struct handle *device);

/* Returns @handle if @result is a success; otherwise drops it and raises. */
PyObject *handle_or_raise(struct handle *handle, int result);

/* NULL, with a TypeError, unless @object is a handle of that kind. */
struct handle *handle_of(PyObject *object, enum handle_kind kind);

/* Converters for "O&". */
int convert_device(PyObject *object, void *handle);
int convert_program(PyObject *object, void *handle);
int convert_kernel(PyObject *object, void *handle);
int convert_buffer(PyObject *object, void *handle);
int convert_job(PyObject *object, void *handle);
int convert_stream(PyObject *object, void *handle);
int convert_card(PyObject *object, void *handle);
int convert_events(PyObject *object, void *handle);

/* With a NULL @party the thread is alone. */
PyThreadState *handle_enter(struct handle *handle, const void *party);
void handle_leave(struct handle *handle, PyThreadState *thread);

static inline bool handle_is_open(const struct handle *handle)
{
	return handle->pointer && handle->root->pointer;
}

#define CALL_AS(handle, party, call)                                           \
	({                                                                     \
		PyThreadState *thread_ = handle_enter(handle, party);          \
		int result_ = handle_is_open(handle) ? (call) : RESULT_CLOSED; \
                                                                               \
		handle_leave(handle, thread_);                                 \
		result_;                                                       \
	})
#define CALL(handle, call) CALL_AS(handle, NULL, call)
/* For a card or a stream, whose calls many threads may make at once. */
#define CALL_SHARED(handle, call) CALL_AS(handle, handle, call)

/* Repeats @call, which waits for `slice_ns`, and lets Python's signal handlers run in between. */
#define WAIT(timeout_ns, call)                                         \
	({                                                             \
		uint64_t deadline_ = deadline_after(timeout_ns);       \
		int waited_;                                           \
                                                                       \
		do {                                                   \
			uint64_t left_ = deadline_left(deadline_);     \
			uint64_t slice_ns = MIN(left_, WAIT_SLICE_NS); \
                                                                       \
			waited_ = (call);                              \
		} while (wait_goes_on(&waited_, deadline_));           \
		waited_;                                               \
	})

bool wait_goes_on(int *result, uint64_t deadline);

#endif
