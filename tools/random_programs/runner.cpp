// What tools/fuzz needs beyond the `heddle` command.
//
// `heddle-fuzz batch FOLDER...` runs a command in each folder, all in one process, so that the
// driver, its context and NVRTC start only once. A folder's file `command` has one word a line.
// Its file `exit` gets the status that `heddle` would end with, and then its message.
//
// `heddle-fuzz emit ...` takes the arguments of `heddle emit`, and prints the plan that `heddle
// run` makes for those sizes. That one knows that arrays are aligned, and serves a range of long
// sizes.

#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commands.hpp"
#include "device_choice.hpp"
#include "heddle/error.hpp"
#include "jit/compiled_program.hpp"
#include "values/sizes.hpp"

namespace {

using heddle::Error;

std::vector<std::string> read_command() {
  std::vector<std::string> words;
  std::ifstream file("command");
  for (std::string word; std::getline(file, word);) words.push_back(word);
  if (words.empty()) throw Error(Error::Kind::usage, "a folder has no 'command'");
  return words;
}

struct Exit {
  int status = 0;
  std::string message;
};

template <class Action>
Exit attempt(const Action& action) {
  try {
    action();
    return {};
  } catch (const heddle::SourceError& error) {
    return {static_cast<int>(error.kind()), error.what()};
  } catch (const Error& error) {
    return {static_cast<int>(error.kind()), std::string("heddle: error: ") + error.what()};
  } catch (const std::exception& error) {
    return {static_cast<int>(Error::Kind::device), std::string("heddle: error: ") + error.what()};
  }
}

void run_command_file() {
  const std::vector<std::string> words = read_command();
  std::vector<const char*> arguments;
  arguments.reserve(words.size());
  for (const std::string& word : words) arguments.push_back(word.c_str());
  heddle::cli::Options options;
  const auto command = heddle::cli::parse_command_line(static_cast<int>(arguments.size()),
                                                       arguments.data(), options);
  if (command) command(options);
}

void run_batch(std::span<char*> folders) {
  const std::filesystem::path start = std::filesystem::current_path();
  for (const char* folder : folders) {
    std::filesystem::current_path(start / folder);
    const Exit exit = attempt(run_command_file);
    std::ofstream("exit") << exit.status << '\n' << exit.message;
  }
}

void print_plan(int argc, char** argv) {
  heddle::cli::Options options;
  if (!heddle::cli::parse_command_line(argc, argv, options)) return;
  const heddle::Program program = heddle::cli::load_program(options);
  const auto given = heddle::parse_sizes(program.signature(), options.arguments.sizes);
  heddle::Sizes sizes;
  for (const std::string& name : program.signature().sizes) {
    if (!given.contains(name)) throw Error(Error::Kind::usage, "no --size gives '" + name + "'");
    sizes.push_back(given.at(name));
  }
  const heddle::CompiledProgram compiled(program.function(),
                                         heddle::plan::sizes_like(program.function(), sizes),
                                         heddle::cli::choose_target(options.architecture));
  std::fputs(to_string(compiled.plan()).c_str(), stdout);
}

}  // namespace

int main(int argc, char** argv) {
  const bool is_batch = argc > 1 && std::string_view(argv[1]) == "batch";
  const Exit exit = attempt(
      [&] { is_batch ? run_batch(std::span(argv, argc).subspan(2)) : print_plan(argc, argv); });
  if (exit.status != 0) std::fprintf(stderr, "%s\n", exit.message.c_str());
  return exit.status;
}
