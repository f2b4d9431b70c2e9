// What the command line asks for.
#pragma once

#include <optional>

#include "failure.hpp"
#include "qbecc/options.hpp"

namespace qbecc::driver {

enum class Language {
    Il,
    MarkedIl, ///< as `-E` writes it: the first line may give the name of the original file
    Assembly,
    C,
    LinkerFile,
    Library, ///< `-lNAME`
    LinkerArgument,
};

/// A note for an input that may be IL under another name.
constexpr const char* naming_hint = "IL files end in .ssa or .qbe; put '-x qbe' before any other";

struct Input {
    std::string text; ///< a path, a library's name or an argument
    Language language = Language::Il;

    bool is_il() const { return language == Language::Il || language == Language::MarkedIl; }
    bool is_file() const { return language < Language::Library; }
    bool is_source() const { return language < Language::LinkerFile; }
};

/// Where the work stops. As with cc, the earliest that is asked for wins.
enum class Stage { Mark, Check, Dump, Il, Assembly, Object, Link };

enum class Goal {
    Build,
    BuildAndRun,
    Interpret,
    RunFunction,
    Launch,
    Help,
    Version,
    ListTargets,
    PrintTriple,
    PrintTargetName,
    PrintToolchain,
};

enum class Runtime { Libc, Tiny, None };

struct Invocation {
    Goal goal = Goal::Build;
    Stage stage = Stage::Link;
    std::vector<Input> inputs; ///< in order, with the options whose place among them matters
    Words response_files;
    std::string output;
    Options options; ///< `threads` is for all the inputs together
    bool is_qbe = false;

    std::string toolchain_file;
    std::string sysroot;
    std::string linker;
    std::optional<Runtime> runtime;
    std::optional<bool> is_pie;
    bool is_static = false;
    bool is_shared = false;
    bool uses_threads = false;
    Words library_directories;
    Words assembler_arguments;
    Words c_arguments;
    Words prefix_maps; ///< `OLD=NEW`

    std::string function; ///< `NAME[,ARGUMENT...]`
    Words program_arguments;

    bool is_verbose = false;
    bool is_dry_run = false;
    bool reports_json = false;
    std::optional<bool> colour;
};

/// `words` starts with the program's name. Fills `invocation` as it goes, so that an error can be reported in the
/// format that earlier options chose.
void parse_command_line(const Words& words, Invocation& invocation);

std::string help_text(bool is_qbe);

} // namespace qbecc::driver
