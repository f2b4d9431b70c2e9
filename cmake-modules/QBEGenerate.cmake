# qbe_generate(<target> SOURCES <file>... COMMAND <front-end> [<argument>...]
#              [DEPENDS <file-or-target>...] [FRONT_END_PROJECT <directory>])
#
# Runs a front end on each source, and adds the IL that it writes to <target>, which must be of this directory.
# In the arguments, <SOURCE> is the source, <OUTPUT> the IL file, and <DEPFILE> a file in Make's syntax that lists what
# else was read. Without <SOURCE> the source comes last; without <OUTPUT> the IL is taken from standard output.
#
# <front-end> is a program or an executable target. FRONT_END_PROJECT names the CMake project that defines that target,
# which is then built for the machine that runs the build, even when cross-building. A cross build that sets
# QBE_HOST_BUILD to a finished native build tree of the same project takes the front end from there instead.
include_guard(GLOBAL)

function(_qbe_add_front_end_project name directory)
    if(NOT DEFINED QBE_HOST_BUILD OR DEFINED CACHE{QBE_HOST_BUILD}) # the type makes a relative path absolute
        set(QBE_HOST_BUILD "" CACHE PATH "A native build tree, whose front ends a cross build uses")
    endif()
    cmake_path(ABSOLUTE_PATH directory NORMALIZE)
    set(build "${CMAKE_CURRENT_BINARY_DIR}/${name}.host")
    set(exported "CMakeFiles/QBEFrontEnds/${name}.cmake")
    if(NOT CMAKE_CROSSCOMPILING)
        add_subdirectory("${directory}" "${build}")
        export(TARGETS ${name} FILE "${CMAKE_BINARY_DIR}/${exported}")
        return()
    elseif(QBE_HOST_BUILD)
        if(NOT EXISTS "${QBE_HOST_BUILD}/${exported}")
            message(FATAL_ERROR "QBE_HOST_BUILD is '${QBE_HOST_BUILD}', which is not a native build that has '${name}'.")
        endif()
        include("${QBE_HOST_BUILD}/${exported}")
        set_target_properties(${name} PROPERTIES IMPORTED_GLOBAL TRUE)
        return()
    endif()

    set(program "${build}/bin/${name}${CMAKE_HOST_EXECUTABLE_SUFFIX}")
    set(options -DCMAKE_TOOLCHAIN_FILE= -DCMAKE_BUILD_TYPE=Release "-DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE=${build}/bin"
        "-DQBE_DIR=${CMAKE_CURRENT_FUNCTION_LIST_DIR}" "-DCMAKE_QBE_COMPILER=${CMAKE_QBE_COMPILER}")
    include(ExternalProject)
    ExternalProject_Add(${name}_for_host
        SOURCE_DIR "${directory}" BINARY_DIR "${build}" PREFIX "${build}-steps"
        CMAKE_ARGS --no-warn-unused-cli ${options}
        BUILD_COMMAND "${CMAKE_COMMAND}" --build . --config Release --target ${name}
        BUILD_ALWAYS TRUE BUILD_BYPRODUCTS "${program}" INSTALL_COMMAND "")
    add_executable(${name} IMPORTED GLOBAL)
    set_target_properties(${name} PROPERTIES IMPORTED_LOCATION "${program}")
    add_dependencies(${name} ${name}_for_host)
endfunction()

function(_qbe_generate_one target source program arguments dependencies)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    string(REPLACE "../" "__/" output "${name}.ssa")
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}.il/${output}")
    cmake_path(GET output PARENT_PATH folder)

    set(depfile "")
    if(arguments MATCHES "<DEPFILE>")
        set(depfile DEPFILE "${output}.d")
    endif()
    if(NOT arguments MATCHES "<SOURCE>")
        list(APPEND arguments "<SOURCE>")
    endif()
    if(NOT arguments MATCHES "<OUTPUT>")
        list(APPEND arguments ">" "<OUTPUT>")
    endif()
    string(REPLACE "<DEPFILE>" "<OUTPUT>.d" arguments "${arguments}")
    string(REPLACE "<OUTPUT>" "${output}" arguments "${arguments}")
    string(REPLACE "<SOURCE>" "${source}" arguments "${arguments}")

    add_custom_command(OUTPUT "${output}"
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
        COMMAND "${program}" ${arguments}
        DEPENDS "${source}" ${dependencies} ${depfile}
        COMMENT "Generating IL from ${name}"
        VERBATIM)
    target_sources(${target} PRIVATE "${output}")
endfunction()

function(qbe_generate target)
    cmake_parse_arguments(PARSE_ARGV 1 given "" FRONT_END_PROJECT "SOURCES;COMMAND;DEPENDS")
    if(given_UNPARSED_ARGUMENTS OR NOT given_SOURCES OR NOT given_COMMAND)
        message(FATAL_ERROR "usage: qbe_generate(<target> SOURCES <file>... COMMAND <front-end> [<argument>...] "
            "[DEPENDS <file-or-target>...] [FRONT_END_PROJECT <directory>])")
    endif()
    get_target_property(home ${target} SOURCE_DIR)
    if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
        message(FATAL_ERROR "qbe_generate must be called in the directory that creates '${target}'.")
    endif()

    list(POP_FRONT given_COMMAND program)
    if(given_FRONT_END_PROJECT AND NOT TARGET "${program}")
        _qbe_add_front_end_project("${program}" "${given_FRONT_END_PROJECT}")
    endif()
    if(NOT TARGET "${program}" AND NOT IS_ABSOLUTE "${program}")
        # Neither found here nor a target yet, it may be a target that is defined later.
        find_program(_qbe_front_end NAMES "${program}" HINTS "${CMAKE_CURRENT_SOURCE_DIR}" NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
        if(_qbe_front_end)
            set(program "${_qbe_front_end}")
        endif()
    endif()
    foreach(source IN LISTS given_SOURCES)
        _qbe_generate_one(${target} "${source}" "${program}" "${given_COMMAND}" "${program};${given_DEPENDS}")
    endforeach()
endfunction()
