#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>
#include <new>
#include <string>

#include "commands.hpp"
#include "heddle/error.hpp"

namespace heddle::cli {
namespace {

int report(Error::Kind kind, const char* prefix, const std::string& text) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s%s%s", prefix, text.c_str(), text.ends_with('\n') ? "" : "\n");
  return static_cast<int>(kind);
}

void finish_standard_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw Error(Error::Kind::device,
              std::string("cannot write to standard output: ") + std::strerror(errno));
}

}  // namespace

int exit_status_of(const std::function<void()>& action) {
  constexpr const char* kPrefix = "heddle: error: ";
  try {
    action();
    finish_standard_output();
    return 0;
  } catch (const SourceError& error) {
    return report(error.kind(), "", error.what());
  } catch (const Error& error) {
    return report(error.kind(), kPrefix, error.what());
  } catch (const std::bad_alloc&) {
    return report(Error::Kind::device, kPrefix, "out of host memory");
  } catch (const std::exception& error) {
    return report(Error::Kind::device, kPrefix, error.what());
  } catch (...) {
    return report(Error::Kind::device, kPrefix, "an unknown internal failure");
  }
}

int run_command_line(int argc, const char* const* argv) {
  return exit_status_of([&] {
    Options options;
    if (const auto command = parse_command_line(argc, argv, options)) command(options);
  });
}

}  // namespace heddle::cli
