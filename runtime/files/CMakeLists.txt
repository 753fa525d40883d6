find_package(PNG REQUIRED)

heddle_library(files
  SOURCES array_file.cpp image.cpp netpbm.cpp npy.cpp png.cpp scalar_text.cpp table.cpp
          table_rows.cpp whole_file.cpp
  USES heddle_base fmt::fmt PNG::PNG)
target_include_directories(heddle_files PUBLIC ${PROJECT_SOURCE_DIR}/runtime)
