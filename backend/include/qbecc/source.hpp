// IL text, as the library takes it. Several sources form one module: each keeps its types and its unexported names to
// itself, and they meet through `export`.
#pragma once

#include <string>
#include <vector>

namespace qbecc {

struct Source {
    enum class Kind {
        Program,
        Continuation, ///< shares all its global names with the source before it, as the files given to `qbe` do
        Library,      ///< supplies only the definitions that the rest lacks and uses
    };
    std::string name; ///< for diagnostics and line information
    std::string text;
    Kind kind = Kind::Program;
    std::vector<std::string> required{}; ///< exported names to keep as if the program used them
    std::vector<std::string> provided{}; ///< names defined outside the module, which libraries do not supply
};

} // namespace qbecc
