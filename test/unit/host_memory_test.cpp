// Running out of host memory is a heddle::Error, like any other failure.

#include <cstdlib>
#include <new>

#include "jit_fixture.hpp"

namespace {

constexpr std::size_t kLarge = 1 << 20;
bool refuses_large_blocks = false;

}  // namespace

// Not inlined, or GCC takes the pairs of `new` and `free` that it then sees for mistakes.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* memory = refuses_large_blocks && bytes >= kLarge ? nullptr : std::malloc(bytes + 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes + 1);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace heddle::test {
namespace {

class HostMemory : public testing::Test {
 protected:
  void TearDown() override { refuses_large_blocks = false; }
};

TEST_F(HostMemory, RunsOutWhileCheckingSource) {
  const std::string source = "fn f(x: f32) = x;" + std::string(kLarge, ' ');
  refuses_large_blocks = true;
  EXPECT_ERROR("out of host memory", jit(source, {.target = Target::cpu()}));
  refuses_large_blocks = false;
  EXPECT_EQ(jit(source, {.target = Target::cpu()}).signature().name, "f");
}

TEST_F(HostMemory, RunsOutWhileMakingAVector) {
  const Array<float> array({kLarge}, Memory::host, Target::cpu());
  refuses_large_blocks = true;
  EXPECT_ERROR("out of host memory", array.to_vector());
}

}  // namespace
}  // namespace heddle::test
