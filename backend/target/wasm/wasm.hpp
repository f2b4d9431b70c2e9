// The WebAssembly target.
#pragma once

#include "codegen/generator.hpp"

namespace qbecc::wasm {

extern const Target wasi_target;

} // namespace qbecc::wasm
