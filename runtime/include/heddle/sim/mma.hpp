#pragma once

// The simulator's form of heddle/device/mma.cuh, which describes the layouts and includes this.
// The lanes meet once for each instruction, and the last to arrive does the work of all.

#include "heddle/device/convert.cuh"

namespace heddle {
namespace sim {

constexpr u32 kTf32Bits = 0xffff'e000;

struct LoadOperands {
  u32* to;
  const void* row;
};

template <bool Transposed>
void load_tiles(void* const* lanes) {
  u16 tiles[4][8][8];
  for (int lane = 0; lane < warpSize; ++lane) {
    memcpy(tiles[lane / 8][lane % 8], static_cast<LoadOperands*>(lanes[lane])->row, 16);
  }
  for (int lane = 0; lane < warpSize; ++lane) {
    const int row = lane / 4;
    const int column = lane % 4 * 2;
    for (int i = 0; i < 4; ++i) {
      const u32 low = Transposed ? tiles[i][column][row] : tiles[i][row][column];
      const u32 high = Transposed ? tiles[i][column + 1][row] : tiles[i][row][column + 1];
      static_cast<LoadOperands*>(lanes[lane])->to[i] = high << 16 | low;
    }
  }
}

struct MmaOperands {
  float* total;
  const u32* a;
  const u32* b;
};

/// Puts the elements of the `at`th word of a row in their places.
template <class T>
void unpack_word(float* row, int at, u32 word) {
  if constexpr (detail::kIsHalf<T>) {
    row[2 * at] = detail::widen(T{u16(word)});
    row[2 * at + 1] = detail::widen(T{u16(word >> 16)});
  } else {
    row[at] = detail::bit_cast<float>(word & kTf32Bits);
  }
}

/// PTX leaves the order and the rounding of the sum open. This rounds it once.
template <class T>
void multiply_tiles(void* const* lanes) {
  constexpr int kDepth = detail::kIsHalf<T> ? 16 : 8;
  float a[16][kDepth];
  float b_transposed[8][kDepth];
  for (int lane = 0; lane < warpSize; ++lane) {
    const auto& own = *static_cast<MmaOperands*>(lanes[lane]);
    for (int i = 0; i < 4; ++i)
      unpack_word<T>(a[lane / 4 + i % 2 * 8], lane % 4 + i / 2 * 4, own.a[i]);
    for (int i = 0; i < 2; ++i) unpack_word<T>(b_transposed[lane / 4], lane % 4 + i * 4, own.b[i]);
  }
  for (int lane = 0; lane < warpSize; ++lane) {
    float* total = static_cast<MmaOperands*>(lanes[lane])->total;
    for (int i = 0; i < 4; ++i) {
      const float* row = a[lane / 4 + i / 2 * 8];
      const float* column = b_transposed[lane % 4 * 2 + i % 2];
      double sum = total[i];
      for (int k = 0; k < kDepth; ++k) sum += double(row[k]) * column[k];
      total[i] = float(sum);
    }
  }
}

}  // namespace sim

template <bool Transposed>
void load_matrices(u32 (&to)[4], const void* shared_row, sim::Site site = sim::Site::here()) {
  sim::check_alignment(shared_row, 16);
  sim::LoadOperands operands = {to, shared_row};
  sim::run_in_warp(sim::load_tiles<Transposed>, &operands, site);
}

template <class T>
void mma(float (&total)[4], const u32 (&a)[4], const u32 (&b)[2],
         sim::Site site = sim::Site::here()) {
  static_assert(detail::kIsMmaInput<T>);
  sim::MmaOperands operands = {total, a, b};
  sim::run_in_warp(sim::multiply_tiles<T>, &operands, site);
}

inline u32 to_tf32(float x) {
  constexpr u32 kHalfStep = 0x1000;
  const u32 bits = detail::bit_cast<u32>(x);
  return (x == x ? bits + kHalfStep : bits) & sim::kTf32Bits;
}

}  // namespace heddle
