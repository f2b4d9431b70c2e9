// Writing plain IL, which we and QBE read back to the same behaviour.
#pragma once

#include "codegen/generator.hpp"
#include "qbecc/compiler.hpp"

namespace qbecc {

/// A generator whose product is IL. With `lines`, it writes `dbgfile` and `dbgloc`.
std::unique_ptr<ModuleGenerator> make_il_generator(const Module& module, const DebugLines* lines);

/// Leaves only operations that IL can spell, and no two edges between the same blocks.
void expand_to_il(Function& function, Flow& flow);

/// Writes a valid source in the standard layout, with its own names and comments. Doing so twice changes nothing.
/// False if the output was refused.
bool reformat_il(const Source& source, const Sink& output);

// The pieces of IL's spelling that more than one writer needs.

void write_il_string(std::string_view bytes, Text& out);
/// Without the sigil; in quotes if it needs them.
void write_il_name(std::string_view name, Text& out);

} // namespace qbecc
