// The front end in one object, for a user that works on one thread: a module, and its functions on demand.
#pragma once

#include <memory>

#include "ir/function.hpp"
#include "ir/module.hpp"
#include "qbecc/diagnostic.hpp"
#include "qbecc/options.hpp"
#include "qbecc/source.hpp"

namespace qbecc {

class ModuleReader {
public:
    /// Reads types, data and the outline of functions. The sources must outlive the reader.
    explicit ModuleReader(std::span<const Source> sources, const Options& options = {});
    ~ModuleReader();

    /// Library definitions that nothing uses are in it too.
    const Module& module() const;
    /// The exported symbol of that name, or else the first other one; `none` if there is neither.
    Symbol find_symbol(std::string_view name) const;
    /// The name as the IL spells it. The module's differs where two sources have private symbols of one name.
    std::string_view written_name(Symbol symbol) const;

    /// Overwrites `function` with the checked IR of a symbol of kind `Function`. False if it has errors.
    bool parse_function(Symbol symbol, Function& function);
    /// Parses every function but the library ones that go unused. False if the module has any error.
    bool check();
    /// All that was found so far, in source order.
    std::vector<Diagnostic> diagnostics() const;

    /// The token at a location. That of an instruction or slot is the first on its line, such as `%x`.
    Place place_of(Location location) const;
    std::string_view token_at(Location location) const;
    bool is_in_library(Location location) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace qbecc
