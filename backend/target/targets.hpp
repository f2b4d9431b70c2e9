// The list of targets.
#pragma once

#include "codegen/generator.hpp"

namespace qbecc {

std::span<const Target* const> all_targets();

/// By triple or short name; the empty name is the host's. Null if there is none.
const Target* find_target(std::string_view name);

} // namespace qbecc
