find_package(cxxopts 3 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)
find_package(Threads REQUIRED)

# The toolchain files travel inside the program, so that a lone copy of it works.
file(GLOB_RECURSE toolchain_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/toolchains"
    "${PROJECT_SOURCE_DIR}/toolchains/*.toml")
set(rows "")
foreach(path IN LISTS toolchain_files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/toolchains/${path}")
    file(READ "${PROJECT_SOURCE_DIR}/toolchains/${path}" text)
    cmake_path(REMOVE_EXTENSION path LAST_ONLY)
    string(APPEND rows "    {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
configure_file(toolchain/shipped.cpp.in shipped_toolchains.cpp @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(qbecc_driver STATIC ${sources} "${CMAKE_CURRENT_BINARY_DIR}/shipped_toolchains.cpp")
target_include_directories(qbecc_driver PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(qbecc_driver PUBLIC QBECC_VERSION="${PROJECT_VERSION}")
target_link_libraries(qbecc_driver PUBLIC QBE::backend Threads::Threads PRIVATE cxxopts::cxxopts)
# Only the headers of toml++: loading its shared library would take longer than compiling a small file.
target_include_directories(qbecc_driver SYSTEM PRIVATE
    $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(toolchain/toolchain.cpp command_line/option_syntax.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(qbecc main.cpp)
target_link_libraries(qbecc PRIVATE qbecc_driver)
set_target_properties(qbecc PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")
if(QBECC_STATIC AND NOT QBECC_SANITIZE AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    include(CheckLinkerFlag)
    check_linker_flag(CXX -static QBECC_CAN_LINK_STATICALLY)
    if(QBECC_CAN_LINK_STATICALLY)
        target_link_options(qbecc PRIVATE -static)
    endif()
endif()

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/qbecc")
file(CREATE_LINK ../../bin/qbecc "${PROJECT_BINARY_DIR}/libexec/qbecc/qbe" SYMBOLIC)
