/* SPDX-License-Identifier: MIT */
/*
 * Memory that other libraries' arrays may point into: a shared buffer's, or a slot's. Each export
 * holds a reference, and the memory needs nothing else to stay valid: not its device or its stream.
 */
#ifndef PYTHON_ARRAY_H
#define PYTHON_ARRAY_H

#include "python/core/core.h"

#define MAX_DIMENSIONS 8
/* In place of a CUDA device's ordinal. */
#define ON_HOST (-1)

struct layout {
	/* DLPack's code, and the buffer protocol's format, which is empty where it has none. */
	uint8_t code;
	uint8_t item_bytes;
	char format[4];
	int dimensions;
	/* The first may be -1, for as many as there are bytes for. */
	Py_ssize_t shape[MAX_DIMENSIONS];
};

struct array {
	PyObject base;
	struct layout layout;
	Py_ssize_t strides[MAX_DIMENSIONS];
	/* NULL once it makes no more exports. */
	void *data;
	uint64_t bytes;
	int device;
	size_t exports;
	/* Of a slot. It goes back when it has neither data nor exports. */
	struct safedma_stream_slot slot;
	struct handle *stream;
};

extern PyType_Spec memory_spec, slot_spec;
extern PyTypeObject *memory_type, *slot_type;

/* For "O&", from the tuple that safedma.dtypes.layout() makes. */
int convert_layout(PyObject *object, void *result);

/* Counts an export, and gives the array its final shape and strides. */
__must_check int array_export(struct array *array);
void array_unexport(struct array *array);

/* Gives back a slot that nothing uses any more. */
void array_settle(struct array *array);

int array_get_buffer(PyObject *self, Py_buffer *view, int flags);
void array_release_buffer(PyObject *self, Py_buffer *view);

/* NumPy calls this when the buffer protocol has failed, and would otherwise hide the failure. */
PyObject *array_to_numpy(PyObject *self, PyObject *args, PyObject *keywords);

/* Older type checkers know no buffer protocol, and refuse bytes(slot) without this. */
PyObject *array_to_bytes(PyObject *self, PyObject *nothing);

/* dlpack.c */
PyObject *array_dlpack(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *array_dlpack_device(PyObject *self, PyObject *nothing);

#define WITH_KEYWORDS(function) \
	(PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS
/* clang-format off */
#define ARRAY_METHODS                                         \
	{ "__array__", WITH_KEYWORDS(array_to_numpy), NULL }, \
	{ "__bytes__", array_to_bytes, METH_NOARGS, NULL },   \
	{ "__dlpack__", WITH_KEYWORDS(array_dlpack), NULL },  \
	{ "__dlpack_device__", array_dlpack_device, METH_NOARGS, NULL }
/* clang-format on */

#endif
