// From the text of one function to checked IR.
#pragma once

#include "analysis/flow.hpp"
#include "parse/program.hpp"

namespace qbecc {

/// Overwrites `function`, and leaves `flow` attached to it. False if it has errors; it is then of no use.
/// The result has no copies and no unreachable blocks, and its blocks are numbered in source order.
bool parse_function(const Program& program, const FunctionText& text, Function& function, Flow& flow, Arena& scratch,
                    Problems& problems);

} // namespace qbecc
