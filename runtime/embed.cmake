# Writes OUTPUT, a C++ file that holds FILES, which are relative to this folder.
set(rows "")
foreach(path IN LISTS FILES)
    file(READ "${CMAKE_CURRENT_LIST_DIR}/${path}" text)
    string(APPEND rows "    {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "// Generated from runtime/.
#include \"interp/runtime_files.hpp\"

static constexpr qbecc::RuntimeFile files[] = {
${rows}};

std::span<const qbecc::RuntimeFile> qbecc::runtime_files() { return files; }
")
