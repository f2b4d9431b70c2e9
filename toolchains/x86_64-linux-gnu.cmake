set(CMAKE_QBE_COMPILER_TARGET x86_64-linux-gnu)
include("${CMAKE_CURRENT_LIST_DIR}/common/toolchain.cmake")
