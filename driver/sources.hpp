// IL inputs, and the marked form in which IL travels under another name: to distcc, or in a wasm object.
#pragma once

#include "command_line/invocation.hpp"
#include "qbecc/source.hpp"

namespace qbecc::driver {

Source read_source(const Input& input, const Invocation& invocation);

/// All the IL inputs.
std::vector<Source> read_sources(const Invocation& invocation);

/// The current folder, as debug information should name it.
std::string debug_folder(const Invocation& invocation);

/// `# 1 "NAME"` and a newline, as a C preprocessor writes it. To IL it is a comment.
std::string marker_of(const Source& source);

/// If the text starts with a marker, takes the name from it, and removes it. Returns whether it did.
bool remove_marker(Source& source);

} // namespace qbecc::driver
