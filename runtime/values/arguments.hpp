#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "heddle/host_array.hpp"
#include "heddle/signature.hpp"

namespace heddle {

/// What a command line says about a call.
struct ArgumentTexts {
  std::vector<std::string> values;  ///< Each NAME=VALUE.
  std::vector<std::string> sizes;   ///< Each NAME=N.
  std::uint64_t seed = 0;
};

struct Arguments {
  std::vector<HostArray> values;  ///< One for each parameter, with its type and shape.
  Sizes sizes;
  std::vector<std::string> notes;  ///< Conversions that the user should hear of.
};

/// A wrong or missing name is a usage Error, and a value that does not suit is a program Error.
Arguments bind_arguments(const Signature& signature, const ArgumentTexts& texts);

}  // namespace heddle
