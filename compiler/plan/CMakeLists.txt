heddle_library(plan
  SOURCES access.cpp apply_request.cpp bank_conflicts.cpp bins.cpp check_plan.cpp choose_mapping.cpp
          complete_kernel.cpp expand_scans.cpp footprint.cpp fuse_producers.cpp fuse_rows.cpp
          legalize_scatters.cpp map_kernels.cpp merge_siblings.cpp move_scalars.cpp
          normalize_kernels.cpp occupancy.cpp plan.cpp print_plan.cpp requests.cpp sizes.cpp
          choose_for_reductions.cpp choose_for_scans.cpp contraction.cpp prepare_operands.cpp
          group_axes.cpp lift_contractions.cpp main_loops.cpp keep_terms.cpp resources.cpp scans.cpp
          fuse_steps.cpp stream.cpp stream_builder.cpp stream_layout.cpp specialize.cpp staging.cpp
          choose_for_transposes.cpp permutation.cpp expose_reductions.cpp mask_ranges.cpp masks.cpp
          read_early.cpp
  USES heddle_ir)
