// The buffers of one call. Plain C++17 and header-only, so that the JIT and generated launchers
// share it.

#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "heddle/error.hpp"

namespace heddle {

/// The operations of a device on one stream that a workspace needs.
class StreamMemory {
 public:
  virtual ~StreamMemory() = default;
  virtual void* allocate(std::size_t bytes, bool is_managed) = 0;
  virtual void release(void* memory, bool is_managed) noexcept = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Waits for the stream.
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
};

namespace detail {

struct Allocation {
  enum class Owner { input, result, scratch, managed_scratch };

  void* data;
  std::size_t bytes;  ///< Those in use.
  std::size_t capacity;
  Owner owner;
};

}  // namespace detail

/// An array's share of some memory. The memory is free for reuse once no buffer shares it.
template <class T>
class Buffer {
 public:
  Buffer() = default;

  T* data() const { return static_cast<T*>(allocation_->data); }
  void release() { allocation_.reset(); }

 private:
  friend class Workspace;
  explicit Buffer(std::shared_ptr<detail::Allocation> allocation)
      : allocation_(std::move(allocation)) {}

  std::shared_ptr<detail::Allocation> allocation_;
};

[[maybe_unused]] constexpr bool kManaged = true;

class Workspace {
 public:
  /// A shape, of which only the product is kept.
  class Extents {
   public:
    Extents() = default;
    Extents(std::initializer_list<long long> extents) {
      for (const long long extent : extents) add(extent);
    }

    void add(long long extent) {
      estimate_ *= static_cast<double>(extent);
      count_ *= static_cast<std::size_t>(extent);
    }

    std::size_t bytes(std::size_t element_bytes) const {
      constexpr double kMostElements = 281474976710656.0;  // 2^48
      if (estimate_ > kMostElements * sizeof(double))
        throw Error(Error::Kind::program, "an array is too large: it has more than 2^48 elements");
      return count_ * element_bytes;
    }

   private:
    double estimate_ = 1;  ///< Unlike the count, it cannot wrap.
    std::size_t count_ = 1;
  };

  /// A buffer that belongs in the caller's `result`.
  struct Delivery {
    template <class T>
    Delivery(const Buffer<T>& buffer, T* result) : from(buffer.allocation_), to(result) {}

    std::shared_ptr<detail::Allocation> from;
    void* to;
  };

  explicit Workspace(StreamMemory& memory) : memory_(memory) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  ~Workspace() {
    for (const auto& allocation : allocations_) {
      if (allocation->owner != Owner::result)
        memory_.release(allocation->data, allocation->owner == Owner::managed_scratch);
    }
  }

  /// The caller's own data, which is never written.
  template <class T>
  static Buffer<T> borrow(const T* data, const Extents& extents) {
    const std::size_t bytes = extents.bytes(sizeof(T));
    return Buffer<T>(
        std::make_shared<Allocation>(Allocation{const_cast<T*>(data), bytes, bytes, Owner::input}));
  }

  /// In the caller's `result`, which has this shape, if that is free; else in scratch memory.
  template <class T>
  Buffer<T> allocate(const Extents& extents, T* result = nullptr, bool is_managed = false) {
    return Buffer<T>(take(extents.bytes(sizeof(T)), result, is_managed));
  }

  /// Moves the buffer to a copy, unless it alone uses memory that may be written.
  template <class T>
  void make_writable(Buffer<T>& buffer, decltype(buffer.data()) result = nullptr,
                     bool is_managed = false) {
    const std::shared_ptr<Allocation>& current = buffer.allocation_;
    if (current->owner != Owner::input && current.use_count() == kOneUser) return;
    buffer.allocation_ = copy_of(*current, result, is_managed);
  }

  template <class T>
  T fetch(const T* scalar) {
    T value{};
    memory_.download(&value, scalar, sizeof value);
    return value;
  }

  /// Copies each buffer to its result, unless it is there already.
  void deliver(std::vector<Delivery> deliveries) {
    // One that sits in another's result must get out of the way first.
    for (Delivery& delivery : deliveries) {
      const auto overwrites_it = [&](const Delivery& other) {
        return other.to == delivery.from->data && other.from != delivery.from;
      };
      if (std::any_of(deliveries.begin(), deliveries.end(), overwrites_it))
        delivery.from = copy_of(*delivery.from, nullptr, false);
    }
    for (const Delivery& delivery : deliveries) {
      if (delivery.from->data != delivery.to)
        memory_.copy(delivery.to, delivery.from->data, delivery.from->bytes);
    }
  }

 private:
  using Allocation = detail::Allocation;
  using Owner = Allocation::Owner;

  // The workspace holds one reference itself.
  static constexpr long kNoUser = 1;
  static constexpr long kOneUser = 2;

  std::shared_ptr<Allocation> copy_of(const Allocation& source, void* result, bool is_managed) {
    std::shared_ptr<Allocation> copy = take(source.bytes, result, is_managed);
    memory_.copy(copy->data, source.data, source.bytes);
    return copy;
  }

  std::shared_ptr<Allocation> take(std::size_t bytes, void* result, bool is_managed) {
    // An empty result may have the address of another.
    if (result != nullptr && bytes > 0) {
      const auto known = std::find_if(allocations_.begin(), allocations_.end(),
                                      [&](const auto& a) { return a->data == result; });
      if (known == allocations_.end()) return add({result, bytes, bytes, Owner::result});
      if (known->use_count() == kNoUser) return *known;
    }
    const Owner owner = is_managed ? Owner::managed_scratch : Owner::scratch;
    for (const auto& allocation : allocations_) {
      const bool fits = allocation->capacity >= bytes && allocation->capacity / 2 <= bytes;
      if (allocation->owner != owner || allocation.use_count() != kNoUser || !fits) continue;
      allocation->bytes = bytes;
      return allocation;
    }
    allocations_.reserve(allocations_.size() + 1);
    return add({memory_.allocate(bytes, is_managed), bytes, bytes, owner});
  }

  std::shared_ptr<Allocation> add(const Allocation& allocation) {
    return allocations_.emplace_back(std::make_shared<Allocation>(allocation));
  }

  StreamMemory& memory_;
  std::vector<std::shared_ptr<Allocation>> allocations_;
};

}  // namespace heddle
