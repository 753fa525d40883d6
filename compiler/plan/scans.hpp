// Kernels with running totals. All those of one kernel run the same way along the same index.
#pragma once

#include "plan/plan.hpp"
#include "plan/requests.hpp"

namespace heddle::plan {

/// The `running` operations of a kernel, in order.
std::vector<const ir::Op*> scans_of(const ir::Op& kernel);
/// The position among the kernel's indices of the one that they run along.
std::optional<std::size_t> scan_axis(const ir::Op& kernel);

/// Whether a scan over these indices can obey the request. Its tiles wait for the earlier ones, so
/// a fixed grid of several blocks could hang.
bool suits_a_scan(const LaunchRequest& request, const std::vector<std::string>& indices);

/// Sets what follows from the threads and the grid: which threads share a stretch, and whether
/// tiles look back, or else one block takes them all.
void settle_scan(const ir::Op& kernel, Mapping& mapping);

/// The 64-bit words that a tile leaves for later ones, for each of its lines.
std::int64_t record_words(const ir::Op& kernel);

/// The registers that a thread holds for each item while the block scans.
int scan_words(const ir::Op& kernel);
/// The shared memory through which a block's stretches exchange their totals.
std::int64_t scan_scratch_bytes(const ir::Op& kernel, const Mapping& mapping);

}  // namespace heddle::plan
