#pragma once

#include <unordered_map>

#include "ir/walk.hpp"

namespace heddle::ir {

/// Where each array is last needed. After that its storage can be reused, or updated in place.
class LastUses {
 public:
  struct Deaths {
    Values on_entry;  ///< Operands that neither the operation's blocks nor anything later needs.
    Values on_exit;   ///< The other arrays that nothing later needs, unused results included.
  };

  explicit LastUses(const Block& root) { analyse(root, {}); }

  const Deaths& at(const Op& op) const;
  bool dies_at(const Value* array, const Op& op) const;

 private:
  void analyse(const Block& block, const ValueSet& inherited);

  std::unordered_map<const Op*, Deaths> deaths_;
};

}  // namespace heddle::ir
