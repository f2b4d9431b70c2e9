#include "codegen/emit/debug_info.hpp"

#include <algorithm>

#include "ir/verbatim.hpp"

namespace qbecc {
namespace {

struct Spelling {
    std::string_view before_section;
    std::string_view after_section;
    std::string_view section_offset; ///< empty where objects keep their debug sections apart, so that each starts at 0
};

/// By `ObjectFormat::Kind`.
constexpr Spelling spellings[] = {
    {".section .debug_", ",\"\",@progbits\n", ".long "},
    {".section __DWARF,__debug_", ",regular,debug\n", ""},
    {".section .debug_", ",\"dr\"\n", ".secrel32 "},
};

// The numbers of DWARF 4.
// clang-format off
enum Tag : uint8_t { CompileUnit = 0x11, InlinedSubroutine = 0x1d, BaseType = 0x24, Subprogram = 0x2e };
enum Attribute : uint8_t {
    Name = 0x03, ByteSize = 0x0b, Lines = 0x10, LowAddress = 0x11, HighAddress = 0x12, Language = 0x13, Folder = 0x1b,
    Inline = 0x20, Producer = 0x25, Origin = 0x31, File = 0x3a, Line = 0x3b, Encoding = 0x3e, External = 0x3f,
    Result = 0x49, Ranges = 0x55, CallFile = 0x58, CallLine = 0x59,
};
enum Form : uint8_t { Pointer = 0x01, String = 0x08, Byte = 0x0b, Flag = 0x0c, Number = 0x0f, Entry = 0x13, Offset = 0x17 };
constexpr int language_c99 = 0x0c, float_encoding = 0x04, signed_encoding = 0x05, was_inlined = 0x01;

enum Abbreviation : uint8_t { OfUnit = 1, OfType, OfProcedure, OfFunction, OfOrigin, OfCall };
/// Each is a tag, whether it has children, and pairs of an attribute and its form.
constexpr uint8_t abbreviations[] = {
    OfUnit, CompileUnit, 1,
        Producer, String, Name, String, Folder, String, Language, Byte, LowAddress, Pointer, Ranges, Offset,
        Lines, Offset, 0, 0,
    OfType, BaseType, 0,
        Name, String, ByteSize, Byte, Encoding, Byte, 0, 0,
    OfProcedure, Subprogram, 1,
        Name, String, External, Flag, File, Number, Line, Number, LowAddress, Pointer, HighAddress, Pointer, 0, 0,
    OfFunction, Subprogram, 1,
        Name, String, External, Flag, File, Number, Line, Number, LowAddress, Pointer, HighAddress, Pointer,
        Result, Entry, 0, 0,
    OfOrigin, Subprogram, 0,
        Name, String, External, Flag, File, Number, Line, Number, Inline, Byte, 0, 0,
    OfCall, InlinedSubroutine, 1,
        Origin, Entry, Ranges, Offset, CallFile, Number, CallLine, Number, 0, 0,
    0,
};
// clang-format on

/// By `Type`.
constexpr std::string_view type_names[] = {"", "word", "long", "single", "double"};

} // namespace

void DebugInfo::enter(std::string_view section) {
    const Spelling& spelling = spellings[raw(native_.machine.format.kind)];
    out_ << spelling.before_section << section << spelling.after_section;
}

Text& DebugInfo::label(std::string_view name) { return out_ << native_.assembly.label_prefix() << "debug_" << name; }

Text& DebugInfo::label(Symbol function, Bound bound) {
    return out_ << native_.assembly.label_prefix() << raw(bound) << raw(function);
}

Text& DebugInfo::label(Symbol function, std::string_view kind, size_t number) {
    return out_ << native_.assembly.label_prefix() << raw(function) << '_' << kind << number;
}

void DebugInfo::write_start_of(std::string_view section) {
    std::string_view directive = spellings[raw(native_.machine.format.kind)].section_offset;
    if (directive.empty()) {
        out_ << ".long 0\n";
        return;
    }
    out_ << directive;
    label(section) << '\n';
}

template <class WriteLabel> void DebugInfo::write_offset_of_ranges(WriteLabel write_label) {
    std::string_view directive = spellings[raw(native_.machine.format.kind)].section_offset;
    out_ << (directive.empty() ? ".long " : directive);
    write_label();
    if (directive.empty()) {
        out_ << '-';
        label("ranges");
    }
    out_ << '\n';
}

void DebugInfo::write_length(std::string_view section) {
    out_ << ".long ";
    label(section) << "_end-";
    label(section) << "-4\n";
}

void DebugInfo::write_text(std::string_view text) {
    out_ << ".asciz ";
    write_string(text.substr(0, text.find('\0')), out_);
    out_ << '\n';
}

void DebugInfo::write_bound(Symbol function, Bound bound) {
    if (is_wanted()) label(function, bound) << ":\n";
}

void DebugInfo::begin() {
    if (!is_wanted()) return;
    auto open = [&](std::string_view section) {
        enter(section);
        label(section) << ":\n";
    };
    open("line");
    open("ranges");
    open("abbrev");
    for (const uint8_t& byte : abbreviations) out_ << (&byte == abbreviations ? ".byte " : ",") << int{byte};
    out_ << '\n';

    open("info");
    write_length("info");
    out_ << ".short 4\n";
    write_start_of("abbrev");
    out_ << ".byte 8," << int{OfUnit} << '\n';
    write_text("qbecc");
    write_text(native_.lines->files().empty() ? "" : native_.lines->files().front());
    write_text(native_.options.debug_folder);
    out_ << ".byte " << language_c99 << "\n.quad 0\n";
    write_offset_of_ranges([&] { label("unit_ranges"); });
    write_start_of("line");
    for (Type type : {Type::Word, Type::Long, Type::Single, Type::Double}) {
        label(type_names[raw(type)]) << ":\n.byte " << int{OfType} << '\n';
        write_text(type_names[raw(type)]);
        out_ << ".byte " << size_of(type) << ',' << (is_float(type) ? float_encoding : signed_encoding) << '\n';
    }

    open("aranges");
    write_length("aranges");
    out_ << ".short 2\n";
    write_start_of("info");
    out_ << ".byte 8,0\n.long 0\n";
}

void DebugInfo::write_place(Location location) {
    DebugPosition position = native_.lines->position_of(location);
    out_ << ".uleb128 " << position.file + 1 << "\n.uleb128 " << position.line << '\n';
}

void DebugInfo::write_name_and_place(Symbol symbol, Location location) {
    const SymbolInfo& info = native_.module.symbols[symbol];
    write_text(without_mark(info.name));
    out_ << ".byte " << int{info.is_exported} << '\n';
    write_place(location);
}

void DebugInfo::write_bounds(Symbol function) {
    out_ << ".quad ";
    label(function, Bound::Start) << ',';
    label(function, Bound::End);
}

// Inlined calls. Each has a list of ranges, and names an *origin*: an entry for the callee that has no code.

void DebugInfo::write_ranges(Symbol function, const Scopes& scopes, size_t run_count) {
    enter("ranges");
    for (InlinedCall call : scopes.indices()) {
        if (scopes[call].extents.empty()) continue;
        label(function, "l", raw(call)) << ":\n";
        for (auto [start, count] : scopes[call].extents) {
            out_ << ".quad ";
            label(function, "r", start) << ',';
            (start + count < run_count ? label(function, "r", start + count) : label(function, Bound::End)) << '\n';
        }
        out_ << ".quad 0,0\n";
    }
}

void DebugInfo::write_origins(const MachineFunction& function, const Scopes& scopes) {
    std::vector<Symbol> callees;
    for (InlinedCall call : scopes.indices())
        if (!scopes[call].extents.empty()) callees.push_back((*function.inlined)[call].callee);
    std::ranges::sort(callees);
    callees.erase(std::unique(callees.begin(), callees.end()), callees.end());
    for (Symbol callee : callees) {
        label(function.symbol, "o", raw(callee)) << ":\n.byte " << int{OfOrigin} << '\n';
        write_name_and_place(callee, native_.module.symbols[callee].location);
        out_ << ".byte " << was_inlined << '\n';
    }
}

void DebugInfo::write_call(const MachineFunction& function, const Scopes& scopes, InlinedCall call) {
    const InlinedCalls::Info& info = (*function.inlined)[call];
    out_ << ".byte " << int{OfCall} << "\n.long ";
    label(function.symbol, "o", raw(info.callee)) << '-';
    label("info") << '\n';
    write_offset_of_ranges([&] { label(function.symbol, "l", raw(call)); });
    write_place(info.site);
    for (InlinedCall child : scopes[call].children) write_call(function, scopes, child);
    out_ << ".byte 0\n";
}

void DebugInfo::describe(const MachineFunction& function, Type result, std::span<const InlinedCall> runs) {
    if (!is_wanted()) return;
    const InlinedCalls& inlined = *function.inlined;
    Scopes scopes;
    scopes.assign(inlined.count(), {});
    std::vector<InlinedCall> outermost;
    for (uint32_t run = 0; run < runs.size(); ++run) {
        for (InlinedCall call = runs[run]; call != none<InlinedCall>; call = inlined[call].parent) {
            std::vector<Extent>& extents = scopes[call].extents;
            InlinedCall parent = inlined[call].parent;
            if (extents.empty()) (parent == none<InlinedCall> ? outermost : scopes[parent].children).push_back(call);
            if (extents.empty() || extents.back().start + extents.back().count != run) extents.push_back({run, 0});
            ++extents.back().count;
        }
    }
    if (!outermost.empty()) write_ranges(function.symbol, scopes, runs.size());

    enter("info");
    write_origins(function, scopes);
    out_ << ".byte " << int{result == Type::None ? OfProcedure : OfFunction} << '\n';
    write_name_and_place(function.symbol, function.location);
    write_bounds(function.symbol);
    if (result != Type::None) {
        out_ << "\n.long ";
        label(type_names[raw(result)]) << '-';
        label("info");
    }
    out_ << '\n';
    for (InlinedCall call : outermost) write_call(function, scopes, call);
    out_ << ".byte 0\n";

    enter("aranges");
    write_bounds(function.symbol);
    out_ << '-';
    label(function.symbol, Bound::Start) << '\n';
}

void DebugInfo::finish(const Pool<Symbol, uint8_t>& is_written) {
    if (!is_wanted()) return;
    enter("ranges");
    label("unit_ranges") << ":\n";
    for (Symbol function : is_written.indices()) {
        if (is_written[function] == 0) continue;
        write_bounds(function);
        out_ << '\n';
    }
    for (std::string_view section : {"ranges", "aranges", "info"}) {
        enter(section);
        out_ << (section == "info" ? ".byte 0\n" : ".quad 0,0\n");
        label(section) << "_end:\n";
    }
}

} // namespace qbecc
