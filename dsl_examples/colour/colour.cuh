// Colour science for host and device code, as an imaging team might keep it.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ostream>
#include <stdexcept>
#include <string>

#ifdef __CUDACC__
#define COLOUR_API __host__ __device__ inline
#else
#define COLOUR_API inline
#endif

namespace colour {

struct Rgb8 {
  std::uint8_t r, g, b;
};

struct Lab {
  float l, a, b;

  COLOUR_API float chroma() const { return std::sqrt(a * a + b * b); }

  friend std::ostream& operator<<(std::ostream& out, const Lab& lab) {
    return out << "Lab(" << lab.l << ", " << lab.a << ", " << lab.b << ")";
  }
};

/// CIE94 weighs a difference by what is being compared.
enum class Industry { graphic_arts, textiles };

/// The least difference that people notice.
constexpr float kJustNoticeable = 2.3f;

namespace detail {

// The white point D65.
constexpr float kWhiteX = 0.95047f;
constexpr float kWhiteZ = 1.08883f;

template <class T>
COLOUR_API T square(T x) {
  return x * x;
}

COLOUR_API float to_linear(std::uint8_t code) {
  const float v = code / 255.0f;
  return v <= 0.04045f ? v / 12.92f : std::pow((v + 0.055f) / 1.055f, 2.4f);
}

COLOUR_API float compress(float t) {
  return t > 0.008856452f ? std::cbrt(t) : 7.787037f * t + 0.13793103f;
}

}  // namespace detail

COLOUR_API float3 to_xyz(Rgb8 srgb) {
  const float r = detail::to_linear(srgb.r);
  const float g = detail::to_linear(srgb.g);
  const float b = detail::to_linear(srgb.b);
  return make_float3(0.4124564f * r + 0.3575761f * g + 0.1804375f * b,
                     0.2126729f * r + 0.7151522f * g + 0.0721750f * b,
                     0.0193339f * r + 0.1191920f * g + 0.9503041f * b);
}

COLOUR_API Lab to_lab(float3 xyz) {
  const float x = detail::compress(xyz.x / detail::kWhiteX);
  const float y = detail::compress(xyz.y);
  const float z = detail::compress(xyz.z / detail::kWhiteZ);
  return {116 * y - 16, 500 * (x - y), 200 * (y - z)};
}

COLOUR_API Lab to_lab(Rgb8 srgb) { return to_lab(to_xyz(srgb)); }

/// The CIE94 distance of a sample from a reference.
COLOUR_API float delta_e(const Lab& reference, const Lab& sample,
                         Industry industry = Industry::graphic_arts) {
  using detail::square;
  const bool is_textile = industry == Industry::textiles;
  const float chroma = reference.chroma();
  const float lightness_step = (reference.l - sample.l) / (is_textile ? 2 : 1);
  const float chroma_step = chroma - sample.chroma();
  const float hue_step_squared = std::max(
      square(reference.a - sample.a) + square(reference.b - sample.b) - square(chroma_step), 0.0f);
  return std::sqrt(square(lightness_step) +
                   square(chroma_step / (1 + (is_textile ? 0.048f : 0.045f) * chroma)) +
                   hue_step_squared / square(1 + (is_textile ? 0.014f : 0.015f) * chroma));
}

/// Reads "#rrggbb". Only the host can.
inline Rgb8 parse(const std::string& text) {
  if (text.size() != 7 || text[0] != '#') throw std::invalid_argument(text);
  const unsigned long bits = std::stoul(text.substr(1), nullptr, 16);
  return {std::uint8_t(bits >> 16), std::uint8_t(bits >> 8), std::uint8_t(bits)};
}

}  // namespace colour
