#include "toolchain/kernel_cache.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <vector>

#include "scoped_variable.hpp"
#include "toolchain/files.hpp"

namespace heddle::toolchain {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class KernelCacheTest : public testing::Test {
 protected:
  std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }

  TemporaryFolder temporary;
  fs::path folder = temporary.path() / "not" / "there" / "yet";
  KernelCache cache{folder};
};

TEST_F(KernelCacheTest, CompilesOnceAndKeepsEveryByte) {
  int compilations = 0;
  const auto compile = [&] {
    ++compilations;
    return Compiled{.image = "\0\xff\r\nimage"s, .log = "a warning\n"};
  };
  cache.find_or_compile("key", compile);
  const Compiled found = KernelCache(folder).find_or_compile("key", compile);
  EXPECT_EQ(compilations, 1);
  EXPECT_EQ(found.image, "\0\xff\r\nimage"s);
  EXPECT_EQ(found.log, "a warning\n");
  EXPECT_FALSE(cache.find("other key"));
}

TEST_F(KernelCacheTest, AnyTruncationOrChangedByteIsAMiss) {
  cache.store("key", {.image = "image", .log = "log"});
  const fs::path entry = files().at(0);
  const std::string whole = read_file(entry).value_or("");
  for (std::size_t at = 0; at < whole.size(); ++at) {
    write_file(entry, whole.substr(0, at));
    EXPECT_FALSE(cache.find("key")) << "cut at " << at;
    std::string changed = whole;
    changed[at] ^= 1;
    write_file(entry, changed);
    EXPECT_FALSE(cache.find("key")) << "changed at " << at;
  }
  cache.store("key", {.image = "again"});
  EXPECT_EQ(cache.find("key").value_or(Compiled{}).image, "again");
}

TEST_F(KernelCacheTest, AnotherKeysEntryUnderTheSameNameIsAMiss) {
  cache.store("key 1", {.image = "one"});
  const fs::path first = files().at(0);
  fs::remove(first);
  cache.store("key 2", {.image = "two"});
  fs::rename(files().at(0), first);
  EXPECT_FALSE(cache.find("key 1"));
}

TEST_F(KernelCacheTest, AnEntryThatCannotBeReadOrReplacedIsAMiss) {
  cache.store("key", {.image = "old"});
  const fs::path entry = files().at(0);
  fs::remove(entry);
  fs::create_directory(entry);
  EXPECT_EQ(cache.find_or_compile("key", [] { return Compiled{.image = "new"}; }).image, "new");
  EXPECT_EQ(files(), std::vector{entry});
}

TEST_F(KernelCacheTest, WorksWhereNoFolderCanBeMade) {
  write_file(temporary.path() / "file", "");
  for (const fs::path& place : {temporary.path() / "file" / "cache", fs::path()}) {
    const KernelCache nowhere(place);
    EXPECT_EQ(nowhere.find_or_compile("key", [] { return Compiled{.image = "new"}; }).image, "new");
    EXPECT_FALSE(nowhere.find("key"));
  }
}

TEST_F(KernelCacheTest, AReadOnlyFolderStillGivesHits) {
  cache.store("old", {.image = "kept"});
  fs::permissions(folder, fs::perms::owner_read | fs::perms::owner_exec);
  const auto compile = [] { return Compiled{.image = "new"}; };
  EXPECT_EQ(cache.find_or_compile("old", compile).image, "kept");
  EXPECT_EQ(cache.find_or_compile("new", compile).image, "new");
  fs::permissions(folder, fs::perms::owner_all);
}

TEST_F(KernelCacheTest, EvictsTheLeastRecentlyUsedAndOnlyItsOwnFiles) {
  write_file(folder / "notes.txt", std::string(10'000, 'n'));
  const KernelCache holds_three(folder, 3'500);
  const Compiled compiled{.image = std::string(1'000, 'x')};
  for (const char* key : {"a", "b", "c"}) holds_three.store(key, compiled);
  ASSERT_TRUE(holds_three.find("a"));
  holds_three.store("d", compiled);

  EXPECT_FALSE(holds_three.find("b"));
  for (const char* key : {"a", "c", "d"}) EXPECT_TRUE(holds_three.find(key)) << key;
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(KernelCacheTest, SixteenProcessesShareAColdCache) {
  constexpr int kKeys = 20;
  const auto use_every_key = [&] {
    for (int key = 0; key < kKeys; ++key) {
      const std::string image(50'000, static_cast<char>(key));
      const auto compile = [&] { return Compiled{.image = image}; };
      if (cache.find_or_compile(std::to_string(key), compile).image != image) return false;
      if (!cache.find(std::to_string(key))) return false;  // A rewrite never shows half done.
    }
    return true;
  };
  std::vector<pid_t> children(16);
  for (pid_t& child : children) {
    child = fork();
    if (child == 0) _exit(use_every_key() ? 0 : 1);
    ASSERT_GT(child, 0);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(files().size(), kKeys);
}

/// Stores a large entry in a process whose files cannot grow that far. Gives its wait status.
int store_past_a_size_limit(const KernelCache& cache, const char* key, sighandler_t at_the_limit) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{0, 0};
    const rlimit small_files{4096, 4096};
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_FSIZE, &small_files);
    std::signal(SIGXFSZ, at_the_limit);
    cache.store(key, {.image = std::string(50'000, 'x')});
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_F(KernelCacheTest, AFullDiskIsNoErrorAndLeavesNothing) {
  EXPECT_EQ(store_past_a_size_limit(cache, "key", SIG_IGN), 0);
  EXPECT_TRUE(files().empty());
}

TEST_F(KernelCacheTest, AWriterThatIsKilledDamagesNothingAndItsDraftIsEvicted) {
  cache.store("key", {.image = "old"});
  EXPECT_EQ(WTERMSIG(store_past_a_size_limit(cache, "key", SIG_DFL)), SIGXFSZ);
  EXPECT_EQ(cache.find("key").value_or(Compiled{}).image, "old");

  KernelCache(folder, 1'000).store("other", {.image = "new"});
  for (const fs::path& file : files()) EXPECT_LT(fs::file_size(file), 1'000) << file;
}

TEST(KernelCacheFolder, FollowsTheEnvironment) {
  const ScopedVariable no_choice("HEDDLE_CACHE_DIR", nullptr);
  const ScopedVariable invalid_xdg("XDG_CACHE_HOME", "relative");
  const ScopedVariable no_home("HOME", nullptr);
  EXPECT_EQ(KernelCache::from_environment().folder(), "");
  const ScopedVariable home("HOME", "/home/ada");
  EXPECT_EQ(KernelCache::from_environment().folder(), "/home/ada/.cache/heddle");
  const ScopedVariable xdg("XDG_CACHE_HOME", "/xdg");
  EXPECT_EQ(KernelCache::from_environment().folder(), "/xdg/heddle");
  const ScopedVariable choice("HEDDLE_CACHE_DIR", "/chosen");
  EXPECT_EQ(KernelCache::from_environment().folder(), "/chosen");
}

}  // namespace
}  // namespace heddle::toolchain
