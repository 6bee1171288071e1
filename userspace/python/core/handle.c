// SPDX-License-Identifier: MIT
#include "python/core/handle.h"

PyTypeObject *handle_type;

PyThreadState *handle_enter(struct handle *handle, const void *party)
{
	PyThreadState *thread = PyEval_SaveThread();
	struct turns *turns = &handle->root->turns;
	unsigned int ticket;

	pthread_mutex_lock(&turns->lock);
	ticket = turns->next_ticket++;
	while (turns->served != ticket || (turns->users && (!party || turns->party != party)))
		pthread_cond_wait(&turns->changed, &turns->lock);
	turns->served++;
	turns->users++;
	turns->party = party;
	pthread_cond_broadcast(&turns->changed);
	pthread_mutex_unlock(&turns->lock);
	return thread;
}

void handle_leave(struct handle *handle, PyThreadState *thread)
{
	struct turns *turns = &handle->root->turns;

	pthread_mutex_lock(&turns->lock);
	turns->users--;
	pthread_cond_broadcast(&turns->changed);
	pthread_mutex_unlock(&turns->lock);
	PyEval_RestoreThread(thread);
}

bool wait_goes_on(int *result, uint64_t deadline)
{
	if (*result != -EINTR && (*result != -EAGAIN || !deadline_left(deadline)))
		return false;
	if (!PyErr_CheckSignals())
		return true;
	*result = RESULT_RAISED;
	return false;
}

struct handle *handle_new(enum handle_kind kind, struct handle *device)
{
	struct handle *handle = (struct handle *)PyType_GenericAlloc(handle_type, 0);

	if (!handle)
		return NULL;
	handle->kind = kind;
	handle->root = device ?: handle;
	Py_XINCREF((PyObject *)device);
	handle->turns = (struct turns){ .lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER };
	return handle;
}

PyObject *handle_or_raise(struct handle *handle, int result)
{
	if (result >= 0)
		return &handle->base;
	raise_result(result);
	Py_DECREF(&handle->base);
	return NULL;
}

struct handle *handle_of(PyObject *object, enum handle_kind kind)
{
	if (Py_IS_TYPE(object, handle_type) && ((struct handle *)object)->kind == kind)
		return (struct handle *)object;
	PyErr_Format(PyExc_TypeError, "%R is not the right kind of handle", object);
	return NULL;
}

#define CONVERTER(name, kind)                                        \
	int name(PyObject *object, void *handle)                     \
	{                                                            \
		*(struct handle **)handle = handle_of(object, kind); \
		return *(struct handle **)handle != NULL;            \
	}

CONVERTER(convert_device, HANDLE_DEVICE)
CONVERTER(convert_program, HANDLE_PROGRAM)
CONVERTER(convert_kernel, HANDLE_KERNEL)
CONVERTER(convert_buffer, HANDLE_BUFFER)
CONVERTER(convert_job, HANDLE_JOB)
CONVERTER(convert_stream, HANDLE_STREAM)
CONVERTER(convert_card, HANDLE_CARD)
CONVERTER(convert_events, HANDLE_EVENTS)

static void stream_release(struct handle *stream)
{
	struct handle **link = &stream->root->next_stream;

	while (*link && *link != stream)
		link = &(*link)->next_stream;
	if (*link)
		*link = stream->next_stream;
	safedma_stream_free(stream->pointer);
	stream->pointer = NULL;
}

static int handle_release(struct handle *handle)
{
	switch (handle->kind) {
	case HANDLE_DEVICE:
		while (handle->next_stream)
			stream_release(handle->next_stream);
		safedma_device_close(handle->pointer);
		break;
	case HANDLE_PROGRAM:
		safedma_program_free(handle->pointer);
		break;
	case HANDLE_KERNEL:
		safedma_kernel_close(handle->pointer);
		break;
	case HANDLE_BUFFER:
		safedma_buffer_free(handle->pointer);
		break;
	case HANDLE_JOB:
		safedma_job_free(handle->pointer);
		break;
	case HANDLE_STREAM:
		stream_release(handle);
		break;
	case HANDLE_CARD:
		safedma_card_close(handle->pointer);
		break;
	case HANDLE_EVENTS:
		safedma_events_close(handle->pointer);
		break;
	}
	handle->pointer = NULL;
	return 0;
}

static PyObject *handle_close(PyObject *self, __maybe_unused PyObject *nothing)
{
	struct handle *handle = (struct handle *)self;

	CALL(handle, handle_release(handle));
	return Py_NewRef(Py_None);
}

static PyObject *handle_get_closed(PyObject *self, __maybe_unused void *closure)
{
	return PyBool_FromLong(!handle_is_open((struct handle *)self));
}

static void handle_dealloc(PyObject *self)
{
	struct handle *handle = (struct handle *)self;

	CALL(handle, handle_release(handle));
	Py_XDECREF(handle->kept);
	if (handle->root != handle)
		Py_DECREF(&handle->root->base);
	object_free(self);
}

PyType_Spec handle_spec = {
	.name = "safedma._core.Handle",
	.basicsize = sizeof(struct handle),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
	.slots =
		(PyType_Slot[]){
			{ Py_tp_dealloc, handle_dealloc },
			{ Py_tp_methods,
			  (PyMethodDef[]){ { "close", handle_close, METH_NOARGS, NULL }, {} } },
			{ Py_tp_getset,
			  (PyGetSetDef[]){ { .name = "closed", .get = handle_get_closed }, {} } },
			{},
		},
};
