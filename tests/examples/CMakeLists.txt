# The programs in docs/library.md, built as they stand. The `text` block after each is what it must print.
enable_language(C)

set(page ${PROJECT_SOURCE_DIR}/docs/library.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} rest)

set(number 0)
while(rest MATCHES "```(c|cpp)\n([^`]*)```\n+```text\n([^`]*)```(.*)")
    math(EXPR number "${number} + 1")
    set(name library_example_${number})
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.${CMAKE_MATCH_1})
    set(code "${CMAKE_MATCH_2}")
    set(output "${CMAKE_MATCH_3}")
    set(rest "${CMAKE_MATCH_4}")
    file(CONFIGURE OUTPUT ${source} CONTENT "@code@" @ONLY)

    add_executable(${name} ${source})
    qbecc_test_code(${name})
    target_link_libraries(${name} PRIVATE QBE::backend)
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

    string(REGEX REPLACE "[][^$.*+?|()\\]" "\\\\\\0" pattern "${output}")
    add_test(NAME examples.library.${number} COMMAND ${name})
    set_tests_properties(examples.library.${number} PROPERTIES LABELS unit PASS_REGULAR_EXPRESSION "^${pattern}$")
endwhile()

if(number EQUAL 0)
    message(FATAL_ERROR "${page} has no examples")
endif()
