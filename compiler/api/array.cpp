#include "heddle/array.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>

#include "api/backend.hpp"

namespace heddle::api {
namespace {

std::size_t bytes_of(DType type, const Shape& shape) {
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; }))
    throw Error(Error::Kind::usage, "the shape " + to_string(shape) + " has a negative extent");
  return element_count(shape) * size_of(type);
}

/// Null where the memory is the C library's.
Device* allocator_of(const Backend& backend, Memory memory) {
  return memory == Memory::host ? nullptr : backend.device();
}

void* allocate(Device* device, Memory memory, std::size_t bytes) {
  if (device == nullptr) {
    if (void* data = std::calloc(std::max<std::size_t>(bytes, 1), 1)) return data;
    throw Error(Error::Kind::device,
                "out of host memory: " + std::to_string(bytes) + " bytes are wanted");
  }
  if (memory == Memory::pinned) return std::memset(device->allocate_pinned(bytes), 0, bytes);
  if (memory == Memory::managed) return device->allocate_managed(bytes, nullptr);
  return device->allocate(bytes, nullptr);
}

/// Null where the host copies the elements itself.
Device* copier_of(const Backend& backend, Memory memory) {
  return memory == Memory::pinned ? nullptr : allocator_of(backend, memory);
}

}  // namespace

Storage::Storage(DType type, const Shape& shape, Memory memory, Target target)
    : bytes_(bytes_of(type, shape)), data_(nullptr, Release{&Backend::of(target), memory}) {
  data_.reset(allocate(allocator_of(*backend(), memory), memory, bytes_));
  if (Device* device = copier_of(*backend(), memory)) {
    device->zero(data(), bytes_, nullptr);
    device->wait(nullptr);  // From now on, any stream may use it.
  }
}

void Storage::Release::operator()(void* data) const noexcept {
  Device* device = allocator_of(*backend, memory);
  if (device == nullptr) {
    std::free(data);
  } else if (memory == Memory::pinned) {
    device->release_pinned(data);
  } else if (memory == Memory::managed) {
    device->release_managed(data, nullptr);
  } else {
    device->release(data, nullptr);
  }
}

void Storage::write(const void* from, std::size_t bytes, Stream stream) {
  if (bytes != this->bytes()) {
    throw Error(Error::Kind::usage, "cannot fill an array of " + std::to_string(this->bytes()) +
                                        " bytes from " + std::to_string(bytes) + " bytes");
  }
  if (Device* device = copier_of(*backend(), memory())) {
    // Each run of the graph would read `from` again, long after it has gone.
    if (device->is_capturing(stream))
      throw Error(Error::Kind::usage, "a graph cannot capture a copy from the host");
    data_.get_deleter().backend->transfers().upload(data(), from, bytes, stream);
    // The data may not have landed, and not every stream waits for the default one.
    if (stream == nullptr) device->wait(stream);
  } else if (bytes > 0) {
    std::memmove(data(), from, bytes);
  }
}

void Storage::read(void* to, Stream stream) const {
  data_.get_deleter().backend->check(stream);
  if (copier_of(*backend(), memory()) != nullptr) {
    data_.get_deleter().backend->transfers().download(to, data(), bytes(), stream);
  } else if (bytes() > 0) {
    std::memcpy(to, data(), bytes());
  }
}

}  // namespace heddle::api
