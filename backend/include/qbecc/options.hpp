// What a caller may choose about one compilation.
#pragma once

#include <string>

namespace qbecc {

enum class Level { O0, O1, O2 };

/// How the code will be linked.
enum class Linking {
    Executable,      ///< into a PIE, a non-PIE or a static program
    FixedExecutable, ///< into a non-PIE only, which also allows addresses narrower than `l` in data
    SharedLibrary,   ///< into any program, or a shared library
    Unknown,         ///< as qbe's output is: into a program, perhaps a non-PIE, perhaps with its data above 2 GiB
};

struct Options {
    std::string target; ///< a triple or a short name such as `rv64`; empty for the host
    Level level = Level::O2;
    Linking linking = Linking::Executable;
    bool debug_lines = false;
    std::string debug_folder = "."; ///< where a debugger starts from, for the names of sources that are relative
    bool keep_dbgloc = false;       ///< as `debug_lines`, but only for a module that has a `dbgfile`
    bool keep_frame_pointer = false;
    unsigned threads = 1; ///< the most to use; the output does not depend on it

    /// WebAssembly only: write a linked, binary module in place of text. Unless `linking` is `SharedLibrary`, that is
    /// a program: it starts at `_start`, and an undefined symbol is an error.
    bool binary_module = false;
    unsigned stack_size = 8 << 20; ///< WebAssembly only: the bytes of stack in linear memory

    bool warnings = false;
    bool warnings_are_errors = false;
    unsigned error_limit = 20; ///< the most errors to report; zero for all

    bool verify = false; ///< run every checker after every pass
    bool time_passes = false;
    std::string print_after; ///< the name of a pass, or `all`
    std::string dump_stages; ///< letters out of `PMNCFAILSR`
};

} // namespace qbecc
