// The cache's policy, against a backend whose kernels run until they are waited for.

#include "heddle/texture_cache.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <thread>

namespace heddle {
namespace {

using Handle = std::uint64_t;

void* address(std::uintptr_t number) { return reinterpret_cast<void*>(number); }

class SlowBackend final : public TextureBackend {
 public:
  void launch(Handle object, void* stream) {
    EXPECT_TRUE(objects.contains(object));
    running_[stream].insert(object);
  }

  std::uint64_t stream_id(void* stream) override {
    return reinterpret_cast<std::uintptr_t>(stream);
  }
  void wait_for_stream(void* stream) override {
    ++waits;
    running_.erase(stream);
  }
  void wait_for_device() noexcept override {
    ++waits;
    running_.clear();
  }

  void* create_storage(const TextureLayout& /*layout*/) override {
    return *storages.insert(address(++last_ * 512)).first;
  }
  void destroy_storage(const TextureLayout& /*layout*/, void* storage) noexcept override {
    for (const auto& [object, memory] : objects) EXPECT_NE(memory, storage);
    EXPECT_EQ(storages.erase(storage), 1);
  }
  void copy_to_storage(const TexturePlan& /*plan*/, void* /*storage*/, void* /*stream*/) override {
    ++copies;
  }
  void zero(void* /*memory*/, std::size_t /*bytes*/, void* /*stream*/) override {}

  Handle create_object(const TextureLayout& /*layout*/, void* storage) override {
    objects[++last_] = storage;
    return last_;
  }
  void destroy_object(Handle object) noexcept override {
    for (const auto& [stream, used] : running_) EXPECT_FALSE(used.contains(object));
    EXPECT_EQ(objects.erase(object), 1);
  }

  std::map<Handle, void*> objects;
  std::set<void*> storages;
  int copies = 0;
  int waits = 0;

 private:
  std::map<void*, std::set<Handle>> running_;
  Handle last_ = 0;
};

TextureRequest image(std::uintptr_t at, std::int64_t height, std::int64_t width) {
  return {address(at), DType::f32, 2, {height, width}, width};
}

class Cache : public testing::Test {
 protected:
  Handle use(const TextureRequest& request, void* stream = nullptr) {
    const Handle handle = cache->bind(request, stream);
    backend.launch(handle, stream);
    return handle;
  }

  void TearDown() override {
    cache.reset();
    EXPECT_TRUE(backend.objects.empty());
    EXPECT_TRUE(backend.storages.empty());
  }

  SlowBackend backend;
  std::unique_ptr<TextureCache> cache = std::make_unique<TextureCache>(backend, TextureLimits());
};

TEST_F(Cache, CopiesOnlyWhatItCannotBindInPlace) {
  EXPECT_EQ(backend.objects[use(image(1024, 3, 8))], address(1024));
  use({address(1024), DType::u8, 1, {7}});
  EXPECT_EQ(backend.copies, 0);

  use(image(1024 + 256, 3, 8));
  use(image(1024, 3, 7));
  use({address(1024), DType::f32, 2, {3, 8}, 1 << 20});
  use({address(1024), DType::f32, 3, {2, 3, 8}, 8});
  EXPECT_EQ(backend.copies, 4);
}

TEST_F(Cache, RepeatedCallsCopyAgainButMakeNothingAndNeverWait) {
  for (int call = 0; call < 100; ++call) use(image(4, 3, 7));
  EXPECT_EQ(backend.copies, 100);
  EXPECT_EQ(backend.objects.size(), 1);
  EXPECT_EQ(backend.waits, 0);
}

TEST_F(Cache, TheTexturesOfOneLaunchNeverShareStorage) {
  for (int call = 0; call < 5; ++call) {
    std::set<Handle> handles;
    for (int i = 0; i < 32; ++i)
      handles.insert(cache->bind(image(4 + 8 * (call * 20 + i), 3, 7), nullptr));
    EXPECT_EQ(handles.size(), 32);
    for (const Handle handle : handles) backend.launch(handle, nullptr);
  }
}

TEST_F(Cache, ReleasingLetsOneCopyServeManyArrays) {
  for (int call = 0; call < 100; ++call) {
    use(image(4 + 8 * call, 3, 7));
    cache->release(nullptr);
  }
  EXPECT_EQ(backend.storages.size(), 1);
}

TEST_F(Cache, LargeSpareCopiesDoNotPileUp) {
  for (int call = 0; call < 20; ++call) {
    use(image(4, 10'000 + call, 30'000));  // More than a gibibyte.
    cache->release(nullptr);
    EXPECT_EQ(backend.storages.size(), 1);
  }
}

TEST_F(Cache, StaysBoundedOverManyShapes) {
  for (int call = 1; call <= 1000; ++call) {
    use(image(512, call, 7 + call % 2));
    ASSERT_LE(backend.objects.size(), 64);
  }
  EXPECT_LT(backend.waits, 40);
}

TEST_F(Cache, StaysBoundedOverManyStreamsAndThreads) {
  for (int call = 1; call <= 200; ++call) {
    use(image(4, 3, 7), address(call));
    std::thread([&] { use(image(4, 3, 7), address(1000 + call)); }).join();
    ASSERT_LE(backend.objects.size(), 64);
  }
}

TEST_F(Cache, OtherStreamsAndThreadsLeaveAHandleAlone) {
  const Handle pending = cache->bind(image(4, 3, 7), nullptr);
  const auto churn = [&](void* stream) {
    for (int call = 0; call < 200; ++call) {
      EXPECT_NE(use(image(4 + 8 * call, 3 + call % 70, 7), stream), pending);
      cache->release(stream);
    }
  };
  churn(address(1));
  std::thread(churn, nullptr).join();
  backend.launch(pending, nullptr);
}

}  // namespace
}  // namespace heddle
