heddle_library(sema
  SOURCES arrays.cpp check_calls.cpp check_declarations.cpp check_expressions.cpp
          check_imports.cpp check_statements.cpp literals.cpp module.cpp module_headers.cpp schedules.cpp
          translate_assignments.cpp
          translate_control.cpp translate_expressions.cpp translate_functions.cpp
          translate_imports.cpp translate_reductions.cpp translate_schedules.cpp types.cpp
  USES heddle_syntax heddle_ir heddle_import)
