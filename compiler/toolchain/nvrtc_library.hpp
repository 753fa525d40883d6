// NVRTC, loaded at run time so that Heddle starts on a machine without it.
#pragma once

#include <nvrtc.h>

#include <filesystem>

namespace heddle::toolchain {

/// The library's file, found without loading it where that can be done. The search goes through
/// the loader's folders, CUDA_HOME, CUDA_PATH, the toolkit that Heddle was built with,
/// /usr/local/cuda and the loader's cache. Throws an Error if there is none.
const std::filesystem::path& nvrtc_path();

void* find_nvrtc_function(const char* name);

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is being declared.
#define HEDDLE_NVRTC_CALL(member, name) \
  decltype(&(name)) member = reinterpret_cast<decltype(&(name))>(find_nvrtc_function(#name))
// NOLINTEND(bugprone-macro-parentheses)

struct Nvrtc {
  HEDDLE_NVRTC_CALL(version, nvrtcVersion);
  HEDDLE_NVRTC_CALL(error_string, nvrtcGetErrorString);
  HEDDLE_NVRTC_CALL(architecture_count, nvrtcGetNumSupportedArchs);
  HEDDLE_NVRTC_CALL(architectures, nvrtcGetSupportedArchs);
  HEDDLE_NVRTC_CALL(create_program, nvrtcCreateProgram);
  HEDDLE_NVRTC_CALL(destroy_program, nvrtcDestroyProgram);
  HEDDLE_NVRTC_CALL(compile, nvrtcCompileProgram);
  HEDDLE_NVRTC_CALL(log_size, nvrtcGetProgramLogSize);
  HEDDLE_NVRTC_CALL(log, nvrtcGetProgramLog);
  HEDDLE_NVRTC_CALL(ptx_size, nvrtcGetPTXSize);
  HEDDLE_NVRTC_CALL(ptx, nvrtcGetPTX);
  HEDDLE_NVRTC_CALL(cubin_size, nvrtcGetCUBINSize);
  HEDDLE_NVRTC_CALL(cubin, nvrtcGetCUBIN);
};

#undef HEDDLE_NVRTC_CALL

/// Loads the library on first use. Throws an Error that says why if it cannot.
const Nvrtc& nvrtc();

}  // namespace heddle::toolchain
