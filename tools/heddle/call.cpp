#include "call.hpp"

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "ir/walk.hpp"
#include "values/compare.hpp"

namespace heddle::cli {
namespace {

/// The interpreter keeps all of a factor's bits, where `math tf32` lets tensor cores keep 11.
double least_tolerance_of(const Program& program) {
  constexpr double kTf32Tolerance = 5e-3;
  const auto rounds = [](const ir::Op& op) { return op.math.is_tf32; };
  return ir::contains(program.function().body(), rounds) ? kTf32Tolerance : 0;
}

}  // namespace

Program load_program(const Options& options) {
  Program program = Program::from_file(options.file, options.source);
  fmt::print(stderr, "{}", program.warnings());
  return program;
}

Call::Call(const Options& options)
    : program(load_program(options)),
      arguments(bind_arguments(program.signature(), options.arguments)),
      outputs(program.signature(), arguments.sizes, options.result_files) {
  for (const std::string& note : arguments.notes) fmt::print(stderr, "heddle: note: {}\n", note);
}

std::vector<HostArray> Call::interpret() const {
  return program.interpret(arguments.values, arguments.sizes);
}

void verify(const Call& call, const std::vector<HostArray>& results, const Options& options) {
  const std::vector<HostArray> expected = call.interpret();
  const std::vector<Port>& ports = call.program.signature().results;
  const double least_tolerance = least_tolerance_of(call.program);
  bool all_agree = true;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const Comparison comparison = compare(ports[i].name, results[i], expected[i], least_tolerance);
    fmt::print(options.json ? stderr : stdout, "verify: {}\n", comparison.report);
    all_agree = all_agree && comparison.agrees;
  }
  if (!all_agree) throw Error(Error::Kind::device, "the results differ from the interpreter's");
}

}  // namespace heddle::cli
