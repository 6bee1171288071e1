// SPDX-License-Identifier: MIT
/* Exports by DLPack, in its old form and in that of version 1. The structs follow its ABI. */
#include "python/core/array.h"

#define DLPACK_CPU 1
#define DLPACK_CUDA 2
#define LEGACY_DEFAULT_STREAM 1
#define OLD_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"

struct tensor {
	void *data;
	int32_t device_type;
	int32_t device_id;
	int32_t dimensions;
	uint8_t code;
	uint8_t bits;
	uint16_t lanes;
	int64_t *shape;
	int64_t *strides;
	uint64_t byte_offset;
};

struct export
{
	union {
		struct {
			struct tensor tensor;
			void *context;
			void (*deleter)(struct export *export);
		} old;
		struct {
			uint32_t major;
			uint32_t minor;
			void *context;
			void (*deleter)(struct export *export);
			uint64_t flags;
			struct tensor tensor;
		} versioned;
	};
	struct array *array;
	int64_t shape[MAX_DIMENSIONS];
	int64_t strides[MAX_DIMENSIONS];
};

/* The consumer calls this on any thread, and perhaps after Python has ended. */
static void export_delete(struct export *export)
{
	if (Py_IsInitialized()) {
		PyGILState_STATE state = PyGILState_Ensure();

		array_unexport(export->array);
		Py_DECREF(&export->array->base);
		PyGILState_Release(state);
	}
	free(export);
}

/* A consumer renames the capsule when it takes over the duty to delete. */
static void capsule_destroy(PyObject *capsule)
{
	const char *name = PyCapsule_GetName(capsule);

	if (name && (!strcmp(name, OLD_NAME) || !strcmp(name, VERSIONED_NAME)))
		export_delete(PyCapsule_GetPointer(capsule, name));
}

static int device_type(const struct array *array)
{
	return array->device == ON_HOST ? DLPACK_CPU : DLPACK_CUDA;
}

PyObject *array_dlpack_device(PyObject *self, __maybe_unused PyObject *nothing)
{
	const struct array *array = (struct array *)self;

	return Py_BuildValue("(ii)", device_type(array), MAX(array->device, 0));
}

static __must_check int array_order(const struct array *array, PyObject *stream)
{
	void *queue;
	int ret;

	if (array->device == ON_HOST)
		return 0;
	/* DLPack numbers the default streams as CUDA does, and its -1 is our NO_STREAM. */
	queue = stream == Py_None ? (void *)LEGACY_DEFAULT_STREAM : PyLong_AsVoidPtr(stream);
	if (PyErr_Occurred())
		return -1;
	ret = safedma_cuda_order(&array->slot, queue);
	if (ret)
		raise_result(ret);
	return ret;
}

static __must_check int request_check(const struct array *array, PyObject *device, PyObject *copy)
{
	int type = device_type(array), id = MAX(array->device, 0);

	if (device != Py_None && !PyArg_ParseTuple(device, "ii", &type, &id))
		return -1;
	if (copy != Py_True && type == device_type(array) && id == MAX(array->device, 0))
		return 0;
	PyErr_SetString(PyExc_BufferError,
			"safedma exports memory only where it lies: copy the array afterwards");
	return -1;
}

static void export_init(struct export *export, struct array *array, bool is_versioned)
{
	const struct layout *layout = &array->layout;
	const struct tensor tensor = { .data = array->data,
				       .device_type = device_type(array),
				       .device_id = MAX(array->device, 0),
				       .dimensions = layout->dimensions,
				       .code = layout->code,
				       .bits = layout->item_bytes * CHAR_BIT,
				       .lanes = 1,
				       .shape = export->shape,
				       .strides = export->strides };

	if (is_versioned)
		*export = (struct export){
			.versioned = { .major = 1, .deleter = export_delete, .tensor = tensor }
		};
	else
		*export = (struct export){ .old = { .tensor = tensor, .deleter = export_delete } };
	export->array = array;
	Py_INCREF(&array->base);
	for (int i = 0; i < layout->dimensions; i++) {
		export->shape[i] = layout->shape[i];
		export->strides[i] = array->strides[i] / layout->item_bytes;
	}
}

PyObject *array_dlpack(PyObject *self, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "stream", "max_version", "dl_device", "copy", NULL };
	PyObject *stream = Py_None, *version = Py_None, *device = Py_None, *copy = Py_None,
		 *capsule;
	struct array *array = (struct array *)self;
	struct export *export;
	int major = 0, minor;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OOOO", names, &stream, &version, &device,
					 &copy) ||
	    (version != Py_None && !PyArg_ParseTuple(version, "ii", &major, &minor)) ||
	    request_check(array, device, copy) || (array->data && array_order(array, stream)) ||
	    array_export(array))
		return NULL;
	export = malloc(sizeof(*export));
	if (!export) {
		array_unexport(array);
		return PyErr_NoMemory();
	}
	export_init(export, array, major >= 1);
	capsule = PyCapsule_New(export, major >= 1 ? VERSIONED_NAME : OLD_NAME, capsule_destroy);
	if (!capsule)
		export_delete(export);
	return capsule;
}
