#include "jit/execute.hpp"

#include <algorithm>
#include <array>

#include "heddle/workspace.hpp"
#include "ir/evaluate.hpp"
#include "support/diagnostics.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;

void throw_if_found(const CompiledProgram& program, const Fault& fault) {
  for (const auto& [site, number] : program.lowered().fault_numbers) {
    if (number != fault.site) continue;
    throw SourceError(program.plan().function.sites[site - 1].describe(fault.index, fault.extent));
  }
}

/// Whatever touches the data comes after the launches that are held back.
class DeviceMemory : public StreamMemory {
 public:
  DeviceMemory(Device& device, LaunchQueue<DeviceSender>& launches, Stream stream)
      : device_(device), launches_(launches), stream_(stream) {}

  void* allocate(std::size_t bytes, bool is_managed) override {
    if (!is_managed) return device_.allocate(bytes, stream_);
    void* memory = device_.allocate_managed(bytes, stream_);
    device_.prefetch(memory, bytes, stream_);
    return memory;
  }
  void release(void* memory, bool is_managed) noexcept override {
    is_managed ? device_.release_managed(memory, stream_) : device_.release(memory, stream_);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    launches_.flush();
    device_.copy(to, bytes, from, bytes, bytes, 1, stream_);
  }
  void download(void* to, const void* from, std::size_t bytes) override {
    launches_.flush();
    device_.download(to, from, bytes, stream_);
  }

 private:
  Device& device_;
  LaunchQueue<DeviceSender>& launches_;
  Stream stream_;
};

class Executor {
 public:
  Executor(const Executable& executable, const DeviceArguments& arguments)
      : executable_(executable),
        program_(executable.program()),
        function_(program_.plan().function),
        device_(executable.device()),
        arguments_(arguments),
        launches_({device_, arguments.stream},
                  arguments.replays_loops ? &executable.graphs() : nullptr),
        memory_(device_, launches_, arguments.stream),
        workspace_(memory_),
        cells_(function_.value_count()) {}

  void run() {
    for (const lower::Step& step : program_.lowered().steps) perform(step);
    std::vector<Workspace::Delivery> deliveries;
    for (const Value* result : function_.body().yields)
      deliveries.emplace_back(buffer(result), home(deliveries.size()));
    workspace_.deliver(std::move(deliveries));
  }

 private:
  struct Cell {
    Scalar scalar{};
    Buffer<std::byte> buffer;
  };

  Scalar scalar(const Value* value) const {
    return value->constant ? *value->constant : cells_[value->id].scalar;
  }
  std::int64_t integer(const Value* value) const { return scalar(value).integer; }
  Buffer<std::byte>& buffer(const Value* array) { return cells_[array->id].buffer; }
  std::byte* home(std::optional<int> result) const {
    return result ? static_cast<std::byte*>(arguments_.results[*result]) : nullptr;
  }

  /// The shape, and then the bytes of an element.
  Workspace::Extents extents_of(const Value* array) const {
    Workspace::Extents extents = {size_of(array->type)};
    for (const Value* extent : array->shape) extents.add(integer(extent));
    return extents;
  }

  std::int64_t product_of(const ir::Values& factors) const {
    Shape shape;
    for (const Value* factor : factors) shape.push_back(integer(factor));
    return element_count(shape);
  }

  /// A kernel's earlier fault may be the cause of this one, so it comes first.
  [[noreturn]] void fail(const ir::Site& site, std::int64_t first, std::int64_t second) {
    launches_.flush();
    if (!device_.is_capturing(arguments_.stream))
      check_for_fault(executable_, arguments_.fault, arguments_.stream);
    throw SourceError(site.describe(first, second));
  }

  void perform(const lower::Step& step) {
    std::visit([&](const auto& action) { perform(action); }, step.action);
  }

  /// Stops early at an exit. Either way, it lets go of the buffers that the steps introduced.
  void perform(const lower::Steps& steps) {
    for (const lower::Step& step : steps) {
      if (!is_leaving_loop_) perform(step);
    }
    for (const lower::Step& step : steps) {
      if (const auto* allocation = std::get_if<lower::Allocate>(&step.action))
        buffer(allocation->array).release();
      if (const auto* declaration = std::get_if<lower::Declare>(&step.action)) {
        for (const Value* value : declaration->values) buffer(value).release();
      }
    }
  }

  void perform(const lower::Compute& step) {
    const Op& op = *step.op;
    if (op.kind == OpKind::size) {
      cells_[op.result()->id].scalar.integer = arguments_.sizes[op.number];
    } else if (op.kind == OpKind::parameter) {
      const DeviceArguments::Parameter& given = arguments_.parameters[op.number];
      cells_[op.result()->id].scalar = given.scalar;
      if (op.result()->is_array) {
        buffer(op.result()) =
            Workspace::borrow(static_cast<const std::byte*>(given.array), extents_of(op.result()));
      }
    } else if (op.kind == OpKind::assertion) {
      const Value* first = op.operands[op.operands.size() > 1 ? 1 : 0];
      if (integer(op.operands[0]) == 0)
        fail(function_.sites[op.site - 1], integer(first), integer(op.operands.back()));
    } else if (op.kind == OpKind::primitive) {
      std::array<Scalar, 3> operands{};
      for (std::size_t at = 0; at < op.operands.size(); ++at)
        operands[at] = scalar(op.operands[at]);
      cells_[op.result()->id].scalar =
          ir::evaluate(op.primitive, operand_type(op), op.result()->type, operands.data());
    } else {
      std::vector<Scalar> operands;
      for (const Value* operand : op.operands) operands.push_back(scalar(operand));
      cells_[op.result()->id].scalar = ir::evaluate(op, operands);
      if (op.site != 0 && integer(op.result()) == 0)
        fail(function_.sites[op.site - 1], operands[0].integer, operands[1].integer);
    }
  }

  void perform(const lower::Fetch& step) {
    const Value* value = step.op->result();
    const std::byte* source = buffer(step.op->operands[0]).data();
    Fault record{};
    if (arguments_.fault == nullptr) {
      memory_.download(&record.fetched, source, size_of(value->type));
    } else {
      memory_.copy(&arguments_.fault->fetched, source, size_of(value->type));
      memory_.download(&record, arguments_.fault, sizeof record);
      throw_if_found(program_, record);
    }
    cells_[value->id].scalar = load_scalar(value->type, &record.fetched);
  }

  void perform(const lower::Allocate& step) {
    buffer(step.array) =
        workspace_.allocate(extents_of(step.array), home(step.where.home), step.where.is_managed);
  }

  void perform(const lower::MakeWritable& step) {
    workspace_.make_writable(buffer(step.array), home(step.where.home), step.where.is_managed);
  }

  void perform(const lower::Declare& /*step*/) {}

  void perform(const lower::Assign& step) {
    for (const Value* value : step.from) in_transit_.push_back({scalar(value), buffer(value)});
    for (std::size_t at = 0; at < in_transit_.size(); ++at)
      cells_[step.to[at]->id] = std::move(in_transit_[at]);
    in_transit_.clear();
  }

  void perform(const lower::Release& step) { buffer(step.array).release(); }

  void perform(const lower::Branch& step) {
    perform(integer(step.condition) != 0 ? step.if_true : step.if_false);
  }

  void perform(const lower::Loop& step) {
    const Value* index = step.index;
    launches_.enter_loop();
    for (std::int64_t at = index != nullptr ? integer(index->range.start) : 0;
         !is_leaving_loop_ && (index == nullptr || at < integer(index->range.end)); ++at) {
      if (index != nullptr) cells_[index->id].scalar.integer = at;
      perform(step.body);
      launches_.end_iteration();
    }
    launches_.leave_loop();
    is_leaving_loop_ = false;
  }

  void perform(const lower::Exit& /*step*/) { is_leaving_loop_ = true; }

  /// Nothing if there is no work.
  std::optional<LaunchShape> shape_of(const lower::Kernel& kernel) const {
    LaunchShape shape{.shared_bytes = static_cast<std::uint32_t>(kernel.dynamic_shared_bytes)};
    std::ranges::copy(kernel.block, shape.block);
    for (std::size_t at = 0; at < kernel.grid.size(); ++at) {
      const lower::GridDimension& dimension = kernel.grid[at];
      const ir::Wide length =
          ir::Wide{integer(dimension.range.end)} - integer(dimension.range.start);
      if (length <= 0 && !dimension.is_folded) return std::nullopt;
      const ir::Wide blocks =
          dimension.fixed > 0 ? dimension.fixed : (length + dimension.tile - 1) / dimension.tile;
      if (at == 0 && blocks > dimension.most)
        throw Error(Error::Kind::program, "a launch needs more than 2^31 - 1 blocks");
      shape.grid[at] = static_cast<std::uint32_t>(std::min<ir::Wide>(blocks, dimension.most));
    }
    return shape;
  }

  std::uint64_t bits_of(const lower::Argument& argument) {
    const Value* value = argument.value;
    std::uint64_t bits = 0;
    switch (argument.kind) {
      case lower::Argument::Kind::scalar:
        store_scalar(argument.parameter->type, scalar(value), &bits);
        return bits;
      case lower::Argument::Kind::array:
        return reinterpret_cast<std::uintptr_t>(buffer(value).data());
      case lower::Argument::Kind::fault_record:
        return reinterpret_cast<std::uintptr_t>(arguments_.fault);
      case lower::Argument::Kind::texture: break;
    }
    TextureRequest request{.data = buffer(value).data(),
                           .type = value->type,
                           .rank = value->rank(),
                           .filter = argument.filter};
    for (int axis = 0; axis < request.rank; ++axis)
      request.pitch = request.extents[axis] = integer(value->shape[axis]);
    return device_.bind_texture(request, arguments_.stream);
  }

  void perform(const lower::Launch& step) {
    const lower::Kernel& kernel = program_.lowered().kernels[step.kernel];
    const std::optional<LaunchShape> shape = shape_of(kernel);
    if (!shape) return;
    for (const plan::Requirement& requirement : kernel.plan->requirements) {
      if (product_of(requirement.factors) > requirement.most)
        fail(requirement.site, product_of(requirement.factors), 0);
    }
    const auto is_texture = [](const lower::Argument& argument) {
      return argument.kind == lower::Argument::Kind::texture;
    };
    const bool has_textures = std::ranges::any_of(kernel.arguments, is_texture);
    if (!has_textures && kernel.constants.empty()) return launches_.add(call_of(step, *shape));

    // Textures and constants serve only the next launch, so it cannot be held back.
    launches_.flush();
    const std::unique_ptr<ConstantLease> lease = fill_constants(kernel);
    launches_.sender().launch(call_of(step, *shape));
    if (has_textures) device_.release_textures(arguments_.stream);
  }

  std::unique_ptr<ConstantLease> fill_constants(const lower::Kernel& kernel) {
    if (kernel.constants.empty()) return nullptr;
    std::unique_ptr<ConstantLease> lease = executable_.module().lease_constants(arguments_.stream);
    for (const auto& [array, symbol] : kernel.constants) {
      lease->fill(program_.cuda().constant_names.at(symbol.get()), buffer(array).data(),
                  product_of(array->shape) * size_of(array->type));
    }
    return lease;
  }

  /// Valid until this thread's next launch.
  const KernelCall& call_of(const lower::Launch& step, const LaunchShape& shape) {
    thread_local KernelCall call;  // Kept, so that a launch allocates nothing.
    const Executable::LoadedKernel& loaded = executable_.kernel(step.kernel);
    call.kernel = loaded.kernel;
    call.label = loaded.label.c_str();
    call.shape = shape;
    call.arguments.clear();
    for (const lower::Argument& argument : program_.lowered().kernels[step.kernel].arguments)
      call.arguments.push_back(bits_of(argument));
    return call;
  }

  const Executable& executable_;
  const CompiledProgram& program_;
  const ir::Function& function_;
  Device& device_;
  const DeviceArguments& arguments_;
  LaunchQueue<DeviceSender> launches_;
  DeviceMemory memory_;
  Workspace workspace_;
  std::vector<Cell> cells_;
  std::vector<Cell> in_transit_;
  bool is_leaving_loop_ = false;
};

}  // namespace

bool are_all_aligned(const DeviceArguments& arguments) {
  const auto is_aligned = [](const void* data) {
    return reinterpret_cast<std::uintptr_t>(data) % 16 == 0;
  };
  return std::ranges::all_of(arguments.results, is_aligned) &&
         std::ranges::all_of(arguments.parameters, is_aligned, &DeviceArguments::Parameter::array);
}

void execute(const Executable& executable, const DeviceArguments& arguments) {
  const std::optional<Location>& wait = executable.first_wait();
  if (wait && executable.device().is_capturing(arguments.stream)) {
    throw SourceError(render(
        {*wait, "a graph cannot capture this call, because the host must wait for this value"}));
  }
  const ProfilerRange range(executable.device(), executable.label().c_str());
  Executor(executable, arguments).run();
}

void check_for_fault(const Executable& executable, const Fault* record, Stream stream) {
  if (record == nullptr) return;
  Fault fault{};
  executable.device().download(&fault, record, sizeof fault, stream);
  throw_if_found(executable.program(), fault);
}

}  // namespace heddle
