#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "import/protocol.hpp"

namespace heddle::imports {

class Importer;

/// The headers that one file imports, read together as if it included them in order. Answers are
/// kept in the kernel cache for as long as every file that the parse read has the same content,
/// so Clang runs only for what is new.
class Headers {
 public:
  /// `request` needs no folder and no call.
  Headers(std::filesystem::path importer, Request request);
  ~Headers();

  const Request& request() const { return request_; }
  /// If it has errors, nothing can be bound.
  const Index& index() const { return index_; }
  /// Null if the headers have no function or variable of this qualified name.
  const Entity* find(const std::string& name) const;
  /// The answer lives as long as this object.
  const Binding& bind(const Call& call);

 private:
  void parse();

  std::filesystem::path program_;
  Request request_;
  std::string key_;     ///< All that the answers depend on, except the files' content.
  std::string digest_;  ///< Of that content. Empty if the answers must not be kept.
  Index index_;
  std::unique_ptr<Importer> importer_;
  std::map<std::string, Binding> bindings_;
};

}  // namespace heddle::imports
