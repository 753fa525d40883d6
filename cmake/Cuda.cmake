# Finds the CUDA toolkit, in NVIDIA's, Debian's or conda-forge's layout. Heddle links to none of its
# libraries: it loads the driver and NVRTC at run time.
#
#   CUDAToolkit_NVCC_EXECUTABLE  the path of nvcc
#   HEDDLE_CUDA_ROOT             the folder that holds bin/nvcc
#   heddle_cuda_headers          a target for the code that includes cuda.h or nvrtc.h

find_program(CUDAToolkit_NVCC_EXECUTABLE nvcc
  HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda
  PATH_SUFFIXES bin)
if(NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(FATAL_ERROR "nvcc was not found. Install the CUDA toolkit, or set CUDAToolkit_ROOT.")
endif()

file(REAL_PATH ${CUDAToolkit_NVCC_EXECUTABLE} real_nvcc)
cmake_path(GET real_nvcc PARENT_PATH nvcc_folder)
cmake_path(GET nvcc_folder PARENT_PATH HEDDLE_CUDA_ROOT)

find_path(HEDDLE_CUDA_INCLUDE_DIR nvrtc.h
  HINTS ${HEDDLE_CUDA_ROOT}
  PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include)
if(NOT EXISTS ${HEDDLE_CUDA_INCLUDE_DIR}/cudaTypedefs.h)
  message(FATAL_ERROR "The CUDA toolkit in ${HEDDLE_CUDA_ROOT} lacks nvrtc.h or cudaTypedefs.h. "
                      "Install the development packages of NVRTC and the CUDA runtime.")
endif()

add_library(heddle_cuda_headers INTERFACE)
target_include_directories(heddle_cuda_headers SYSTEM INTERFACE ${HEDDLE_CUDA_INCLUDE_DIR})
