// SPDX-License-Identifier: MIT
#include "python/core/array.h"

int convert_layout(PyObject *object, void *result)
{
	struct layout *layout = result;
	const char *format;
	PyObject *shape;

	if (!PyArg_ParseTuple(object, "bbsO!", &layout->code, &layout->item_bytes, &format,
			      &PyTuple_Type, &shape))
		return 0;
	if (PyTuple_Size(shape) > MAX_DIMENSIONS) {
		PyErr_Format(PyExc_ValueError, "an array has at most %d dimensions",
			     MAX_DIMENSIONS);
		return 0;
	}
	TEXT_COPY(layout->format, format);
	layout->dimensions = (int)PyTuple_Size(shape);
	for (int i = 0; i < layout->dimensions; i++)
		layout->shape[i] = PyLong_AsSsize_t(PyTuple_GetItem(shape, i));
	return !PyErr_Occurred();
}

static __must_check int array_fit(struct array *array)
{
	struct layout *layout = &array->layout;
	Py_ssize_t bytes = layout->item_bytes;
	char message[128];

	for (int i = layout->dimensions - 1; i >= 0; i--) {
		array->strides[i] = bytes;
		if (layout->shape[i] < 0 && bytes && !(array->bytes % bytes))
			layout->shape[i] = (Py_ssize_t)(array->bytes / bytes);
		bytes *= layout->shape[i];
	}
	if ((uint64_t)bytes == array->bytes)
		return 0;
	snprintf(message, sizeof(message), "the slot has %zu bytes, and its shape needs %s%zd",
		 (size_t)array->bytes, bytes < 0 ? "a multiple of " : "", labs(bytes));
	raise_error(EMSGSIZE, message,
		    "look at slot.nbytes first, or give the stream no shape and no dtype");
	return -1;
}

int array_export(struct array *array)
{
	if (!array->data) {
		raise_error(EBADF, "the slot has been released or sent", "make its array first");
		return -1;
	}
	if (array_fit(array))
		return -1;
	array->exports++;
	return 0;
}

void array_settle(struct array *array)
{
	struct safedma_stream_slot slot = array->slot;
	PyThreadState *thread;

	if (array->data || array->exports || !slot.handle)
		return;
	array->slot.handle = NULL;
	thread = PyEval_SaveThread();
	/* DLPack does not tell on which CUDA streams an array was used, or whether they still exist. */
	if (array->device != ON_HOST)
		safedma_cuda_give(&slot, SAFEDMA_CUDA_ALL_STREAMS);
	else
		safedma_stream_give(&slot);
	PyEval_RestoreThread(thread);
}

void array_unexport(struct array *array)
{
	array->exports--;
	array_settle(array);
}

int array_get_buffer(PyObject *self, Py_buffer *view, int flags)
{
	struct array *array = (struct array *)self;
	struct layout *layout = &array->layout;
	bool has_shape = flags & PyBUF_ND;

	view->obj = NULL;
	if (array->device != ON_HOST || (flags & PyBUF_FORMAT && !*layout->format) ||
	    ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && layout->dimensions > 1)) {
		PyErr_SetString(
			PyExc_BufferError,
			"the buffer protocol cannot give this device, dtype or order: use DLPack");
		return -1;
	}
	if (array_export(array))
		return -1;
	*view = (Py_buffer){
		.buf = array->data,
		.obj = Py_NewRef(self),
		.len = (Py_ssize_t)array->bytes,
		.itemsize = layout->item_bytes,
		.ndim = has_shape ? layout->dimensions : 1,
		.format = flags & PyBUF_FORMAT ? layout->format : NULL,
		.shape = has_shape ? layout->shape : NULL,
		.strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? array->strides : NULL,
	};
	return 0;
}

void array_release_buffer(PyObject *self, __maybe_unused Py_buffer *view)
{
	array_unexport((struct array *)self);
}

PyObject *array_to_numpy(PyObject *self, PyObject *args, PyObject *keywords)
{
	PyObject *view = PyMemoryView_FromObject(self);
	PyObject *numpy = view ? PyImport_ImportModule("numpy") : NULL;
	PyObject *plain = numpy ? PyObject_CallMethod(numpy, "asarray", "O", view) : NULL;
	PyObject *convert = plain ? PyObject_GetAttrString(plain, "__array__") : NULL;
	PyObject *result = convert ? PyObject_Call(convert, args, keywords) : NULL;

	Py_XDECREF(convert);
	Py_XDECREF(plain);
	Py_XDECREF(numpy);
	Py_XDECREF(view);
	return result;
}

PyObject *array_to_bytes(PyObject *self, __maybe_unused PyObject *nothing)
{
	return PyBytes_FromObject(self);
}
