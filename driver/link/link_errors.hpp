// The linker's and the assembler's complaints, retold in terms of the IL.
#pragma once

#include "plan.hpp"
#include "qbecc/source.hpp"

namespace qbecc::driver {

/// What the linker could not resolve.
struct LinkProblems {
    Words undefined;
    Words duplicate;
    Words unreadable;             ///< files that it took for scripts, and could not read as such
    bool is_out_of_reach = false; ///< an address did not fit its place
    bool has_others = false;
};

/// Reads lld's messages. Those of another linker are all "others".
LinkProblems read_linker_messages(std::string_view messages, std::string_view target);

struct Explanation {
    std::vector<Diagnostic> errors;
    bool is_complete = true; ///< the linker's own words would add nothing
};

/// Each source is a module of its own.
Explanation explain(const LinkProblems& problems, std::span<const Source> sources, const Link& link);

/// Where llvm-mc stands in for GNU as, it keeps `.L` names from the linker. Gives an error for each that it refused.
std::vector<Diagnostic> explain_local_names(std::string_view assembler_messages, std::span<const Source> sources);

} // namespace qbecc::driver
