#include "heddle/device.hpp"

namespace heddle {

void** KernelCall::addresses() const {
  thread_local std::vector<void*> addresses;  // Kept, so that a launch allocates nothing.
  addresses.clear();
  for (const std::uint64_t& argument : arguments)
    addresses.push_back(const_cast<std::uint64_t*>(&argument));
  return addresses.data();
}

}  // namespace heddle
