// Turns the arguments of a call into one type that the library can take.
#pragma once

#include <functional>
#include <ranges>
#include <type_traits>
#include <vector>

#include "heddle/array.hpp"

namespace heddle::api {

struct Argument {
  DType type;
  Shape shape;
  void* data = nullptr;
  bool is_writable = false;
  std::size_t pitch = 0;
  Memory memory = Memory::host;
  const Backend* owner = nullptr;  ///< Known only for an Array.
  /// Only for a std::vector. It returns the new address of the elements.
  std::function<void*(std::size_t)> resize = nullptr;
  const void* vector = nullptr;

  bool is_on_device() const { return memory == Memory::device || memory == Memory::managed; }
};

template <class T, template <class...> class Template>
constexpr bool kIsA = false;
template <class... T, template <class...> class Template>
constexpr bool kIsA<Template<T...>, Template> = true;

template <class T>
Argument elements_at(T* data, const Shape& shape, bool outlives_call) {
  return {.type = dtype_of<T>(),
          .shape = shape,
          .data = const_cast<std::remove_cv_t<T>*>(data),
          .is_writable = outlives_call && !std::is_const_v<T>};
}

template <class Range>
Argument argument_of_range(Range& range, bool outlives_call) {
  Argument argument = elements_at(std::ranges::data(range), {std::ranges::ssize(range)},
                                  outlives_call || std::ranges::borrowed_range<Range>);
  if constexpr (kIsA<Range, std::vector>) {
    argument.vector = &range;
    argument.resize = [&range](std::size_t count) {
      range.resize(count);
      return range.data();
    };
  }
  return argument;
}

template <class Given>
Argument argument_of(Given&& given) {
  using Plain = std::remove_cvref_t<Given>;
  constexpr bool kOutlivesCall = std::is_lvalue_reference_v<Given>;
  if constexpr (kIsA<Plain, View>) {
    Argument argument = elements_at(given.data, given.shape, true);
    argument.pitch = given.pitch;
    argument.memory = given.memory;
    return argument;
  } else if constexpr (kIsA<Plain, Array>) {
    Argument argument = elements_at(given.data(), given.shape(), kOutlivesCall);
    argument.memory = given.memory();
    argument.owner = given.storage().backend();
    return argument;
  } else if constexpr (std::ranges::contiguous_range<Plain>) {
    return argument_of_range(given, kOutlivesCall);
  } else {
    static_assert(!std::is_pointer_v<Plain>, "wrap a pointer in host_view or device_view");
    return elements_at(&given, {}, kOutlivesCall);
  }
}

}  // namespace heddle::api
