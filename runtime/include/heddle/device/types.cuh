// The language's scalar types, and the few facts about them that the other headers need.
#pragma once

namespace heddle {

namespace types {

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

/// IEEE 754 binary16. It only stores a value: compute with `convert<float>`.
struct f16 {
  u16 bits;
};

/// The upper half of a float. It only stores a value: compute with `convert<float>`.
struct bf16 {
  u16 bits;
};

}  // namespace types

using namespace types;

namespace detail {

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <class T>
constexpr bool kIsFloat = kSame<T, float> || kSame<T, double>;
template <class T>
constexpr bool kIsHalf = kSame<T, f16> || kSame<T, bf16>;
template <class T>
constexpr bool kIsSigned = T(-1) < T(1);

/// The ends of an integer type's range.
template <class T>
constexpr T kMost = T(~0ull >> (64 - 8 * sizeof(T) + kIsSigned<T>));
template <class T>
constexpr T kLeast = T(~kMost<T>);

template <bool Condition, class Then, class Else>
struct Choose {
  using Type = Then;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
  using Type = Else;
};

/// The unsigned register that holds a T.
template <class T>
using Unsigned = typename Choose<sizeof(T) == 8, u64, u32>::Type;

template <class To, class From>
__host__ __device__ constexpr To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

}  // namespace detail
}  // namespace heddle
