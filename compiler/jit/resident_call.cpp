#include "jit/resident_call.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "heddle/transfers.hpp"
#include "jit/execute.hpp"
#include "plan/requests.hpp"

namespace heddle {
namespace {

using Memory = std::unique_ptr<void, std::function<void(void*)>>;

/// A parameter's or a result's memory on the device, and the way there and back.
class DeviceArray {
 public:
  DeviceArray(Device& device, std::size_t bytes, const plan::Placement& placement) : bytes_(bytes) {
    if (placement.has(ir::Space::managed)) {
      memory_ = {device.allocate_managed(bytes, nullptr),
                 [&device](void* memory) { device.release_managed(memory, nullptr); }};
      device.prefetch(data(), bytes, nullptr);
    } else {
      memory_ = {device.allocate(bytes, nullptr),
                 [&device](void* memory) { device.release(memory, nullptr); }};
    }
    if (placement.has(ir::Space::pinned))
      pinned_ = {device.allocate_pinned(bytes),
                 [&device](void* memory) { device.release_pinned(memory); }};
  }

  void* data() const { return memory_.get(); }

  void upload(Transfers& transfers, const HostArray& array) {
    if (pinned_ && bytes_ > 0) std::memcpy(pinned_.get(), array.data(), bytes_);
    transfers.upload(data(), pinned_ ? pinned_.get() : array.data(), bytes_, nullptr);
  }

  HostArray download(Transfers& transfers, DType type, Shape shape) {
    HostArray array(type, std::move(shape));
    transfers.download(pinned_ ? pinned_.get() : array.data(), data(), array.byte_count(), nullptr);
    if (pinned_ && array.count() > 0) std::memcpy(array.data(), pinned_.get(), array.byte_count());
    return array;
  }

 private:
  std::size_t bytes_;
  Memory memory_;
  Memory pinned_;
};

}  // namespace

CompiledProgram compile_for_call(const Program& program, const DeviceLimits& target,
                                 const Sizes& sizes, const ResidentOptions& options) {
  const ir::Function& function = program.function();
  const plan::Specialization specialization = options.size_policy == SizePolicy::symbolic
                                                  ? plan::any_sizes(function)
                                                  : plan::sizes_like(function, sizes);
  return {function, specialization, target, options.line_info};
}

struct ResidentArguments::State {
  State(Program program, Device& device) : program(std::move(program)), device(device) {}

  Program program;
  Device& device;
  Transfers transfers{device};
  DeviceArguments arguments;
  std::vector<DeviceArray> inputs;
  std::vector<DeviceArray> outputs;

  void upload(const std::vector<HostArray>& given) {
    arguments.parameters.resize(given.size());
    for (const ir::Op* op : program.function().body().ops) {
      if (op->kind != ir::OpKind::parameter) continue;
      const HostArray& argument = given[op->number];
      if (!op->result()->is_array) {
        arguments.parameters[op->number].scalar = argument.get(0);
        continue;
      }
      inputs.emplace_back(device, argument.byte_count(), plan::placement_of(op->result()))
          .upload(transfers, argument);
      arguments.parameters[op->number].array = inputs.back().data();
    }
  }

  void allocate_results() {
    for (const Port& result : program.signature().results) {
      // The program itself reports a negative extent, with its line.
      Shape shape;
      for (const Extent& extent : result.shape)
        shape.push_back(std::max<std::int64_t>(extent.evaluate(arguments.sizes), 0));
      const std::size_t bytes = element_count(shape) * size_of(result.type);
      outputs.emplace_back(device, bytes,
                           plan::placement_of(program.function().body().yields[outputs.size()]));
      if (result.filtered) outputs.emplace_back(device, sizeof(std::int64_t), plan::Placement{});
    }
    for (const DeviceArray& output : outputs) arguments.results.push_back(output.data());
  }
};

ResidentArguments::ResidentArguments(const Program& program, Device& device,
                                     const std::vector<HostArray>& arguments, const Sizes& sizes)
    : state_(std::make_unique<State>(program, device)) {
  state_->arguments.sizes = sizes;
  state_->upload(arguments);
  state_->allocate_results();
}

ResidentArguments::~ResidentArguments() = default;

const DeviceArguments& ResidentArguments::on_device() const { return state_->arguments; }

std::vector<HostArray> ResidentArguments::download_results() {
  std::vector<HostArray> results;
  Transfers& transfers = state_->transfers;
  auto output = state_->outputs.begin();
  for (const Port& result : state_->program.signature().results) {
    const Shape shape = result.filtered
                            ? Shape{output[1].download(transfers, DType::i64, {}).get(0).integer}
                            : shape_of(result, state_->arguments.sizes);
    results.push_back(output->download(transfers, result.type, shape));
    output += result.filtered ? 2 : 1;
  }
  return results;
}

struct ResidentCall::State {
  State(const Program& program, Device& device, const std::vector<HostArray>& given,
        const Sizes& sizes, const ResidentOptions& options)
      : program(program),
        executable(compile_for_call(program, device.limits(), sizes, options), device),
        resident(program, device, given, sizes),
        arguments(resident.on_device()) {
    arguments.replays_loops = options.replays_loops;
    if (!executable.can_fault()) return;
    arguments.fault =
        static_cast<Fault*>(fault.emplace(device, sizeof(Fault), plan::Placement{}).data());
    device.zero(arguments.fault, sizeof(Fault), nullptr);
  }

  Program program;
  Executable executable;
  ResidentArguments resident;
  std::optional<DeviceArray> fault;
  DeviceArguments arguments;
};

ResidentCall::ResidentCall(const Program& program, Device& device,
                           const std::vector<HostArray>& arguments, const Sizes& sizes,
                           const ResidentOptions& options)
    : state_(std::make_unique<State>(program, device, arguments, sizes, options)) {}

ResidentCall::~ResidentCall() = default;

void ResidentCall::launch() { execute(state_->executable, state_->arguments); }

std::vector<HostArray> ResidentCall::results() {
  state_->executable.device().wait(nullptr);
  check_for_fault(state_->executable, state_->arguments.fault, nullptr);
  return state_->resident.download_results();
}

}  // namespace heddle
