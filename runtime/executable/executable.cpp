#include "heddle/executable.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <new>

#include "files/scalar_text.hpp"
#include "heddle/error.hpp"
#include "values/arguments.hpp"
#include "values/names.hpp"
#include "values/outputs.hpp"
#include "values/sizes.hpp"

namespace heddle {
namespace {

constexpr const char* kOptionsHelp = R"(
Options:
  -o, --output NAME=PATH  Write a result to a file; PATH alone will do for an only result
  --size NAME=N           Give a size that no value's shape gives
  --seed N                The seed of random (default: 0)
  --json                  Print one JSON object
  -h, --help              Print this and exit

A VALUE is one of:
  a file       .npy, .csv, .tsv, .png, .pgm or .ppm
  a number     or true or false; it fills an array
  a list       such as '[[1, 2], [3, 4]]'
  random       floats in [0, 1), integers in [0, 256)

It runs on the first GPU in CUDA_VISIBLE_DEVICES. Exit status: 0 success; 1 a fault
in the program or its input; 2 wrong usage; 3 a device or internal failure.
)";

struct Request {
  ArgumentTexts arguments;
  std::vector<std::string> result_files;
  bool json = false;
  bool help = false;
};

[[noreturn]] void fail_usage(const std::string& what) {
  throw Error(Error::Kind::usage, what + "; see --help");
}

std::uint64_t parse_seed(const std::string& text) {
  const std::optional<Scalar> seed = parse_scalar(DType::u64, text);
  if (!seed) fail_usage(fmt::format("--seed: {} is not a {}", text, describe_range(DType::u64)));
  return seed->integer;
}

Request parse_command_line(int argc, char** argv) {
  constexpr int kValue = 1;
  constexpr std::array<option, 6> kOptions = {{{"output", required_argument, nullptr, 'o'},
                                               {"size", required_argument, nullptr, 'n'},
                                               {"seed", required_argument, nullptr, 's'},
                                               {"json", no_argument, nullptr, 'j'},
                                               {"help", no_argument, nullptr, 'h'},
                                               {}}};
  Request request;
  while (true) {
    const std::string word = optind < argc ? argv[optind] : "";
    // "-" keeps the values in their place, and ":" keeps getopt from printing.
    switch (getopt_long(argc, argv, "-:o:h", kOptions.data(), nullptr)) {
      case kValue: request.arguments.values.emplace_back(optarg); break;
      case 'o': request.result_files.emplace_back(optarg); break;
      case 'n': request.arguments.sizes.emplace_back(optarg); break;
      case 's': request.arguments.seed = parse_seed(optarg); break;
      case 'j': request.json = true; break;
      case 'h': request.help = true; break;
      case ':': fail_usage(fmt::format("'{}' needs a value", word));
      case -1:
        request.arguments.values.insert(request.arguments.values.end(), argv + optind, argv + argc);
        return request;
      default: fail_usage(fmt::format("'{}' is not an option", word));
    }
  }
}

void print_ports(const char* heading, const std::vector<Port>& ports) {
  if (!ports.empty()) fmt::print("\n{}:\n", heading);
  for (const Port& port : ports) {
    const std::string type =
        port.filtered ? fmt::format("{}[?]", name_of(port.type)) : declared_type(port);
    const std::string usual =
        port.default_value ? " = " + format_scalar(port.type, *port.default_value) : "";
    fmt::print("  {}: {}{}\n", port.name, type, usual);
  }
}

void print_help(const BuiltProgram& program, const std::string& command) {
  fmt::print("Runs the Heddle function '{}' on a GPU.\nUsage: {} [OPTIONS] [NAME=VALUE...]\n",
             program.signature.name, command);
  print_ports("Parameters", program.signature.parameters);
  print_ports("Results", program.signature.results);
  if (!program.fixed_sizes.empty()) fmt::print("\nFixed sizes:\n");
  for (const auto& [name, value] : program.fixed_sizes) fmt::print("  {} = {}\n", name, value);
  fmt::print("{}", kOptionsHelp);
}

void add_fixed_sizes(const BuiltProgram& program, std::vector<std::string>& texts) {
  const std::map<std::string, std::int64_t> given = parse_sizes(program.signature, texts);
  for (const auto& [name, value] : program.fixed_sizes) {
    const auto repeated = given.find(name);
    if (repeated == given.end()) {
      texts.push_back(fmt::format("{}={}", name, value));
    } else if (repeated->second != value) {
      throw Error(Error::Kind::usage,
                  fmt::format("the size '{}' was fixed at {} when this was built", name, value));
    }
  }
}

void run(const BuiltProgram& program, Request request) {
  add_fixed_sizes(program, request.arguments.sizes);
  const Arguments arguments = bind_arguments(program.signature, request.arguments);
  const Outputs outputs(program.signature, arguments.sizes, request.result_files);
  for (const std::string& note : arguments.notes) fmt::print(stderr, "note: {}\n", note);

  const std::vector<HostArray> results =
      call_built_program(program, *program.open_device(), arguments.values, arguments.sizes);
  fmt::print("{}", request.json ? outputs.to_json(results) : outputs.to_text(results));
  outputs.save(results);
}

int report(Error::Kind kind, const std::string& text) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s%s", text.c_str(), text.ends_with('\n') ? "" : "\n");
  return static_cast<int>(kind);
}

}  // namespace

int run_executable(const BuiltProgram& program, int argc, char** argv) {
  const std::string command =
      argc > 0 ? std::filesystem::path(argv[0]).filename().string() : program.signature.name;
  const std::string prefix = command + ": error: ";
  try {
    const Request request = parse_command_line(argc, argv);
    request.help ? print_help(program, command) : run(program, request);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return 0;
    return report(Error::Kind::device,
                  prefix + "cannot write to standard output: " + std::strerror(errno));
  } catch (const SourceError& error) {
    return report(error.kind(), error.what());
  } catch (const Error& error) {
    return report(error.kind(), prefix + error.what());
  } catch (const std::bad_alloc&) {
    return report(Error::Kind::device, prefix + "out of host memory");
  } catch (const std::exception& error) {
    return report(Error::Kind::device, prefix + error.what());
  }
}

}  // namespace heddle
