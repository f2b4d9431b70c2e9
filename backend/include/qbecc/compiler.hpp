// Compiling IL. Nothing here prints, exits or throws, and separate calls may run on separate threads.
#pragma once

#include <functional>
#include <string_view>

#include "qbecc/diagnostic.hpp"
#include "qbecc/options.hpp"
#include "qbecc/source.hpp"

namespace qbecc {

/// Takes output piece by piece, in order. Calls never overlap, but may come from any of the compilation's threads.
/// Returning false stops the work, which then fails with no diagnostic of its own.
using Sink = std::function<bool(std::string_view)>;

inline Sink append_to(std::string& text) {
    return [&text](std::string_view piece) {
        text += piece;
        return true;
    };
}

struct Result {
    bool succeeded = false;
    std::vector<Diagnostic> diagnostics; ///< in source order
    explicit operator bool() const { return succeeded; }
};

/// Parses and checks.
Result check(std::span<const Source> sources, const Options& options = {});

/// Writes assembly while it works, so after a failure `output` has had a part of it, to be thrown away.
/// `log` gets what `print_after`, `dump_stages` and `time_passes` ask for. With `dump_stages` there is no output.
Result compile(std::span<const Source> sources, const Options& options, const Sink& output, const Sink& log = {});

/// As `compile`, but writes plain IL: pretty-printed at `Level::O0`, and optimised above it.
Result emit_il(std::span<const Source> sources, const Options& options, const Sink& output, const Sink& log = {});

/// A name that a module offers to the linker, or needs from it.
struct LinkSymbol {
    enum class Kind { Undefined, Function, Data, Common };
    std::string name;
    Kind kind = Kind::Undefined;
    bool is_exported = false;
    Place place;       ///< of the definition, or else of the first use
    uint64_t size = 0; ///< of a datum, in bytes
};

/// Every symbol that the sources define or use, bar the library definitions that go unused. It reads no more of a
/// function than the names in it, so it is quick, and it ignores errors.
std::vector<LinkSymbol> list_symbols(std::span<const Source> sources);

struct TargetName {
    std::string_view triple;
    std::string_view name; ///< the short one, such as `rv64`
};

std::vector<TargetName> list_targets();

/// What `Options::target` would select. Both names are empty if there is no such target.
TargetName resolve_target(std::string_view name);

} // namespace qbecc
