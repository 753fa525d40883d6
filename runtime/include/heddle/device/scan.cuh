// Running totals over a tile: within a thread's runs, by shuffles within a warp, through shared
// memory within a block, and by looking back at earlier tiles between blocks.
#pragma once

#include "heddle/device/combine.cuh"
#include "heddle/device/signal.cuh"

namespace heddle {

/// A sum whose terms are all 0 or 1, which a warp takes in one vote.
struct Count : Sum {};

/// For a block that goes through all tiles of its lines by itself.
struct Unchained {};

/// Where the tiles of one line leave their totals for the later ones. It must start as zeros.
struct Chain {
  u64* record;  ///< This tile's.
  i64 stride;   ///< From one tile's record to the next.
  i64 tile;
};

__device__ __forceinline__ Chain chain(u64* record, i64 stride, i64 tile) {
  return {record, stride, tile};
}

/// One member of the scanned tuple, as a thread holds it.
template <class T, int Items>
struct Scanned {
  T (&items)[Items];
  T& carry;
  T identity;
  // Working values.
  T total, before, mine, other;
  T* slots;
};

template <class T, int Items>
__device__ __forceinline__ Scanned<T, Items> scanned(T (&items)[Items], T& carry, T identity) {
  return {items, carry, identity, identity, identity, identity, identity, nullptr};
}

namespace detail {

/// `Lanes` threads that lie `Stride` apart share a line. Each `Width` of them, all in one warp,
/// take one stretch of it.
template <int Lanes, int Width, int Stride>
struct ScanThread {
  static constexpr int kWidth = Width;
  static constexpr int kStretches = Lanes / Width;
  unsigned id = linear_thread_id();
  unsigned line = id / (Stride * Lanes) * Stride + id % Stride;
  unsigned stretch = id / Stride % Lanes / Width;
  unsigned place = id / Stride % Width;

  template <class T>
  __device__ __forceinline__ T from_earlier(T value, int distance) const {
    return unpack<T>(__shfl_up_sync(kWholeWarp, pack(value), distance * Stride));
  }

  template <class T>
  __device__ __forceinline__ T from_last(T value) const {
    if constexpr (Width == 1) return value;
    const unsigned last = (Width - 1) * Stride + id % Stride;
    return unpack<T>(__shfl_sync(kWholeWarp, pack(value), last, Width * Stride));
  }
};

/// Turns each `mine` into the total up to it, starting anew at a thread that `restarts`. Gives
/// whether this thread or an earlier one does.
template <bool CanRestart, class Thread, class F, class... S>
__device__ __forceinline__ bool scan_in_warp(Thread thread, bool restarts, F& combine, S&... each) {
#pragma unroll
  for (int distance = 1; distance < Thread::kWidth; distance *= 2) {
    ((each.other = thread.from_earlier(each.mine, distance)), ...);
    const bool earlier_restarts = CanRestart && thread.from_earlier(restarts, distance);
    if (int(thread.place) >= distance && !restarts) {
      combine(each.other..., each.mine...);
      ((each.mine = each.other), ...);
      restarts = earlier_restarts;
    }
  }
  return restarts;
}

/// Puts `before` in front of the items from `first` up to `end`.
template <class F, class... S>
__device__ __forceinline__ void prepend(int first, int end, F& combine, S&... each) {
#pragma unroll
  for (int at = first; at < end; ++at) {
    ((each.other = each.before), ...);
    combine(each.other..., each.items[at]...);
    ((each.items[at] = each.other), ...);
  }
}

/// Scans the run at `first` of every thread of a stretch, going on from `total`.
template <int Run, class Thread, class F, class... S>
__device__ __forceinline__ void scan_runs(Thread thread, int first, F& combine, S&... each) {
  ((each.mine = each.items[first]), ...);
#pragma unroll
  for (int at = first + 1; at < first + Run; ++at) {
    combine(each.mine..., each.items[at]...);
    ((each.items[at] = each.mine), ...);
  }
  scan_in_warp<false>(thread, false, combine, each...);
  ((each.before = each.total), ...);
  if constexpr (Run == 1) {
    ((each.items[first] = each.mine), ...);
  } else if constexpr (Thread::kWidth > 1) {
    ((each.other = thread.from_earlier(each.mine, 1)), ...);
    if (thread.place > 0) combine(each.before..., each.other...);
  }
  prepend(first, first + Run, combine, each...);
  combine(each.total..., thread.from_last(each.mine)...);
}

template <class Thread, class S>
__device__ __forceinline__ void count_votes(Thread thread, int at, S& counts) {
  const unsigned votes = __ballot_sync(kWholeWarp, counts.items[at] != 0);
  counts.items[at] = counts.total + __popc(votes << (kWarpSize - 1 - thread.place));
  counts.total += __popc(votes);
}

/// What a record holds. Each 32 bits of a value travel beside their own copy of this, so that a
/// reader can tell a whole record without any fence.
enum Progress : u32 { kNothing, kOwnTotal, kTotalSoFar };

template <class T>
__device__ __forceinline__ void publish(u64*& words, Progress progress, T value) {
  const auto bits = bit_cast<Unsigned<T>>(pack(value));
  store_relaxed(words++, u64(progress) << 32 | u32(bits));
  if constexpr (sizeof(T) == 8) store_relaxed(words++, u64(progress) << 32 | bits >> 32);
}

/// Gives the progress that its words agree on, else nothing.
template <class T>
__device__ __forceinline__ u32 receive(const u64*& words, T& value) {
  const u64 low = load_relaxed(words++);
  const u64 high = sizeof(T) == 8 ? load_relaxed(words++) : low;
  const auto bits = Unsigned<T>(high << 32 | u32(low));
  value = unpack<T>(bit_cast<decltype(pack(value))>(bits));
  return u32(low >> 32 & high >> 32);
}

/// Reads a record into `mine`, and gives whether it is the total of the line so far.
template <class... S>
__device__ __forceinline__ bool await_record(const u64* record, S&... each) {
  while (true) {
    const u64* words = record;
    u32 progress = kOwnTotal | kTotalSoFar;
    ((progress &= receive(words, each.mine)), ...);
    if (progress != kNothing) return progress == kTotalSoFar;
    pause();
  }
}

/// Sets `carry` to the total of the earlier tiles, of which each thread of a stretch reads one at a
/// time. It relies on blocks starting in the order of their indices.
template <class Thread, class F, class... S>
__device__ __forceinline__ void look_back(Thread thread, Chain chain, F& combine, S&... each) {
  u64* words = chain.record;
  if (thread.place == 0) (publish(words, kOwnTotal, each.total), ...);
  // Looking before the neighbours can have published only slows their stores down.
  constexpr unsigned kNanoseconds = 1400;
  if (chain.tile > 0) pause(kNanoseconds);
  bool is_complete = false;
  for (i64 back = Thread::kWidth - int(thread.place);; back += Thread::kWidth) {
    ((each.mine = each.identity), ...);
    const bool restarts = is_complete || back > chain.tile ||
                          await_record(chain.record - back * chain.stride, each...);
    is_complete = thread.from_last(scan_in_warp<true>(thread, restarts, combine, each...));
    ((each.other = thread.from_last(each.mine)), ...);
    combine(each.other..., each.carry...);
    ((each.carry = each.other), ...);
    if (Thread::kWidth == 1 ? is_complete : __all_sync(kWholeWarp, is_complete)) break;
  }
  combine(each.other..., each.total...);
  words = chain.record;
  if (thread.place == 0) (publish(words, kTotalSoFar, each.other), ...);
}

/// From the stretches' totals, sets `before` to that of the earlier ones and `total` to the tile's.
template <int Lines, class Thread, class F, class... S>
__device__ __forceinline__ void join_stretches(Thread thread, F& combine, S&... each) {
  __syncthreads();
  if (thread.place == 0) ((each.slots[thread.stretch * Lines + thread.line] = each.total), ...);
  __syncthreads();
  ((each.total = each.identity), ...);
  for (unsigned stretch = 0; stretch < Thread::kStretches; ++stretch) {
    if (stretch == thread.stretch) ((each.before = each.total), ...);
    combine(each.total..., each.slots[stretch * Lines + thread.line]...);
  }
}

}  // namespace detail

/// Replaces each thread's items by the totals up to them. All `Threads` threads of the block must
/// call it. A stretch is the first runs of its `Width` threads, then their second runs, and so on.
///
/// `carry` holds the total before the tile, or with a Chain the identity, and receives the total
/// after it. `combine` is as for combine_threads.
template <int Lanes, int Width, int Stride, int Threads, int Run, class F, class Link, int Items,
          class... T>
__device__ __forceinline__ void scan_tile(F combine, [[maybe_unused]] Link link,
                                          Scanned<T, Items>... each) {
  using namespace detail;
  const ScanThread<Lanes, Width, Stride> thread;
  constexpr int kLines = Threads / Lanes;
  constexpr int kStretches = Lanes / Width;
#pragma unroll
  for (int first = 0; first < Items; first += Run) {
    if constexpr (kSame<F, Count> && Run == 1 && Width == kWarpSize) {
      count_votes(thread, first, each...);
    } else {
      scan_runs<Run>(thread, first, combine, each...);
    }
  }

  ((each.before = each.identity), ...);
  if constexpr (kStretches > 1) {
    constexpr int kSlots = (kStretches + 1) * kLines;
    u8* unused = scratch<(kSlotBytes<T, kSlots> + ...)>();
    ((each.slots = take_slots<kSlots>(unused, each.total).slots), ...);
    join_stretches<kLines>(thread, combine, each...);
  }
  if constexpr (kSame<Link, Chain>) {
    if (thread.stretch == 0) look_back(thread, link, combine, each...);
    if constexpr (kStretches > 1) {
      const unsigned slot = kStretches * kLines + thread.line;
      if (thread.stretch == 0 && thread.place == 0) ((each.slots[slot] = each.carry), ...);
      __syncthreads();
      ((each.carry = each.slots[slot]), ...);
    }
  }

  ((each.other = each.carry), ...);
  combine(each.other..., each.before...);
  ((each.before = each.other), ...);
  prepend(0, Items, combine, each...);
  combine(each.carry..., each.total...);
}

}  // namespace heddle
