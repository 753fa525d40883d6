// Keeps data on the GPU across many calls on one stream, and waits only at the end.

#include <heddle/jit.hpp>
#include <iostream>
#include <utility>
#include <vector>

int main() try {
  heddle::Stream stream = nullptr;  // Or a cudaStream_t of your own.
  const auto next_row = heddle::jit(R"(
    fn next_row(row: i32[n]) -> (next: i32[n]) {
      next[i] = row[i] + (i > 0 ? row[i - 1] : 0);
    })")
                            .on(stream);

  heddle::Array<int> row({7}, heddle::Memory::device);
  heddle::Array<int> next({7}, heddle::Memory::device);
  row.copy_from(std::vector{1, 0, 0, 0, 0, 0, 0}, stream);
  for (int step = 0; step < 6; ++step) {
    next_row(row, next);
    std::swap(row, next);
  }

  std::cout << "Pascal's triangle, row 6:";
  for (const int value : row.to_vector(stream)) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const heddle::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
