set(CMAKE_QBE_COMPILER_TARGET x86_64-w64-windows-gnu)
include("${CMAKE_CURRENT_LIST_DIR}/common/toolchain.cmake")
