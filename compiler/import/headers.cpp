#include "import/headers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "heddle/error.hpp"
#include "import/importer.hpp"
#include "toolchain/embedded_headers.hpp"
#include "toolchain/kernel_cache.hpp"

namespace heddle::imports {
namespace {

namespace fs = std::filesystem;
using toolchain::KernelCache;

/// Changes when a file that was read changes, or one that was looked for appears.
std::string digest_of(const Index& index) {
  const std::hash<std::string> hash;
  std::string listing;
  for (const auto* files : {&index.own_files, &index.system_files}) {
    for (const std::string& file : *files) {
      const std::optional<std::string> text = toolchain::read_file(file);
      listing += text ? fmt::format("{} {} {}\n", file, text->size(), hash(*text)) : "gone\n";
    }
  }
  for (const std::string& file : index.absent_files) {
    std::error_code error;
    if (fs::exists(file, error)) listing += file;
  }
  return fmt::format("{:016x}", hash(listing));
}

bool has_changed_since(const Index& index, fs::file_time_type start) {
  const fs::file_time_type now = fs::file_time_type::clock::now();
  return std::ranges::any_of(index.own_files, [&](const std::string& file) {
    std::error_code error;
    const fs::file_time_type written = fs::last_write_time(file, error);
    return error || (start < written && written <= now);
  });
}

}  // namespace

Headers::Headers(fs::path importer, Request request)
    : program_(std::move(importer)), request_(std::move(request)) {
  key_ = fmt::format("import\n{}\n{}\n{}\n{}\n{}", toolchain::file_identity(program_),
                     toolchain::embedded_headers_digest(), toolchain::environment_variable("CPATH"),
                     toolchain::environment_variable("CPLUS_INCLUDE_PATH"), encode(request_));
  if (const auto entry = KernelCache::from_environment().find(key_)) {
    index_ = decode<Index>(entry->image).value_or(Index{});
    digest_ = digest_of(index_);
    if (digest_ == entry->log) return;
  }
  parse();
  index_ = importer_->index();
  if (!digest_.empty())
    KernelCache::from_environment().store(key_, {.image = encode(index_), .log = digest_});
}

Headers::~Headers() = default;

void Headers::parse() {
  const fs::file_time_type start = fs::file_time_type::clock::now();
  importer_ = std::make_unique<Importer>(program_, request_);
  const Index& index = importer_->index();
  digest_ = digest_of(index);
  if (!index.errors.empty() || has_changed_since(index, start)) digest_.clear();
}

const Entity* Headers::find(const std::string& name) const {
  const auto found = index_.entities.find(name);
  return found == index_.entities.end() ? nullptr : &found->second;
}

const Binding& Headers::bind(const Call& call) {
  const std::string text =
      fmt::format("{}({})", call.function, fmt::join(call.argument_types, ", "));
  if (const auto known = bindings_.find(text); known != bindings_.end()) return known->second;

  const KernelCache cache = KernelCache::from_environment();
  const std::string digest = digest_;
  const std::string key = fmt::format("{}\n{}\n{}", key_, digest, text);
  if (const auto entry = cache.find(key)) {
    if (auto binding = decode<Binding>(entry->image)) return bindings_[text] = *std::move(binding);
  }
  if (!importer_) parse();
  if (digest_ != digest) {
    throw Error(Error::Kind::program,
                fmt::format("'{}', or a file that it includes, changed while it was being read",
                            request_.headers.front()));
  }
  const Binding& binding = bindings_[text] = importer_->bind(call);
  // A failure may come from an edit since the parse.
  const bool is_lasting = binding.failure.message.empty() || digest_of(index_) == digest;
  if (!digest.empty() && is_lasting) cache.store(key, {.image = encode(binding)});
  return binding;
}

}  // namespace heddle::imports
