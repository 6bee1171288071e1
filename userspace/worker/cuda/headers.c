// SPDX-License-Identifier: MIT
/*
 * NVRTC has the functions of these headers built in, so C's add only types and macros. Most macros
 * take their values from the compiler that builds this file: a device has the host's numbers. C++'s
 * are the toolkit's cuda::std under the usual names.
 */
#include "worker/cuda/headers.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>

#define TEXT_OF(value) #value
#define DEFINE_AS(name, text) "#ifndef " name "\n#define " name " " text "\n#endif\n"
#define DEFINE(name, text) DEFINE_AS(#name, text)
#define AS_HERE(name) DEFINE_AS(#name, TEXT_OF(name))

/* clang-format off */
/* The toolkit's headers define some of the same macros, in other words. */
#define MAY_BE_REDEFINED \
	"#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__\n#pragma nv_diag_suppress 47\n#endif\n"

#define REAL_LIMITS(T) \
	AS_HERE(T##_MANT_DIG) AS_HERE(T##_DIG) AS_HERE(T##_MIN_EXP) AS_HERE(T##_MAX_EXP) \
	AS_HERE(T##_MIN_10_EXP) AS_HERE(T##_MAX_10_EXP)

static const char float_h[] =
	MAY_BE_REDEFINED
	AS_HERE(FLT_RADIX) REAL_LIMITS(FLT) REAL_LIMITS(DBL)
	AS_HERE(FLT_MAX) AS_HERE(FLT_MIN) AS_HERE(FLT_TRUE_MIN) AS_HERE(FLT_EPSILON)
	DEFINE(DBL_MAX, "1.7976931348623157e308") DEFINE(DBL_MIN, "2.2250738585072014e-308")
	DEFINE(DBL_TRUE_MIN, "4.9406564584124654e-324") DEFINE(DBL_EPSILON, "2.220446049250313e-16");

static const char limits_h[] =
	MAY_BE_REDEFINED
	AS_HERE(CHAR_BIT) AS_HERE(CHAR_MIN) AS_HERE(CHAR_MAX)
	AS_HERE(SCHAR_MIN) AS_HERE(SCHAR_MAX) AS_HERE(UCHAR_MAX)
	AS_HERE(SHRT_MIN) AS_HERE(SHRT_MAX) AS_HERE(USHRT_MAX)
	AS_HERE(INT_MIN) AS_HERE(INT_MAX) AS_HERE(UINT_MAX)
	AS_HERE(LONG_MIN) AS_HERE(LONG_MAX) AS_HERE(ULONG_MAX)
	AS_HERE(LLONG_MIN) AS_HERE(LLONG_MAX) AS_HERE(ULLONG_MAX);

#define INTEGER(bits, type) \
	"typedef signed " type " int" #bits "_t; typedef unsigned " type " uint" #bits "_t;\n" \
	AS_HERE(INT##bits##_MIN) AS_HERE(INT##bits##_MAX) AS_HERE(UINT##bits##_MAX)

/* The types are those of the toolkit's own headers under NVRTC, so a source can include both. */
static const char stdint_h[] =
	"#pragma once\n" MAY_BE_REDEFINED
	INTEGER(8, "char") INTEGER(16, "short") INTEGER(32, "int") INTEGER(64, "long long")
	"typedef int64_t intptr_t; typedef uint64_t uintptr_t;\n"
	AS_HERE(SIZE_MAX)
	"#ifndef UINT64_C\n"
	"#define INT32_C(x) x\n#define UINT32_C(x) x##U\n"
	"#define INT64_C(x) x##LL\n#define UINT64_C(x) x##ULL\n"
	"#endif\n";

static const char math_h[] =
	MAY_BE_REDEFINED
	AS_HERE(M_E) AS_HERE(M_LOG2E) AS_HERE(M_LOG10E) AS_HERE(M_LN2) AS_HERE(M_LN10)
	AS_HERE(M_PI) AS_HERE(M_PI_2) AS_HERE(M_PI_4) AS_HERE(M_1_PI) AS_HERE(M_2_PI)
	AS_HERE(M_2_SQRTPI) AS_HERE(M_SQRT2) AS_HERE(M_SQRT1_2)
	"#if __CUDACC_VER_MAJOR__ >= 13\n"
	DEFINE(INFINITY, "__builtin_bit_cast(float, 0x7f800000)")
	DEFINE(NAN, "__builtin_bit_cast(float, 0x7fc00000)")
	"#endif\n"
	DEFINE(INFINITY, "__int_as_float(0x7f800000)") DEFINE(NAN, "__int_as_float(0x7fc00000)")
	DEFINE(HUGE_VALF, "INFINITY") DEFINE(HUGE_VAL, "((double)INFINITY)");

#define BOTH(name) "using ::" #name "; using ::" #name "f; "

static const char cmath[] =
	"#include <math.h>\nnamespace std { using ::abs; using ::isnan; using ::isinf; "
	"using ::isfinite; using ::signbit; "
	BOTH(fabs) BOTH(fmin) BOTH(fmax) BOTH(fmod) BOTH(fma) BOTH(copysign) BOTH(remainder)
	BOTH(floor) BOTH(ceil) BOTH(trunc) BOTH(round) BOTH(lround) BOTH(rint) BOTH(nearbyint)
	BOTH(sqrt) BOTH(cbrt) BOTH(hypot) BOTH(pow) BOTH(frexp) BOTH(ldexp) BOTH(modf)
	BOTH(exp) BOTH(exp2) BOTH(expm1) BOTH(log) BOTH(log2) BOTH(log10) BOTH(log1p)
	BOTH(sin) BOTH(cos) BOTH(tan) BOTH(asin) BOTH(acos) BOTH(atan) BOTH(atan2)
	BOTH(sinh) BOTH(cosh) BOTH(tanh) BOTH(asinh) BOTH(acosh) BOTH(atanh)
	BOTH(erf) BOTH(erfc) BOTH(tgamma) BOTH(lgamma) "}\n";

/* Under nvcc it brings these along. */
static const char cuda_runtime_h[] =
	"#include <limits.h>\n#include <math.h>\n#include <stddef.h>\n"
	"typedef unsigned int uint;\n";

#define IN_STD(header, names) "#include <" header ">\nnamespace std { using " names "; }\n"
#define FROM_TOOLKIT(name) { name, IN_STD("cuda/std/" name, "namespace ::cuda::std") }

const struct cuda_header cuda_headers[] = {
	{ "assert.h", "" },
	{ "float.h", float_h },
	{ "inttypes.h", "#include <stdint.h>\n" },
	{ "limits.h", limits_h },
	{ "math.h", math_h },
	{ "stdbool.h", "" },
	{ "stddef.h", DEFINE(NULL, "0") },
	{ "stdint.h", stdint_h },
	{ "stdio.h", "#include <stddef.h>\n" },
	{ "stdlib.h", "#include <stddef.h>\n" },
	{ "string.h", "#include <stddef.h>\n" },
	{ "time.h", "" },
	{ "cassert", "" },
	{ "cfloat", "#include <float.h>\n" },
	{ "climits", "#include <limits.h>\n" },
	{ "cmath", cmath },
	{ "cstddef", IN_STD("stddef.h", "::size_t; using ::ptrdiff_t") },
	{ "cstdint", IN_STD("stdint.h", "::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; "
				       "using ::uint8_t; using ::uint16_t; using ::uint32_t; "
				       "using ::uint64_t; using ::intptr_t; using ::uintptr_t; using ::size_t") },
	{ "cstdio", IN_STD("stdio.h", "::printf; using ::size_t") },
	{ "cstdlib", IN_STD("stdlib.h", "::abs; using ::malloc; using ::free; using ::size_t") },
	{ "cstring", IN_STD("string.h", "::memcpy; using ::memset; using ::size_t") },
	FROM_TOOLKIT("array"), FROM_TOOLKIT("complex"), FROM_TOOLKIT("limits"),
	FROM_TOOLKIT("tuple"), FROM_TOOLKIT("type_traits"), FROM_TOOLKIT("utility"),
	{ "cuda.h", "#include <stdint.h>\n#include <cuda_runtime.h>\n" },
	{ "cuda_runtime.h", cuda_runtime_h },
	{ "cuda_runtime_api.h", "#include <cuda_runtime.h>\n" },
	{ "device_launch_parameters.h", "" },
	{ 0 },
};
/* clang-format on */
