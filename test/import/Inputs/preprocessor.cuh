// Code whose meaning depends on the preprocessor's state where it stands.
#pragma once

#include <cfloat>

constexpr int SCALE = 2;
#define SCALE 3
__device__ inline int scaled() { return SCALE; }
#undef SCALE
__device__ inline int after_undef() { return scaled() * 10 + SCALE; }

#define N 4
__device__ inline int four() { return N; }
#pragma push_macro("N")
#undef N
__device__ inline int as_variable() {
  const int N = 2;
  return four() * 10 + N;
}
#define N 7
__device__ inline int seven() { return N; }
#pragma pop_macro("N")
__device__ inline int after_pop() { return seven() * 10 + N; }
#undef N

__device__ inline int defines_inside() {
#define STEP 5
  return STEP;
}
#undef STEP
constexpr int STEP = 6;
__device__ inline int after_inside() { return defines_inside() * 10 + STEP; }

#define WEIGHT_1 7
#define JOIN(a, b) a##b
#define WEIGHT(n) JOIN(WEIGHT_, n)
__device__ inline int pasted() { return WEIGHT(1) * 10 + JOIN(FLT, _RADIX); }

__device__ inline int square(int x) { return x * x; }
#define square(x) square(x) + 1
__device__ inline int renamed(int x) { return x + 1; }
#define renamed square

#pragma pack(push, 1)
struct Packed {
  char c;
  int i;
};
__device__ inline int local_packed() {
  struct Local {
    char c;
    short s;
  };
  return sizeof(Local);
}
#pragma pack(pop)
struct Loose {
  char c;
  int i;
};
struct Aligned {
  char c;
  float4 v;
};
__device__ inline int sizes() {
  return sizeof(Packed) * 1000 + sizeof(Loose) * 100 + sizeof(Aligned);
}

// The host's branch would call a function that cannot be copied, so all run the device's.
__device__ inline int twin(double) { return 1; }
inline int twin(float) { return 2; }
__host__ __device__ inline int host_overload() {
#ifdef __CUDA_ARCH__
  return twin(1.0) + 1;
#else
  return twin(1.0f);
#endif
}

struct Metres {
  int value;

  __host__ __device__ operator int() const { return 0; }
};
__host__ __device__ inline int operator+(Metres a, Metres b) { return a.value + b.value; }
__host__ __device__ inline int helper(int) { return 30; }
#define CALL_HELPER ::helper(0)
struct Matrix {
  int cell;
};
inline Matrix operator+(Matrix a, Matrix b) { return {a.cell + b.cell}; }
__host__ __device__ inline int host_branch() {
#ifdef __CUDA_ARCH__
  int sum;
  asm("add.s32 %0, 30, 3;" : "=r"(sum));
  return sum;
#else
  return CALL_HELPER + (Metres{1} + Metres{2});
#endif
}
