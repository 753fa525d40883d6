#include "values/generate.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

namespace heddle {
namespace {

/// SplitMix64: quick, and the same with every standard library.
class RandomBits {
 public:
  RandomBits(std::uint64_t seed, std::string_view name) : state_(seed) {
    for (const char letter : name) state_ = next(64) ^ static_cast<unsigned char>(letter);
    state_ = next(64);
  }

  std::uint64_t next(int bits) {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return (mixed ^ (mixed >> 31)) >> (64 - bits);
  }

 private:
  std::uint64_t state_;
};

template <class Generate>
void generate_elements(HostArray& array, Generate generate) {
  std::byte* const end = array.data() + array.byte_count();
  for (std::byte* at = array.data(); at != end; at += sizeof(generate())) {
    const auto element = generate();
    std::memcpy(at, &element, sizeof element);
  }
}

/// Draws no more bits than the type holds, so that nothing rounds up to 1.
template <class Float>
void draw_floats(HostArray& array, RandomBits random) {
  constexpr int kBits = std::numeric_limits<Float>::digits;
  constexpr Float kStep = Float{1} / static_cast<Float>(std::int64_t{1} << kBits);
  generate_elements(array, [&] {
    return static_cast<Float>(static_cast<std::int64_t>(random.next(kBits))) * kStep;
  });
}

/// Encodes each of the 2^bits fractions once, because that is slow.
void draw_halves(HostArray& array, RandomBits random, int bits) {
  std::vector<std::uint16_t> fractions(std::size_t{1} << bits);
  for (std::size_t i = 0; i < fractions.size(); ++i) {
    store_scalar(array.type(), {.real = std::ldexp(static_cast<double>(i), -bits)}, &fractions[i]);
  }
  generate_elements(array, [&] { return fractions[random.next(bits)]; });
}

template <class Word>
void draw_integers(HostArray& array, RandomBits random, int bits) {
  generate_elements(array, [&] { return static_cast<Word>(random.next(bits)); });
}

}  // namespace

HostArray filled_array(DType type, const Shape& shape, Scalar value) {
  HostArray array(type, shape);
  if (array.count() == 0) return array;
  array.set(0, value);
  for (std::size_t done = size_of(type); done < array.byte_count(); done *= 2) {
    std::memcpy(array.data() + done, array.data(), std::min(done, array.byte_count() - done));
  }
  return array;
}

HostArray random_array(DType type, const Shape& shape, std::uint64_t seed, std::string_view name) {
  HostArray array(type, shape);
  const RandomBits random(seed, name);
  switch (type) {
    case DType::boolean: draw_integers<std::uint8_t>(array, random, 1); break;
    case DType::i8: draw_integers<std::uint8_t>(array, random, 7); break;
    case DType::u8: draw_integers<std::uint8_t>(array, random, 8); break;
    case DType::i16:
    case DType::u16: draw_integers<std::uint16_t>(array, random, 8); break;
    case DType::i32:
    case DType::u32: draw_integers<std::uint32_t>(array, random, 8); break;
    case DType::i64:
    case DType::u64: draw_integers<std::uint64_t>(array, random, 8); break;
    case DType::f16: draw_halves(array, random, 11); break;
    case DType::bf16: draw_halves(array, random, 8); break;
    case DType::f32: draw_floats<float>(array, random); break;
    case DType::f64: draw_floats<double>(array, random); break;
  }
  return array;
}

}  // namespace heddle
