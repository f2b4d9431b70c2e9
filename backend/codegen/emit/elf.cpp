// ELF. IL names sections in its terms, but all that share a section must agree on its flags.
#include <algorithm>
#include <unordered_map>

#include "codegen/emit/assembly.hpp"

namespace qbecc {
namespace {

void describe_symbol(const SymbolInfo& info, std::string_view spelling, Text& out) {
    out << ".type " << spelling << (info.kind == SymbolKind::Function ? ",@function\n" : ",@object\n");
}

constexpr std::string_view taken_names[] = {".",       ".text",        ".data",          ".bss",
                                            ".rodata", ".rodata.cst8", ".data.rel.ro",   ".tdata",
                                            ".tbss",   ".eh_frame",    ".note.GNU-stack"};
constexpr std::string_view support_names[] = {"__tls_get_addr", "_GLOBAL_OFFSET_TABLE_"};

/// The starts of the names from which assemblers take a section's flags. Any other section would not even be loaded.
constexpr std::string_view special_sections[] = {
    ".text",  ".data",    ".rodata",  ".bss",   ".tdata", ".tbss",    ".init",   ".fini",       ".preinit_array",
    ".note",  ".comment", ".debug",   ".stab",  ".gnu",   ".got",     ".plt",    ".interp",     ".eh_frame",
    ".sdata", ".sbss",    ".srodata", ".ldata", ".lbss",  ".lrodata", ".noinit", ".persistent", ".llvm",
};

bool is_special(std::string_view section) {
    return std::ranges::any_of(special_sections, [&](std::string_view start) { return section.starts_with(start); });
}

bool has(std::string_view flags, char flag) { return flags.find(flag) != std::string_view::npos; }

void add(std::string& flags, std::string_view more) {
    for (char flag : more)
        if (!has(flags, flag)) flags += flag;
}

/// The other flags that assemblers know need arguments, which IL cannot give. GNU's ignores them, and LLVM's fails.
constexpr std::string_view usable_flags = "awxeSTR";
constexpr std::string_view idle_flags = "MGod";

/// In a fixed order.
std::string flags_of(const SymbolInfo& info) {
    for (char flag : info.section_flags)
        if (!has(usable_flags, flag) && !has(idle_flags, flag))
            throw InputError{info.location, "a section's flags are letters out of '" + std::string(usable_flags) + "'"};
    std::string flags;
    for (char flag : usable_flags)
        if (has(info.section_flags, flag)) flags += flag;
    return flags;
}

/// The sections that an assembler has made before it reads anything, whose flags cannot change.
constexpr std::pair<std::string_view, std::string_view> fixed_sections[] = {
    {".text", "ax"},        {".data", "aw"},   {".bss", "aw"},  {".rodata", "a"},
    {".data.rel.ro", "aw"}, {".tdata", "awT"}, {".tbss", "awT"}};

/// What asks more of a fixed section goes in one of its own, which the linker joins to it.
void respect_fixed_flags(ElfSection& place) {
    for (auto [name, usual] : fixed_sections) {
        if (place.name != name) continue;
        std::string flags(usual);
        add(flags, place.flags);
        place = flags == usual ? ElfSection{place.name, ""} : ElfSection{place.name + '.' + flags, flags};
    }
}

struct Flags {
    std::string stated; ///< by any definition in the section
    std::string settled;
};

void state(Flags& section, const SymbolInfo& info) {
    std::string flags = flags_of(info);
    if (section.stated.empty()) section = {flags, flags};
    if (!flags.empty() && flags != section.stated)
        throw InputError{info.location, "another definition gives this section the flags '" + section.stated + "'"};
}

bool holds_an_address(const Module& module, const SymbolInfo& info) {
    return info.kind == SymbolKind::Data && std::ranges::count(module.items_of(module.data[info.definition]),
                                                               DataItem::Kind::Address, &DataItem::kind) != 0;
}

} // namespace

const ObjectFormat elf_format{
    .kind = ObjectFormat::Kind::Elf,
    .symbol_prefix = "",
    .private_prefix = ".L",
    .data = ".data\n",
    .zeros = ".bss\n",
    .thread_data = ".section .tdata,\"awT\",@progbits\n",
    .thread_zeros = ".section .tbss,\"awT\",@nobits\n",
    .literals = ".section .rodata.cst8,\"aM\",@progbits,8\n",
    .tables = ".section .rodata\n",
    .ending = ".section .note.GNU-stack,\"\",@progbits\n",
    .describe_symbol = describe_symbol,
    .taken_names = taken_names,
    .support_names = support_names,
};

Pool<Symbol, ElfSection> settle_elf_sections(const Module& module, Linking linking) {
    std::unordered_map<std::string_view, Flags> sections;
    for (const SymbolInfo& info : module.symbols)
        if (!info.section.empty()) state(sections[info.section], info);
    Pool<Symbol, ElfSection> places;
    if (sections.empty()) return places;

    bool is_relocated = linking == Linking::Executable || linking == Linking::SharedLibrary;
    for (const SymbolInfo& info : module.symbols) {
        ElfSection& place = places[places.add({std::string(info.section), ""})];
        if (info.section.empty()) continue;
        auto& [stated, settled] = sections[info.section];
        std::string_view family = family_of(info.section);
        bool is_function = info.kind == SymbolKind::Function;
        if (is_function && (family == ".bss" || family == ".tbss"))
            throw InputError{info.location, "a function cannot be in a section that holds only zeros"};
        if (info.is_thread_local && family != ".tdata" && family != ".tbss" && !has(stated, 'T'))
            throw InputError{info.location, "the section of 'thread' data must be '.tdata', or have the flags \"awT\""};
        if (stated.empty() && !is_special(info.section)) add(settled, is_function ? "ax" : "aw");

        // The loader has to write an address, if the program may be loaded anywhere.
        if (!is_relocated || !holds_an_address(module, info)) continue;
        if (family == ".rodata" && !has(stated, 'w'))
            place = {".data.rel.ro", "aw"};
        else if (has(stated, 'a') && !has(stated, 'x'))
            add(settled, "w");
    }
    for (ElfSection& place : places) {
        if (!place.name.empty() && place.flags.empty()) place.flags = sections[place.name].settled;
        respect_fixed_flags(place);
    }
    return places;
}

} // namespace qbecc
