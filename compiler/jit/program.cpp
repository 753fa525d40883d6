// The front half of the pipeline: from text to IR.

#include "jit/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "heddle/error.hpp"
#include "interpret/interpret.hpp"
#include "ir/evaluate.hpp"
#include "ir/hoist.hpp"
#include "jit/program_state.hpp"
#include "sema/schedules.hpp"
#include "support/large_stack.hpp"
#include "syntax/parse.hpp"

namespace heddle {
namespace {

using Functions = std::vector<const sema::FunctionInfo*>;

std::vector<std::string> names_of(const Functions& functions) {
  std::vector<std::string> names;
  for (const sema::FunctionInfo* function : functions) names.push_back(function->syntax->name.text);
  return names;
}

const sema::FunctionInfo& choose_entry(const sema::Checked& checked, const std::string& file,
                                       const std::string& wanted) {
  if (checked.functions.empty())
    throw Error(Error::Kind::program, fmt::format("'{}' has no function", file));
  if (wanted.empty()) {
    if (checked.entry_points.size() == 1) return *checked.entry_points[0];
    const Functions& choices =
        checked.entry_points.empty() ? checked.functions : checked.entry_points;
    throw Error(Error::Kind::usage,
                fmt::format("'{}' has several entry points: {}; choose one with --entry", file,
                            fmt::join(names_of(choices), ", ")));
  }
  for (const sema::FunctionInfo* function : checked.functions) {
    if (function->syntax->name.text == wanted) return *function;
  }
  throw Error(Error::Kind::usage, fmt::format("'{}' has no function '{}'; it has {}", file, wanted,
                                              fmt::join(names_of(checked.functions), ", ")));
}

/// Reports the errors in shapes that the valid entry points have.
void check_entry_points(const sema::Checked& checked, const sema::Schedules& schedules,
                        Diagnostics& diagnostics) {
  for (const sema::FunctionInfo* entry : checked.entry_points) {
    if (entry->is_valid) sema::translate(checked, schedules, *entry, diagnostics);
  }
}

/// The schedules from outside the source, each of which wins over those before it.
std::vector<std::unique_ptr<SourceFile>> read_overrides(const SourceOptions& options,
                                                        const std::string& entry) {
  std::vector<std::unique_ptr<SourceFile>> files;
  for (const std::filesystem::path& path : options.schedules) {
    files.push_back(std::make_unique<SourceFile>(path.string(), sema::read_source(path)));
  }
  if (options.placements.empty()) return files;
  std::string text = fmt::format("schedule {} {{\n", entry);
  for (const auto& [array, spaces] : options.placements)
    text += fmt::format("  place {} {};\n", array, spaces);
  files.push_back(std::make_unique<SourceFile>("--place", text + "}\n"));
  return files;
}

Scalar evaluate_size(const ir::Value* value, const Sizes& sizes,
                     std::map<const ir::Value*, Scalar>& known) {
  if (value->constant) return *value->constant;
  if (const auto found = known.find(value); found != known.end()) return found->second;
  const ir::Op& op = *value->op;
  if (op.kind == ir::OpKind::size) return {.integer = sizes[op.number]};
  std::vector<Scalar> operands;
  for (const ir::Value* operand : op.operands)
    operands.push_back(evaluate_size(operand, sizes, known));
  return known[value] = ir::evaluate(op, operands);
}

Port port_of(const std::string& name, const ir::Value& value) {
  Port port{.name = name, .type = value.type};
  for (const ir::Value* extent : value.shape) {
    const auto evaluate = [extent](const Sizes& sizes) {
      std::map<const ir::Value*, Scalar> known;
      return evaluate_size(extent, sizes, known).integer;
    };
    const bool is_bare = extent->op != nullptr && extent->op->kind == ir::OpKind::size;
    port.shape.push_back({ir::describe(extent),
                          is_bare ? std::optional(extent->op->number) : std::nullopt, evaluate});
  }
  return port;
}

Signature signature_of(const ir::Function& function) {
  Signature signature{.name = function.name, .sizes = function.sizes};
  for (const ir::Parameter& parameter : function.parameters) {
    signature.parameters.push_back(
        {.name = parameter.name, .type = DType::i64, .size = parameter.size});
  }
  for (const ir::Op* op : function.body().ops) {
    if (op->kind != ir::OpKind::parameter) continue;
    signature.parameters[op->number] = port_of(function.parameters[op->number].name, *op->result());
  }
  for (std::size_t at = 0; at < function.parameters.size(); ++at) {
    signature.parameters[at].default_value = function.parameters[at].default_value;
  }
  auto yield = function.body().yields.begin();
  for (const ir::Result& result : function.results) {
    signature.results.push_back(port_of(result.name, **yield));
    signature.results.back().filtered = result.is_filtered;
    yield += result.is_filtered ? 2 : 1;
  }
  return signature;
}

}  // namespace

std::string check_file(const std::filesystem::path& path, const SourceOptions& options) {
  if (!options.entry.empty() || !options.schedules.empty() || !options.placements.empty())
    return Program::from_file(path, options).warnings();
  std::string warnings;
  run_on_large_stack([&] {
    Diagnostics diagnostics;
    const sema::Modules modules(path.string(), sema::read_source(path), options.import_folders,
                                options.definitions, diagnostics);
    const sema::Checked checked = sema::check(modules, diagnostics);
    check_entry_points(checked, sema::Schedules(modules, checked, diagnostics), diagnostics);
    diagnostics.throw_if_errors();
    warnings = diagnostics.text();
  });
  return warnings;
}

Program Program::from_file(const std::filesystem::path& path, const SourceOptions& options) {
  return from_text(path.string(), sema::read_source(path), options);
}

Program Program::from_text(const std::string& name, std::string_view text,
                           const SourceOptions& options) {
  std::shared_ptr<State> state;
  run_on_large_stack([&] {
    Diagnostics diagnostics;
    auto modules = std::make_unique<sema::Modules>(name, text, options.import_folders,
                                                   options.definitions, diagnostics);
    const sema::Checked checked = sema::check(*modules, diagnostics);
    sema::Schedules schedules(*modules, checked, diagnostics);
    if (diagnostics.error_count() > 0) check_entry_points(checked, schedules, diagnostics);
    diagnostics.throw_if_errors();

    const sema::FunctionInfo& entry = choose_entry(checked, name, options.entry);
    auto overrides = read_overrides(options, entry.syntax->name.text);
    for (const auto& file : overrides) schedules.add_override(syntax::parse(*file, diagnostics));
    const ir::Function translated = sema::translate(checked, schedules, entry, diagnostics);
    diagnostics.throw_if_errors();
    ir::verify(translated, "translation");
    state = std::make_shared<State>(
        State{std::move(modules), std::move(overrides), ir::hoist_repeated_work(translated)});
    state->signature = signature_of(state->function);
    state->warnings = diagnostics.text();
  });
  return Program(state);
}

const Signature& Program::signature() const { return state_->signature; }

const ir::Function& Program::function() const { return state_->function; }

const std::string& Program::warnings() const { return state_->warnings; }

std::vector<std::filesystem::path> Program::files() const {
  std::vector<std::filesystem::path> files;
  for (const auto& module : state_->modules->all()) {
    if (!module->is_built_in) files.emplace_back(module->source.name());
  }
  for (const auto& schedule : state_->schedule_files) files.emplace_back(schedule->name());
  for (const auto& header : state_->modules->header_files()) files.push_back(header);
  std::erase(files, "--place");
  return files;
}

std::vector<HostArray> Program::interpret(const std::vector<HostArray>& arguments,
                                          const Sizes& sizes) const {
  std::vector<HostArray> results;
  run_on_large_stack([&] { results = heddle::interpret(state_->function, arguments, sizes); });
  return results;
}

}  // namespace heddle
