// The shared memory whose size the launch gives.
#pragma once

namespace heddle {

/// Aligned to 16 bytes.
__device__ __forceinline__ unsigned char* dynamic_shared() {
#ifdef HEDDLE_SIMULATOR
  return sim::context.dynamic_shared;
#else
  extern __shared__ __align__(16) unsigned char dynamic_shared_bytes[];
  return dynamic_shared_bytes;
#endif
}

}  // namespace heddle
