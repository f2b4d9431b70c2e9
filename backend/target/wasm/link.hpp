// Joins the code of all functions with the module's data.
#pragma once

#include "qbecc/options.hpp"
#include "target/wasm/code.hpp"

namespace qbecc::wasm {

/// Keeps what a program's `_start` reaches, or a library's exports. `bodies` follows `SymbolInfo::definition`.
LinkedModule link(const Module& module, const Options& options, std::vector<Body> bodies);

} // namespace qbecc::wasm
