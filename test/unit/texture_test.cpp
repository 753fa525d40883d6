// Exact and filtered reads through textures, on the simulator and on the GPU.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <thread>

#include "placement_fixture.hpp"
#include "throws_error.hpp"
#include "toolchain/files.hpp"
#include "toolchain/process.hpp"

namespace heddle::test {
namespace {

const KernelSource kSource = {
    R"(
#include "heddle/device/texture.cuh"
using heddle::Border;
using heddle::Texture;
using namespace heddle::types;

// One block a row.
template <class T>
__device__ void read_all(Texture texture, int rank, int height, T* out) {
  const int row = blockIdx.x, x = threadIdx.x;
  out[row * blockDim.x + x] = rank == 1   ? heddle::fetch<T>(texture, x)
                              : rank == 2 ? heddle::fetch<T>(texture, row, x)
                                          : heddle::fetch<T>(texture, row / height, row % height, x);
}

template <Border Mode, class T>
__device__ float sample(Texture texture, int rank, const int* size, const float* at) {
  if (rank == 1) return heddle::sample_filtered<Mode, T>(texture, at[0], size[0]);
  if (rank == 2) return heddle::sample_filtered<Mode, T>(texture, at[0], at[1], size[0], size[1]);
  return heddle::sample_filtered<Mode, T>(texture, at[0], at[1], at[2], size[0], size[1], size[2]);
}

// `filter` counts as the host's Filter does.
template <class T>
__device__ float sample(Texture texture, int filter, int rank, const int* size, const float* at) {
  if (filter == 1) return sample<Border::clamp, T>(texture, rank, size, at);
  if (filter == 2) return sample<Border::wrap, T>(texture, rank, size, at);
  if (filter == 3) return sample<Border::mirror, T>(texture, rank, size, at);
  if (filter == 4) return sample<Border::reflect, T>(texture, rank, size, at);
  return sample<Border::zero, T>(texture, rank, size, at);
}

#define READ(name, T)                                                                       \
  extern "C" __global__ void read_##name(Texture texture, int rank, int height, T* out) {   \
    read_all(texture, rank, height, out);                                                   \
  }
#define SAMPLE(name, T)                                                                     \
  extern "C" __global__ void sample_##name(Texture texture, int filter, int rank,           \
                                           const int* size, const float* at, float* out) {  \
    out[threadIdx.x] = sample<T>(texture, filter, rank, size, at + 3 * threadIdx.x);        \
  }
READ(bool, bool) READ(i8, i8) READ(u8, u8) READ(i16, i16) READ(u16, u16) READ(i32, i32)
READ(u32, u32) READ(f16, f16) READ(bf16, bf16) READ(f32, float)
SAMPLE(bool, bool) SAMPLE(i8, i8) SAMPLE(u8, u8) SAMPLE(i16, i16) SAMPLE(u16, u16)
SAMPLE(f16, f16) SAMPLE(f32, float)

struct Textures {
  Texture handles[32];
};
extern "C" __global__ void read_each(Textures textures, int* out) {
  for (int i = 0; i < 32; ++i) out[i] = heddle::fetch<int>(textures.handles[i], 0);
}
)",
    {"read_bool", "read_i8", "read_u8", "read_i16", "read_u16", "read_i32", "read_u32", "read_f16",
     "read_bf16", "read_f32", "sample_bool", "sample_i8", "sample_u8", "sample_i16", "sample_u16",
     "sample_f16", "sample_f32", "read_each"}};

using Bytes = std::vector<unsigned char>;
using Extents = std::vector<int>;
using Position = std::array<float, 3>;

constexpr std::array kFilters = {Filter::clamp, Filter::wrap, Filter::mirror, Filter::reflect,
                                 Filter::zero};

int volume(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), 1, std::multiplies());
}

TextureRequest request_for(const void* data, DType type, const Extents& extents, int pitch,
                           Filter filter = Filter::none) {
  TextureRequest request = {data, type, static_cast<int>(extents.size()), {}, pitch, filter};
  std::ranges::copy(extents, request.extents);
  return request;
}

/// The element that an index reads, or -1 for a zero.
std::int64_t border_index(Filter filter, std::int64_t index, std::int64_t extent) {
  const auto modulo = [index](std::int64_t period) { return (index % period + period) % period; };
  if (filter == Filter::clamp) return std::clamp<std::int64_t>(index, 0, extent - 1);
  if (filter == Filter::wrap) return modulo(extent);
  if (filter == Filter::zero) return index >= 0 && index < extent ? index : -1;
  if (extent == 1) return 0;
  const std::int64_t phase = modulo(filter == Filter::mirror ? 2 * extent : 2 * extent - 2);
  if (phase < extent) return phase;
  return 2 * extent - phase - (filter == Filter::mirror ? 1 : 2);
}

/// `sample` by its definition: the weighted sum of the bordered elements around a position.
double interpolate(const std::vector<double>& values, const Extents& extents, Filter filter,
                   const Position& at) {
  double sum = 0;
  for (int corner = 0; corner < 1 << extents.size(); ++corner) {
    double weight = 1;
    std::int64_t element = 0;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const int step = corner >> axis & 1;
      const double below = std::floor(at[axis]);
      const std::int64_t index = border_index(filter, std::llround(below) + step, extents[axis]);
      weight *= index < 0 ? 0 : step == 1 ? at[axis] - below : 1 - (at[axis] - below);
      element = element * extents[axis] + std::max<std::int64_t>(index, 0);
    }
    sum += weight * values[element];
  }
  return sum;
}

/// In quarters around the array, and a few that are far out.
std::vector<Position> test_positions() {
  std::mt19937 random(1);
  std::vector<Position> positions(250);
  for (Position& position : positions) {
    for (float& x : position) x = static_cast<float>(static_cast<int>(random() % 48) - 12) / 4;
  }
  for (const float far : {-17.75F, 1000.25F, -100'000.5F, 3e9F, -1e18F}) {
    positions.push_back({far, 1, 0.5});
    positions.push_back({0.25, far, -far});
  }
  return positions;
}

class Textures : public PlacementTest<kSource> {
 protected:
  Bytes read_all(const TextureRequest& request, const Extents& extents) {
    const int height = extents.size() == 3 ? extents[1] : 1;
    const Bytes unset(static_cast<std::size_t>(volume(extents)) * size_of(request.type), 0xee);
    unsigned char* out = on_device(unset);
    launch("read_" + std::string(name_of(request.type)),
           shape(volume(extents) / extents.back(), extents.back()), nullptr,
           device->bind_texture(request, nullptr), request.rank, height, out);
    return on_host(out, unset.size());
  }

  std::vector<float> sample(const TextureRequest& request, const std::vector<Position>& at) {
    const Extents extents(request.extents, request.extents + request.rank);
    float* out = on_device(std::vector<float>(at.size(), -7));
    launch("sample_" + std::string(name_of(request.type)), shape(1, at.size()), nullptr,
           device->bind_texture(request, nullptr), static_cast<int>(request.filter), request.rank,
           on_device(extents), on_device(at), out);
    return on_host(out, at.size());
  }

  /// Random bits, among which are subnormals and NaNs.
  void expect_exact(DType type, const Extents& extents, int pitch, int offset) {
    const std::size_t size = size_of(type);
    const std::size_t rows = volume(extents) / extents.back();
    Bytes stored(rows * pitch * size);
    for (unsigned char& byte : stored) byte = random_() % (type == DType::boolean ? 2 : 256);
    Bytes expected;
    for (std::size_t row = 0; row < rows; ++row) {
      const unsigned char* start = &stored[row * pitch * size];
      expected.insert(expected.end(), start, start + extents.back() * size);
    }
    const auto request = request_for(on_device(stored, offset * size), type, extents, pitch);
    EXPECT_EQ(read_all(request, extents), expected)
        << name_of(type) << ", rank " << extents.size() << ", pitch " << pitch << ", at " << offset;
  }

  /// Whole numbers from `least` to `most`.
  void expect_interpolated(DType type, const Extents& extents, int least, int most) {
    std::vector<double> values(volume(extents));
    Bytes stored(values.size() * size_of(type));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const int value = least + static_cast<int>(random_() % (most - least + 1));
      values[i] = value;
      const Scalar scalar = is_float(type) ? Scalar{.real = values[i]} : Scalar{.integer = value};
      store_scalar(type, scalar, &stored[i * size_of(type)]);
    }
    const void* data = on_device(stored);
    const std::vector<Position> at = test_positions();
    const double tolerance = static_cast<double>(extents.size()) * (most - least) / 256;
    for (const Filter filter : kFilters) {
      const auto sampled = sample(request_for(data, type, extents, extents.back(), filter), at);
      for (std::size_t i = 0; i < at.size(); ++i) {
        ASSERT_NEAR(sampled[i], interpolate(values, extents, filter, at[i]), tolerance)
            << name_of(type) << " of " << testing::PrintToString(extents) << ", filter "
            << static_cast<int>(filter) << ", at " << testing::PrintToString(at[i]);
      }
    }
  }

 private:
  std::mt19937 random_{2};
};

TEST_P(Textures, FetchExactValuesFromAnyView) {
  for (const DType type : {DType::boolean, DType::i8, DType::u8, DType::i16, DType::u16, DType::i32,
                           DType::u32, DType::f16, DType::bf16, DType::f32}) {
    for (const Extents& extents : {Extents{37}, {9, 37}, {3, 5, 37}, {1, 37}, {1, 1, 37}}) {
      expect_exact(type, extents, /*pitch=*/64, /*offset=*/0);
      expect_exact(type, extents, /*pitch=*/37, /*offset=*/0);
      expect_exact(type, extents, /*pitch=*/64, /*offset=*/1);
      expect_exact(type, extents, /*pitch=*/39, /*offset=*/3);
    }
  }
}

TEST_P(Textures, SampleWithEveryBorderMode) {
  for (const Extents& extents : {Extents{5}, {1}, {4, 7}, {3, 32}, {2, 1}, {3, 4, 5}, {1, 2, 1}}) {
    expect_interpolated(DType::f32, extents, -1000, 1000);
    expect_interpolated(DType::f16, extents, -1000, 1000);
    expect_interpolated(DType::boolean, extents, 0, 1);
    expect_interpolated(DType::u8, extents, 0, 255);
    expect_interpolated(DType::i8, extents, -127, 127);
    expect_interpolated(DType::u16, extents, 0, 65'535);
    expect_interpolated(DType::i16, extents, -32'767, 32'767);
  }
}

TEST_P(Textures, WeightsHaveEightBits) {
  const float* data = on_device<float>({0, 256});
  const auto request = request_for(data, DType::f32, {2}, 2, Filter::clamp);
  EXPECT_EQ(sample(request, {{3.25F / 256}, {1}}), (std::vector<float>{3, 256}));
}

TEST_P(Textures, APositionThatIsNotFiniteGivesNan) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const float* data = on_device<float>({1});
  for (const Filter filter : kFilters) {
    for (const Extents& extents : {Extents{1}, {1, 1}, {1, 1, 1}}) {
      std::vector<Position> at(3);
      at[0][0] = kInfinity;
      at[1][extents.size() / 2] = -kInfinity;
      at[2][extents.size() - 1] = std::nanf("");
      for (const float value : sample(request_for(data, DType::f32, extents, 1, filter), at)) {
        EXPECT_TRUE(std::isnan(value));
      }
    }
  }
}

TEST_P(Textures, AnEmptyArrayReadsAsZero) {
  for (const Extents& empty : {Extents{0}, {4, 0}, {0, 1 << 20}, {2, 0, 3}}) {
    const Extents ones(empty.size(), 1);
    EXPECT_EQ(read_all(request_for(nullptr, DType::f32, empty, 0), ones), Bytes(4, 0));
    EXPECT_EQ(sample(request_for(nullptr, DType::u8, empty, 0, Filter::zero), {{0, 0.5, 0}}),
              std::vector<float>{0});
  }
}

TEST_P(Textures, BindingAgainShowsNewDataThroughTheSameObject) {
  for (const int offset : {0, 1}) {
    unsigned char* data = on_device(Bytes{1, 2, 3}, offset);
    const TextureRequest request = request_for(data, DType::u8, {3}, 3);
    const std::uint64_t handle = device->bind_texture(request, nullptr);
    device->upload(data, Bytes{4, 5, 6}.data(), 3, nullptr);
    EXPECT_EQ(read_all(request, {3}), (Bytes{4, 5, 6}));
    EXPECT_EQ(device->bind_texture(request, nullptr), handle);
  }
}

TEST_P(Textures, ThreadsLaunchWithThirtyTwoEachAtOnce) {
  constexpr int kRounds = 10;
  constexpr int kCount = 32 * kRounds;
  const auto work = [&](const int* data, int* out, Stream stream) {
    for (int first = 0; first < kCount; first += 32) {
      std::array<std::uint64_t, 32> handles{};
      for (int i = 0; i < 32; ++i) {
        // Changing widths make the cache both reuse and destroy.
        const auto request = request_for(data + first + i, DType::i32, {1 + (first + i) % 50}, 0);
        handles[i] = device->bind_texture(request, stream);
      }
      launch("read_each", shape(1, 1), stream, handles, out + first);
    }
    device->wait(stream);
  };
  std::vector<int> values(4 * kCount + 50);
  std::iota(values.begin(), values.end(), 100);
  const int* data = on_device(values);
  values.resize(values.size() - 50);
  int* out = on_device(std::vector<int>(values.size()));
  {
    std::vector<std::jthread> threads;
    for (int start = 0; start < std::ssize(values); start += kCount) {
      const Stream stream = threads.size() < 2 ? nullptr : per_thread_stream();
      threads.emplace_back(work, data + start, out + start, stream);
    }
  }
  EXPECT_EQ(on_host(out, values.size()), values);
}

TEST_P(Textures, RefuseWhatTheHardwareCannotHold) {
  const auto refuses = [&](const TextureRequest& request,
                           std::initializer_list<std::string_view> phrases) {
    return throws_error([&] { device->bind_texture(request, nullptr); }, Error::Kind::program,
                        phrases);
  };
  EXPECT_TRUE(refuses(request_for(nullptr, DType::u8, {70'000, 8}, 8),
                      {"[70000, 8]", "[65000, 131072]", "global"}));
  EXPECT_TRUE(refuses(request_for(nullptr, DType::u8, {2, 2, 20'000}, 20'000), {"20000", "16384"}));
  EXPECT_TRUE(refuses(request_for(nullptr, DType::f32, {INT32_MAX}, 0), {"[2147483647]"}));
  EXPECT_TRUE(refuses(request_for(nullptr, DType::f32, {200'000}, 0, Filter::wrap), {"[131072]"}));
  EXPECT_TRUE(refuses(request_for(nullptr, DType::f64, {4}, 0), {"not 64"}));
  EXPECT_TRUE(refuses(request_for(nullptr, DType::bf16, {4}, 0, Filter::clamp), {"filter only"}));
  EXPECT_TRUE(refuses(request_for(nullptr, DType::f32, {4, 8}, 7), {"pitch of 7", "width of 8"}));
  EXPECT_TRUE(refuses({.rank = 4}, {"not 4"}));
}

INSTANTIATE_TEST_SUITE_P(On, Textures, testing::Values("sim", "gpu"), target_name);

using TextureMistakes = Textures;

TEST_P(TextureMistakes, AreReported) {
  float* data = on_device(std::vector<float>(8));
  const int* size = on_device<int>({4});
  const auto bind = [&](Filter filter) {
    return device->bind_texture(request_for(data, DType::f32, {4}, 0, filter), nullptr);
  };
  const auto reports = [&](std::string_view phrase, const char* kernel, int threads, auto... with) {
    return throws_error([&] { launch(kernel, shape(1, threads), nullptr, with...); },
                        Error::Kind::device, {kernel, phrase});
  };
  const std::uint64_t exact = bind(Filter::none);
  EXPECT_TRUE(reports("thread 4 fetches texel (4, 0, 0)", "read_f32", 5, exact, 1, 1, data));
  EXPECT_TRUE(reports("1-D texture as 2-D", "read_f32", 1, exact, 2, 1, data));
  EXPECT_TRUE(reports("8-bit elements", "read_u8", 1, exact, 1, 1, data));
  EXPECT_TRUE(reports("never bound", "read_f32", 1, std::uint64_t{0}, 1, 1, data));
  EXPECT_TRUE(reports("with a filter", "read_f32", 1, bind(Filter::clamp), 2, 1, data));
  EXPECT_TRUE(reports("without a filter", "sample_f32", 1, exact, 1, 1, size, data, data));
  EXPECT_TRUE(reports("border mode", "sample_f32", 1, bind(Filter::wrap), 1, 1, size, data, data));
}

INSTANTIATE_TEST_SUITE_P(On, TextureMistakes, testing::Values("sim"), target_name);

TEST(TextureHeader, CompilesCleanly) { expect_no_nvrtc_warning(kSource); }

TEST(TextureHeader, UsesTheTextureInstructions) {
  const auto nvdisasm = toolchain::find_program("nvdisasm");
  if (!nvdisasm) GTEST_SKIP() << "nvdisasm is not on the PATH";
  const toolchain::TemporaryFolder folder;
  const auto cubin = folder.path() / "kernels.cubin";
  toolchain::write_file(
      cubin, toolchain::compile_for_gpu(kSource.text, 90, toolchain::Output::cubin).image);
  const std::string sass = toolchain::run_process({*nvdisasm, cubin}).output;
  EXPECT_NE(sass.find(" TLD."), std::string::npos);
  EXPECT_NE(sass.find(" TEX."), std::string::npos);
}

}  // namespace
}  // namespace heddle::test
