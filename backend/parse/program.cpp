// Questions about a scanned program as a whole: which symbols are one, which are needed, and where its lines are.
#include "parse/program.hpp"

namespace qbecc {
namespace {

/// Each source has its own symbols so far. Those that are exported or undefined meet by name, and one of them wins;
/// the private ones get names that nothing else in the module has.
class Linker {
public:
    Linker(Program& program, Problems& problems)
        : program_(program), symbols_(program.module.symbols), problems_(problems), names_(arena_, symbols_.size()) {}

    void link() {
        for (Symbol symbol : symbols_.indices())
            if (is_public(symbol)) offer(symbol);
        for (const Source& source : program_.map.sources()) {
            for (const std::string& name : source.provided) withdraw(name);
            for (const std::string& name : source.required)
                if (Entry entry = names_.find(Name::of(name)); entry != none<Entry>)
                    program_.usage[names_[entry].winner].is_required = true;
        }
        Pool<Symbol, Symbol> meanings;
        for (Symbol symbol : symbols_.indices())
            meanings.add(is_public(symbol) ? names_[names_.find(Name::of(symbols_[symbol].name))].winner : symbol);
        for (Symbol symbol : symbols_.indices())
            if (!is_public(symbol)) note_private(symbols_[symbol]);
        renumber(meanings);
        for (Symbol symbol : symbols_.indices())
            if (!is_public(symbol)) make_unique(symbols_[symbol].name);
    }

private:
    enum class Entry : uint32_t {};
    struct Claim {
        Symbol winner = none<Symbol>;
        uint32_t last_suffix = 0;
    };

    bool is_public(Symbol symbol) const {
        return symbols_[symbol].is_exported || symbols_[symbol].kind == SymbolKind::Undefined;
    }

    enum class Strength { Undefined, Library, Common, Definition };
    Strength strength_of(Symbol symbol) const {
        if (symbols_[symbol].kind == SymbolKind::Undefined) return Strength::Undefined;
        if (program_.usage[symbol].is_optional) return Strength::Library;
        return symbols_[symbol].is_common ? Strength::Common : Strength::Definition;
    }

    void offer(Symbol symbol) {
        Symbol& winner = names_[names_.intern(Name::of(symbols_[symbol].name))].winner;
        Strength strength = strength_of(symbol);
        if (winner == none<Symbol> || strength > strength_of(winner)) {
            winner = symbol;
        } else if (strength == Strength::Definition) {
            problems_.add(redefinition(symbols_[winner], symbols_[symbol].location));
        } else if (strength == Strength::Common && strength_of(winner) == Strength::Common) {
            Data& one = program_.module.data[symbols_[winner].definition];
            Data& other = program_.module.data[symbols_[symbol].definition];
            one.alignment = other.alignment = std::max(one.alignment, other.alignment);
            if (other.size > one.size) winner = symbol;
        }
    }

    /// Puts an undefined symbol in the place of a library's definition.
    void withdraw(std::string_view name) {
        Entry entry = names_.find(Name::of(name));
        if (entry == none<Entry> || strength_of(names_[entry].winner) != Strength::Library) return;
        Symbol& winner = names_[entry].winner;
        program_.usage.add({.written_name = name});
        winner = symbols_.add({.name = name, .location = symbols_[winner].location});
    }

    void note_private(const SymbolInfo& definition) {
        if (Entry entry = names_.find(Name::of(definition.name)); entry != none<Entry>)
            symbols_[names_[entry].winner].private_twin = definition.location;
    }

    /// Undefined symbols that lost disappear. Definitions that lost stay, private and unused.
    void renumber(const Pool<Symbol, Symbol>& meanings) {
        Pool<Symbol, SymbolInfo> symbols;
        Pool<Symbol, SymbolUsage> usage;
        Pool<Symbol, Symbol> numbers;
        for (Symbol symbol : symbols_.indices()) {
            SymbolInfo info = symbols_[symbol];
            if (meanings[symbol] != symbol) {
                info.is_exported = info.is_common = false;
                program_.usage[symbol].is_optional = true;
            }
            bool stays = meanings[symbol] == symbol || info.kind != SymbolKind::Undefined;
            numbers.add(stays ? symbols.add(info) : none<Symbol>);
            if (stays) usage.add(program_.usage[symbol]);
        }
        for (FunctionText& text : program_.functions) text.symbol = numbers[text.symbol];
        for (Data& datum : program_.module.data) datum.symbol = numbers[datum.symbol];
        for (Mention<Symbol>& mention : program_.symbol_mentions) mention.target = numbers[meanings[mention.target]];
        for (DataItem& item : program_.module.data_items)
            if (item.kind == DataItem::Kind::Address) item.symbol = numbers[meanings[item.symbol]];
        symbols_ = std::move(symbols);
        program_.usage = std::move(usage);
    }

    void make_unique(std::string_view& name) {
        if (Entry taken = names_.find(Name::of(name)); taken != none<Entry>) {
            std::string& other = program_.module.own_names.emplace_back();
            do other = join(name, '.', ++names_[taken].last_suffix);
            while (names_.find(Name::of(other)) != none<Entry>);
            name = other;
        }
        names_.intern(Name::of(name));
    }

    Program& program_;
    Pool<Symbol, SymbolInfo>& symbols_;
    Problems& problems_;
    Arena arena_;
    NameTable<Entry, Claim> names_;
};

/// A `dbgloc` holds until the next one, or to the end of its function.
class ProgramLines final : public DebugLines {
public:
    explicit ProgramLines(const Program& program) : lines_(program.map) {
        for (const Source& source : program.map.sources()) files_.push_back(source.name);
        auto first_debug_file = static_cast<uint32_t>(files_.size());
        files_.insert(files_.end(), program.debug_files.begin(), program.debug_files.end());
        for (const FunctionText& text : program.functions)
            if (text.debug_file != FunctionText::no_file)
                add_marks(program.map.cursor_at(text.start), text, first_debug_file + text.debug_file);
    }

    std::span<const std::string> files() const override { return files_; }

    DebugPosition position_of(Location location) const override {
        auto after = std::upper_bound(marks_.begin(), marks_.end(), location,
                                      [](Location wanted, const Mark& mark) { return wanted < mark.start; });
        if (after != marks_.begin() && location <= after[-1].function_end) return after[-1].position;
        auto [source, line, column] = lines_.position_of(location);
        return {source, line, column};
    }

private:
    struct Mark {
        Location start;
        Location function_end;
        DebugPosition position;
    };

    /// The first mark also covers what comes before it, such as the prologue.
    void add_marks(Cursor cursor, const FunctionText& text, uint32_t file) {
        size_t first = marks_.size();
        try {
            for (; cursor.location() < text.end; cursor.skip_to_line_end(), cursor.skip_blank_lines()) {
                Location start = marks_.size() == first ? text.start : cursor.location();
                if (!cursor.accept_word("dbgloc")) continue;
                auto line = static_cast<uint32_t>(cursor.read_integer());
                auto column = static_cast<uint32_t>(cursor.accept(',') ? cursor.read_integer() : 0);
                marks_.push_back({start, text.end, {file, line, column}});
            }
        } catch (const Problem&) {
            marks_.resize(first); // the function's parser reports it
        }
    }

    LineMap lines_;
    std::vector<std::string> files_;
    std::vector<Mark> marks_;
};

} // namespace

void link_sources(Program& program, Problems& problems) {
    std::span<const Source> sources = program.map.sources();
    auto is_common = [](const SymbolInfo& info) { return info.is_common; };
    if (sources.size() == 1 && sources[0].kind != Source::Kind::Library &&
        std::none_of(program.module.symbols.begin(), program.module.symbols.end(), is_common))
        return;
    Linker(program, problems).link();
}

bool Program::is_root(Symbol symbol, bool keep_unused) const {
    const SymbolInfo& info = module.symbols[symbol];
    if (info.kind == SymbolKind::Undefined) return false;
    if (usage[symbol].is_optional) return usage[symbol].is_required;
    return keep_unused || info.is_exported || !info.section.empty();
}

Pool<Symbol, uint8_t> Program::reachable_symbols(bool keep_unused) const {
    Pool<Symbol, uint8_t> is_reachable;
    is_reachable.assign(module.symbols.size(), false);
    std::vector<Symbol> pending;
    auto reach = [&](Symbol symbol) {
        if (!is_reachable[symbol]) pending.push_back(symbol);
        is_reachable[symbol] = true;
    };
    for (Symbol symbol : module.symbols.indices())
        if (is_root(symbol, keep_unused)) reach(symbol);
    for (size_t i = 0; i < pending.size(); ++i) for_each_reference(pending[i], reach);
    return is_reachable;
}

Problem redefinition(const SymbolInfo& first, Location second) {
    return {.location = second,
            .message = join(quote(first.name, "$"), " is defined twice"),
            .note_location = first.location,
            .note = "the first definition is here"};
}

Problem undefined_type(const Program& program, std::string_view name, Location location) {
    Problem problem{location, join("undefined type ", quote(name, ":"))};
    Speller speller(name);
    for (const AggregateInfo& type : program.module.aggregates) {
        if (type.name == name) return {location, problem.message + "; a type must be defined before use, in each file"};
        speller.consider(type.name);
    }
    return speller.with_suggestion(problem, ":");
}

std::unique_ptr<DebugLines> make_debug_lines(const Program& program) { return std::make_unique<ProgramLines>(program); }

} // namespace qbecc
