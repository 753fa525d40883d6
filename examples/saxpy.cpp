// Calls a Heddle function on std::vectors. Heddle moves them to the GPU and back.

#include <heddle/jit.hpp>
#include <iostream>
#include <vector>

int main() try {
  const auto saxpy = heddle::jit("fn saxpy(a: f32, x: f32[n], y: f32[n]) = a * x + y;");

  const std::vector<float> x = {1, 2, 3};
  const std::vector<float> y = {10, 20, 30};
  std::vector<float> z(3);
  saxpy(2.0F, x, y, z);

  std::cout << "z = " << z[0] << ' ' << z[1] << ' ' << z[2] << '\n';
} catch (const heddle::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
