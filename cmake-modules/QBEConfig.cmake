# find_package(QBE): makes enable_language(QBE) work, and defines qbe_generate() and the library QBE::backend.
if(NOT CMAKE_CURRENT_LIST_DIR IN_LIST CMAKE_MODULE_PATH)
    list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/QBEGenerate.cmake")

# Only an installed tree has the library. It is built for the host.
if(NOT CMAKE_CROSSCOMPILING)
    include("${CMAKE_CURRENT_LIST_DIR}/QBETargets.cmake" OPTIONAL)
endif()
