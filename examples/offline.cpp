// Calls a function that was compiled ahead of time. It needs no part of Heddle when it runs.

#include <iostream>
#include <vector>

#include "device_floats.hpp"
#include "smooth.h"

int main() try {
  std::vector<float> signal = {8, 0, 32, 0, 8};
  const std::size_t n = signal.size();
  const DeviceFloats x = allocate_floats(n);
  check_cuda(cudaMemcpy(x.get(), signal.data(), n * sizeof(float), cudaMemcpyDefault));

  hd::smooth({x.get(), n}, {x.get(), n});  // A result may overlap a parameter.

  check_cuda(cudaMemcpy(signal.data(), x.get(), n * sizeof(float), cudaMemcpyDefault));
  std::cout << "smooth =";
  for (const float value : signal) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
