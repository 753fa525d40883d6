// A C header, which library.cuh includes.
#ifndef TABLE_H
#define TABLE_H

#define TABLE_SIZE 4
#define SQUARE(x) ((x) * (x))
// The generated kernels have a variable of this name.
#define i 100

#ifdef __cplusplus
extern "C" {
#endif

__constant__ int kPrimes[TABLE_SIZE] = {2, 3, 5, 7};

#ifdef __CUDACC__
__host__ __device__
#endif
    static inline int hundred(void) {
  return i;
}

#undef i

#ifdef __cplusplus
}
#endif
#endif
