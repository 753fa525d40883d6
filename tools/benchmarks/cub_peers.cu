// CUB's device-wide algorithms behind a C interface, for cub.py. As in CUB, a call with no scratch
// memory only reports how many bytes it needs.

#include <cstddef>
#include <cstdint>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

namespace {

struct AboveHalf {
  __device__ bool operator()(float value) const { return value > 0.5f; }
};

}  // namespace

extern "C" {

cudaError_t prefix_sum(void* scratch, std::size_t* scratch_bytes, int n, const float* x, float* y) {
  return cub::DeviceScan::InclusiveSum(scratch, *scratch_bytes, x, y, n);
}

cudaError_t histogram(void* scratch, std::size_t* scratch_bytes, int n, const std::uint8_t* x,
                      int* counts) {
  constexpr int kBins = 256;
  return cub::DeviceHistogram::HistogramEven(scratch, *scratch_bytes, x, counts, kBins + 1, 0,
                                             kBins, n);
}

cudaError_t compact(void* scratch, std::size_t* scratch_bytes, int n, const float* x, float* kept,
                    int* count) {
  return cub::DeviceSelect::If(scratch, *scratch_bytes, x, kept, count, n, AboveHalf{});
}

}  // extern "C"
