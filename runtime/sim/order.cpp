#include "order.hpp"

#include <numeric>

namespace heddle::sim {

Permutation Order::permute(std::uint64_t count) {
  if (kind_ == Kind::forward) return {count, 0, 1};
  if (kind_ == Kind::reverse) return {count, count - 1, count - 1};
  std::uint64_t step = random_() % count;
  while (std::gcd(step, count) != 1) ++step;
  return {count, random_() % count, step};
}

}  // namespace heddle::sim
