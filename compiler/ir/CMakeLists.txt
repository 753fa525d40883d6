heddle_library(ir
  SOURCES affine.cpp build_scalars.cpp builder.cpp evaluate.cpp facts.cpp hoist.cpp
          interval.cpp ir.cpp last_uses.cpp
          primitive.cpp print.cpp remove_dead_code.cpp rewriter.cpp schedule.cpp verify.cpp walk.cpp
  USES heddle_support)
