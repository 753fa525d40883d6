/* What the headers of all libraries from `heddle build --library` share. Each holds a copy. */
#ifndef HEDDLE_OFFLINE_H
#define HEDDLE_OFFLINE_H

#include <stdbool.h>
#include <stdint.h>

struct CUstream_st; /* A cudaStream_t points to one. */

typedef struct heddle_status {
  /* 0 for success; 1 a fault in the program or its input; 2 a wrong call; 3 a device failure. */
  int code;
  /* Never null. It lasts until the thread's next failure. */
  const char* message;
} heddle_status;

typedef struct heddle_f16 {
  uint16_t bits;
} heddle_f16;

typedef struct heddle_bf16 {
  uint16_t bits;
} heddle_bf16;

#ifdef __cplusplus
extern "C" {
#endif

/* Waits for the stream, and reports a fault that a captured call found when its graph ran. */
heddle_status heddle_check_graphs(struct CUstream_st* stream);

#ifdef __cplusplus
}

#include <type_traits>
#include <utility>

struct __half;
struct __nv_bfloat16;

namespace heddle {

struct Half;
struct BFloat16;

namespace detail {

/* Whether a `Given` has the bits of a `Wanted`. */
template <class Wanted, class Given>
constexpr bool is_element() {
  if (std::is_same<Wanted, heddle_f16>::value)
    return std::is_same<Given, heddle_f16>::value || std::is_same<Given, Half>::value ||
           std::is_same<Given, __half>::value;
  if (std::is_same<Wanted, heddle_bf16>::value)
    return std::is_same<Given, heddle_bf16>::value || std::is_same<Given, BFloat16>::value ||
           std::is_same<Given, __nv_bfloat16>::value;
  if (std::is_same<Wanted, int64_t>::value && std::is_same<Given, long long>::value) return true;
  if (std::is_same<Wanted, uint64_t>::value && std::is_same<Given, unsigned long long>::value)
    return true;
  return std::is_same<Wanted, Given>::value;
}

}  // namespace detail

/* An array argument: `{pointer, extent...}`, a heddle::View or a heddle::Array. */
template <class T, int Rank>
struct DeviceSpan {
  T* data = nullptr;
  int64_t shape[Rank + 1] = {};
  /* Why the call will refuse it, or null. */
  const char* flaw = nullptr;

  template <class Given, class... Extents>
  DeviceSpan(Given* elements, Extents... extents)
      : data(cast(elements)), shape{static_cast<int64_t>(extents)...} {
    static_assert(sizeof...(Extents) == Rank, "give one extent for each axis");
  }

  template <class View, class = decltype(View::pitch)>
  DeviceSpan(const View& view) : data(cast(view.data)) {
    adopt(view.shape, view.memory);
    if (flaw == nullptr && Rank > 1 && view.pitch != 0 &&
        view.pitch != sizeof(T) * view.shape.back())
      flaw = "has gaps between its rows, but must be dense";
  }

  template <class Array, class = decltype(std::declval<Array&>().memory()), class = void>
  DeviceSpan(Array& array) : data(cast(array.data())) {
    adopt(array.shape(), array.memory());
  }

 private:
  template <class Given>
  static T* cast(Given* elements) {
    static_assert(detail::is_element<std::remove_const_t<T>, std::remove_const_t<Given>>(),
                  "the elements have another type in the program");
    return reinterpret_cast<T*>(elements);
  }

  template <class Shape, class Memory>
  void adopt(const Shape& extents, Memory memory) {
    if (memory != Memory::device && memory != Memory::managed) {
      flaw = "is in host memory, but must be in device or managed memory";
    } else if (extents.size() != Rank) {
      flaw = "has the wrong number of axes";
    } else {
      int64_t* next = shape;
      for (const int64_t extent : extents) *next++ = extent;
    }
  }
};

}  // namespace heddle
#endif

#endif
