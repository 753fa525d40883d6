#include "toolchain/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <sstream>
#include <string_view>
#include <system_error>

#include "heddle/error.hpp"
#include "toolchain/files.hpp"

namespace heddle::toolchain {

namespace fs = std::filesystem;

namespace {

bool is_executable(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0;
}

[[noreturn]] void throw_cannot_run(const std::string& program, int error) {
  throw Error(Error::Kind::device,
              fmt::format("cannot run '{}': {}", program, std::generic_category().message(error)));
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

void add_inherited_settings(std::vector<std::string>& settings) {
  const auto name_of = [](std::string_view setting) {
    return setting.substr(0, setting.find('='));
  };
  for (char** inherited = environ; inherited != nullptr && *inherited != nullptr; ++inherited) {
    if (std::ranges::count(settings, name_of(*inherited), name_of) == 0)
      settings.emplace_back(*inherited);
  }
}

/// Starts the program with both of its outputs on `output`. Returns 0, or an `errno` value.
int spawn(std::vector<std::string>& command, std::vector<std::string>& settings, int output,
          pid_t& child) {
  const std::vector<char*> arguments = null_terminated(command);
  const std::vector<char*> environment = null_terminated(settings);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const int error =
      posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return text;
    text.append(buffer.data(), count);
  }
}

}  // namespace

std::optional<fs::path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? std::optional<fs::path>(name) : std::nullopt;
  }
  std::istringstream folders(environment_variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path candidate = fs::path(folder) / name;
    if (is_executable(candidate)) return candidate;
  }
  return std::nullopt;
}

ProcessResult run_process(std::vector<std::string> command, std::vector<std::string> settings) {
  add_inherited_settings(settings);
  // Close-on-exec, or another thread's child would hold the pipe open.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_cannot_run(command.front(), errno);
  const auto [read_end, write_end] = ends;

  pid_t child = 0;
  const int error = spawn(command, settings, write_end, child);
  close(write_end);
  ProcessResult result{.output = read_to_end(read_end)};
  close(read_end);
  if (error != 0) throw_cannot_run(command.front(), error);

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw_cannot_run(command.front(), errno);
  }
  if (WIFSIGNALED(status)) {
    result.output +=
        fmt::format("'{}' was ended by signal {}\n", command.front(), WTERMSIG(status));
  }
  result.succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
  return result;
}

}  // namespace heddle::toolchain
