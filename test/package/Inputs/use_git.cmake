# Configures the consumer with a clone of Heddle, and builds a little of each:
#   cmake -DSTEPS=steps.cmake -DWORK=folder -P use_git.cmake

cmake_minimum_required(VERSION 3.22)
include(${STEPS})

# A repository of the files as they are now, which need not be committed.
file(REMOVE_RECURSE ${WORK})
file(COPY ${SOURCE}/.gitignore ${SOURCE}/CMakeLists.txt ${SOURCE}/cmake ${SOURCE}/compiler
          ${SOURCE}/runtime ${SOURCE}/std ${SOURCE}/tools DESTINATION ${WORK}/repository)
set(git git -C ${WORK}/repository -c user.name=test -c user.email=test@example.invalid)
run(${git} init --quiet --initial-branch=main)
run(${git} add .)
run(${git} commit --quiet --message=Heddle)

configure_consumer(${WORK} -DHEDDLE_URL=file://${WORK}/repository)
build(${WORK}/consumer-build --target heddle_base headers_only)
