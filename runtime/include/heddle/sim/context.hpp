#pragma once

// What the simulator and a module of kernels share. A module links against nothing of Heddle's,
// and includes no standard header, so that it compiles quickly.

namespace heddle::sim {

struct Dim3 {
  unsigned x, y, z;
};

/// A place in a kernel's source. As a default argument, it is the caller's.
struct Site {
  const char* file;
  int line;

  static Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// What the threads that met at a barrier or within a warp brought.
struct Meeting {
  unsigned long long value;  ///< Within a warp: the value of the source lane.
  unsigned votes;            ///< At a barrier: how many voted. Within a warp: a bit for each.
};

/// An exact read of the texel at (x, y, z).
struct TextureFetch {
  unsigned long long texture;
  int rank;
  unsigned texel_bytes;
  int at[3];
};

/// A filtered read at the hardware's coordinates, with what the kernel expects past the edges.
struct TextureSample {
  unsigned long long texture;
  int rank;
  unsigned texel_bytes;
  bool wraps;
  bool zeros;
  float at[3];
};

/// Why a thread lets other blocks run.
enum class Signal : unsigned char {
  access,  ///< It loads or stores a signal.
  change,  ///< Its store has changed one.
  pause,   ///< It has polled in vain.
};

/// Does an instruction for a whole warp, given a pointer to the operands of each lane.
using WarpInstruction = void (*)(void* const* lanes);

class Scheduler;

/// The simulator's side of the operations that block or fail.
struct Services {
  Meeting (*meet_block)(Scheduler*, bool vote, Site site);
  Meeting (*meet_warp)(Scheduler*, unsigned mask, unsigned long long value, unsigned source_lane,
                       Site site);
  void (*run_in_warp)(Scheduler*, WarpInstruction instruction, void* operands, Site site);
  void (*give_way)(Scheduler*, Signal why, Site site);
  /// Hides the bytes just written to `target` until a wait covers them.
  void (*delay_copy)(Scheduler*, void* target, unsigned bytes);
  void (*commit_copies)(Scheduler*);
  void (*wait_for_copies)(Scheduler*, unsigned pending);
  void (*misaligned)(Scheduler*, const void* pointer, int alignment);
  unsigned (*fetch)(Scheduler*, TextureFetch read);
  float (*sample)(Scheduler*, TextureSample read);
};

/// Each module has one. The simulator keeps it true for the thread that is running.
struct Context {
  Dim3 thread_index;
  Dim3 block_index;
  Dim3 block_size;
  Dim3 grid_size;
  unsigned lane;
  unsigned char* dynamic_shared;
  Scheduler* scheduler;
  const Services* services;
};

/// Runs a kernel for one thread. A module exports one for each kernel, as `heddle_sim_run_NAME`.
using Entry = void (*)(void** arguments);
/// A module exports this as `heddle_sim_context`.
using ContextGetter = Context* (*)();

}  // namespace heddle::sim
