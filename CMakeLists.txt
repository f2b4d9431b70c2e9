cmake_minimum_required(VERSION 3.25)
project(qbecc VERSION 0.1.0 DESCRIPTION "A cc for QBE's intermediate language" LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra)

option(QBECC_STATIC "Link qbecc statically, which halves the time that it takes to start" ON)
option(QBECC_BUILD_TESTS "Build the tests, if GoogleTest is installed" ${PROJECT_IS_TOP_LEVEL})

add_subdirectory(backend)
add_subdirectory(driver)

if(QBECC_BUILD_TESTS)
    find_package(GTest)
    if(GTest_FOUND)
        enable_testing()
        add_subdirectory(tests)
    endif()
endif()
