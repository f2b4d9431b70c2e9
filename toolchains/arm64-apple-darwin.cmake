set(CMAKE_QBE_COMPILER_TARGET arm64-apple-darwin)
include("${CMAKE_CURRENT_LIST_DIR}/common/toolchain.cmake")
