file(GLOB standard_names CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/std/*.hd)
list(TRANSFORM standard_names PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE standard_paths)
list(JOIN standard_names "," joined_names)

set(embed_script ${PROJECT_SOURCE_DIR}/cmake/EmbedStandardLibrary.cmake)
set(standard_table ${CMAKE_CURRENT_BINARY_DIR}/standard_table.cpp)
add_custom_command(
  OUTPUT ${standard_table}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DNAMES=${joined_names}
          -DOUTPUT=${standard_table} -P ${embed_script}
  DEPENDS ${standard_paths} ${embed_script}
  COMMENT "Embedding the standard library"
  VERBATIM)

heddle_library(sema
  SOURCES arrays.cpp check_calls.cpp check_declarations.cpp check_expressions.cpp
          check_imports.cpp check_statements.cpp literals.cpp module.cpp module_headers.cpp schedules.cpp
          translate_assignments.cpp
          translate_control.cpp translate_expressions.cpp translate_functions.cpp
          translate_imports.cpp translate_reductions.cpp translate_schedules.cpp types.cpp
  USES heddle_syntax heddle_ir heddle_import)
target_sources(heddle_sema PRIVATE ${standard_table})
