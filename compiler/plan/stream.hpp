// A streamed stencil takes its arrays through several statements, and several steps of a loop, in
// one pass over memory. A block walks along the first axis. Its threads hold the latest planes of
// each array in registers, and each statement works a few planes behind those that it reads. A tile
// overlaps its neighbours by a halo, in which its results go stale step by step.
//
// In the IR it is a kernel around a loop that carries whole arrays, and has a `generate` for each
// statement. On a staggered grid their extents differ by a few elements. Each array then keeps its
// own, and the kernel's indices go through the largest.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/walk.hpp"

namespace heddle::plan {

/// How far something extends before and after a point.
struct Margin {
  int before = 0;
  int after = 0;

  int total() const { return before + after; }
  void include(const Margin& other);
};

/// Where a read looks along one axis.
struct Neighbour {
  int offset = 0;
  const ir::Op* border = nullptr;  ///< If set, it may move the read at an edge of the array.
  Margin reach;                    ///< All that it can come to.
};

/// An array that lives in a window of planes.
struct Field {
  const ir::Value* array = nullptr;
  bool is_read = false;
  int lag = 0;                  ///< Planes behind the step's inputs.
  int depth = 1;                ///< Planes in the window.
  std::vector<Margin> margins;  ///< Of a thread's cells, for each axis.
  /// The age at which a plane gets its margins along the last axis, and along the middle of three.
  std::optional<int> column_age;
  std::optional<int> row_age;
  int last_row_age = 0;  ///< At which the margins along the middle axis are last read.
  bool has_corners = false;
};

struct Stream {
  const ir::Op* loop = nullptr;
  std::string obstacle;       ///< If set, why the loop cannot be streamed; nothing else holds then.
  std::vector<Field> fields;  ///< The carried arrays, and then those that the statements define.
  std::map<const ir::Op*, std::vector<Neighbour>> reads;
  int lag = 0;                ///< Planes from one step to the next.
  std::vector<Margin> reach;  ///< Of one step, for each axis.
  std::vector<bool> wraps;    ///< Whether the cells past an axis's ends are those of its other end.
  int stencils = 0;           ///< The most statements in a row that read their neighbours.

  int prefetch = 0;  ///< Planes that are loaded before they are needed.
  int unrolled = 1;  ///< Planes for each turn of the loop along the first axis.

  std::size_t rank() const { return reach.size(); }
  int steps() const { return loop->steps; }
  const Field* find(const ir::Value* array) const;
  Field* find(const ir::Value* array);
};

/// The loop of a kernel that is a streamed stencil, else null.
const ir::Op* stream_loop(const ir::Op& kernel);

Stream analyse_stream(const ir::Op& loop);

/// By how much an extent is longer than another, if that is a small constant.
std::optional<int> stagger_of(const ir::Value* extent, const ir::Value* other);

/// Where a subscript into `extent` looks from `index`, if that is nearby.
std::optional<Neighbour> find_neighbour(const ir::Value* subscript, const ir::Value* extent,
                                        const ir::Value* index);

}  // namespace heddle::plan
