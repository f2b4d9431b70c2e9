#include "codegen/emit/debug_info.hpp"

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
enum Tag : uint8_t { CompileUnit = 0x11, BaseType = 0x24, Subprogram = 0x2e };
enum Attribute : uint8_t {
    Name = 0x03, ByteSize = 0x0b, Lines = 0x10, LowAddress = 0x11, HighAddress = 0x12, Language = 0x13, Folder = 0x1b,
    Producer = 0x25, File = 0x3a, Line = 0x3b, Encoding = 0x3e, External = 0x3f, Result = 0x49, Ranges = 0x55,
};
enum Form : uint8_t { Pointer = 0x01, String = 0x08, Byte = 0x0b, Flag = 0x0c, Number = 0x0f, Entry = 0x13, Offset = 0x17 };
constexpr int language_c99 = 0x0c, float_encoding = 0x04, signed_encoding = 0x05;

enum Abbreviation : uint8_t { OfUnit = 1, OfType, OfProcedure, OfFunction };
/// Each is a tag, whether it has children, and pairs of an attribute and its form.
constexpr uint8_t abbreviations[] = {
    OfUnit, CompileUnit, 1,
        Producer, String, Name, String, Folder, String, Language, Byte, LowAddress, Pointer, Ranges, Offset,
        Lines, Offset, 0, 0,
    OfType, BaseType, 0,
        Name, String, ByteSize, Byte, Encoding, Byte, 0, 0,
    OfProcedure, Subprogram, 0,
        Name, String, External, Flag, File, Number, Line, Number, LowAddress, Pointer, HighAddress, Pointer, 0, 0,
    OfFunction, Subprogram, 0,
        Name, String, External, Flag, File, Number, Line, Number, LowAddress, Pointer, HighAddress, Pointer,
        Result, Entry, 0, 0,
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

void DebugInfo::write_start_of(std::string_view section) {
    std::string_view directive = spellings[raw(native_.machine.format.kind)].section_offset;
    if (directive.empty()) {
        out_ << ".long 0\n";
        return;
    }
    out_ << directive;
    label(section) << '\n';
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
    write_start_of("ranges");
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

void DebugInfo::describe(const MachineFunction& function, Type result) {
    if (!is_wanted()) return;
    auto write_bounds = [&] {
        out_ << ".quad ";
        label(function.symbol, Bound::Start) << ',';
        label(function.symbol, Bound::End);
    };
    const SymbolInfo& info = native_.module.symbols[function.symbol];
    DebugPosition position = native_.lines->position_of(function.location);
    enter("info");
    out_ << ".byte " << int{result == Type::None ? OfProcedure : OfFunction} << '\n';
    write_text(without_mark(info.name));
    out_ << ".byte " << int{info.is_exported} << "\n.uleb128 " << position.file + 1 << "\n.uleb128 " << position.line
         << '\n';
    write_bounds();
    if (result != Type::None) {
        out_ << "\n.long ";
        label(type_names[raw(result)]) << '-';
        label("info");
    }
    out_ << '\n';

    enter("ranges");
    write_bounds();
    out_ << '\n';
    enter("aranges");
    write_bounds();
    out_ << '-';
    label(function.symbol, Bound::Start) << '\n';
}

void DebugInfo::finish() {
    if (!is_wanted()) return;
    for (std::string_view section : {"ranges", "aranges", "info"}) {
        enter(section);
        out_ << (section == "info" ? ".byte 0\n" : ".quad 0,0\n");
        label(section) << "_end:\n";
    }
}

} // namespace qbecc
