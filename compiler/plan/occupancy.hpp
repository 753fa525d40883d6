// How many blocks of a kernel a multiprocessor holds at once.
#pragma once

#include "heddle/device_limits.hpp"

namespace heddle::plan {

struct Occupancy {
  enum Limit { threads, blocks, registers, shared_memory };

  int blocks_per_multiprocessor = 0;  ///< 0 if the kernel cannot be launched.
  double fraction = 0;                ///< Of the warps that a multiprocessor can hold.
  Limit limit = threads;              ///< What allows no more blocks; of several, the first above.
};

/// `shared_bytes` is a block's static and dynamic shared memory, without what the driver reserves.
/// With `registers_per_thread` 0, registers are no limit.
Occupancy occupancy(const DeviceLimits& device, int threads_per_block, int registers_per_thread,
                    int shared_bytes);

}  // namespace heddle::plan
