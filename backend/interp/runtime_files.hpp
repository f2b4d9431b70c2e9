// The files of runtime/, as the build embeds them.
#pragma once

#include <span>
#include <string_view>

#include "qbecc/source.hpp"

namespace qbecc {

struct RuntimeFile {
    std::string_view path; ///< within runtime/
    std::string_view text;
};

std::span<const RuntimeFile> runtime_files();

/// The portable files and those of one system layer, whose files replace portable ones of the same name.
/// `passes_list_address` says whether C passes a `va_list` as its address.
std::vector<Source> runtime_sources(std::string_view layer, bool passes_list_address);

} // namespace qbecc
