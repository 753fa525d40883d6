#include "call.hpp"

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "values/compare.hpp"

namespace heddle::cli {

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
  bool all_agree = true;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const Comparison comparison = compare(ports[i].name, results[i], expected[i]);
    fmt::print(options.json ? stderr : stdout, "verify: {}\n", comparison.report);
    all_agree = all_agree && comparison.agrees;
  }
  if (!all_agree) throw Error(Error::Kind::device, "the results differ from the interpreter's");
}

}  // namespace heddle::cli
