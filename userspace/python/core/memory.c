// SPDX-License-Identifier: MIT
/* A second mapping of a shared buffer's pages, which outlives the buffer and its device. */
#include "python/core/array.h"
#include "python/core/handle.h"

#include <sys/mman.h>

PyTypeObject *memory_type;

/* With no old size, mremap() maps shared pages again. It leaves a failure in errno. */
static int memory_map(struct array *memory, const struct safedma_buffer *buffer)
{
	void *pages = safedma_buffer_data(buffer);
	int flags = MREMAP_MAYMOVE | (memory->data ? MREMAP_FIXED : 0);

	if (!pages || (memory->data && memory->bytes != safedma_buffer_size(buffer)))
		return errno = EINVAL;
	memory->bytes = safedma_buffer_size(buffer);
	if (memory->data)
		memcpy(pages, memory->data, memory->bytes);
	pages = mremap(pages, 0, memory->bytes, flags, memory->data);
	if (pages == MAP_FAILED)
		return errno;
	memory->data = pages;
	return 0;
}

static PyObject *memory_attach(PyObject *self, PyObject *args)
{
	struct array *memory = (struct array *)self;
	struct handle *buffer;
	struct layout layout;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O&", convert_buffer, &buffer, convert_layout, &layout))
		return NULL;
	if (!memory->data)
		memory->layout = layout;
	memory->device = ON_HOST;
	ret = CALL(buffer, memory_map(memory, buffer->pointer));
	if (ret <= 0)
		return none_or_raise(ret);
	errno = ret;
	return PyErr_SetFromErrno(PyExc_OSError);
}

static void memory_dealloc(PyObject *self)
{
	const struct array *memory = (struct array *)self;

	if (memory->data)
		munmap(memory->data, memory->bytes);
	object_free(self);
}

static PyMethodDef memory_methods[] = {
	{ "_attach", memory_attach, METH_VARARGS,
	  "Maps a buffer. A later call moves the contents to another, and keeps their address." },
	ARRAY_METHODS,
	{},
};

PyType_Spec memory_spec = {
	.name = "safedma._core.Memory",
	.basicsize = sizeof(struct array),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.slots =
		(PyType_Slot[]){
			{ Py_tp_dealloc, memory_dealloc },
			{ Py_tp_methods, memory_methods },
			{ Py_bf_getbuffer, array_get_buffer },
			{ Py_bf_releasebuffer, array_release_buffer },
			{},
		},
};
