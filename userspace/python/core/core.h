/* SPDX-License-Identifier: MIT */
/*
 * safedma._core: the library's calls, one for one, and the lifetimes that make them safe to misuse
 * from Python. The classes that users see are in ../safedma.
 */
#ifndef PYTHON_CORE_H
#define PYTHON_CORE_H

/* The first stable ABI with the buffer protocol. */
#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <errno.h>
#include <math.h>
#include <safedma.h>
#include <string.h>

#include "common/util.h"

/* As a call's result: its object has been closed, or a Python exception is already set. */
#define RESULT_CLOSED INT_MIN
#define RESULT_RAISED (INT_MIN + 1)

/* Both return NULL. The first takes the cause from this thread's last call of the library. */
PyObject *raise_result(int result);
PyObject *raise_error(int errnum, const char *message, const char *remedy);

static inline PyObject *none_or_raise(int result)
{
	return result < 0 ? raise_result(result) : Py_NewRef(Py_None);
}

static inline PyObject *release_and_answer(Py_buffer *view, int result)
{
	PyObject *answer = none_or_raise(result);

	PyBuffer_Release(view);
	return answer;
}

/* Consumes @item. If that is NULL, or cannot be added, the list is dropped. */
static inline void list_add(PyObject **list, PyObject *item)
{
	if (!item || PyList_Append(*list, item))
		Py_CLEAR(*list);
	Py_XDECREF(item);
}

/* The library's text may hold any bytes of a path. */
PyObject *text_of(const char *text);

/* Keys and values for Py_BuildValue(). The last two are "sN". */
#define FIELD(record, name) #name, (record).name
#define TEXT(record, name) #name, text_of((record).name)
#define FLAG(name, value) name, PyBool_FromLong(!!(value))

/* clang-format off */
#define FUNCTION(name, flags) { #name, name, flags, NULL }
/* clang-format on */

/* Converters for "O&". Unlike "K", they refuse what does not fit. */
int convert_u32(PyObject *object, void *value);
int convert_u64(PyObject *object, void *value);
/* From seconds, or None for no end. */
int convert_timeout(PyObject *object, void *ns);

/* Frees an instance of a heap type. */
void object_free(PyObject *object);

extern PyMethodDef card_functions[], compute_functions[], launch_functions[], stream_functions[];

#endif
