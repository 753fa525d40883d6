// Calls generated launchers as a user's program would. TEST_NAME selects the function.
// All values are small whole numbers, so every result is exact.

#include <algorithm>
#include <exception>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#include "../on_device.hpp"
#include "generated.cu"

namespace {

template <class T>
std::vector<T> pattern(int count, int period) {
  std::vector<T> values(count);
  for (int at = 0; at < count; ++at) values[at] = static_cast<T>(at % period);
  return values;
}

#if defined(TEST_fibonacci)

void run(cudaStream_t stream) {
  constexpr int kCount = 3001;
  const std::vector<int> start = pattern<int>(kCount, 7);
  const OnDevice<int> input(start);
  std::vector<int> u = start;
  std::vector<int> old = start;
  for (int steps = 0; steps < 8; ++steps) {
    const OnDevice<int> result(std::vector<int>(kCount, -1));
    hd::fibonacci(input.data(), steps, kCount, result.data(), stream);
    expect(result.values() == u, "the result is right after " + std::to_string(steps) + " steps");
    for (int at = 0; at < kCount; ++at) old[at] += u[(at + 1) % kCount];
    u.swap(old);
  }
  expect(input.values() == start, "the parameter is unchanged");
}

#elif defined(TEST_ripple)

std::vector<int> rippled(std::vector<int> u, int steps) {
  std::vector<int> saved = u;
  for (int t = 0; t < steps; ++t) {
    std::rotate(u.begin(), u.begin() + 1, u.end());
    for (std::size_t at = 0; at < u.size(); ++at) u[at] = (u[at] + saved[at]) % 1000;
    if (t % 50 == 49) saved = u;
    u[t % u.size()] += t;
  }
  return u;
}

void run(cudaStream_t stream) {
  for (const int count : {3001, 77, 3001}) {
    const std::vector<int> start = pattern<int>(count, 7);
    const OnDevice<int> input(start);
    for (const int steps : {0, 23, 24, 25, 49, 333}) {
      const OnDevice<int> result(std::vector<int>(count, -1));
      hd::ripple(input.data(), steps, count, result.data(), stream);
      expect(result.values() == rippled(start, steps),
             "the result is right after " + std::to_string(steps) + " steps");
    }
  }
}

#elif defined(TEST_dot)

void run(cudaStream_t stream) {
  constexpr int kCount = 1000003;
  const std::vector<float> x = pattern<float>(kCount, 3);
  const std::vector<float> y = pattern<float>(kCount, 5);
  for (const int offset : {0, 1}) {
    const OnDevice<float> device_x(x);
    const OnDevice<float> device_y(y, offset);
    for (const int count : {0, 5, kCount}) {
      const OnDevice<float> total(std::vector<float>{-1});
      hd::dot(device_x.data(), device_y.data(), count, total.data(), stream);
      expect(total.values()[0] == std::inner_product(x.begin(), x.begin() + count, y.begin(), 0.0F),
             std::to_string(count) + " terms add up at offset " + std::to_string(offset));
    }
  }
}

#elif defined(TEST_pick)

void run(cudaStream_t stream) {
  const OnDevice<float> x(std::vector<float>{10, 20, 30});
  const OnDevice<float> y(std::vector<float>(5), 1);
  const OnDevice<int> bad(std::vector<int>{0, 1, 7, 2, 0});
  std::string message;
  try {
    hd::pick(x.data(), bad.data(), 3, 5, y.data(), stream);
  } catch (const heddle::Error& fault) {
    message = fault.what();
  }
  expect(message.find("error: index 7 is outside 'x', whose extent is 3") != std::string::npos,
         "the fault is named in '" + message + "'");

  const OnDevice<int> good(std::vector<int>{2, 1, 0, 0, 2});
  hd::pick(x.data(), good.data(), 3, 5, y.data(), stream);
  expect(y.values() == std::vector<float>{30, 20, 10, 10, 30}, "a call after a fault works");
}

#elif defined(TEST_smooth)

constexpr int kHeight = 301;
constexpr int kWidth = 333;

std::vector<float> smoothed(const std::vector<float>& img, const std::vector<float>& taps) {
  std::vector<float> out(img.size());
  for (int i = 0; i < kHeight; ++i) {
    for (int j = 0; j < kWidth; ++j) {
      for (int d = 0; d < static_cast<int>(taps.size()); ++d)
        out[i * kWidth + j] += taps[d] * img[i * kWidth + std::min(j + d, kWidth - 1)];
    }
  }
  return out;
}

// Two streams use the one constant array with different values, and a misaligned image.
void run(cudaStream_t stream) {
  cudaStream_t other = nullptr;
  check(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  const std::vector<float> img = pattern<float>(kHeight * kWidth, 17);
  const std::vector<float> three = {1, 2, 3};
  const std::vector<float> four = {5, -1, 0, 4};
  const OnDevice<float> input(img, 1);
  const OnDevice<float> three_taps(three);
  const OnDevice<float> four_taps(four);
  const OnDevice<float> first(img);
  const OnDevice<float> second(img);
  for (int turn = 0; turn < 20; ++turn) {
    hd::smooth(input.data(), three_taps.data(), kHeight, kWidth, 3, first.data(), stream);
    hd::smooth(input.data(), four_taps.data(), kHeight, kWidth, 4, second.data(), other);
  }
  expect(first.values() == smoothed(img, three), "the first stream saw its own taps");
  expect(second.values() == smoothed(img, four), "the second stream saw its own taps");
}

#endif

}  // namespace

int main() {
  try {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    run(stream);
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
