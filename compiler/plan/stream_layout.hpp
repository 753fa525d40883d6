// How a streamed stencil is spread over threads, and how many steps a pass should take.
#pragma once

#include "plan/passes.hpp"
#include "plan/requests.hpp"
#include "plan/stream.hpp"

namespace heddle::plan {

/// The steps that make a step cheapest, up to `most`; 0 if plain kernels would be no slower.
int choose_steps(const Stream& stream, int most, Estimates& estimates, const Context& context);

Mapping map_stream(const ir::Op& kernel, const LaunchRequest& request, Estimates& estimates,
                   const Context& context);

/// Adds the kernel's `stream`.
void plan_stream(Kernel& kernel);

int stream_registers(const Stream& stream, const Mapping& mapping, int steps);
std::int64_t stream_shared_bytes(const Stream& stream, const Mapping& mapping, int steps);

}  // namespace heddle::plan
