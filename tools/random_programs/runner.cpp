// What tools/fuzz and the GPU tests need beyond the `heddle` command.
//
// `heddle-fuzz batch FOLDER...` runs a command in each folder, all in one process, so that the
// driver, its context and NVRTC start only once. A folder's file `command` has one word a line.
// Its files `stdout`, `stderr` and `status` get what `heddle` would print and end with.
//
// `heddle-fuzz serve` does the same for each folder that a line of its input names, and answers
// each with a line `status N`.
//
// `heddle-fuzz emit ...` takes the arguments of `heddle emit`, and prints the plan that `heddle
// run` makes for those sizes. That one knows that arrays are aligned, and serves a range of long
// sizes.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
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

/// Sends a standard stream to a file for a while.
class Redirection {
 public:
  Redirection(int stream, const char* path) : stream_(stream), saved_(dup(stream)) {
    const int file = creat(path, S_IRUSR | S_IWUSR);
    if (file < 0 || saved_ < 0)
      throw Error(Error::Kind::usage, std::string("cannot write ") + path);
    dup2(file, stream_);
    close(file);
  }
  Redirection(const Redirection&) = delete;
  Redirection& operator=(const Redirection&) = delete;
  ~Redirection() {
    std::fflush(nullptr);
    dup2(saved_, stream_);
    close(saved_);
  }

 private:
  int stream_;
  int saved_;
};

int run_in(const std::filesystem::path& folder) {
  std::filesystem::current_path(folder);
  std::vector<std::string> words;
  std::ifstream file("command");
  for (std::string word; std::getline(file, word);) words.push_back(word);
  if (words.empty()) throw Error(Error::Kind::usage, "a folder has no 'command'");
  std::vector<const char*> arguments;
  arguments.reserve(words.size());
  for (const std::string& word : words) arguments.push_back(word.c_str());

  const Redirection output(STDOUT_FILENO, "stdout");
  const Redirection errors(STDERR_FILENO, "stderr");
  const int status =
      heddle::cli::run_command_line(static_cast<int>(arguments.size()), arguments.data());
  std::ofstream("status") << status;
  return status;
}

void run_batch(std::span<char*> folders) {
  const std::filesystem::path start = std::filesystem::current_path();
  for (const char* folder : folders) run_in(start / folder);
}

void serve() {
  for (std::string folder; std::getline(std::cin, folder);) {
    const int status = run_in(folder);
    std::cout << "status " << status << '\n' << std::flush;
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
  const std::string_view mode = argc > 1 ? argv[1] : "";
  return heddle::cli::exit_status_of([&] {
    if (mode == "batch") return run_batch(std::span(argv, argc).subspan(2));
    mode == "serve" ? serve() : print_plan(argc, argv);
  });
}
