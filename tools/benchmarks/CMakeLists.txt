find_package(nlohmann_json REQUIRED)

# What tools/bench loads, to call Heddle on PyTorch's own tensors.
add_library(heddle_bench MODULE session.cpp)
target_link_libraries(heddle_bench PRIVATE heddle_tune heddle_cuda heddle_sim heddle_values
                                           nlohmann_json::nlohmann_json)
target_link_options(heddle_bench PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
set_target_properties(heddle_bench PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
heddle_set_warnings(heddle_bench)
