#include "heddle/workspace.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace heddle {
namespace {

class HostMemory : public StreamMemory {
 public:
  void* allocate(std::size_t bytes, bool /*is_managed*/) override {
    return std::memset(operator new(bytes), 0, bytes);
  }
  void release(void* memory, bool /*is_managed*/) noexcept override { operator delete(memory); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void download(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }
};

// Results that a caller packs end to end start at one address when the first is empty.
TEST(Workspace, KeepsAResultApartFromAnEmptyOneAtItsAddress) {
  constexpr std::array kValues = {1, 2, 3};
  std::array<int, 3> packed{};
  HostMemory memory;
  Workspace workspace(memory);

  workspace.allocate<int>({0}, packed.data()).release();
  Buffer<int> full = workspace.allocate<int>({3}, packed.data());
  std::ranges::copy(kValues, full.data());
  Buffer<int> copy = full;
  workspace.make_writable(copy);
  full.release();
  packed = {};

  workspace.deliver({{copy, packed.data()}});
  EXPECT_EQ(packed, kValues);
}

}  // namespace
}  // namespace heddle
