#pragma once

// The C functions that CUDA declares for every kernel. The standard headers would take longer to
// compile than most kernels do.

using size_t = decltype(sizeof(0));

extern "C" int printf(const char* format, ...);
extern "C" void* memcpy(void* to, const void* from, size_t bytes) noexcept;
extern "C" void* memset(void* to, int byte, size_t bytes) noexcept;

// Each function has a double form, a float form, and a float overload of the double's name.
#define HEDDLE_SIM_UNARY(name)              \
  extern "C" double name(double) noexcept;  \
  extern "C" float name##f(float) noexcept; \
  static inline float name(float x) { return name##f(x); }
#define HEDDLE_SIM_BINARY(name)                    \
  extern "C" double name(double, double) noexcept; \
  extern "C" float name##f(float, float) noexcept; \
  static inline float name(float x, float y) { return name##f(x, y); }

HEDDLE_SIM_UNARY(fabs)
HEDDLE_SIM_UNARY(floor)
HEDDLE_SIM_UNARY(ceil)
HEDDLE_SIM_UNARY(trunc)
HEDDLE_SIM_UNARY(round)
HEDDLE_SIM_UNARY(rint)
HEDDLE_SIM_UNARY(nearbyint)
HEDDLE_SIM_UNARY(sqrt)
HEDDLE_SIM_UNARY(cbrt)
HEDDLE_SIM_UNARY(exp)
HEDDLE_SIM_UNARY(exp2)
HEDDLE_SIM_UNARY(exp10)
HEDDLE_SIM_UNARY(expm1)
HEDDLE_SIM_UNARY(log)
HEDDLE_SIM_UNARY(log2)
HEDDLE_SIM_UNARY(log10)
HEDDLE_SIM_UNARY(log1p)
HEDDLE_SIM_UNARY(sin)
HEDDLE_SIM_UNARY(cos)
HEDDLE_SIM_UNARY(tan)
HEDDLE_SIM_UNARY(asin)
HEDDLE_SIM_UNARY(acos)
HEDDLE_SIM_UNARY(atan)
HEDDLE_SIM_UNARY(sinh)
HEDDLE_SIM_UNARY(cosh)
HEDDLE_SIM_UNARY(tanh)
HEDDLE_SIM_UNARY(asinh)
HEDDLE_SIM_UNARY(acosh)
HEDDLE_SIM_UNARY(atanh)
HEDDLE_SIM_UNARY(erf)
HEDDLE_SIM_UNARY(erfc)
HEDDLE_SIM_BINARY(pow)
HEDDLE_SIM_BINARY(atan2)
HEDDLE_SIM_BINARY(hypot)
HEDDLE_SIM_BINARY(fmod)
HEDDLE_SIM_BINARY(fmin)
HEDDLE_SIM_BINARY(fmax)
HEDDLE_SIM_BINARY(copysign)

#undef HEDDLE_SIM_UNARY
#undef HEDDLE_SIM_BINARY

extern "C" double fma(double, double, double) noexcept;
extern "C" float fmaf(float, float, float) noexcept;
static inline float fma(float a, float b, float c) { return fmaf(a, b, c); }

static inline float rsqrtf(float x) { return float(1 / sqrt(double(x))); }
static inline float rsqrt(float x) { return rsqrtf(x); }
static inline double rsqrt(double x) { return 1 / sqrt(x); }

// The approximate intrinsics, without their errors.
static inline float __expf(float x) { return expf(x); }
static inline float __exp10f(float x) { return exp10f(x); }
static inline float __logf(float x) { return logf(x); }
static inline float __log2f(float x) { return log2f(x); }
static inline float __log10f(float x) { return log10f(x); }
static inline float __sinf(float x) { return sinf(x); }
static inline float __cosf(float x) { return cosf(x); }
static inline float __tanf(float x) { return tanf(x); }
static inline float __powf(float x, float y) { return exp2f(y * log2f(x)); }
static inline float __fdividef(float x, float y) { return x / y; }
