#include "emit/device_headers.hpp"

#include <algorithm>

namespace heddle::emit {
namespace {

/// A header, and how the names that kernels call in it start. One without any is always needed.
/// Every such name is listed, since a call may outlast those that usually come with it.
struct Header {
  std::string_view name;
  std::vector<std::string_view> prefixes;
};

const std::vector<Header>& all_headers() {
  static const std::vector<Header> kHeaders = {
      {"async_copy", {"copy_async", "commit_copies", "wait_for_copies"}},
      {"atomic", {"atomic_"}},
      {"border", {"inside", "clamp_index", "wrap_index", "mirror_index", "reflect_index"}},
      {"combine", {"combine_threads", "Arg"}},
      {"fast_math", {"fast_"}},
      {"fault", {"check_index", "abandoned"}},
      {"product", {"tensor_product"}},
      {"run", {"load_run", "store_run", "are_aligned"}},
      {"scalar", {}},
      {"scan", {"scan_tile", "scanned"}},
      {"shared", {"dynamic_shared"}},
      {"stream", {"choose", "fetch_rows", "grow_older", "share_", "store_cells"}},
      {"texture", {"fetch", "sample_filtered"}}};
  return kHeaders;
}

}  // namespace

std::vector<std::string_view> device_headers(const std::set<std::string>& calls, bool can_fault) {
  const auto is_called = [&](std::string_view prefix) {
    const std::string start = "heddle::" + std::string(prefix);
    const auto next = calls.lower_bound(start);
    return next != calls.end() && next->starts_with(start);
  };
  std::vector<std::string_view> needed;
  for (const auto& [name, prefixes] : all_headers()) {
    if (prefixes.empty() || std::ranges::any_of(prefixes, is_called) ||
        (name == "fault" && can_fault))
      needed.push_back(name);
  }
  return needed;
}

}  // namespace heddle::emit
