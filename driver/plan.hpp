// The plan: every step, command and file name of a build, as data. Making it changes nothing on disk, so a missing tool
// or a bad name is found before any work is done, and `-###` has only to print it.
#pragma once

#include "command_line/invocation.hpp"
#include "system/output.hpp"
#include "system/process.hpp"

namespace qbecc::driver {

/// Turns sources into one output. Steps are independent of each other.
struct Step {
    enum class Action {
        Mark,     ///< copy the IL, under a line that names its file
        Store,    ///< check, then mark: an object for a target that links as IL
        Check,    ///< no output
        Dump,     ///< compile for the sake of the dumps; no output
        EmitIl,   ///< IL to IL
        Compile,  ///< IL to assembly
        Assemble, ///< IL to assembly, piped into `tool`
        RunTool,  ///< assembly or C, which `tool` reads itself
    };
    Action action = Action::Compile;
    std::vector<Input> inputs{}; ///< several only for `qbe`, which joins its files
    unsigned threads = 1;
    Command tool{};
    Output output{};
};

/// Follows the steps.
struct Link {
    Runtime runtime = Runtime::Libc;
    Words files;                 ///< the objects and libraries, for what they define and need
    std::optional<Step> tiny;    ///< makes the part of the tiny runtime that `files` need
    std::optional<Command> tool; ///< none for a target that links as IL
    Output output;
    Output response_file;             ///< for a command that is too long to give directly
    bool may_take_any_member = false; ///< of an archive, because of an argument for the linker
    std::string hint;                 ///< for a symbol that the tiny runtime lacks
};

struct Plan {
    Options options;
    std::string scratch; ///< the directory for intermediate files; empty if there are none
    std::vector<Step> steps;
    std::optional<Link> link;
    std::optional<Command> program; ///< to run at the end
};

Plan make_plan(const Invocation& invocation);

std::string to_text(const Step& step);
std::string to_text(const Link& link);
/// A line for each step.
std::string to_text(const Plan& plan);

} // namespace qbecc::driver
