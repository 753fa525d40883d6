// Atomic updates of i32, u32, i64, u64, float and double, in global or shared memory.
#pragma once

#include "heddle/device/combine.cuh"
#include "heddle/device/scalar.cuh"

namespace heddle {
namespace detail {

/// Moves `*target` to `value` if that is higher (`Raise`) or lower, and returns the old value.
/// A float's bits order as a signed integer's from +0 upwards, and as an unsigned one's from -0
/// downwards, so this needs no compare-and-swap loop.
template <bool Raise, class T>
__device__ __forceinline__ T push_float(T* target, Unsigned<T> value) {
  using Signed = typename Choose<sizeof(T) == 8, i64, i32>::Type;
  if (Signed(value) >= 0) {
    auto* bits = reinterpret_cast<Signed*>(target);
    return bit_cast<T>(Raise ? atomicMax(bits, Signed(value)) : atomicMin(bits, Signed(value)));
  }
  auto* bits = reinterpret_cast<Unsigned<T>*>(target);
  return bit_cast<T>(Raise ? atomicMin(bits, value) : atomicMax(bits, value));
}

/// In that order, a NaN of one sign beats everything, and one of the other sign loses. Whoever
/// brings a NaN, or displaces one, stores the winning kind.
template <bool Raise, class T>
__device__ __forceinline__ void push_float_or_nan(T* target, T value) {
  constexpr Unsigned<T> kWinningNan = ~Unsigned<T>(0) >> (Raise ? 1 : 0);
  if (is_nan(value) || is_nan(push_float<Raise>(target, bit_cast<Unsigned<T>>(value)))) {
    push_float<Raise>(target, kWinningNan);
  }
}

}  // namespace detail

template <class T>
__device__ __forceinline__ void atomic_add(T* target, T value) {
  using Wrapping = detail::Wrapping<T>;
  atomicAdd(reinterpret_cast<Wrapping*>(target), Wrapping(value));
}

/// NaN propagates.
template <class T>
__device__ __forceinline__ void atomic_min(T* target, T value) {
  if constexpr (detail::kIsFloat<T>) {
    detail::push_float_or_nan<false>(target, value);
  } else {
    atomicMin(target, value);
  }
}

/// NaN propagates.
template <class T>
__device__ __forceinline__ void atomic_max(T* target, T value) {
  if constexpr (detail::kIsFloat<T>) {
    detail::push_float_or_nan<true>(target, value);
  } else {
    atomicMax(target, value);
  }
}

/// The same with Sum, Min or Max, for a scatter whose keys may all be equal. Atomics on one address
/// take turns, so a whole warp that aims at one combines its values first.
template <class F, class T>
__device__ __forceinline__ void atomic_update([[maybe_unused]] F combine, T* target, T value) {
  using namespace detail;
#ifndef HEDDLE_SIMULATOR
  int are_equal = 0;
  if (__activemask() == kWholeWarp)
    __match_all_sync(kWholeWarp, reinterpret_cast<u64>(target), &are_equal);
  if (are_equal) {
    fold_in_warp<kWarpSize, 1>(kWholeWarp, combine, value);
    if (linear_thread_id() % kWarpSize != 0) return;
  }
#endif
  if constexpr (kSame<F, Sum>) atomic_add(target, value);
  if constexpr (kSame<F, Min>) atomic_min(target, value);
  if constexpr (kSame<F, Max>) atomic_max(target, value);
}

/// A thread's updates with Sum, Min or Max. Those in a row that aim at one element become one.
template <class F, class T>
class Updates {
 public:
  __device__ __forceinline__ void add(T* target, T value) {
    if (target == target_) return F()(value_, value);
    finish();
    target_ = target;
    value_ = value;
  }

  __device__ __forceinline__ void finish() const {
    if (target_ != nullptr) atomic_update(F(), target_, value_);
  }

 private:
  T* target_ = nullptr;
  T value_ = {};
};

template <class T, class F>
__device__ __forceinline__ Updates<F, T> atomic_updates(F) {
  return {};
}

}  // namespace heddle
