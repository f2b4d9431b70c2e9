# Hands over to the CMake modules, which lie in one place in a checkout and in another when installed.
foreach(_qbe_modules IN ITEMS ../../cmake-modules ../../../cmake/QBE)
    cmake_path(ABSOLUTE_PATH _qbe_modules BASE_DIRECTORY "${CMAKE_CURRENT_LIST_DIR}" NORMALIZE)
    if(EXISTS "${_qbe_modules}/QBECrossToolchain.cmake")
        include("${_qbe_modules}/QBECrossToolchain.cmake")
        break()
    endif()
endforeach()
