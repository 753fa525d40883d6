// Takes any text through parsing, checking, translation, hoisting and planning. Diagnostics are
// the only failure allowed.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "heddle/error.hpp"
#include "ir/hoist.hpp"
#include "plan/plan.hpp"
#include "sema/schedules.hpp"
#include "support/large_stack.hpp"
#include "syntax/parse.hpp"

namespace heddle {
namespace {

constexpr const char* kFileName = "fuzz.hd";
constexpr std::array kArchitectures = {"sm_75", "sm_87", "sm_90"};
constexpr std::array<std::int64_t, 7> kSizes = {0, 1, 3, 64, 1000, 4096, 3'000'000};

/// An import would read whichever file the text names.
bool has_imports(std::string_view text) {
  if (text.find("import") == std::string_view::npos) return false;
  const SourceFile source(kFileName, text);
  Diagnostics ignored;
  return !syntax::parse(source, ignored).imports.empty();
}

/// `choice` picks the target, and whether the sizes are known and what they are.
void plan_for_some_call(const ir::Function& function, std::size_t choice) {
  const auto pick = [&](const auto& options) {
    const auto picked = options[choice % options.size()];
    choice = choice / options.size();
    return picked;
  };
  const bool knows_sizes = pick(std::array{false, true});
  const DeviceLimits target = limits_of_architecture(pick(kArchitectures));
  std::vector<std::int64_t> sizes(function.sizes.size());
  for (std::int64_t& size : sizes) size = pick(kSizes);
  plan::make_plan(function,
                  knows_sizes ? plan::sizes_like(function, sizes) : plan::any_sizes(function),
                  target);
}

void compile(std::string_view text) {
  if (has_imports(text)) return;
  Diagnostics diagnostics;
  const sema::Modules modules(kFileName, text, {}, {}, diagnostics);
  const sema::Checked checked = sema::check(modules, diagnostics);
  const sema::Schedules schedules(modules, checked, diagnostics);
  for (const sema::FunctionInfo* entry : checked.entry_points) {
    if (!entry->is_valid) continue;
    const ir::Function translated = sema::translate(checked, schedules, *entry, diagnostics);
    if (diagnostics.error_count() > 0) continue;
    ir::verify(translated, "translation");
    plan_for_some_call(ir::hoist_repeated_work(translated), std::hash<std::string_view>{}(text));
  }
  diagnostics.throw_if_errors();
}

}  // namespace
}  // namespace heddle

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    heddle::run_on_large_stack(
        [&] { heddle::compile({reinterpret_cast<const char*>(data), size}); });
  } catch (const heddle::Error& error) {
    if (error.kind() != heddle::Error::Kind::program) throw;
  }
  return 0;
}
