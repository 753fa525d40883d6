#include <array>
#include <cstdlib>
#include <span>
#include <thread>

#include "jit_fixture.hpp"

namespace heddle::test {
namespace {

constexpr const char* kSaxpy = "fn saxpy(a: f32, x: f32[n], y: f32[n]) = a * x + y;";
constexpr const char* kTranspose = "fn f(a: f32[h, w]) -> (t: f32[w, h]) { t[j, i] = a[i, j]; }";
constexpr const char* kGather =
    "fn f(x: f32[n], at: i32[m]) -> (y: f32[m]) {\n y[i] = x[at[i]];\n}";

/// Small enough for a test to run out of. The simulator reads it once, when it is first used.
[[maybe_unused]] const int kSetSimulatorMemory = setenv("HEDDLE_SIM_MEMORY", "8000000", 1);

using Calls = JitTest;
using KernelCalls = JitTest;
INSTANTIATE_TEST_SUITE_P(On, Calls, testing::Values("cpu", "sim", "gpu"), name_of_target);
INSTANTIATE_TEST_SUITE_P(On, KernelCalls, testing::Values("sim", "gpu"), name_of_target);

TEST_P(Calls, TakeVectorsSpansAndEveryKindOfArray) {
  const Function saxpy = compile(kSaxpy);
  const std::array<float, 3> y = {10, 20, 30};
  Floats z(3);
  saxpy(2, Floats{1, 2, 3}, y, std::span(z));
  EXPECT_EQ(z, (Floats{12, 24, 36}));

  for (const Memory memory : {Memory::host, Memory::pinned, Memory::device, Memory::managed}) {
    Array<float> out({3}, memory, target());
    EXPECT_EQ(out.to_vector(), Floats(3, 0));
    saxpy(3.0F, array_of({1, 2, 3}, memory), y, out);
    EXPECT_EQ(out.to_vector(), (Floats{13, 26, 39}));
  }
}

TEST_P(Calls, RunAFileOnTheCallersPointerAndStream) {
  const Function blur = jit_file(HEDDLE_EXAMPLES "/imaging/blur.hd").on(target());
  const std::size_t height = 2;
  const int width = 3;
  Array<float> image = array_of({1, 2, 3, 4, 5, 6});
  const Floats next_twice = {0, 0, 0, 0, 0, 2, 0, 0, 0};
  Array<float> out({height, width}, Memory::device, target());
  blur.on(thread_stream())(view(image.data(), {height, width}), next_twice, out);
  EXPECT_EQ(out.to_vector(thread_stream()), (Floats{20, 24, 24, 20, 24, 24}));
}

TEST_P(Calls, TakeSizesScalarResultsAndEmptyArrays) {
  const Function total = compile("fn f(x: f32[n], k: size) = sum(x[i] for i < n) + f32(k);");
  float sum = 0;
  total(Floats{1, 2, 3}, 10, sum);
  EXPECT_EQ(sum, 16);
  Array<float> on_device({}, Memory::device, target());
  total(Floats{}, 7, on_device);
  EXPECT_EQ(on_device.to_vector(), Floats{7});
  EXPECT_ERROR("the size 'k' is -1", total(Floats{}, -1, sum));
}

TEST_P(Calls, TakeMisalignedViewsAfterAlignedOnes) {
  const Function saxpy = compile(kSaxpy);
  constexpr int kCount = 8192;
  Array<float> x = array_of(counting(kCount + 4));
  for (const int offset : {0, 1, 2}) {
    Array<float> z = array_of(Floats(kCount + 4, -1));
    saxpy(1, view(x.data() + offset, {kCount}), Floats(kCount, 5),
          view(z.data() + offset, {kCount}));
    Floats expected(kCount + 4, -1);
    for (int i = offset; i < offset + kCount; ++i) expected[i] = i + 5;
    EXPECT_EQ(z.to_vector(), expected);
  }
  EXPECT_EQ(saxpy.variant_count(), GetParam() == "cpu" ? 0 : 2);
}

TEST_P(Calls, LeaveThePaddingOfPitchedViewsAlone) {
  const Function transpose = compile(kTranspose);
  const Floats a = {1, 2, 3, -7, 4, 5, 6, -7};
  const Floats expected = {1, 4, -1, 2, 5, -1, 3, 6, -1};
  Floats t(9, -1);
  Array<float> device_a = array_of(a);
  Array<float> device_t = array_of(t);

  transpose(host_view(a.data(), {2, 3}, 16), host_view(t.data(), {3, 2}, 12));
  EXPECT_EQ(t, expected);
  transpose(view(device_a.data(), {2, 3}, 16), view(device_t.data(), {3, 2}, 12));
  EXPECT_EQ(device_t.to_vector(), expected);
}

TEST_P(KernelCalls, ScatterIntoBytesWithoutTouchingThoseAroundTheView) {
  const Function count =
      compile("fn f(at: i32[m]) -> (y: u8[5]) { y = 255; y[at[i]] += u8(1) for i < m; }");
  Array<std::uint8_t> bytes = array_of(std::vector<std::uint8_t>(8, 77));
  count(std::vector<int>{4, 0, 4, 4}, device_view(bytes.data() + 1, {5}));
  EXPECT_EQ(bytes.to_vector(), (std::vector<std::uint8_t>{77, 0, 255, 255, 255, 2, 77, 77}));
}

TEST_P(Calls, GiveTheOutOfPlaceAnswerInPlace) {
  const Function reverse = compile("fn f(x: f32[n]) -> (y: f32[n]) { y[i] = x[n - 1 - i]; }");
  constexpr int kCount = 20'000;
  Floats x = counting(kCount + 4);
  Array<float> device_x = array_of(x);
  Floats expected = x;
  for (int i = 0; i < kCount; ++i) expected[i + 4] = kCount - 1 - i;

  reverse(std::span(x).first(kCount), std::span(x).last(kCount));
  EXPECT_EQ(x, expected);
  reverse(view(device_x.data(), {kCount}), view(device_x.data() + 4, {kCount}));
  EXPECT_EQ(device_x.to_vector(), expected);
}

TEST_P(Calls, DeliverFilteredResults) {
  const Function keep =
      compile("fn f(x: f32[n]) -> (kept: f32[?]) { kept = [x[i] for i < n if x[i] > 2]; }");
  const Floats x = {5, 1, 4, 2, 3};
  Floats kept;
  keep(x, kept);
  EXPECT_EQ(kept, (Floats{5, 4, 3}));

  Floats room(5);
  std::int64_t count = 0;
  keep(x, std::span(room), count);
  room.resize(count);
  EXPECT_EQ(room, kept);

  Array<float> device_room({5}, Memory::device, target());
  Array<std::int64_t> device_count({}, Memory::device, target());
  keep(x, device_room, device_count);
  room = device_room.to_vector();
  room.resize(device_count.to_vector()[0]);
  EXPECT_EQ(room, kept);

  EXPECT_ERROR("and its count", keep(x, device_room));
  EXPECT_ERROR("an std::int64_t", keep(x, device_room, room));
  EXPECT_ERROR("the size 'n' is 5", keep(x, std::span(kept), count));
}

TEST_P(Calls, ThrowFaultsAndThenWork) {
  const Function gather = compile(kGather);
  Floats y(2);
  EXPECT_ERROR("<source>:2:", gather(Floats{5, 6, 7}, std::vector{0, 3}, y));
  gather(Floats{5, 6, 7}, std::vector{2, 0}, y);
  EXPECT_EQ(y, (Floats{7, 5}));
}

TEST_P(KernelCalls, LeaveTheFaultsOfAsynchronousCallsToTheNextWait) {
  const Function gather = compile(kGather).on(thread_stream());
  const Array<float> x = array_of({5, 6, 7});
  const Array<int> bad = array_of<int>({0, 3});
  const Array<int> good = array_of<int>({2, 0});
  Array<float> y({2}, Memory::device, target());

  gather(x, bad, y);
  gather(x, good, y);
  check(nullptr, target());
  std::thread([this] { EXPECT_NO_THROW(check(thread_stream(), target())); }).join();
  EXPECT_ERROR("<source>:2:", check(thread_stream(), target()));
  check(thread_stream(), target());

  gather(x, bad, y);
  EXPECT_ERROR("<source>:2:", y.to_vector(thread_stream()));

  gather(x, bad, y);
  Floats z(3);
  EXPECT_ERROR("<source>:2:", compile(kSaxpy).on(thread_stream())(1, x, x, z));

  gather(x, good, y);
  EXPECT_EQ(y.to_vector(thread_stream()), (Floats{7, 5}));
}

TEST_P(KernelCalls, ShareAHandfulOfVariantsAmongAThousandLengths) {
  const Function saxpy = compile(kSaxpy);
  for (std::size_t count = 0; count < 5000; count += 5) {
    Floats z(count);
    saxpy(1, counting(count), Floats(count, 1), z);
    ASSERT_EQ(z, counting(count, 1));
  }
  EXPECT_LE(saxpy.variant_count(), 5);
}

TEST_P(Calls, ComeFromSeveralThreadsWithTheirOwnStreamsAndConstants) {
  const Function weigh = compile(R"(
    fn f(x: f32[n], weights: f32[2]) -> (y: f32[n]) { y[i] = x[i] * weights[0] + weights[1]; }
    schedule f { place weights constant; })")
                             .on(thread_stream());
  const auto work = [&](float weight) {
    const Array<float> weights = array_of({weight, 1});
    const Array<float> x = array_of(Floats(500, 2));
    Array<float> y({500}, Memory::device, target());
    check(nullptr, target());
    for (int round = 0; round < 50; ++round) {
      weigh(x, weights, y);
      ASSERT_EQ(y.to_vector(thread_stream()), Floats(500, 2 * weight + 1));
    }
  };
  {
    std::vector<std::jthread> threads;
    for (const float weight : {3, 4, 5, 6}) threads.emplace_back(work, weight);
  }
  EXPECT_LE(weigh.variant_count(), 1);
}

TEST_P(KernelCalls, FromEightThreadsAllCountAndLeaveNoMemoryBehind) {
  constexpr int kCalls = 300;
  const Function add =
      compile("fn f(x: f32[n], y: f32[n], at: i32[n]) -> (z: f32[n]) { z[i] = x[i] + y[at[i]]; }")
          .on(thread_stream());
  const auto work = [&](float step) {
    Array<float> total = array_of({0, 0});
    const Array<float> steps = array_of({step, 1});
    const Array<int> swapped = array_of<int>({1, 0});
    check(nullptr, target());
    for (int call = 0; call < kCalls; ++call) add(total, steps, swapped, total);
    EXPECT_EQ(total.to_vector(thread_stream()), (Floats{kCalls, kCalls * step}));
  };
  {
    std::vector<std::jthread> threads;
    for (const float step : counting(8)) threads.emplace_back(work, step);
  }
  if (GetParam() != "sim") return;
  EXPECT_NO_THROW(Array<char>({8'000'000}, Memory::device, target()));
}

TEST_P(KernelCalls, MoveHostDataThroughManagedAndPinnedMemory) {
  for (const char* space : {"managed", "pinned"}) {
    const Function transpose =
        jit(kTranspose, {.target = target(), .placements = {{"a", space}, {"t", space}}});
    const Floats a = {1, 2, 3, 4, 5, 6};
    Floats t(6);
    transpose(host_view(a.data(), {2, 3}), host_view(t.data(), {3, 2}));
    EXPECT_EQ(t, (Floats{1, 4, 2, 5, 3, 6}));
  }
}

TEST(Memory, RunsOutWithAnErrorAndComesBack) {
  const Function saxpy = jit(kSaxpy, {.target = Target::simulator()});
  Floats large(900'000);  // Two fit, and three do not.
  EXPECT_ERROR("3600000 bytes wanted, 800000 bytes free", saxpy(1, large, large, large));
  Floats z(3);
  saxpy(1, counting(3), counting(3), z);
  EXPECT_EQ(z, (Floats{0, 2, 4}));
  EXPECT_NO_THROW(Array<char>({8'000'000}, Memory::device, Target::simulator()));
}

TEST(Memory, IsManagedWhereTheScheduleSaysSo) {
  const Function saxpy =
      jit(kSaxpy, {.target = Target::simulator(), .placements = {{"x", "managed"}}});
  Floats too_large(2'100'000);
  EXPECT_ERROR("managed", saxpy(1, too_large, too_large, too_large));
}

TEST(Memory, IsNotCopiedOnTheDevice) {
  const Function saxpy = jit(kSaxpy, {.target = Target::simulator()});
  const Array<float> x({3}, Memory::device, Target::simulator());
  Array<float> z({3}, Memory::device, Target::simulator());
  const Array<char> all_the_rest({8'000'000 - 24}, Memory::device, Target::simulator());
  EXPECT_NO_THROW(saxpy(1, x, x, z));
}

TEST(Arguments, AreCheckedForCountTypeRankAndShape) {
  const Function saxpy = jit(kSaxpy, {.target = Target::cpu()});
  const Floats x(4);
  Floats z(4);
  EXPECT_ERROR("but the call has 3 arguments", saxpy(1, x, x));
  EXPECT_ERROR("but the call has 5 arguments", saxpy(1, x, x, z, z));
  EXPECT_ERROR("'y' is declared f32[n], but its argument holds f64",
               saxpy(1, x, std::vector<double>(4), z));
  EXPECT_ERROR("'x' is declared f32[n], but its value is a scalar", saxpy(1, 1.0F, x, z));
  EXPECT_ERROR("has shape [2, 2]", saxpy(1, x, x, host_view(z.data(), {2, 2})));
  EXPECT_ERROR("is 4 in 'x' (shape [4]), but 3 in 'y'", saxpy(1, x, Floats(3), z));
  EXPECT_ERROR("but 3 in", saxpy(1, x, x, std::span(z).first(3)));
  EXPECT_ERROR("neither const nor a temporary", saxpy(1, x, x, x));
  EXPECT_ERROR("neither const nor a temporary", saxpy(1, x, x, Floats(4)));
  EXPECT_ERROR("1e+300", saxpy(1e300, x, x, z));
  EXPECT_ERROR("null pointer", saxpy(1, x, host_view<float>(nullptr, {4}), z));
  EXPECT_ERROR("negative extent", saxpy(1, host_view(x.data(), {-4}), x, z));
  EXPECT_ERROR("but a pitch of 8", saxpy(1, host_view(x.data(), {4}, 8), x, z));
  EXPECT_ERROR("'x' lives on the simulator, but the call runs on the interpreter",
               saxpy(1, Array<float>({4}, Memory::device, Target::simulator()), x, z));
  EXPECT_ERROR("of 16 bytes from 12", Array<float>({4}, Memory::host).copy_from(Floats(3)));
}

TEST(Arguments, MayInterleaveButNotOverlapAsResults) {
  const Function both =
      jit("fn f(a: f32[h, w]) -> (p: f32[h, w], q: f32[h, w]) { p = a + 1; q = a + 2; }",
          {.target = Target::cpu()});
  const Floats zeros(4);
  const auto a = host_view(zeros.data(), {2, 2});
  Floats image(8);
  const auto from_column = [&](int column) { return host_view(&image[column], {2, 2}, 16); };
  both(a, from_column(0), from_column(2));
  EXPECT_EQ(image, (Floats{1, 1, 2, 2, 1, 1, 2, 2}));
  EXPECT_ERROR("'q' overlaps the result 'p'", both(a, from_column(0), from_column(1)));
}

TEST(Sources, AreCheckedAtOnce) {
  EXPECT_ERROR("<source>:1:16: error:", jit("fn f(x: f32) = y;"));
  EXPECT_ERROR("absent.hd", jit_file("absent.hd"));
  float y = 0;
  jit("fn f(x: f32) = x + 1; fn g(x: f32) = x + 2;", {.entry = "g"})(1, y);
  EXPECT_EQ(y, 3);
}

TEST(Targets, NeverFallBackFromADemandedGpu) {
  EXPECT_THROW(jit(kSaxpy, {.target = Target::gpu(1000)}), Error);
  EXPECT_EQ(jit(kSaxpy).on(Target::simulator()).target().kind, Target::Kind::simulator);
}

}  // namespace
}  // namespace heddle::test
