# Tests of what a command does.
enable_testing()

# expect(<name> COMMAND <word>... | PROGRAM <target> [<argument>...]
#        [STATUS <number>] [PRINTS <line>... | MATCHES <regex> [LACKS <regex>]] [ERRORS <regex>])
#
# A PROGRAM runs under the emulator in a cross build. By default the command must print nothing, and exit with zero.
function(expect name)
    cmake_parse_arguments(PARSE_ARGV 1 given "" "STATUS;MATCHES;LACKS;ERRORS" "COMMAND;PROGRAM;PRINTS")
    if(given_PROGRAM)
        list(POP_FRONT given_PROGRAM target)
        set(given_COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${target}> ${given_PROGRAM})
    endif()
    list(TRANSFORM given_PRINTS APPEND "\n")
    list(JOIN given_PRINTS "" output)
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" "-DCOMMAND_LINE=${given_COMMAND}" "-DSTATUS=${given_STATUS}"
        "-DOUTPUT=${output}." "-DPATTERN=${given_MATCHES}" "-DFORBIDDEN=${given_LACKS}" "-DERRORS=${given_ERRORS}"
        -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_test.cmake"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()

# The front end must write no IL, and give one error, at LINE:COLUMN. `message` is a regular expression.
# A cross build has the same front end as a native one, and leaves these tests to that.
function(expect_refusal front_end file place message)
    if(NOT CMAKE_CROSSCOMPILING)
        cmake_path(GET file STEM name)
        expect(refuses.${name} PROGRAM ${front_end} ${file}
            STATUS 1 ERRORS "^${file}:${place}: error: ${message}\n[^\n]*\n[ |]*\\^~*\n$")
    endif()
endfunction()
