#pragma once

#include <string>

namespace heddle::toolchain {

struct Compiled {
  std::string image;  ///< A CUBIN, a shared object, or PTX text with no trailing null.
  std::string log;    ///< The compiler's warnings. Empty for clean code.
};

}  // namespace heddle::toolchain
