# Builds and runs the consumer with Heddle as a part of it:
#   cmake -DSTEPS=steps.cmake -DWORK=folder -P use_subdirectory.cmake

cmake_minimum_required(VERSION 3.22)
include(${STEPS})

file(REMOVE_RECURSE ${WORK})
quickest_options(options)
check_consumer(${WORK} -DHEDDLE_FOLDER=${SOURCE} ${options})
