#include "heddle/transfers.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <span>
#include <system_error>
#include <thread>

namespace heddle {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{4} << 20;
/// Less than this does not repay starting a thread, and pinning its chunks.
constexpr std::size_t kLeastPieceBytes = 2 * kChunkBytes;

std::byte* advance(void* memory, std::size_t bytes) {
  return static_cast<std::byte*>(memory) + bytes;
}

const std::byte* advance(const void* memory, std::size_t bytes) {
  return static_cast<const std::byte*>(memory) + bytes;
}

std::size_t lane_count() {
  static const std::size_t count =
      std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, Transfers::kMostLanes);
  return count;
}

/// Hands out the numbers of jobs to several threads, until none is left or one has failed.
class JobQueue {
 public:
  JobQueue(TransferDevice& device, std::size_t count, const Transfers::Job& job)
      : device_(device), count_(count), job_(job) {}

  void serve(TransferLane& lane) noexcept {
    attempt([&] {
      for (std::size_t number = next_++; number < count_ && !has_failed_; number = next_++)
        job_(lane, number);
    });
    attempt([&] { device_.wait(lane.stream()); });
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void attempt(const std::function<void()>& work) noexcept {
    try {
      work();
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  TransferDevice& device_;
  std::size_t count_;
  const Transfers::Job& job_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

/// The calling thread takes the first lane. If the system has too few threads, some lanes rest.
void serve_in_parallel(JobQueue& queue, std::span<TransferLane> lanes) {
  std::vector<std::jthread> threads;
  for (TransferLane& lane : lanes.subspan(1)) {
    try {
      threads.emplace_back([&queue, &lane] { queue.serve(lane); });
    } catch (const std::system_error&) {
      break;
    }
  }
  queue.serve(lanes.front());
}

}  // namespace

TransferLane::TransferLane(TransferDevice& device)
    : device_(device),
      stream_(device.create_stream(), [&device](Stream stream) { device.destroy_stream(stream); }) {
  for (Chunk& chunk : chunks_) {
    chunk.memory = {device.allocate_pinned(kChunkBytes),
                    [&device](void* memory) { device.release_pinned(memory); }};
    chunk.copied = device.create_event(/*is_timed=*/false);
  }
}

void TransferLane::upload(void* to, const void* from, std::size_t bytes) {
  if (!device_.is_pageable(from)) return device_.upload(to, from, bytes, stream());
  for (std::size_t offset = 0; offset < bytes; offset += kChunkBytes) {
    const std::size_t length = std::min(kChunkBytes, bytes - offset);
    const Chunk& chunk = chunks_[uploads_++ % chunks_.size()];
    chunk.copied->wait();
    std::memcpy(chunk.memory.get(), advance(from, offset), length);
    device_.start_upload(advance(to, offset), chunk.memory.get(), length, stream());
    chunk.copied->record(stream());
  }
}

void TransferLane::download(void* to, const void* from, std::size_t bytes) {
  if (!device_.is_pageable(to)) return device_.download(to, from, bytes, stream());
  const auto chunk_at = [this](std::size_t offset) -> const Chunk& {
    return chunks_[offset / kChunkBytes % chunks_.size()];
  };
  const auto start = [&](std::size_t offset) {
    if (offset >= bytes) return;
    device_.start_download(chunk_at(offset).memory.get(), advance(from, offset),
                           std::min(kChunkBytes, bytes - offset), stream());
    chunk_at(offset).copied->record(stream());
  };
  start(0);
  for (std::size_t offset = 0; offset < bytes; offset += kChunkBytes) {
    start(offset + kChunkBytes);
    chunk_at(offset).copied->wait();
    std::memcpy(advance(to, offset), chunk_at(offset).memory.get(),
                std::min(kChunkBytes, bytes - offset));
  }
}

void Transfers::upload(void* to, const void* from, std::size_t bytes, Stream stream) {
  if (!is_worth_sharing(from, bytes)) return device_.upload(to, from, bytes, stream);
  const auto copy = [=](TransferLane& lane, std::size_t offset, std::size_t length) {
    lane.upload(advance(to, offset), advance(from, offset), length);
  };
  copy_in_pieces(bytes, copy, stream);
}

void Transfers::download(void* to, const void* from, std::size_t bytes, Stream stream) {
  if (!is_worth_sharing(to, bytes)) return device_.download(to, from, bytes, stream);
  const auto copy = [=](TransferLane& lane, std::size_t offset, std::size_t length) {
    lane.download(advance(to, offset), advance(from, offset), length);
  };
  copy_in_pieces(bytes, copy, stream);
}

void Transfers::run(std::size_t count, const Job& job, Stream stream) {
  device_.wait(stream);
  if (count == 0) return;
  const std::scoped_lock turn(mutex_);
  const std::size_t wanted = std::min(count, lane_count());
  while (lanes_.size() < wanted) lanes_.emplace_back(device_);
  JobQueue queue(device_, count, job);
  serve_in_parallel(queue, std::span(lanes_).first(wanted));
  queue.rethrow_failure();
}

bool Transfers::is_worth_sharing(const void* host_memory, std::size_t bytes) {
  return bytes >= 2 * kLeastPieceBytes && device_.is_pageable(host_memory);
}

void Transfers::copy_in_pieces(std::size_t bytes, const PieceCopy& copy, Stream stream) {
  constexpr std::size_t kPageBytes = 4096;
  const std::size_t pieces = std::min(bytes / kLeastPieceBytes, lane_count());
  const std::size_t piece_bytes = bytes / pieces / kPageBytes * kPageBytes;
  const auto copy_piece = [&](TransferLane& lane, std::size_t piece) {
    const std::size_t offset = piece * piece_bytes;
    copy(lane, offset, piece + 1 < pieces ? piece_bytes : bytes - offset);
  };
  run(pieces, copy_piece, stream);
}

}  // namespace heddle
