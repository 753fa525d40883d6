// Captures a call on the caller's stream in a CUDA graph, and replays it on new data.

#include <iostream>
#include <vector>

#include "device_floats.hpp"
#include "energy.h"

int main() try {
  constexpr std::size_t kLength = 1000;
  const DeviceFloats x = allocate_floats(kLength);
  const DeviceFloats total = allocate_floats(1);
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  hd::energy({x.get(), kLength}, total.get(), stream);
  check_cuda(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t replay = nullptr;
  check_cuda(cudaGraphInstantiate(&replay, graph));

  std::cout << "energies =";
  for (const float level : {1.0f, 2.0f, 3.0f}) {
    const std::vector<float> signal(kLength, level);
    float energy = 0;
    check_cuda(cudaMemcpyAsync(x.get(), signal.data(), kLength * sizeof(float), cudaMemcpyDefault,
                               stream));
    check_cuda(cudaGraphLaunch(replay, stream));
    check_cuda(cudaMemcpyAsync(&energy, total.get(), sizeof energy, cudaMemcpyDefault, stream));
    check_cuda(cudaStreamSynchronize(stream));
    std::cout << ' ' << energy;
  }
  std::cout << '\n';

  check_cuda(cudaGraphExecDestroy(replay));
  check_cuda(cudaGraphDestroy(graph));
  check_cuda(cudaStreamDestroy(stream));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
