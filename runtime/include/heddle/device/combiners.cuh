// The built-in reductions' steps. Each updates its left operands in place.
#pragma once

#include "heddle/device/opaque.cuh"
#include "heddle/device/scalar.cuh"

namespace heddle {

struct Sum {
  template <class T>
  __device__ __forceinline__ void operator()(T& left, T right) const {
    left = add(left, right);
  }
};

struct Product {
  template <class T>
  __device__ __forceinline__ void operator()(T& left, T right) const {
    left = mul(left, right);
  }
};

struct Min {
  template <class T>
  __device__ __forceinline__ void operator()(T& left, T right) const {
    left = min(opaque(left), opaque(right));
  }
};

struct Max {
  template <class T>
  __device__ __forceinline__ void operator()(T& left, T right) const {
    left = max(opaque(left), opaque(right));
  }
};

struct Any {
  template <class T>
  __device__ __forceinline__ void operator()(T& left, T right) const {
    left = left || right;
  }
};

struct All {
  template <class T>
  __device__ __forceinline__ void operator()(T& left, T right) const {
    left = left && right;
  }
};

/// Keeps the best value and its index. NaN wins, and among equals the lowest index. Start from the
/// worst value of the type and the index -1, which loses every tie.
template <bool Greatest>
struct ArgBest {
  template <class T, class Index>
  __device__ __forceinline__ void operator()(T& best, Index& at, T value, Index index) const {
    const bool earlier = detail::Unsigned<Index>(index) < detail::Unsigned<Index>(at);
    const bool take = beats(value, best) || (earlier && !beats(best, value));
    best = take ? value : best;
    at = take ? index : at;
  }

  /// The same but cheaper, for an `index` that is greater than all before it.
  template <class T, class Index>
  static __device__ __forceinline__ void next(T& best, Index& at, T value, Index index) {
    const bool take = at < 0 || beats(value, best);
    best = take ? value : best;
    at = take ? index : at;
  }

 private:
  template <class T>
  static __device__ __forceinline__ bool beats(T a, T b) {
    return !(Greatest ? opaque(a) <= b : opaque(a) >= b) && !is_nan(b);
  }
};

using ArgMin = ArgBest<false>;
using ArgMax = ArgBest<true>;

}  // namespace heddle
