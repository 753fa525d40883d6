#include "tune/builder.hpp"

#include <fmt/core.h>

#include <ranges>

#include "sema/module.hpp"
#include "syntax/parse.hpp"
#include "toolchain/host_compiler.hpp"
#include "toolchain/nvrtc.hpp"

namespace heddle::tune {
namespace {

explain::Lines parse_lines(const std::string& text) {
  const SourceFile file("schedule", text);
  Diagnostics known_warnings;
  return explain::lines_of(syntax::parse(file, known_warnings));
}

/// What the placements and the schedule files amount to.
explain::Lines lines_given(const SourceOptions& source, const std::string& entry) {
  std::string placements;
  for (const auto& [array, spaces] : source.placements)
    placements += fmt::format("place {} {};\n", array, spaces);
  explain::Lines lines = parse_lines(fmt::format("schedule {} {{\n{}}}\n", entry, placements));
  for (const std::filesystem::path& file : source.schedules | std::views::reverse)
    explain::merge_weaker(lines, parse_lines(sema::read_source(file)));
  return lines;
}

}  // namespace

Builder::Builder(std::filesystem::path file, SourceOptions source, const Device& device,
                 Sizes sizes, ResidentOptions options)
    : file_(std::move(file)),
      source_(std::move(source)),
      device_(device),
      sizes_(std::move(sizes)),
      options_(options),
      entry_(Program::from_file(file_, source_).signature().name),
      given_(lines_given(source_, entry_)) {
  source_.schedules.clear();
  source_.placements.clear();
}

std::string Builder::schedule_of(const explain::Lines& lines) const {
  explain::Lines all = given_;
  explain::merge_weaker(all, lines);
  return explain::to_text(all, entry_);
}

Planned Builder::plan(const explain::Lines& lines) const {
  const std::string schedule = schedule_of(lines);
  SourceOptions source = source_;
  source.schedules = {folder_.path() / fmt::format("candidate{}.hd", files_written_++)};
  toolchain::write_file(source.schedules[0], schedule);
  const Program program = Program::from_file(file_, source);
  return {lines, schedule, program, compile_for_call(program, device_.limits(), sizes_, options_)};
}

void Builder::compile(const CompiledProgram& compiled) const {
  const emit::Cuda& cuda = compiled.cuda();
  if (device_.is_simulator()) {
    toolchain::compile_for_simulator(cuda.text, cuda.kernel_names);
  } else {
    toolchain::compile_for_gpu(cuda.text, device_.limits().capability, toolchain::Output::cubin,
                               options_.line_info);
  }
}

}  // namespace heddle::tune
