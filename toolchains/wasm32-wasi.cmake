set(CMAKE_QBE_COMPILER_TARGET wasm32-wasi)
include("${CMAKE_CURRENT_LIST_DIR}/common/toolchain.cmake")
