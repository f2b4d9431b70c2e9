// `@file`, with GNU's quoting: words end at white space, quotes of either kind group, and a backslash escapes.
#pragma once

#include "failure.hpp"

namespace qbecc::driver {

/// Replaces each `@file` before `--` by the words in it, and so on within those. Their paths go to `paths`.
Words expand_response_files(const Words& words, Words& paths);

/// `name` is for errors.
Words split_response_text(std::string_view text, const std::string& name);

std::string to_response_text(const Words& words);

} // namespace qbecc::driver
