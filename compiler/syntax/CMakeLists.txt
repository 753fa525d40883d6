heddle_library(syntax
  SOURCES habits.cpp lexer.cpp parse_declarations.cpp parse_expressions.cpp parse_statements.cpp parser.cpp
          print_ast.cpp
  USES heddle_support)
