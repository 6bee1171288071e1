// SPDX-License-Identifier: MIT
#include "python/core/array.h"
#include "python/core/handle.h"

PyObject *text_of(const char *text)
{
	return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

/* Consumes @arguments. */
static PyObject *raise_with(const char *class_name, PyObject *arguments)
{
	PyObject *errors = arguments ? PyImport_ImportModule("safedma.errors") : NULL;
	PyObject *class = errors ? PyObject_GetAttrString(errors, class_name) : NULL;

	if (class)
		PyErr_SetObject(class, arguments);
	Py_XDECREF(class);
	Py_XDECREF(errors);
	Py_XDECREF(arguments);
	return NULL;
}

PyObject *raise_error(int errnum, const char *message, const char *remedy)
{
	return raise_with("Error", Py_BuildValue("(ssi)", message, remedy, errnum));
}

PyObject *raise_result(int result)
{
	uint32_t code = safedma_error_code();

	if (result == RESULT_RAISED)
		return NULL;
	if (result == RESULT_CLOSED)
		return raise_error(EBADF, "the object, or the device that it belongs to, is closed",
				   "use it inside its 'with' block");
	return raise_with(result == -EAGAIN ? "Timeout" : "Error",
			  Py_BuildValue("(NNisNKK)", text_of(safedma_error_message()),
					text_of(safedma_error_remedy()), -result,
					code ? safedma_code_name(code) : "",
					text_of(safedma_error_log()), safedma_error_asked(),
					safedma_error_allowed()));
}

int convert_u64(PyObject *object, void *value)
{
	PyObject *number = PyNumber_Index(object);

	if (!number)
		return 0;
	*(uint64_t *)value = PyLong_AsUnsignedLongLong(number);
	Py_DECREF(number);
	return !PyErr_Occurred();
}

int convert_u32(PyObject *object, void *value)
{
	uint64_t wide;

	if (!convert_u64(object, &wide))
		return 0;
	*(uint32_t *)value = wide;
	if (wide > UINT32_MAX)
		PyErr_Format(PyExc_OverflowError, "%S does not fit 32 bits", object);
	return wide <= UINT32_MAX;
}

int convert_timeout(PyObject *object, void *ns)
{
	double wanted = object == Py_None ? INFINITY : PyFloat_AsDouble(object) * NS_PER_S;

	if (wanted >= 0)
		*(uint64_t *)ns = wanted < (double)INT64_MAX ? (uint64_t)wanted : SAFEDMA_FOREVER;
	else if (!PyErr_Occurred())
		PyErr_Format(PyExc_ValueError, "a timeout cannot be %R seconds", object);
	return wanted >= 0;
}

void object_free(PyObject *object)
{
	PyTypeObject *type = Py_TYPE(object);

	((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
	Py_DECREF(type);
}

static int type_add(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
	*type = (PyTypeObject *)PyType_FromSpec(spec);
	return *type ? PyModule_AddType(module, *type) : -1;
}

static int constants_add(PyObject *module)
{
	/* clang-format off */
#define CONSTANT(name) { #name, SAFEDMA_##name }
	static const struct {
		const char *name;
		long value;
	} constants[] = {
		CONSTANT(ARG_KIND_BUFFER), CONSTANT(ARG_KIND_LOCAL), CONSTANT(ARG_KIND_SCALAR),
		CONSTANT(ARG_KIND_NULL), CONSTANT(ARG_KIND_SLOT_IN), CONSTANT(ARG_KIND_SLOT_OUT),
		CONSTANT(ARG_KIND_SLOT_BYTES), CONSTANT(ARG_KIND_SLOT_SEQUENCE),
		CONSTANT(TYPE_UNKNOWN), CONSTANT(TYPE_BYTES), CONSTANT(TYPE_I8), CONSTANT(TYPE_I16),
		CONSTANT(TYPE_I32), CONSTANT(TYPE_I64), CONSTANT(TYPE_U8), CONSTANT(TYPE_U16),
		CONSTANT(TYPE_U32), CONSTANT(TYPE_U64), CONSTANT(TYPE_F16), CONSTANT(TYPE_F32),
		CONSTANT(TYPE_F64), CONSTANT(LAUNCH_PAD), CONSTANT(LAUNCH_COOPERATIVE),
		CONSTANT(STREAM_ALLOW_LOSS), CONSTANT(STREAM_RESERVE), CONSTANT(STREAM_COPY),
		CONSTANT(STREAM_THREADED), CONSTANT(STREAM_HOST_SLOTS),
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value))
			return -1;
	}
	return PyModule_AddStringConstant(module, "VERSION", SAFEDMA_VERSION);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): Python derives this name from the module's. */
PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
	static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "safedma._core",
					  .m_size = -1 };
	PyObject *module = PyModule_Create(&definition);

	if (module && (type_add(module, &handle_spec, &handle_type) ||
		       type_add(module, &memory_spec, &memory_type) ||
		       type_add(module, &slot_spec, &slot_type) || constants_add(module) ||
		       PyModule_AddFunctions(module, card_functions) ||
		       PyModule_AddFunctions(module, compute_functions) ||
		       PyModule_AddFunctions(module, launch_functions) ||
		       PyModule_AddFunctions(module, stream_functions)))
		Py_CLEAR(module);
	return module;
}
