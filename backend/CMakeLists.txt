find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(qbecc_backend STATIC ${sources})
add_library(QBE::backend ALIAS qbecc_backend)
target_include_directories(qbecc_backend
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(qbecc_backend PUBLIC cxx_std_20)
target_compile_options(qbecc_backend PRIVATE -ffp-contract=off)
target_link_libraries(qbecc_backend PRIVATE $<BUILD_INTERFACE:Threads::Threads>)
set_target_properties(qbecc_backend PROPERTIES OUTPUT_NAME qbecc POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# The tiny runtime travels inside the library, for the driver to link and the interpreter to run.
cmake_path(SET runtime NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../runtime/")
file(GLOB_RECURSE runtime_files CONFIGURE_DEPENDS RELATIVE "${runtime}" "${runtime}*.ssa" "${runtime}*.s")
list(TRANSFORM runtime_files PREPEND "${runtime}" OUTPUT_VARIABLE runtime_paths)
add_custom_command(OUTPUT embedded_runtime.cpp
    COMMAND ${CMAKE_COMMAND} "-DFILES=${runtime_files}" -DOUTPUT=embedded_runtime.cpp -P "${runtime}embed.cmake"
    DEPENDS "${runtime}embed.cmake" ${runtime_paths}
    VERBATIM)
target_sources(qbecc_backend PRIVATE embedded_runtime.cpp)
