// A wrong shape is refused before the GPU is needed, and the message shows what was compiled.

#include <array>
#include <heddle/error.hpp>
#include <iostream>

#include "tile.h"

int main() try {
  std::array<int, 3> x{};
  std::array<int, 3> y{};
  hd::tile({x.data(), x.size()}, {y.data(), y.size()});
  return 1;
} catch (const heddle::Error& error) {
  std::cout << error.what() << '\n';
}
