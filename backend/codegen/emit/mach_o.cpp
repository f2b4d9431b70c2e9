// Mach-O, as Apple's assemblers and linkers expect it.
//
// A section is named `SEGMENT,SECTION`. IL may say so itself, with the second part in the name or as the flags. Names
// with a meaning on ELF become their counterparts, and any other goes in the segment that suits its contents.
#include <algorithm>

#include "codegen/emit/assembly.hpp"

namespace qbecc {
namespace {

constexpr size_t longest_name = 16;
constexpr std::string_view data_section = ".data\n";
constexpr std::string_view zero_section = ".bss\n";
constexpr std::string_view constant_section = ".const_data\n";
constexpr std::string_view thread_section = ".section __DATA,__thread_data,thread_local_regular\n";

constexpr std::pair<std::string_view, std::string_view> counterparts[] = {
    {".text", ".text\n"},
    {".data", data_section},
    {".bss", zero_section},
    {".rodata", constant_section},
    {".init_array", ".mod_init_func\n"},
    {".fini_array", ".mod_term_func\n"},
};

/// A segment, a section, and perhaps a type and attributes.
void enter_own_section(std::string_view parts, const SymbolInfo& info, Text& out) {
    size_t first_comma = parts.find(',');
    size_t length = parts.substr(first_comma + 1).substr(0, parts.substr(first_comma + 1).find(',')).size();
    if (first_comma == 0 || first_comma > longest_name || length == 0 || length > longest_name ||
        !std::ranges::all_of(parts,
                             [](char letter) { return is_plain_letter(letter) || letter == ',' || letter == '+'; }))
        throw InputError{info.location, "on macOS, the name of a segment or section is 1 to 16 letters, digits, '_', "
                                        "'.' or '$'"};
    bool has_type = first_comma + 1 + length < parts.size();
    out << ".section " << parts
        << (info.kind == SymbolKind::Function && !has_type ? ",regular,pure_instructions\n" : "\n");
}

void enter_named_section(const SymbolInfo& info, Text& out) {
    std::string name(info.section);
    std::string flags(info.section_flags);
    std::string_view family = family_of(info.section);
    if (name.find(',') != std::string::npos || flags.starts_with("__"))
        return enter_own_section(flags.find_first_not_of("awx") == std::string::npos ? name : name + ',' + flags, info,
                                 out);
    if (family.ends_with("_array") && family != name)
        throw InputError{info.location, "macOS has no priorities for constructors or destructors"};
    bool is_code = info.kind == SymbolKind::Function || flags.find('x') != std::string::npos;
    for (auto [known, directive] : counterparts) {
        if (family != known) continue;
        out << (is_code ? counterparts[0].second : directive);
        return;
    }
    enter_own_section((is_code ? "__TEXT," : "__DATA,") + name, info, out);
}

constexpr std::string_view taken_names[] = {"."};
constexpr std::string_view support_names[] = {"_tlv_bootstrap", "GLOBAL_OFFSET_TABLE_"};

} // namespace

const ObjectFormat mach_o_format{
    .kind = ObjectFormat::Kind::MachO,
    .symbol_prefix = "_",
    .private_prefix = "L",
    .data = data_section,
    .zeros = zero_section,
    .thread_data = thread_section,
    .thread_zeros = ".section __DATA,__thread_bss,thread_local_zerofill\n",
    .literals = ".literal8\n",
    .tables = "",
    .ending = "",
    .enter_named_section = enter_named_section,
    .taken_names = taken_names,
    .support_names = support_names,
    .largest_alignment = 16384,
};

// The symbol names a descriptor: the function that finds this thread's copy, room for a key, and the first value.
void Assembly::define_by_descriptor(const Data& datum, bool is_zero, Text& out) const {
    out << (is_zero ? format_.thread_zeros : format_.thread_data) << ".balign " << datum.alignment << '\n';
    out << 'l' << label_prefix_ << raw(datum.symbol) << ":\n";
    write_items(datum, out);
    if (datum.size == 0) out << ".zero 1\n";
    out << ".section __DATA,__thread_vars,thread_local_variables\n.balign 8\n";
    write_label(datum.symbol, out);
    out << ".quad __tlv_bootstrap,0,l" << label_prefix_ << raw(datum.symbol) << '\n';
}

} // namespace qbecc
