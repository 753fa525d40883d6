#pragma once

// AddressSanitizer's interface. The symbols are weak, and so null in a program without it.

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom,
                                                  std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom,
                                                   std::size_t* old_size);
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* start, std::size_t size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
[[gnu::weak]] void* __asan_region_is_poisoned(void* start, std::size_t size);
}
// NOLINTEND(readability-identifier-naming)

namespace heddle::sim {

inline bool has_address_sanitizer() { return &__asan_poison_memory_region != nullptr; }

}  // namespace heddle::sim
