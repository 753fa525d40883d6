// Reads through a texture object that `bind_texture` made. Subscripts, positions and extents are in
// row-major order, outermost first.
#pragma once

#include "heddle/device/scalar.cuh"

namespace heddle {

using Texture = unsigned long long;

enum class Border { clamp, wrap, mirror, reflect, zero };

namespace detail {

#ifndef HEDDLE_SIMULATOR
/// Hides how a coordinate, which is never negative, was computed. The assembler of CUDA 13.0 turns
/// `7 - i` into an offset of 7 from `-i`, and negates that integer as if it were a float.
__device__ __forceinline__ int plain_coordinate(int coordinate) {
  asm("max.s32 %0, %0, 0;" : "+r"(coordinate));
  return coordinate;
}
#endif

/// The bits of the texel at (x, y, z), where x runs along a row.
template <class T, int Rank>
__device__ __forceinline__ u32 texel_bits(Texture texture, int x, int y, int z) {
#ifdef HEDDLE_SIMULATOR
  return sim::context.services->fetch(sim::context.scheduler,
                                      {texture, Rank, sizeof(T), {x, y, z}});
#else
  u32 texel[4];
  if constexpr (Rank == 1) {
    asm("tex.1d.v4.u32.s32 {%0, %1, %2, %3}, [%4, {%5}];"
        : "=r"(texel[0]), "=r"(texel[1]), "=r"(texel[2]), "=r"(texel[3])
        : "l"(texture), "r"(plain_coordinate(x)));
  } else if constexpr (Rank == 2) {
    asm("tex.2d.v4.u32.s32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
        : "=r"(texel[0]), "=r"(texel[1]), "=r"(texel[2]), "=r"(texel[3])
        : "l"(texture), "r"(plain_coordinate(x)), "r"(plain_coordinate(y)));
  } else {
    asm("tex.3d.v4.u32.s32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];"
        : "=r"(texel[0]), "=r"(texel[1]), "=r"(texel[2]), "=r"(texel[3])
        : "l"(texture), "r"(plain_coordinate(x)), "r"(plain_coordinate(y)),
          "r"(plain_coordinate(z)));
  }
  return texel[0];
#endif
}

template <class T, int Rank>
__device__ __forceinline__ T fetch_texel(Texture texture, int x, int y, int z) {
  static_assert(sizeof(T) <= 4, "a texture holds elements of 8, 16 or 32 bits");
  const u32 bits = texel_bits<T, Rank>(texture, x, y, z);
  if constexpr (kIsHalf<T>) {
    return {u16(bits)};
  } else if constexpr (kIsFloat<T>) {
    return bit_cast<float>(bits);
  } else {
    return T(bits);
  }
}

/// The hardware's interpolation at its own coordinates. One dimension is a single row of two.
template <Border Mode, class T, int Rank>
__device__ __forceinline__ float interpolate(Texture texture, float x, float y, float z) {
#ifdef HEDDLE_SIMULATOR
  return sim::context.services->sample(
      sim::context.scheduler,
      {texture, Rank, sizeof(T), Mode == Border::wrap, Mode == Border::zero, {x, y, z}});
#else
  float texel[4];
  if constexpr (Rank == 2) {
    asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
        : "=f"(texel[0]), "=f"(texel[1]), "=f"(texel[2]), "=f"(texel[3])
        : "l"(texture), "f"(x), "f"(y));
  } else {
    asm("tex.3d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];"
        : "=f"(texel[0]), "=f"(texel[1]), "=f"(texel[2]), "=f"(texel[3])
        : "l"(texture), "f"(x), "f"(y), "f"(z));
  }
  return texel[0];
#endif
}

/// The hardware scales integers to at most 1, and this undoes it. It reads the least value of a
/// signed type as the one above.
template <class T>
__device__ __forceinline__ float unscale(float filtered) {
  if constexpr (kSame<T, float> || kSame<T, f16>) {
    return filtered;
  } else {
    static_assert(sizeof(T) <= 2 && !kSame<T, bf16>, "the hardware cannot filter this type");
    return filtered * (kSame<T, bool> ? 255.0f : float(kMost<T>));
  }
}

/// Takes off whole periods, exactly, and keeps the sign. Nearby positions skip the division.
__device__ __forceinline__ float within_period(float position, float period) {
  return fabsf(position) < period ? position : fmodf(position, period);
}

/// The hardware's coordinate for a position. Texel i is centred at i + 0.5. Its own border modes
/// lose precision far out, and lack `reflect`, so they only deal with the last texel's width.
template <Border Mode>
__device__ __forceinline__ float texture_coordinate(float position, int extent) {
  const float size = float(extent > 0 ? extent : 1);  // An empty array is bound as one zero.
  if constexpr (Mode == Border::wrap) {
    return (within_period(position, size) + 0.5f) / size;
  } else if constexpr (Mode == Border::mirror) {
    const float phase = fabsf(within_period(position, 2 * size) + 0.5f);
    return fminf(phase, 2 * size - phase);
  } else if constexpr (Mode == Border::reflect) {
    const float period = fmaxf(2 * size - 2, 1);
    const float phase = fabsf(within_period(position, period));
    return fminf(phase, period - phase) + 0.5f;
  } else {
    return fminf(fmaxf(position, -2), size + 1) + 0.5f;
  }
}

__device__ __forceinline__ bool is_finite(float x) { return fabsf(x) < infinity<float>(); }

}  // namespace detail

// Exact reads, from a texture bound with `Filter::none`. The subscripts must be in range.

template <class T>
__device__ __forceinline__ T fetch(Texture texture, int i) {
  return detail::fetch_texel<T, 1>(texture, i, 0, 0);
}

template <class T>
__device__ __forceinline__ T fetch(Texture texture, int i, int j) {
  return detail::fetch_texel<T, 2>(texture, j, i, 0);
}

template <class T>
__device__ __forceinline__ T fetch(Texture texture, int i, int j, int k) {
  return detail::fetch_texel<T, 3>(texture, k, j, i);
}

// The language's `sample`, with weights of 8 bits, from a texture bound with the Filter of the same
// name as `Mode`.

template <Border Mode, class T>
__device__ __forceinline__ float sample_filtered(Texture texture, float y, float x, int height,
                                                 int width) {
  using detail::texture_coordinate;
  if (!detail::is_finite(y) || !detail::is_finite(x)) return quiet_nan<float>();
  return detail::unscale<T>(detail::interpolate<Mode, T, 2>(
      texture, texture_coordinate<Mode>(x, width), texture_coordinate<Mode>(y, height), 0.5f));
}

template <Border Mode, class T>
__device__ __forceinline__ float sample_filtered(Texture texture, float x, int width) {
  return sample_filtered<Mode, T>(texture, 0.0f, x, 1, width);
}

template <Border Mode, class T>
__device__ __forceinline__ float sample_filtered(Texture texture, float z, float y, float x,
                                                 int depth, int height, int width) {
  using detail::is_finite;
  using detail::texture_coordinate;
  if (!is_finite(z) || !is_finite(y) || !is_finite(x)) return quiet_nan<float>();
  return detail::unscale<T>(detail::interpolate<Mode, T, 3>(
      texture, texture_coordinate<Mode>(x, width), texture_coordinate<Mode>(y, height),
      texture_coordinate<Mode>(z, depth)));
}

}  // namespace heddle
