#include "jit/executable.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace heddle {
namespace {

std::string label_of(const std::string& name, const Location& location) {
  if (location.file == nullptr) return name;
  const std::filesystem::path file = location.file->name();
  return fmt::format("{} ({}:{})", name, file.filename().string(), location.line());
}

const lower::Fetch* first_fetch(const lower::Steps& steps) {
  for (const lower::Step& step : steps) {
    const auto* found = std::get_if<lower::Fetch>(&step.action);
    if (const auto* loop = std::get_if<lower::Loop>(&step.action)) found = first_fetch(loop->body);
    if (const auto* branch = std::get_if<lower::Branch>(&step.action)) {
      found = first_fetch(branch->if_true);
      if (found == nullptr) found = first_fetch(branch->if_false);
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

}  // namespace

Executable::Executable(CompiledProgram program, Device& device)
    : program_(std::move(program)), device_(device), module_(program_.load(device)) {
  const ir::Function& function = program_.plan().function;
  const lower::Lowered& lowered = program_.lowered();
  label_ = label_of(function.name, function.location);
  for (std::size_t at = 0; at < lowered.kernels.size(); ++at) {
    const std::string& name = program_.cuda().kernel_names[at];
    kernels_.push_back(
        {&module_->kernel(name), label_of(name, lowered.kernels[at].plan->op->location)});
  }
  if (const lower::Fetch* fetch = first_fetch(lowered.steps))
    first_wait_ = fetch->op->location.file != nullptr ? fetch->op->location : function.location;
}

}  // namespace heddle
