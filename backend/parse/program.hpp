// What one serial scan learns of the sources: all types and data, and where each function lies and what it names.
// It is only read after that, so any thread can parse any function, and none of them looks a global name up.
#pragma once

#include "ir/debug_lines.hpp"
#include "ir/module.hpp"
#include "parse/source_map.hpp"

namespace qbecc {

/// A `$name` or `:name` in a function, and what it means there.
template <Index Target> struct Mention {
    Location start;
    Location end;
    Target target;
};

struct FunctionText {
    static constexpr uint32_t no_file = UINT32_MAX;
    Symbol symbol{};
    Location start{};      ///< after the word `function`
    Location parameters{}; ///< after the name
    Location end{};        ///< of the closing brace; `none` if the scan reported an error here
    Extent symbols{};      ///< in `Program::symbol_mentions`, without its own name
    Extent types{};
    uint32_t debug_file = no_file; ///< in `Program::debug_files`

    uint32_t size() const { return raw(end) - raw(start); }
};

struct SymbolUsage {
    std::string_view written_name; ///< the module's name differs where it would clash
    uint32_t reference_count = 0;
    bool is_optional = false; ///< from a library, or overridden: it is left out unless something uses it
    bool is_required = false; ///< by `Source::required`
};

struct Program {
    /// Scans the sources, which must outlive it. `verbatim.hpp` says how names are read for Apple's systems.
    Program(std::span<const Source> sources, Problems& problems, bool is_for_apple = false);

    SourceMap map;
    Module module;
    Pool<Symbol, SymbolUsage> usage;
    std::vector<FunctionText> functions; ///< in source order; `SymbolInfo::definition` is a position here
    std::vector<Mention<Symbol>> symbol_mentions;
    std::vector<Mention<Aggregate>> type_mentions;
    std::vector<std::string> debug_files;

    const FunctionText& text_of(Symbol function) const { return functions[module.symbols[function].definition]; }
    std::span<const Mention<Symbol>> symbols_in(const FunctionText& text) const {
        return {symbol_mentions.data() + text.symbols.start, text.symbols.count};
    }
    std::span<const Mention<Aggregate>> types_in(const FunctionText& text) const {
        return {type_mentions.data() + text.types.start, text.types.count};
    }
    /// Calls `visit` with each symbol that the text of a definition names.
    template <class Visit> void for_each_reference(Symbol symbol, Visit visit) const {
        const SymbolInfo& info = module.symbols[symbol];
        if (info.kind == SymbolKind::Function) {
            for (const Mention<Symbol>& mention : symbols_in(text_of(symbol))) visit(mention.target);
        } else if (info.kind == SymbolKind::Data) {
            for (const DataItem& item : module.items_of(module.data[info.definition]))
                if (item.kind == DataItem::Kind::Address) visit(item.symbol);
        }
    }
    /// Whether a definition is emitted even if nothing names it.
    bool is_root(Symbol symbol, bool keep_unused) const;
    /// The roots and all that their text leads to, as flags.
    Pool<Symbol, uint8_t> reachable_symbols(bool keep_unused) const;
};

/// Joins the symbols of several sources, which the scan kept apart. Part of making a `Program`.
void link_sources(Program& program, Problems& problems);

/// The error for a second definition, or for a type that has none.
Problem redefinition(const SymbolInfo& first, Location second);
Problem undefined_type(const Program& program, std::string_view name, Location location);

std::unique_ptr<DebugLines> make_debug_lines(const Program& program);

} // namespace qbecc
