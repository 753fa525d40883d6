# Builds the consumer with Heddle as a part of it:
#   cmake -DSTEPS=steps.cmake -DFROM=folder|git -DWORK=folder -P use_source.cmake

cmake_minimum_required(VERSION 3.22)
include(${STEPS})

file(REMOVE_RECURSE ${WORK})
if(FROM STREQUAL "git")
  # A repository of the files as they are now, which need not be committed.
  file(COPY ${SOURCE}/CMakeLists.txt ${SOURCE}/cmake ${SOURCE}/compiler ${SOURCE}/runtime
            ${SOURCE}/tools DESTINATION ${WORK}/repository)
  set(git git -C ${WORK}/repository -c user.name=test -c user.email=test@example.invalid)
  run(${git} init --quiet --initial-branch=main)
  run(${git} add .)
  run(${git} commit --quiet --message=Heddle)
  set(origin -DHEDDLE_URL=file://${WORK}/repository)
else()
  set(origin -DHEDDLE_FOLDER=${SOURCE})
endif()

# Without a build type nothing is optimised, which is the quickest.
check_consumer(${WORK} ${origin})
