// The serial scan. Types and data are parsed in full. In a function it only hops between the few bytes that matter to
// other functions: `$`, `:`, comments and the closing brace.
#include <cstring>

#include "ir/verbatim.hpp"
#include "parse/limits.hpp"
#include "parse/mnemonics.hpp"
#include "parse/program.hpp"
#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr std::array<std::string_view, 8> opening_words{"function", "data",    "type",   "export",
                                                        "thread",   "section", "common", "dbgfile"};

/// The size of an extended type, or zero.
unsigned scalar_size(std::string_view word) {
    if (word == "b") return 1;
    if (word == "h") return 2;
    return word.size() == 1 && type_named(word[0]) != Type::None ? size_of(type_named(word[0])) : 0;
}

/// Why the text cannot be IL at all, or nothing.
std::string_view encoding_fault(std::string_view text) {
    constexpr size_t sample_size = 64;
    std::string_view sample = text.substr(0, sample_size);
    if (text.starts_with(std::string_view("\xff\xfe\0\0", 4)) || text.starts_with(std::string_view("\0\0\xfe\xff", 4)))
        return "the file is in UTF-32; save it as UTF-8";
    bool alternates =
        sample.size() >= 4 && (!sample[0] != !sample[1]) && !sample[0] == !sample[2] && !sample[1] == !sample[3];
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || alternates)
        return "the file is in UTF-16; save it as UTF-8";
    if (sample.substr(0, sample.find_first_of("\"#")).find('\0') != std::string_view::npos ||
        text.starts_with("!<arch>") || text.starts_with("\x89PNG"))
        return "this is a binary file, not IL text";
    if (text.find('\n') == std::string_view::npos && text.find('\r') < text.find_last_not_of('\r'))
        return "lines end in a carriage return alone; save the file with LF or CRLF line endings";
    return {};
}

class Scanner {
public:
    Scanner(Program& program, Problems& problems, bool is_for_apple)
        : program_(program), module_(program.module), problems_(problems), globals_(arena_), types_(arena_),
          files_(arena_), is_for_apple_(is_for_apple) {}

    void scan(uint32_t source) {
        const Source& input = program_.map.sources()[source];
        if (std::string_view fault = encoding_fault(input.text); !fault.empty())
            return problems_.add({program_.map.start_of(source), std::string(fault)});
        if (input.kind != Source::Kind::Continuation) globals_ = Globals(arena_, input.text.size() / 512 + 16);
        types_ = Types(arena_);
        debug_file_ = FunctionText::no_file;
        is_library_ = input.kind == Source::Kind::Library;
        Cursor cursor = program_.map.cursor_at(program_.map.start_of(source));
        cursor_ = &cursor;
        for (cursor.skip_blank_lines(); !cursor.at_end() && !problems_.is_full(); cursor.skip_blank_lines()) {
            Location start = cursor.location();
            try {
                read_definition();
            } catch (Problem& problem) {
                problems_.add(std::move(problem));
                skip_to_definition(start);
            }
        }
    }

private:
    enum class Entry : uint32_t {};
    template <Index I> struct Binding { I target = none<I>; };
    using Globals = NameTable<Entry, Binding<Symbol>>;
    using Types = NameTable<Entry, Binding<Aggregate>>;
    struct Complexity {
        uint32_t depth = 1;
        uint64_t fields = 0; ///< with the fields of nested aggregates spread out
    };

    /// The cursor, moved to the next token: outside functions, newlines are spaces.
    Cursor& next() {
        cursor_->skip_blank_lines();
        return *cursor_;
    }

    void skip_to_definition(Location failed) {
        auto opens = [&](std::string_view word) { return Cursor(*cursor_).accept_word(word); };
        while (!next().at_end() &&
               (cursor_->location() == failed || std::none_of(opening_words.begin(), opening_words.end(), opens)))
            cursor_->skip_to_line_end();
    }

    void read_definition() {
        if (next().accept_word("type")) return read_type();
        if (next().accept_word("dbgfile")) return read_debug_file();
        SymbolInfo linkage;
        for (;;) {
            Location location = next().location();
            if (next().accept_word("data")) return read_data(linkage);
            if (next().accept_word("function")) return read_function(linkage, location);
            if (next().accept_word("export"))
                linkage.is_exported = true;
            else if (next().accept_word("thread"))
                linkage.is_thread_local = true;
            else if (next().accept_word("common"))
                linkage.is_common = true;
            else if (next().accept_word("section"))
                read_section(linkage, location);
            else
                fail_on_definition();
        }
    }

    [[noreturn]] void fail_on_definition() {
        Speller speller(leading_token(next().rest()));
        for (std::string_view word : opening_words) speller.consider(word);
        if (Location location = next().location(); next().accept_word("extern"))
            throw Problem{location, "IL has no declarations: use the name, and the linker finds it"};
        if (next().accept_word("file")) throw Problem{next().location(), "'file' is now spelt 'dbgfile'"};
        try {
            next().fail_expecting("'function', 'data' or 'type'");
        } catch (Problem& problem) {
            throw speller.with_suggestion(problem);
        }
    }

    /// A string that goes to the assembler as a name.
    std::string_view read_label(std::string_view what, Location location) {
        std::string_view written = cursor_->rest().substr(1);
        scratch_.clear();
        cursor_->read_string(scratch_);
        if (std::any_of(scratch_.begin(), scratch_.end(), [](unsigned char byte) { return byte < ' '; }))
            throw Problem{location, join(what, " cannot hold a newline or another control character")};
        return written.starts_with(scratch_) ? written.substr(0, scratch_.size())
                                             : module_.own_names.emplace_back(scratch_);
    }

    void read_section(SymbolInfo& linkage, Location location) {
        if (!linkage.section.empty()) throw Problem{location, "a definition can have only one section"};
        if (next().peek() != '"') next().fail_expecting("a section name in quotes");
        linkage.section = read_label("a section name", cursor_->location());
        if (linkage.section.empty()) throw Problem{location, "a section name cannot be empty"};
        if (next().peek() == '"') linkage.section_flags = read_label("section flags", cursor_->location());
    }

    void read_debug_file() {
        scratch_.clear();
        next().read_string(scratch_);
        Entry entry = files_.find(Name::of(scratch_));
        if (entry == none<Entry>) {
            entry = files_.intern(Name::of(module_.own_names.emplace_back(scratch_)));
            program_.debug_files.push_back(scratch_);
        }
        debug_file_ = raw(entry);
    }

    // Symbols.

    Name read_global_name() {
        if (cursor_->peek() != '$' || cursor_->peek(1) != '"') return cursor_->read_name('$');
        Location location = cursor_->location();
        cursor_->skip(1);
        std::string_view name = read_label("a name", location);
        if (name.empty()) throw Problem{location, "a name cannot be empty"};
        if (!is_for_apple_) return Name::of(name);
        bool is_for_c = name.size() > 1 && name[0] == '_' && is(NameStart, name[1]) &&
                        std::ranges::all_of(name, [](char letter) { return is(NamePart, letter); });
        return Name::of(is_for_c ? name.substr(1) : module_.own_names.emplace_back(join(verbatim_mark, name)));
    }

    Symbol read_symbol() {
        Location location = cursor_->location();
        Name name = read_global_name();
        Symbol& symbol = globals_[globals_.intern(name)].target;
        if (symbol == none<Symbol>) symbol = add_symbol(name.text, location);
        return symbol;
    }

    Symbol add_symbol(std::string_view name, Location location) {
        program_.usage.add({.written_name = name, .is_optional = is_library_});
        return module_.symbols.add({.name = name, .location = location});
    }

    /// Reads the name of a definition. One that repeats a name gets a symbol apart, for `link_sources` to judge.
    Symbol read_defined_symbol(SymbolInfo linkage, SymbolKind kind, size_t position) {
        linkage.location = cursor_->location();
        Symbol symbol = read_symbol();
        SymbolInfo first = module_.symbols[symbol];
        if (first.kind != SymbolKind::Undefined) {
            if (!(first.is_common && linkage.is_common)) problems_.add(redefinition(first, linkage.location));
            symbol = add_symbol(first.name, linkage.location);
            if (!linkage.is_common) linkage.is_exported = false;
        }
        linkage.name = first.name;
        linkage.kind = kind;
        linkage.definition = static_cast<uint32_t>(position);
        module_.symbols[symbol] = linkage;
        return symbol;
    }

    // Functions.

    void read_function(SymbolInfo linkage, Location keyword) {
        if (linkage.is_thread_local) problems_.add({keyword, "only data can be 'thread', not a function"});
        linkage.is_common = false;
        FunctionText text{.start = cursor_->location(), .end = none<Location>, .debug_file = debug_file_};
        text.symbols.start = static_cast<uint32_t>(program_.symbol_mentions.size());
        text.types.start = static_cast<uint32_t>(program_.type_mentions.size());
        if (cursor_->peek() == ':') {
            note_type();
        } else if (Cursor after = *cursor_; is(NameStart, after.peek())) {
            std::string_view type = after.read_word().text;
            if (type.find('$') != std::string_view::npos)
                throw Problem{text.start, "expected a space between the type and the name"};
            if (after.peek() != '(') *cursor_ = after;
        }
        text.symbol = read_defined_symbol(linkage, SymbolKind::Function, program_.functions.size());
        text.parameters = cursor_->location();
        FunctionText& stored = program_.functions.emplace_back(text);
        skip_body(text.symbol);
        stored.symbols.count = static_cast<uint32_t>(program_.symbol_mentions.size()) - text.symbols.start;
        stored.types.count = static_cast<uint32_t>(program_.type_mentions.size()) - text.types.start;
        stored.end = cursor_->location();
        cursor_->skip(1);
    }

    /// Stops at the closing brace. Malformed names are left for the function's parser to report.
    void skip_body(Symbol function) {
        Cursor& cursor = *cursor_;
        for (;;) {
            cursor.skip(std::strcspn(cursor.rest().data(), "$:#}"));
            char found = cursor.peek();
            if (found == '}') return;
            if (cursor.at_end()) {
                const SymbolInfo& info = module_.symbols[function];
                throw Problem{info.location, join("the file ends before the '}' of ", quote(info.name, "$"))};
            }
            bool is_within_name = is(NamePart, *(cursor.rest().data() - 1));
            if (found == '#') {
                cursor.skip_to_line_end();
            } else if (found == ':' && is(NameStart, cursor.peek(1))) {
                note_type();
            } else if (found == '$' && !is_within_name && (is(NameStart, cursor.peek(1)) || cursor.peek(1) == '"')) {
                Location start = cursor.location();
                Symbol symbol = read_symbol();
                program_.symbol_mentions.push_back({start, cursor.location(), symbol});
            } else {
                cursor.skip(1);
            }
        }
    }

    void note_type() {
        Location start = cursor_->location();
        if (Entry entry = types_.find(cursor_->read_name(':')); entry != none<Entry>)
            program_.type_mentions.push_back({start, cursor_->location(), types_[entry].target});
    }

    // Data.

    void read_data(SymbolInfo linkage) {
        linkage.is_exported |= linkage.is_common;
        next();
        Symbol symbol = read_defined_symbol(linkage, SymbolKind::Data, module_.data.size());
        Data& datum = module_.data.emplace_back();
        datum.symbol = symbol;
        datum.items.start = static_cast<uint32_t>(module_.data_items.size());
        next().expect('=');
        if (next().accept_word("align")) {
            Location location = next().location();
            datum.alignment = static_cast<uint32_t>(next().read_count("an alignment", limits::alignment));
            if (!std::has_single_bit(datum.alignment)) throw Problem{location, "an alignment must be a power of two"};
        }
        if (Location location = next().location(); next().accept_word("section"))
            throw Problem{location, "'section' goes before the word 'data'"};
        next().expect('{');
        read_list([&] { read_data_field(datum); });
        check_zeros(datum);
    }

    /// Reads elements with commas between them, and the closing brace.
    template <class Read> void read_list(Read read_element) {
        while (!next().accept('}')) {
            read_element();
            if (!next().accept(',') && next().peek() != '}') next().fail_expecting("',' or '}'");
        }
    }

    [[noreturn]] void fail_on_data_type() {
        char first = next().peek();
        if (first != '"' && first != '$' && !next().at_integer())
            next().fail_expecting("one of 'b', 'h', 'w', 'l', 's', 'd' and 'z'");
        throw Problem{next().location(), join("each field of data starts with its type, as in ",
                                              first == '$' ? "'l $name'" : "'b \"text\", b 0'",
                                              "; items of one type are separated by spaces alone")};
    }

    void read_data_field(Data& datum) {
        Location location = next().location();
        if (next().accept_word("z")) {
            do add_item(datum, {.size = next().read_count("a size", limits::object_size)});
            while (next().at_integer() && datum.size <= limits::object_size);
        } else {
            unsigned size = scalar_size(Cursor(next()).read_word().text);
            if (size == 0) fail_on_data_type();
            next().skip(1);
            if (!read_data_item(datum, size)) next().fail_expecting("a number, a string or a symbol");
            while (read_data_item(datum, size)) {
            }
        }
        if (datum.size > limits::object_size)
            throw Problem{location, join("the size of the data is past the limit of ", limits::object_size)};
    }

    bool read_data_item(Data& datum, unsigned size) {
        Cursor& cursor = next();
        std::string& bytes = module_.data_bytes;
        size_t start = bytes.size();
        if (cursor.at_integer() || cursor.at_float()) {
            uint64_t bits = cursor.at_float() ? cursor.read_float() : cursor.read_integer();
            for (unsigned i = 0; i < size; ++i) bytes += static_cast<char>(bits >> 8 * i);
        } else if (cursor.peek() == '"') {
            if (size != 1) throw Problem{cursor.location(), "a string can only follow 'b'"};
            cursor.read_string(bytes);
        } else if (cursor.peek() == '$') {
            Symbol symbol = read_symbol();
            uint64_t offset = next().accept('+') ? next().read_integer() : 0;
            add_item(datum, {DataItem::Kind::Address, symbol, size, static_cast<int64_t>(offset)});
        } else {
            return false;
        }
        add_item(datum, {DataItem::Kind::Bytes, none<Symbol>, bytes.size() - start, static_cast<int64_t>(start)});
        return true;
    }

    /// Joins runs of bytes, and runs of zeros.
    void add_item(Data& datum, DataItem item) {
        if (item.size == 0) return;
        datum.size += item.size;
        if (datum.items.count > 0 && item.kind != DataItem::Kind::Address &&
            module_.data_items.back().kind == item.kind) {
            module_.data_items.back().size += item.size;
        } else {
            module_.data_items.push_back(item);
            ++datum.items.count;
        }
    }

    void check_zeros(const Data& datum) {
        const SymbolInfo& info = module_.symbols[datum.symbol];
        std::string_view family = info.section.substr(0, info.section.find('.', 1));
        if (!info.is_common && family != ".bss" && family != ".tbss") return;
        for (const DataItem& item : module_.items_of(datum)) {
            if (item.kind == DataItem::Kind::Zeros) continue;
            if (item.kind == DataItem::Kind::Bytes &&
                module_.bytes_of(item).find_first_not_of('\0') == std::string_view::npos)
                continue;
            std::string reason = info.is_common ? "is 'common'" : join("is in section ", quote(info.section));
            throw Problem{info.location, join(quote(info.name, "$"), ' ', reason, ", so it can hold only zeros")};
        }
    }

    // Types.

    void read_type() {
        Name name = next().read_name(':');
        AggregateInfo type{.name = name.text, .fields = {static_cast<uint32_t>(module_.fields.size()), 0}};
        Complexity complexity;
        auto define = [&] {
            types_[types_.intern(name)].target = module_.aggregates.add(type);
            complexities_.add(complexity);
        };
        try {
            read_type_body(type, complexity);
        } catch (const Problem&) {
            type = {.name = name.text, .fields = {}}; // so that its uses are not errors as well
            complexity = {};
            define();
            throw;
        }
        define();
    }

    void read_type_body(AggregateInfo& type, Complexity& complexity) {
        next().expect('=');
        bool is_aligned = next().accept_word("align");
        if (is_aligned) type.alignment = std::bit_floor(next().read_count("an alignment", limits::alignment) | 1);
        Location brace = next().location();
        next().expect('{');
        if (next().at_integer()) {
            if (!is_aligned) throw Problem{brace, "an opaque type needs an alignment, as in 'align 8 {'", "align 8 {"};
            type.is_opaque = true;
            type.size = next().read_count("a size", limits::object_size);
            return next().expect('}');
        }
        type.is_union = next().peek() == '{';
        if (!type.is_union) read_fields(type, complexity);
        while (type.is_union && !next().accept('}')) {
            if (next().peek() == ',') throw Problem{next().location(), "there is no ',' between a union's variants"};
            next().expect('{');
            read_fields(type, complexity);
        }
        type.size = align_up(type.size, type.alignment);
        if (complexity.depth > limits::type_depth)
            throw Problem{brace, join("types nest past the limit of ", limits::type_depth)};
        if (type.size <= limits::small_type_size && complexity.fields > limits::small_type_fields)
            throw Problem{brace, join("the fields of this type are past the limit of ", limits::small_type_fields)};
    }

    void read_fields(AggregateInfo& type, Complexity& complexity) {
        uint64_t end = 0;
        read_list([&] {
            Location location = next().location();
            Field field = read_field();
            bool is_nested = field.aggregate != none<Aggregate>;
            uint64_t size = is_nested ? module_.aggregates[field.aggregate].size : field.size;
            uint32_t alignment = is_nested ? module_.aggregates[field.aggregate].alignment : field.size;
            field.offset = align_up(end, alignment);
            if (size != 0 && field.count > (limits::object_size - field.offset) / size)
                throw Problem{location, join("the size of the type is past the limit of ", limits::object_size)};
            end = field.offset + field.count * size;
            type.alignment = std::max(type.alignment, alignment);
            if (end == field.offset) return;
            Complexity inner = is_nested ? complexities_[field.aggregate] : Complexity{0, 1};
            complexity.depth = std::max(complexity.depth, inner.depth + 1);
            complexity.fields +=
                std::min(inner.fields, limits::small_type_fields + 1) * std::min(field.count, limits::small_type_size);
            module_.fields.push_back(field);
            ++type.fields.count;
        });
        type.size = std::max(type.size, end);
    }

    Field read_field() {
        Field field;
        Location location = next().location();
        if (next().peek() == ':') {
            Name name = next().read_name(':');
            Entry entry = types_.find(name);
            if (entry == none<Entry>) throw undefined_type(program_, name.text, location);
            field.aggregate = types_[entry].target;
        } else {
            field.size = static_cast<uint8_t>(scalar_size(Cursor(next()).read_word().text));
            if (field.size == 0) next().fail_expecting("one of 'b', 'h', 'w', 'l', 's' and 'd', or a type");
            field.is_float = is_float(type_named(next().peek()));
            next().skip(1);
        }
        if (next().at_integer()) field.count = next().read_count("a count", limits::object_size);
        return field;
    }

    Program& program_;
    Module& module_;
    Problems& problems_;
    Arena arena_;
    Globals globals_;
    Types types_;
    NameTable<Entry, bool> files_;
    Pool<Aggregate, Complexity> complexities_;
    Cursor* cursor_ = nullptr;
    std::string scratch_;
    uint32_t debug_file_ = FunctionText::no_file;
    bool is_library_ = false;
    bool is_for_apple_;
};

enum class MentionKind { Load, Store, Other };

/// Whether a symbol is the address of a load or a store, going by the text before it. Odd spacing gives `Other`.
MentionKind classify_mention(const char* mention) {
    constexpr size_t longest_line = 256;
    const char* start = mention;
    while (start[-1] != '\n' && start[-1] != '(' && static_cast<size_t>(mention - start) < longest_line) --start;
    if (start[-1] != '\n') return MentionKind::Other;
    std::string_view line(start, mention - start);
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.starts_with("store") && line.ends_with(',')) return MentionKind::Store;
    bool is_load = line.starts_with('%') && line.substr(line.find_last_of(" \t") + 1).starts_with("load");
    return is_load ? MentionKind::Load : MentionKind::Other;
}

/// Finds the data that only direct loads and stores reach.
void classify_data(Program& program) {
    Module& module = program.module;
    for (SymbolInfo& symbol : module.symbols)
        if (symbol.kind == SymbolKind::Data && !symbol.is_exported && symbol.section.empty())
            symbol.is_address_taken = symbol.may_be_written = false;
    for (const DataItem& item : module.data_items)
        if (item.kind == DataItem::Kind::Address)
            module.symbols[item.symbol].is_address_taken = module.symbols[item.symbol].may_be_written = true;
    for (const Mention<Symbol>& mention : program.symbol_mentions) {
        SymbolInfo& symbol = module.symbols[mention.target];
        if (symbol.is_address_taken) continue;
        MentionKind kind = classify_mention(program.map.text_at(mention.start).data());
        symbol.is_address_taken = kind == MentionKind::Other;
        symbol.may_be_written |= kind != MentionKind::Load;
    }
}

} // namespace

Program::Program(std::span<const Source> sources, Problems& problems, bool is_for_apple) : map(sources) {
    size_t size = 0;
    for (const Source& source : sources) size += source.text.size();
    if (size > limits::input_size) {
        problems.add({none<Location>, join("the input is past the limit of ", limits::input_size, " bytes")});
        return;
    }
    Scanner scanner(*this, problems, is_for_apple);
    for (uint32_t source = 0; source < sources.size(); ++source) scanner.scan(source);
    link_sources(*this, problems);
    for (Symbol symbol : module.symbols.indices())
        for_each_reference(symbol, [&](Symbol target) { ++usage[target].reference_count; });
    if (problems.error_count() == 0) classify_data(*this);
}

} // namespace qbecc
