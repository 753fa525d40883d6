// Constant, managed and pinned memory, on the simulator and on the GPU.

#include <numeric>
#include <thread>

#include "placement_fixture.hpp"
#include "throws_error.hpp"

namespace heddle::test {
namespace {

const KernelSource kSource = {
    R"(
__constant__ int weights[49];
__constant__ unsigned char y[3];

// The rounds keep a GPU busy while another stream comes for the symbols.
extern "C" __global__ void weigh(int rounds, int* out) {
  int total = 0;
  for (int i = 0; i < rounds; ++i) total += weights[i % 49];
  *out = total + y[2];
}

extern "C" __global__ void twice(int* data) { data[threadIdx.x] *= 2; }
)",
    {"weigh", "twice"}};

using Ints = std::vector<int>;
using Placements = PlacementTest<kSource>;

TEST_P(Placements, ConstantsAreFilledFromDeviceData) {
  EXPECT_EQ(module->constant("weights").bytes, 196);
  Ints weights(49);
  std::iota(weights.begin(), weights.end(), 1);
  int* out = on_device(Ints(1));
  {
    const auto lease = module->lease_constants(nullptr);
    lease->fill("weights", on_device(weights, 1), 196);
    lease->fill("y", on_device<unsigned char>({1, 2, 200}), 3);
    lease->fill("y", nullptr, 0);
    launch("weigh", shape(1, 1), nullptr, 49, out);
  }
  EXPECT_EQ(on_host(out, 1), Ints{1225 + 200});
}

TEST_P(Placements, ConstantsRefuseTooMuchAndUnknownNames) {
  const int* data = on_device(Ints(50));
  const auto lease = module->lease_constants(nullptr);
  EXPECT_TRUE(throws_error([&] { lease->fill("weights", data, 200); }, Error::Kind::program,
                           {"'weights'", "200 bytes", "196"}));
  EXPECT_TRUE(throws_error([&] { lease->fill("height", data, 4); }, Error::Kind::device,
                           {"constant 'height'"}));
}

TEST_P(Placements, StreamsWithDifferentConstantsDoNotRace) {
  constexpr int kCalls = 100;
  constexpr int kRounds = 20'000;
  const auto work = [&](const int* weights, int* out) {
    for (int call = 0; call < kCalls; ++call) {
      const auto lease = module->lease_constants(per_thread_stream());
      lease->fill("weights", weights, 196);
      std::this_thread::yield();
      launch("weigh", shape(1, 1), per_thread_stream(), kRounds, out + call);
    }
    device->wait(per_thread_stream());
  };
  int* threes = on_device(Ints(kCalls));
  int* fives = on_device(Ints(kCalls));
  {
    const std::jthread first(work, on_device(Ints(49, 3)), threes);
    const std::jthread second(work, on_device(Ints(49, 5)), fives);
  }
  EXPECT_EQ(on_host(threes, kCalls), Ints(kCalls, 3 * kRounds));
  EXPECT_EQ(on_host(fives, kCalls), Ints(kCalls, 5 * kRounds));
}

TEST_P(Placements, ManagedMemoryServesBothSides) {
  auto* managed = static_cast<int*>(device->allocate_managed(8 * sizeof(int), nullptr));
  std::iota(managed, managed + 8, 1);
  device->prefetch(managed, 8 * sizeof(int), nullptr);
  launch("twice", shape(1, 8), nullptr, managed);
  device->wait(nullptr);
  EXPECT_EQ(Ints(managed, managed + 8), (Ints{2, 4, 6, 8, 10, 12, 14, 16}));

  device->zero(managed, 2 * sizeof(int), nullptr);
  device->upload(managed + 6, Ints{-1, -2}.data(), 2 * sizeof(int), nullptr);
  device->copy(managed + 2, 8, on_device(Ints{7, 8, 9, 10}), 12, sizeof(int), 2, nullptr);
  device->copy(managed + 1, 4, managed + 7, 4, sizeof(int), 1, nullptr);
  EXPECT_EQ(on_host(managed, 8), (Ints{0, -2, 7, 8, 10, 12, -1, -2}));
  device->release_managed(managed, nullptr);
}

TEST_P(Placements, PrefetchLeavesOtherMemoryAlone) {
  const int* data = on_device(Ints{1, 2});
  device->prefetch(data, 2 * sizeof(int), nullptr);
  EXPECT_EQ(on_host(data, 2), (Ints{1, 2}));
}

TEST_P(Placements, PinnedMemoryMayBeReusedOnceUploaded) {
  auto* pinned = static_cast<int*>(device->allocate_pinned(2 * sizeof(int)));
  int* data = on_device(Ints(1));
  pinned[0] = 21;
  device->upload(data, pinned, sizeof(int), nullptr);
  pinned[0] = 0;
  launch("twice", shape(1, 1), nullptr, data);
  device->download(pinned + 1, data, sizeof(int), nullptr);
  EXPECT_EQ(pinned[1], 42);
  device->release_pinned(pinned);
}

TEST_P(Placements, NoBytesStillGiveAnAddress) {
  void* managed = device->allocate_managed(0, nullptr);
  void* pinned = device->allocate_pinned(0);
  EXPECT_NE(managed, nullptr);
  EXPECT_NE(pinned, nullptr);
  device->release_managed(managed, nullptr);
  device->release_pinned(pinned);
}

INSTANTIATE_TEST_SUITE_P(On, Placements, testing::Values("sim", "gpu"), target_name);

TEST(SimulatedPlacements, ManagedMemoryStopsAtTheFreeMemory) {
  const auto device = open_simulator_with("HEDDLE_SIM_MEMORY", "1000");
  device->allocate(300, nullptr);
  void* first = device->allocate_managed(400, nullptr);
  EXPECT_TRUE(throws_error([&] { device->allocate_managed(301, nullptr); }, Error::Kind::program,
                           {"301 bytes are wanted", "400 are in use", "700 free"}));
  EXPECT_TRUE(throws_error([&] { device->allocate_managed(SIZE_MAX, nullptr); },
                           Error::Kind::program, {"managed"}));
  EXPECT_NO_THROW(device->allocate_managed(300, nullptr));
  device->release_managed(first, nullptr);
  EXPECT_NO_THROW(device->allocate_managed(400, nullptr));
}

TEST(SimulatedPlacements, AModuleHoldsAtMost64KiBOfConstants) {
  static const KernelSource too_much = {"__constant__ char a[40000], b[30000];", {}};
  EXPECT_TRUE(throws_error([] { load(*open_simulator(), too_much); }, Error::Kind::program,
                           {"70000", "65536"}));
}

}  // namespace
}  // namespace heddle::test
