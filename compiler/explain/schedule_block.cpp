// Not every choice of the planner's can be named in a schedule. So that the printed one gives the
// same file all the same, a line stays only if compiling with it does.

#include "explain/schedule_block.hpp"

#include <algorithm>
#include <optional>
#include <ranges>

#include "explain/schedule_lines.hpp"
#include "heddle/error.hpp"
#include "ir/hoist.hpp"
#include "sema/schedules.hpp"
#include "syntax/parse.hpp"

namespace heddle::explain {
namespace {

/// Compiles the program again, as `--schedule` would with a file of the given lines.
class Replanner {
 public:
  Replanner(const sema::Modules& modules, const plan::Plan& plan)
      : modules_(modules), plan_(plan), checked_(sema::check(modules, known_warnings_)) {}

  /// Nothing if a line is refused.
  std::optional<std::string> cuda_under(const Lines& lines) const {
    const SourceFile file("schedule", to_text(lines, plan_.function.name));
    try {
      Diagnostics diagnostics;
      sema::Schedules schedules(modules_, checked_, diagnostics);
      schedules.add_override(syntax::parse(file, diagnostics));
      const ir::Function function = sema::translate(checked_, schedules, entry(), diagnostics);
      diagnostics.throw_if_errors();
      return CompiledProgram(ir::hoist_repeated_work(function), plan_.specialization, plan_.target)
          .cuda()
          .text;
    } catch (const SourceError&) {
      return std::nullopt;
    }
  }

 private:
  const sema::FunctionInfo& entry() const {
    return **std::ranges::find(checked_.functions, plan_.function.name,
                               [](const sema::FunctionInfo* f) { return f->syntax->name.text; });
  }

  const sema::Modules& modules_;
  const plan::Plan& plan_;
  Diagnostics known_warnings_;
  sema::Checked checked_;
};

Lines merged(Lines lines, const Lines& more) {
  for (const Line& line : more) merge(lines, line);
  return lines;
}

/// `lines`, with as many of the candidates as leave the generated file as it is.
Lines with_harmless(Lines lines, const Lines& candidates, const Replanner& replanner,
                    const std::string& cuda) {
  if (Lines all = merged(lines, candidates); replanner.cuda_under(all) == cuda) return all;
  for (const Line& candidate : candidates) {
    if (Lines next = merged(lines, {candidate}); replanner.cuda_under(next) == cuda)
      lines = std::move(next);
  }
  return lines;
}

}  // namespace

void add_schedule(const CompiledProgram& compiled, const sema::Modules& modules,
                  const std::vector<std::unique_ptr<SourceFile>>& overrides, Report& report) {
  Lines lines;
  for (const auto& file : overrides | std::views::reverse) {
    Diagnostics known_warnings;
    merge_weaker(lines, lines_of(syntax::parse(*file, known_warnings)));
  }

  // The program's own lines hold whether or not they are repeated.
  Lines in_program = lines_of(modules.main().syntax);
  std::erase_if(in_program, [&](const Line& line) { return line.function != report.entry; });
  Lines candidates = lines;
  merge_weaker(candidates, in_program);
  std::ranges::copy(lines_of(compiled.plan()), std::back_inserter(candidates));

  const Replanner replanner(modules, compiled.plan());
  const std::optional<std::string> cuda =
      lines.empty() ? compiled.cuda().text : replanner.cuda_under(lines);
  if (cuda) lines = with_harmless(std::move(lines), candidates, replanner, *cuda);
  report.schedule = to_text(lines, report.entry);
  report.schedule_is_exact = cuda == compiled.cuda().text;
}

}  // namespace heddle::explain
