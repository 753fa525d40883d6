// A launcher that uses every placement, built by nvcc alone from the embedded headers.

#include <gtest/gtest.h>

#include "heddle/device.hpp"
#include "toolchain/embedded_headers.hpp"
#include "toolchain/files.hpp"
#include "toolchain/process.hpp"

namespace heddle::toolchain {
namespace {

constexpr std::string_view kProgram = R"(
#include <cstdio>

#include "heddle/device/texture.cuh"
#include "heddle/launcher_constants.hpp"
#include "heddle/launcher_managed.hpp"
#include "heddle/launcher_textures.hpp"

using heddle::Border;
using heddle::Texture;
using namespace heddle::types;

__constant__ u8 weights[49];

struct Textures {
  Texture line, odd_line, image, odd_image, volume, empty, wrapped, zeroed, half;
};

__global__ void read(Textures textures, float* out) {
  *out++ = heddle::fetch<u8>(textures.line, 5);
  *out++ = heddle::fetch<u8>(textures.odd_line, 5);
  *out++ = heddle::fetch<u8>(textures.image, 2, 3);
  *out++ = heddle::fetch<u8>(textures.odd_image, 2, 3);
  *out++ = heddle::fetch<u8>(textures.volume, 1, 2, 3);
  *out++ = heddle::fetch<float>(textures.empty, 0, 0);
  *out++ = heddle::sample_filtered<Border::wrap, u8>(textures.wrapped, -0.5f, 5);
  *out++ = heddle::sample_filtered<Border::zero, i8>(textures.zeroed, 1.0f, -0.5f, 2, 8);
  *out++ = heddle::sample_filtered<Border::clamp, f16>(textures.half, 9.0f, 1);
  *out++ = weights[7];
}

int main() {
  using heddle::DType;
  using heddle::Filter;
  cudaStream_t stream = nullptr;
  heddle::cudart::check(cudaStreamCreate(&stream), "cudaStreamCreate");
  auto* data = static_cast<u8*>(heddle::allocate_managed(256, stream));
  auto* out = static_cast<float*>(heddle::allocate_pinned(10 * sizeof(float)));
  for (int i = 0; i < 256; ++i) data[i] = u8(i);
  data[100] = 0x00;  // The f16 12.
  data[101] = 0x4a;
  heddle::prefetch(data, 256, stream);

  const auto bind = [&](const heddle::TextureRequest& request) {
    return heddle::bind_texture(request, stream);
  };
  const Textures textures = {bind({data, DType::u8, 1, {9}}),
                             bind({data + 1, DType::u8, 1, {9}}),
                             bind({data, DType::u8, 2, {3, 7}, 32}),
                             bind({data + 1, DType::u8, 2, {3, 7}, 7}),
                             bind({data + 1, DType::u8, 3, {2, 3, 7}, 9}),
                             bind({nullptr, DType::f32, 2, {0, 3}, 3}),
                             bind({data, DType::u8, 1, {5}, 0, Filter::wrap}),
                             bind({data, DType::i8, 2, {2, 8}, 8, Filter::zero}),
                             bind({data + 100, DType::f16, 1, {1}, 0, Filter::clamp})};
  {
    static heddle::ConstantBank bank;
    auto lease = bank.lease(stream);
    lease.fill(weights, data + 10, 49);
    read<<<1, 1, 0, stream>>>(textures, out);
  }
  heddle::release_textures(stream);
  heddle::cudart::check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  for (int i = 0; i < 10; ++i) std::printf("%.0f ", out[i]);
  heddle::release_managed(data, stream);
  heddle::release_pinned(out);
}
)";

struct Built {
  Built() {
    const auto source = folder.path() / "launcher.cu";
    write_file(source, paste_headers(kProgram));
    const auto nvcc = find_program(HEDDLE_NVCC).value_or(find_program("nvcc").value_or("nvcc"));
    result =
        run_process({nvcc, "-Xcompiler=-Wall,-Wextra,-Wno-unknown-pragmas", source, "-o", program});
  }

  TemporaryFolder folder;
  std::filesystem::path program = folder.path() / "launcher";
  ProcessResult result;
};

const Built& built() {
  static const Built once;
  return once;
}

TEST(LauncherPlacements, CompileAndLinkCleanly) {
  EXPECT_TRUE(built().result.succeeded);
  EXPECT_EQ(built().result.output, "");
}

TEST(LauncherPlacements, RunOnTheGpu) {
  std::string why_none;
  if (list_gpus(&why_none).empty()) GTEST_SKIP() << why_none;
  const ProcessResult run = run_process({built().program});
  EXPECT_TRUE(run.succeeded);
  EXPECT_EQ(run.output, "5 6 67 18 49 0 2 4 12 17 ");
}

}  // namespace
}  // namespace heddle::toolchain
