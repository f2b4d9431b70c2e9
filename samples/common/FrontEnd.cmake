# add_front_end(<name> <source>...): a program made of the sources and this folder's.
find_package(QBE REQUIRED)

function(add_front_end name)
    set(common "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    add_executable(${name} ${ARGN} "${common}/front_end.cpp" "${common}/lines.cpp" "${common}/source.cpp")
    target_include_directories(${name} PRIVATE "${common}/..")
    target_link_libraries(${name} PRIVATE QBE::backend)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}")
endfunction()
