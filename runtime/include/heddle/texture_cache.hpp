// When texture objects and their storage are made, reused and destroyed. The driver, the simulator
// and generated launchers share this, so it is C++17 and needs no library.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <list>
#include <memory>
#include <mutex>

#include "heddle/texture.hpp"

namespace heddle {

/// The calls that a TextureCache makes. A stream is a `cudaStream_t`.
class TextureBackend {
 public:
  virtual ~TextureBackend() = default;

  /// Unlike the stream's address, it is never given to another stream.
  virtual std::uint64_t stream_id(void* stream) = 0;
  virtual void wait_for_stream(void* stream) = 0;
  virtual void wait_for_device() noexcept = 0;

  /// A CUDA array or aligned device memory, as the layout says.
  virtual void* create_storage(const TextureLayout& layout) = 0;
  virtual void destroy_storage(const TextureLayout& layout, void* storage) noexcept = 0;
  virtual void copy_to_storage(const TexturePlan& plan, void* storage, void* stream) = 0;
  virtual void zero(void* memory, std::size_t bytes, void* stream) = 0;

  virtual std::uint64_t create_object(const TextureLayout& layout, void* storage) = 0;
  virtual void destroy_object(std::uint64_t object) noexcept = 0;
};

namespace detail {

class TextureStorage {
 public:
  TextureStorage(TextureBackend& backend, const TextureLayout& layout)
      : backend_(backend), layout_(layout), storage_(backend.create_storage(layout)) {}
  ~TextureStorage() { backend_.destroy_storage(layout_, storage_); }

  TextureStorage(const TextureStorage&) = delete;
  TextureStorage& operator=(const TextureStorage&) = delete;

  void* get() const { return storage_; }

 private:
  TextureBackend& backend_;
  TextureLayout layout_;
  void* storage_;
};

/// A texture object, over the caller's memory or over a copy that it owns.
class CachedTexture {
 public:
  CachedTexture(TextureBackend& backend, const TexturePlan& plan) : backend_(backend), plan_(plan) {
    if (!plan.in_place) copy_ = std::make_unique<TextureStorage>(backend, plan.layout);
    object_ =
        backend.create_object(plan.layout, copy_ ? copy_->get() : const_cast<void*>(plan.source));
  }
  ~CachedTexture() { backend_.destroy_object(object_); }

  CachedTexture(const CachedTexture&) = delete;
  CachedTexture& operator=(const CachedTexture&) = delete;

  bool shows(const TexturePlan& plan) const {
    return plan.layout == plan_.layout && plan.source == plan_.source &&
           plan.source_pitch_bytes == plan_.source_pitch_bytes;
  }
  bool has_room_for(const TexturePlan& plan) const {
    return copy_ && !plan.in_place && plan.layout == plan_.layout;
  }
  std::size_t owned_bytes() const { return copy_ ? plan_.layout.bytes() : 0; }

  /// The data may have changed since the last call, so a copy is always made again.
  std::uint64_t show(const TexturePlan& plan, void* stream) {
    plan_ = plan;
    if (copy_) backend_.copy_to_storage(plan, copy_->get(), stream);
    return object_;
  }

 private:
  TextureBackend& backend_;
  TexturePlan plan_;
  std::unique_ptr<TextureStorage> copy_;
  std::uint64_t object_ = 0;
};

/// The textures of one thread on one stream. The stream orders each new copy after the kernels
/// that read the old one, and no other thread can come between a binding and its launch.
class TextureLane {
 public:
  TextureLane(TextureBackend& backend, const TextureLimits& limits)
      : backend_(backend), limits_(limits) {}

  std::uint64_t bind(const TextureRequest& request, void* stream) {
    const TexturePlan plan =
        plan_texture(is_empty(request) ? single_zero(request, stream) : request, limits_);
    textures_.splice(textures_.begin(), textures_, choose(plan, stream));
    return textures_.front().show(plan, stream);
  }

  void release() { held_ = 0; }

 private:
  using Position = std::list<CachedTexture>::iterator;

  // Spare textures are destroyed many at a time, as that takes a wait.
  static constexpr std::size_t kMostSpares = 32;
  static constexpr std::size_t kMostSpareBytes = std::size_t{1} << 30;

  Position first_spare() {
    return std::next(textures_.begin(), static_cast<std::ptrdiff_t>(held_));
  }

  Position choose(const TexturePlan& plan, void* stream) {
    const auto shows = [&](const CachedTexture& texture) { return texture.shows(plan); };
    const auto has_room = [&](const CachedTexture& texture) { return texture.has_room_for(plan); };
    const auto spares = first_spare();
    auto chosen = std::find_if(textures_.begin(), spares, shows);
    if (chosen != spares) return chosen;

    chosen = std::find_if(spares, textures_.end(), shows);
    if (chosen == textures_.end()) chosen = std::find_if(spares, textures_.end(), has_room);
    if (chosen == textures_.end()) {
      limit_spares(stream);
      chosen = textures_.emplace(textures_.end(), backend_, plan);
    }
    held_ = std::min(held_ + 1, kTexturesPerLaunch);
    return chosen;
  }

  void limit_spares(void* stream) {
    std::size_t bytes = 0;
    for (auto spare = first_spare(); spare != textures_.end(); ++spare) {
      bytes += spare->owned_bytes();
    }
    if (textures_.size() - held_ < kMostSpares && bytes <= kMostSpareBytes) return;
    backend_.wait_for_stream(stream);
    textures_.erase(first_spare(), textures_.end());
  }

  /// Stands in for an empty array, whose border modes give the index 0.
  TextureRequest single_zero(const TextureRequest& empty, void* stream) {
    if (!zeros_) {
      TextureLayout layout;
      layout.texel_bytes = layout.pitch_bytes = sizeof(float);
      auto zeros = std::make_unique<TextureStorage>(backend_, layout);
      backend_.zero(zeros->get(), layout.bytes(), stream);
      zeros_ = std::move(zeros);
    }
    return {zeros_->get(), empty.type, empty.rank, {1, 1, 1}, 1, empty.filter};
  }

  TextureBackend& backend_;
  TextureLimits limits_;
  std::unique_ptr<TextureStorage> zeros_;
  std::list<CachedTexture> textures_;  ///< The latest first.
  std::size_t held_ = 0;  ///< This many may be for a launch still to come. The rest are spare.
};

/// Expires when the thread ends.
inline const std::shared_ptr<char>& thread_token() {
  thread_local const std::shared_ptr<char> token = std::make_shared<char>();
  return token;
}

}  // namespace detail

/// One device's textures. It is thread-safe.
class TextureCache {
 public:
  TextureCache(TextureBackend& backend, const TextureLimits& limits)
      : backend_(backend), limits_(limits) {}
  ~TextureCache() {
    if (!lanes_.empty()) backend_.wait_for_device();
  }

  TextureCache(const TextureCache&) = delete;
  TextureCache& operator=(const TextureCache&) = delete;

  /// A handle for this thread's launches on the stream. It lasts until the thread calls `release`,
  /// binds kTexturesPerLaunch other arrays there, or binds on kStreamsKept other streams.
  std::uint64_t bind(const TextureRequest& request, void* stream) {
    check_texture(request, limits_);
    return lane_of(stream).bind(request, stream);
  }

  /// Says that the launches that take this thread's handles are on the stream. This is optional,
  /// but lets the next bindings reuse the copies, however many arrays they come from.
  void release(void* stream) { lane_of(stream).release(); }

 private:
  static constexpr std::size_t kStreamsKept = 16;

  struct Lane {
    Lane(TextureBackend& backend, const TextureLimits& limits, std::uint64_t stream_id)
        : stream_id(stream_id), textures(backend, limits) {}

    bool is_mine() const { return owner.lock() == detail::thread_token(); }
    bool is_mine_or_abandoned() const { return is_mine() || owner.expired(); }

    std::weak_ptr<char> owner;
    std::uint64_t stream_id;
    detail::TextureLane textures;
  };

  detail::TextureLane& lane_of(void* stream) {
    const std::uint64_t id = backend_.stream_id(stream);
    const auto mine = [id](const Lane& lane) { return lane.stream_id == id && lane.is_mine(); };
    const auto abandoned = [id](const Lane& lane) {
      return lane.stream_id == id && lane.owner.expired();
    };

    const std::scoped_lock lock(mutex_);
    auto lane = std::find_if(lanes_.begin(), lanes_.end(), mine);
    if (lane == lanes_.end()) lane = std::find_if(lanes_.begin(), lanes_.end(), abandoned);
    if (lane == lanes_.end()) {
      limit_lanes();
      lane = lanes_.emplace(lanes_.end(), backend_, limits_, id);
    }
    lane->owner = detail::thread_token();
    lanes_.splice(lanes_.begin(), lanes_, lane);
    return lane->textures;
  }

  /// An old lane's stream may no longer exist, so this must wait for the whole device.
  void limit_lanes() {
    const auto removable = [](const Lane& lane) { return lane.is_mine_or_abandoned(); };
    const std::size_t count = std::count_if(lanes_.begin(), lanes_.end(), removable);
    if (count < 2 * kStreamsKept) return;

    std::list<Lane> old;
    std::size_t kept = 0;
    for (auto next = lanes_.begin(); next != lanes_.end();) {
      const auto lane = next++;
      const bool remove = lane->is_mine() ? ++kept > kStreamsKept : lane->owner.expired();
      if (remove) old.splice(old.end(), lanes_, lane);
    }
    backend_.wait_for_device();  // After the choice, so that it covers each owner's last launch.
  }

  TextureBackend& backend_;
  TextureLimits limits_;
  std::mutex mutex_;
  std::list<Lane> lanes_;  ///< The latest first.
};

}  // namespace heddle
