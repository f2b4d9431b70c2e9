// COFF, as mingw-w64's assemblers, linkers and start-up code expect it.
//
// IL names sections in ELF's terms. Those with a meaning there become their counterparts, and flags are translated.
#include <algorithm>
#include <charconv>

#include "codegen/emit/assembly.hpp"

namespace qbecc {
namespace {

constexpr std::string_view thread_section = ".section .tls$,\"dw\"\n";
constexpr std::string_view constant_section = ".section .rdata,\"dr\"\n";

void write_padded(uint32_t number, size_t width, Text& out) {
    std::string digits = std::to_string(number);
    out << std::string(width - digits.size(), '0') << digits;
}

/// The linker sorts these lists by the names of their sections, and they run in the opposite direction to ELF's. So
/// both the priority and the position in the module count down.
void enter_function_list(std::string_view list, const SymbolInfo& info, Text& out) {
    std::string_view digits = info.section.substr(std::min(family_of(info.section).size() + 1, info.section.size()));
    uint16_t priority = UINT16_MAX;
    std::from_chars(digits.data(), digits.data() + digits.size(), priority);
    out << ".section " << list << '.';
    write_padded(UINT16_MAX - priority, 5, out);
    out << '.';
    write_padded(UINT32_MAX - info.definition, 10, out);
    out << ",\"dw\"\n";
}

/// As on ELF, what has no flags is writable unless its section's name says otherwise.
std::string_view flags_for(const SymbolInfo& info) {
    auto has_flag = [&](char flag) { return info.section_flags.find(flag) != std::string_view::npos; };
    std::string_view family = family_of(info.section);
    if (has_flag('x')) return has_flag('w') ? "xw" : "xr";
    if (info.kind == SymbolKind::Function || family == ".text") return "xr";
    if (family == ".bss") return "bw";
    bool is_constant = info.section_flags.empty() ? family == ".rodata" || family == ".rdata" : !has_flag('w');
    return is_constant ? "dr" : "dw";
}

void enter_named_section(const SymbolInfo& info, Text& out) {
    std::string_view family = family_of(info.section);
    if (is_thread_data(info)) {
        out << thread_section;
    } else if (family == ".init_array" || family == ".fini_array") {
        enter_function_list(family == ".init_array" ? ".ctors" : ".dtors", info, out);
    } else {
        write_section_name(info.section, out);
        out << ",\"" << flags_for(info) << "\"\n";
    }
}

void describe_symbol(const SymbolInfo& info, std::string_view spelling, Text& out) {
    if (info.kind != SymbolKind::Function) return;
    out << ".def " << spelling << (info.is_exported ? "\n.scl 2" : "\n.scl 3") << "\n.type 32\n.endef\n";
}

constexpr std::string_view taken_names[] = {".",      ".text",  ".data",     ".bss",     ".rdata", ".tls$",
                                            ".pdata", ".xdata", ".eh_frame", ".drectve", ".sxdata"};
constexpr std::string_view support_names[] = {"_tls_index", "_GLOBAL_OFFSET_TABLE_"};

} // namespace

const ObjectFormat coff_format{
    .kind = ObjectFormat::Kind::Coff,
    .symbol_prefix = "",
    .private_prefix = ".L",
    .data = ".data\n",
    .zeros = ".bss\n",
    .thread_data = thread_section,
    .thread_zeros = thread_section,
    .literals = constant_section,
    .tables = constant_section,
    .ending = "",
    .enter_named_section = enter_named_section,
    .describe_symbol = describe_symbol,
    .taken_names = taken_names,
    .support_names = support_names,
    .largest_alignment = 8192,
    .reverses_function_arrays = true,
};

} // namespace qbecc
