// Arrays that own their memory, and views of the caller's.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "heddle/dtype.hpp"
#include "heddle/error.hpp"
#include "heddle/host_array.hpp"
#include "heddle/target.hpp"

namespace heddle {

enum class Memory { host, pinned, device, managed };

/// An element of type `f16`.
struct Half {
  std::uint16_t bits;
};

/// An element of type `bf16`.
struct BFloat16 {
  std::uint16_t bits;
};

template <class T>
constexpr DType dtype_of() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::same_as<Plain, bool>) {
    return DType::boolean;
  } else if constexpr (std::same_as<Plain, Half>) {
    return DType::f16;
  } else if constexpr (std::same_as<Plain, BFloat16>) {
    return DType::bf16;
  } else if constexpr (std::same_as<Plain, float>) {
    return DType::f32;
  } else if constexpr (std::same_as<Plain, double>) {
    return DType::f64;
  } else {
    static_assert(std::integral<Plain> && sizeof(T) <= 8, "Heddle has no such element type");
    if (sizeof(T) == 1) return std::is_signed_v<T> ? DType::i8 : DType::u8;
    if (sizeof(T) == 2) return std::is_signed_v<T> ? DType::i16 : DType::u16;
    if (sizeof(T) == 4) return std::is_signed_v<T> ? DType::i32 : DType::u32;
    return std::is_signed_v<T> ? DType::i64 : DType::u64;
  }
}

/// A shape, written as `{h, w}` with integers of any type. `{}` is a scalar's.
struct Extents {
  template <std::integral... Integer>
  Extents(Integer... extents) : shape{static_cast<std::int64_t>(extents)...} {}
  Extents(Shape shape) : shape(std::move(shape)) {}

  Shape shape;
};

/// Row-major elements in memory that the caller owns.
template <class T>
struct View {
  T* data = nullptr;
  Shape shape;
  std::size_t pitch = 0;  ///< The bytes from one row of the last axis to the next; 0 if dense.
  Memory memory = Memory::host;
};

template <class T>
View<T> host_view(T* data, Extents extents, std::size_t pitch = 0) {
  return {data, std::move(extents.shape), pitch, Memory::host};
}

/// Of device or managed memory.
template <class T>
View<T> device_view(T* data, Extents extents, std::size_t pitch = 0) {
  return {data, std::move(extents.shape), pitch, Memory::device};
}

namespace api {

class Backend;

/// An Array's bytes.
class Storage {
 public:
  Storage(DType type, const Shape& shape, Memory memory, Target target);

  void* data() const { return data_.get(); }
  std::size_t bytes() const { return data_ ? bytes_ : 0; }
  Memory memory() const { return data_.get_deleter().memory; }
  const Backend* backend() const { return data_.get_deleter().backend; }

  void write(const void* from, std::size_t bytes, Stream stream);
  void read(void* to, Stream stream) const;

 private:
  struct Release {
    void operator()(void* data) const noexcept;

    Backend* backend;
    Memory memory;
  };

  std::size_t bytes_;
  std::unique_ptr<void, Release> data_;
};

}  // namespace api

/// A dense row-major array, at first of zeros. It must outlive the asynchronous calls that use it.
/// On the interpreter, every kind of memory is ordinary host memory.
template <class T>
class Array {
 public:
  Array(Extents extents, Memory memory, Target target = {})
      : shape_(std::move(extents.shape)), storage_(dtype_of<T>(), shape_, memory, target) {}

  const Shape& shape() const { return shape_; }
  std::size_t size() const { return storage_.bytes() / sizeof(T); }
  Memory memory() const { return storage_.memory(); }
  T* data() { return static_cast<T*>(storage_.data()); }
  const T* data() const { return static_cast<const T*>(storage_.data()); }
  const api::Storage& storage() const { return storage_; }

  /// Sets every element from host memory, in the stream's order. Without a stream it waits, so
  /// that any stream may use the array next.
  void copy_from(std::span<const T> values, Stream stream = nullptr) {
    storage_.write(values.data(), values.size_bytes(), stream);
  }

  /// Waits for the stream as `check` does. A `bool` comes as a byte.
  auto to_vector(Stream stream = nullptr) const {
    try {
      std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> values(size());
      storage_.read(values.data(), stream);
      return values;
    } catch (const std::bad_alloc&) {
      throw Error(Error::Kind::device, "out of host memory for a vector of " +
                                           std::to_string(storage_.bytes()) + " bytes");
    }
  }

 private:
  Shape shape_;
  api::Storage storage_;
};

}  // namespace heddle
