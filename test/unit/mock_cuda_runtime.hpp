// Stands in for the CUDA runtime's library, so that the headers of generated code run without a
// GPU. Device memory is host memory. A stream does no work before someone waits for it, so a
// missing wait gives wrong data every time.
#pragma once

#include <cstddef>
#include <functional>

namespace heddle::test {

/// Set it before a call, and read it afterwards.
struct MockGpu {
  int device_count = 1;
  std::size_t free_bytes = std::size_t{1} << 30;
  std::size_t pooled_bytes = 0;  ///< Released, but not free before the pool is trimmed.

  std::size_t used_bytes = 0;
  std::size_t pinned_bytes_copied = 0;
  std::size_t pageable_bytes_copied = 0;
  int pool_requests = 0;
  int memory_queries = 0;
  int trims = 0;
  int live_objects = 0;  ///< Allocations, streams and events.
};

MockGpu& mock_gpu();

/// Puts `kernel` on the stream.
void launch_on_mock(void* stream, std::function<void()> kernel);

}  // namespace heddle::test
