#pragma once

#include <string>
#include <string_view>

#include "heddle/host_array.hpp"

namespace heddle {

/// The largest error that passes: 0 for integers and bools.
double tolerance_of(DType type);

struct Comparison {
  bool agrees = true;
  std::string report;  ///< One line that gives the largest error and its place.
};

/// A float's error is relative to the larger of the expected element and the typical magnitude of
/// the expected array, since cancellation leaves small elements with the rounding of large ones.
/// NaN matches only NaN, and an infinity only itself. `least_tolerance` is for floats that were
/// computed in a coarser format than their own.
Comparison compare(std::string_view name, const HostArray& actual, const HostArray& expected,
                   double least_tolerance = 0);

}  // namespace heddle
