#include "heddle/jit.hpp"

#include <new>

#include "api/device_call.hpp"

namespace heddle {
namespace {

SourceOptions source_options(const JitOptions& options) {
  return {options.entry, options.import_folders, options.schedules, options.placements,
          options.definitions};
}

std::vector<HostArray> copy_parameters(const Signature& signature, const api::Binding& binding) {
  std::vector<HostArray> copies;
  for (std::size_t at = 0; at < binding.parameters.size(); ++at) {
    const api::Argument& argument = binding.parameters[at];
    HostArray& copy = copies.emplace_back(signature.parameters[at].type, argument.shape);
    if (argument.shape.empty()) {
      copy.set(0, binding.scalars[at]);
    } else {
      api::rows_of(argument).pack_into(copy.data());
    }
  }
  return copies;
}

void call_on_interpreter(const Program& program, const api::Binding& binding) {
  auto output = binding.outputs.begin();
  for (const HostArray& result :
       program.interpret(copy_parameters(program.signature(), binding), binding.sizes)) {
    const api::Output& elements = *output++;
    if (!elements.is_filtered()) {
      api::rows_of(*elements.argument).unpack_from(result.data());
      continue;
    }
    elements.rows_for_kept(result.count()).unpack_from(result.data());
    if (const api::Argument* count = (output++)->argument)
      store_scalar(DType::i64, {.integer = result.count()}, count->data);
  }
}

}  // namespace

Function::Function(std::shared_ptr<VariantCache> variants, Target target)
    : variants_(std::move(variants)), backend_(&api::Backend::of(target)) {}

Function Function::on(Stream stream) const {
  Function function = *this;
  function.stream_ = stream;
  return function;
}

Function Function::on(Target target) const { return Function(variants_, target).on(stream_); }

const Signature& Function::signature() const { return variants_->program().signature(); }

Target Function::target() const { return backend_->target(); }

const std::string& Function::warnings() const { return variants_->program().warnings(); }

std::size_t Function::variant_count() const { return variants_->count(); }

void Function::call(std::span<const api::Argument> arguments) const {
  const Program& program = variants_->program();
  try {
    const api::Binding binding = api::bind_arguments(program.signature(), arguments, *backend_);
    if (backend_->device() == nullptr) {
      call_on_interpreter(program, binding);
    } else {
      api::call_on_device(*variants_, *backend_, binding, stream_);
    }
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::device,
                "out of host memory in a call of '" + program.signature().name + "'");
  }
}

Function jit(std::string_view source, const JitOptions& options) {
  try {
    return {std::make_shared<VariantCache>(
                Program::from_text("<source>", source, source_options(options)), options),
            options.target};
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::device, "out of host memory while checking the source");
  }
}

Function jit_file(const std::filesystem::path& path, const JitOptions& options) {
  try {
    return {
        std::make_shared<VariantCache>(Program::from_file(path, source_options(options)), options),
        options.target};
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::device, "out of host memory while checking '" + path.string() + "'");
  }
}

}  // namespace heddle
