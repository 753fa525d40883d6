#include "tune/result_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "values/compare.hpp"

namespace heddle::tune {
namespace {

constexpr std::string_view kIntegerComparison = R"(
  fn mismatches(got: {0}[n], wanted: {0}[n], typical: f64) =
      sum(1 for i < n if got[i] != wanted[i]);)";

constexpr std::string_view kFloatComparison = R"(
  fn agree(a: {1}, b: {1}, typical: {1}) =
      a == b || (isnan(a) && isnan(b)) || (!isinf(b) && abs(a - b) <= {2:e} * max(abs(b), typical));
  fn mismatches(got: {0}[n], wanted: {0}[n], typical: f64) =
      sum(1 for i < n if !agree(got[i], wanted[i], {1}(typical)));)";

Program comparison_of(DType type) {
  const std::string text =
      fmt::format(fmt::runtime(is_float(type) ? kFloatComparison : kIntegerComparison),
                  name_of(type), type == DType::f64 ? "f64" : "f32", tolerance_of(type));
  return Program::from_text("<comparison>", text, {});
}

/// The 90th percentile of the finite, non-zero magnitudes, in stretches from all over the array.
double sample_magnitude(Device& device, DType type, const void* data, std::int64_t count) {
  constexpr std::int64_t kStretches = 16;
  constexpr std::int64_t kStretchLength = 256;
  HostArray stretch(type, {std::min(count, kStretchLength)});
  std::vector<double> magnitudes;
  for (std::int64_t at = 0; at < kStretches; ++at) {
    const std::int64_t start = (count - stretch.count()) * at / (kStretches - 1);
    device.download(stretch.data(), static_cast<const std::byte*>(data) + start * size_of(type),
                    stretch.byte_count(), nullptr);
    for (std::int64_t i = 0; i < stretch.count(); ++i) {
      const double magnitude = std::abs(stretch.get(i).real);
      if (std::isfinite(magnitude) && magnitude > 0) magnitudes.push_back(magnitude);
    }
  }
  if (magnitudes.empty()) return 0;
  std::ranges::sort(magnitudes);
  return magnitudes[(magnitudes.size() - 1) * 9 / 10];
}

}  // namespace

DeviceBytes allocate_zeros(Device& device, std::size_t bytes) {
  DeviceBytes memory(device.allocate(bytes, nullptr),
                     [&device](void* data) { device.release(data, nullptr); });
  device.zero(memory.get(), bytes, nullptr);
  return memory;
}

ResultCheck::Comparison::Comparison(DType type, Device& device)
    : program(comparison_of(type)),
      executable(
          CompiledProgram(program.function(), plan::any_sizes(program.function()), device.limits()),
          device) {}

ResultCheck::ResultCheck(const Signature& signature, Device& device, const DeviceArguments& call)
    : device_(device), mismatches_(allocate_zeros(device, sizeof(std::int64_t))) {
  auto data = call.results.begin();
  for (const Port& port : signature.results) {
    void* elements = *data++;
    void* kept_count = port.filtered ? *data++ : nullptr;
    if (port.filtered) add({.type = DType::i64, .data = kept_count, .count = 1});
    add({port.type, elements, element_count(shape_of(port, call.sizes)), kept_count});
  }
}

void ResultCheck::add(Result result) {
  comparisons_.try_emplace(result.type, result.type, device_);
  results_.push_back(std::move(result));
}

void ResultCheck::remember() {
  for (Result& result : results_) {
    if (result.kept_count != nullptr)
      device_.download(&result.count, result.kept_count, sizeof result.count, nullptr);
    if (result.count == 0) continue;
    const std::size_t bytes = result.bytes();
    result.expected = allocate_zeros(device_, bytes);
    device_.copy(result.expected.get(), bytes, result.data, bytes, bytes, 1, nullptr);
    if (is_float(result.type))
      result.typical_magnitude = sample_magnitude(device_, result.type, result.data, result.count);
  }
}

void ResultCheck::clear() const {
  for (const Result& result : results_) {
    if (result.count > 0) device_.zero(result.data, result.bytes(), nullptr);
  }
}

bool ResultCheck::agrees() const {
  return std::ranges::all_of(results_, [&](const Result& result) { return agrees(result); });
}

bool ResultCheck::agrees(const Result& result) const {
  if (result.count == 0) return true;
  execute(comparisons_.at(result.type).executable,
          {.sizes = {result.count},
           .parameters = {{.array = result.data},
                          {.array = result.expected.get()},
                          {.scalar = {.real = result.typical_magnitude}}},
           .results = {mismatches_.get()}});
  std::int64_t mismatches = 0;
  device_.download(&mismatches, mismatches_.get(), sizeof mismatches, nullptr);
  return mismatches == 0;
}

}  // namespace heddle::tune
