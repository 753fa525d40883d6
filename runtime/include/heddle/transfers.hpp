// Fast copies of pageable memory. A GPU reads and writes only pinned memory, and one thread fills
// that several times more slowly than the bus empties it. So several threads share the work.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "heddle/transfer_device.hpp"

namespace heddle {

/// One thread's way to the device: a stream, and two pinned chunks. The thread works on one chunk
/// while the device works on the other.
class TransferLane {
 public:
  explicit TransferLane(TransferDevice& device);

  TransferDevice& device() const { return device_; }
  Stream stream() const { return stream_.get(); }
  /// As the device's, on this lane's stream.
  void upload(void* to, const void* from, std::size_t bytes);
  void download(void* to, const void* from, std::size_t bytes);

 private:
  using Owned = std::unique_ptr<void, std::function<void(void*)>>;

  struct Chunk {
    Owned memory;
    std::unique_ptr<Event> copied;
  };

  TransferDevice& device_;
  Owned stream_;
  std::array<Chunk, 2> chunks_;
  std::size_t uploads_ = 0;
};

/// A device's lanes, which are made when first needed. It is thread-safe, and its users take turns.
class Transfers {
 public:
  using Job = std::function<void(TransferLane& lane, std::size_t number)>;

  static constexpr std::size_t kMostLanes = 8;

  explicit Transfers(TransferDevice& device) : device_(device) {}

  /// As the device's. A large copy of pageable memory waits for the stream, and is done on return.
  void upload(void* to, const void* from, std::size_t bytes, Stream stream);
  void download(void* to, const void* from, std::size_t bytes, Stream stream);

  /// Waits for the stream, runs jobs 0 to `count - 1` on a thread for each lane, and waits for the
  /// lanes. After an exception no further job starts, and the first one is rethrown.
  void run(std::size_t count, const Job& job, Stream stream);

 private:
  using PieceCopy = std::function<void(TransferLane& lane, std::size_t offset, std::size_t bytes)>;

  bool is_worth_sharing(const void* host_memory, std::size_t bytes);
  void copy_in_pieces(std::size_t bytes, const PieceCopy& copy, Stream stream);

  TransferDevice& device_;
  std::mutex mutex_;
  std::vector<TransferLane> lanes_;
};

}  // namespace heddle
