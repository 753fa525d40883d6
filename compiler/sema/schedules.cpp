// Checks what can be checked of a schedule without a plan: its words and its names.

#include "sema/schedules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace heddle::sema {
namespace {

using ir::LaunchOption;
using ir::Space;

/// Leaves room for a caller's lines to win over its callees', however deep the calls go.
constexpr int kPriorityOfAFile = 1 << 16;

std::vector<std::string> split_at_dots(const std::string& text) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, '.')) parts.emplace_back(part.begin(), part.end());
  return parts;
}

/// The enumerator up to `last` that is spelt `word`.
template <class Enum>
Enum parse_word(const std::string& word, Location location, Enum last, std::string_view what) {
  std::vector<std::string> known;
  for (int at = 0; at <= static_cast<int>(last); ++at) {
    known.emplace_back(ir::name_of(static_cast<Enum>(at)));
    if (known.back() == word) return static_cast<Enum>(at);
  }
  throw Diagnostic{location, fmt::format("unknown {} '{}'", what, word),
                   fmt::format("choose from {}", fmt::join(known, ", "))};
}

Space parse_space(const syntax::ScheduleOption& option) {
  std::string word = option.name.text;
  for (const auto& argument : option.arguments)
    word += fmt::format("({})", argument.value->location.text());
  return parse_word(word, option.name.location, Space::pinned, "memory space");
}

void check_placement(Space space, const Symbol& subject, Location location) {
  const std::string& name = subject.name.text;
  if (subject.types.size() != 1 || subject.types[0].rank == 0) {
    throw Diagnostic{location, fmt::format("'{}' is not an array, so it has no placement", name)};
  }
  const bool is_written = subject.kind == Symbol::Kind::result || subject.kind == Symbol::Kind::var;
  const bool is_read_only =
      space == Space::constant || space == Space::texture || space == Space::filtered_texture;
  if (is_written && is_read_only) {
    throw Diagnostic{location,
                     fmt::format("'{}' is written, but kernels can only read {} memory", name,
                                 space == Space::constant ? "constant" : "texture"),
                     "place it 'global' or 'shared', or read it through a 'let'"};
  }
}

ir::Math parse_math(const syntax::ScheduleOption& option) {
  const auto& [word, location] = option.name;
  if ((word != "fast" && word != "tf32") || !option.arguments.empty()) {
    throw Diagnostic{location, "unknown math mode", "write 'math fast;' or 'math tf32;'"};
  }
  return {.is_fast = word == "fast", .is_tf32 = word == "tf32"};
}

LaunchOption parse_launch_option(const syntax::ScheduleOption& option) {
  const auto& [word, location] = option.name;
  const LaunchOption kind = parse_word(word, location, LaunchOption::steps, "launch option");
  const bool takes_numbers = kind != LaunchOption::flat;
  if (option.arguments.empty() == takes_numbers) {
    throw Diagnostic{location,
                     fmt::format("'{}' takes {}", word, takes_numbers ? "numbers" : "no numbers"),
                     fmt::format("write '{}{}'", word, takes_numbers ? "(4)" : "")};
  }
  if (kind == LaunchOption::steps && (option.arguments.size() > 1 || option.arguments[0].label))
    throw Diagnostic{location, "'steps' takes one number", "write 'steps(4)'"};
  return kind;
}

/// Whether `module` or one of its imports defines this name.
bool is_visible(const syntax::Identifier& name, const Module& module) {
  const auto is_home = [&](const Module* other) { return &other->source == name.location.file; };
  return is_home(&module) || std::ranges::any_of(module.imports, is_home);
}

}  // namespace

Schedules::Schedules(const Modules& modules, const Checked& checked, Diagnostics& diagnostics)
    : modules_(modules), checked_(checked), diagnostics_(diagnostics) {
  for (const auto& module : modules.all()) {
    for (const syntax::Schedule& schedule : module->syntax.schedules) add(schedule, *module);
  }
}

void Schedules::add_override(const syntax::File& file) {
  priority_ += kPriorityOfAFile;
  for (const syntax::Schedule& schedule : file.schedules) add(schedule, modules_.main());
  const auto refuse = [&](Location location) {
    diagnostics_.error(location, "a schedule file holds only 'schedule' blocks");
  };
  for (const syntax::Function& function : file.functions) refuse(function.name.location);
  for (const syntax::Constant& constant : file.constants) refuse(constant.name.location);
  for (const syntax::Import& import : file.imports) refuse(import.location);
}

const FunctionSchedule& Schedules::of(const FunctionInfo& function) const {
  static const FunctionSchedule kNone;
  const auto found = schedules_.find(&function);
  return found == schedules_.end() ? kNone : found->second;
}

void Schedules::add(const syntax::Schedule& schedule, const Module& module) {
  std::vector<std::string> known;
  for (const FunctionInfo& function : checked_.all_functions) {
    const syntax::Identifier& name = function.syntax->name;
    if (!is_visible(name, module)) continue;
    known.push_back(name.text);
    if (name.text != schedule.function.text) continue;
    for (const syntax::Directive& line : schedule.directives) {
      try {
        if (function.is_valid) add(line, function, module);
      } catch (Diagnostic& refusal) {
        diagnostics_.add(std::move(refusal));
      }
    }
    return;
  }
  if (module.may_lack_names) return;
  diagnostics_.error(schedule.function.location,
                     fmt::format("unknown function '{}'", schedule.function.text),
                     suggest(schedule.function.text, known));
}

void Schedules::add(const syntax::Directive& line, const FunctionInfo& function,
                    const Module& module) {
  FunctionSchedule& schedule = schedules_[&function];
  if (line.verb.text == "math") {
    for (const syntax::ScheduleOption& option : line.options)
      schedule.math = schedule.math | parse_math(option);
    return;
  }

  Instruction instruction{split_at_dots(line.subject.text),
                          {line.subject.text, line.subject.location, priority_}};
  const Symbol& subject = find_subject(line.subject, instruction.path, function);
  for (const syntax::ScheduleOption& option : line.options) {
    const auto& [word, location] = option.name;
    if (line.verb.text == "place") {
      instruction.directive.spaces.push_back(parse_space(option));
      check_placement(instruction.directive.spaces.back(), subject, location);
      continue;
    }
    const LaunchOption kind = parse_launch_option(option);
    if (!instruction.directive.launch.emplace(kind, launch_numbers(option, module)).second) {
      throw Diagnostic{location, fmt::format("'{}' is given twice", word)};
    }
  }
  schedule.instructions.push_back(std::move(instruction));
}

const Symbol& Schedules::find_subject(const syntax::Identifier& subject,
                                      const std::vector<std::string>& path,
                                      const FunctionInfo& function) const {
  const FunctionInfo* owner = &function;
  for (const std::string& step : path | std::views::take(path.size() - 1)) {
    const auto callee = std::ranges::find(
        owner->callees, step, [](const FunctionInfo* f) { return f->syntax->name.text; });
    if (callee == owner->callees.end()) {
      throw Diagnostic{subject.location,
                       fmt::format("'{}' does not call '{}'", owner->syntax->name.text, step)};
    }
    owner = *callee;
  }
  std::vector<std::string> known;
  for (const Symbol* symbol : owner->variables) {
    if (symbol->name.text == path.back()) return *symbol;
    known.push_back(symbol->name.text);
  }
  const std::string nearest = suggest(path.back(), known);
  throw Diagnostic{
      subject.location,
      fmt::format("'{}' has no value called '{}'", owner->syntax->name.text, path.back()),
      nearest.empty() ? fmt::format("it has {}", fmt::join(known, ", ")) : nearest};
}

ir::LaunchNumbers Schedules::launch_numbers(const syntax::ScheduleOption& option,
                                            const Module& module) const {
  ir::LaunchNumbers launch{.location = option.name.location};
  for (const auto& [label, value] : option.arguments) {
    launch.numbers.push_back(number_of(*value, module));
    if (!label) continue;
    if (std::ranges::count(launch.indices, label->text) > 0) {
      throw Diagnostic{label->location, fmt::format("'{}' is given twice", label->text)};
    }
    launch.indices.push_back(label->text);
  }
  if (!launch.indices.empty() && launch.indices.size() != launch.numbers.size()) {
    throw Diagnostic{option.name.location, "give all numbers by position, or all by index name"};
  }
  return launch;
}

std::int64_t Schedules::number_of(const syntax::Expr& expr, const Module& module) const {
  std::optional<Literal> literal;
  if (const auto* number = expr.as<syntax::IntegerLiteral>()) literal = {.integer = number->value};
  for (const Symbol& symbol : checked_.all_symbols) {
    const auto* name = expr.as<syntax::Name>();
    if (name == nullptr || literal) break;
    if (symbol.kind == Symbol::Kind::constant && symbol.name.text == name->text &&
        symbol.types.size() == 1 && is_visible(symbol.name, module)) {
      literal = symbol.types[0].literal;
    }
  }
  if (!literal || literal->is_real || literal->integer < 1 ||
      !ir::Interval::exactly(literal->integer).fits(DType::i32)) {
    throw Diagnostic{expr.location,
                     "expected a whole number from 1 to 2147483647, or a constant that is one"};
  }
  return static_cast<std::int64_t>(literal->integer);
}

}  // namespace heddle::sema
