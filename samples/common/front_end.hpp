// The command line of every sample: `TOOL FILE` translates the file to standard output.
#pragma once

#include <functional>
#include <span>

#include "common/source.hpp"

namespace sample {

using Translation = std::function<std::string(const SourceFile&)>;

/// Returns the exit status. If `translate` throws an `Error`, that is reported and there is no output.
int run_front_end(std::span<char*> arguments, const char* usage, const Translation& translate);

} // namespace sample
