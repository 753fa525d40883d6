#pragma once

#include <cuda_runtime_api.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace jit_bench {

using Work = std::function<void()>;
using OwnedStream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;

/// These throw on failure.
void require(bool holds, const std::string& what);
void check_cuda(cudaError_t status);
OwnedStream create_stream();

double milliseconds_of(const Work& work);
double median_of(std::vector<double> values);
/// The median milliseconds of each. They take turns, after one round that is not timed.
std::vector<double> race(const std::vector<Work>& rivals, int rounds);

const char* verdict(bool is_met);

/// Each of these prints its figures, and throws if a result is wrong.
void measure_first_results(const std::filesystem::path& examples);
void measure_warm_calls();
void measure_host_to_host();
void measure_threads();
void measure_loops();

}  // namespace jit_bench
