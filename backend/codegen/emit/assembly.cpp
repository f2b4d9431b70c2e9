#include "codegen/emit/assembly.hpp"

#include <algorithm>
#include <bit>

#include "codegen/emit/llvm_labels.hpp"
#include "ir/verbatim.hpp"

namespace qbecc {

namespace {

constexpr std::string_view debug_sections[] = {".debug_info",     ".debug_abbrev",  ".debug_line",   ".debug_str",
                                               ".debug_line_str", ".debug_aranges", ".debug_ranges", ".debug_rnglists"};

bool is_public(const SymbolInfo& info) {
    return info.kind == SymbolKind::Undefined || info.is_exported || info.is_common;
}

bool is_plain(std::string_view name) {
    return !name.empty() && name[0] > '$' && (name[0] < '0' || name[0] > '9') &&
           std::ranges::all_of(name, is_plain_letter);
}

/// Whether AArch64's assemblers may read the name as a register. On the other processors, a register has a sigil or
/// is known by its place in the instruction.
bool is_like_a_register(std::string_view name) {
    constexpr size_t longest = 7; // v31.16b
    if (name.size() > longest) return false;
    std::string lower(name.substr(0, name.find('.')));
    for (char& letter : lower) letter |= 0x20;
    size_t letters = lower.find_last_not_of("0123456789") + 1;
    constexpr std::string_view numbered[] = {"x", "w", "b", "h", "s", "d", "q", "v", "z", "p", "pn", "za", "zt", "ip"};
    constexpr std::string_view single[] = {"sp", "wsp", "xzr", "wzr", "fp", "lr", "za", "ffr", "nzcv"};
    return letters < lower.size() ? std::ranges::count(numbered, lower.substr(0, letters)) != 0
                                  : std::ranges::count(single, lower) != 0;
}

/// Whether the assemblers read the name back from between quotes. To them, `@` starts a version or a relocation, and
/// on x86-64 `%` starts a register even there.
bool is_quotable(std::string_view name) {
    return !name.empty() && name[0] != '%' && std::ranges::none_of(name, [](unsigned char letter) {
        return letter < ' ' || letter == '"' || letter == '\\' || letter == '@';
    });
}

/// A start for labels that no symbol or section has. Each name rules out at most one of the numbered ones.
std::string unused_prefix(const ObjectFormat& format, const Module& module) {
    std::string usual = std::string(format.private_prefix) + '_';
    std::vector<std::string_view> rivals;
    for (const SymbolInfo& info : module.symbols)
        for (std::string_view name : {without_mark(info.name), info.section})
            if (name.starts_with(usual)) rivals.push_back(name);
    if (rivals.empty()) return usual;
    std::ranges::sort(rivals);
    for (size_t number = 0;; ++number) {
        std::string prefix = usual + std::to_string(number) + '_';
        auto next = std::ranges::lower_bound(rivals, std::string_view(prefix));
        if (next == rivals.end() || !next->starts_with(prefix)) return prefix;
    }
}

} // namespace

void write_string(std::string_view bytes, Text& out) {
    char* start = out.claim(4 * bytes.size() + 2);
    char* next = start;
    *next++ = '"';
    for (unsigned char byte : bytes) {
        if (byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\') {
            *next++ = static_cast<char>(byte);
            continue;
        }
        *next++ = '\\';
        for (int shift : {6, 3, 0}) *next++ = static_cast<char>('0' + (byte >> shift & 7));
    }
    *next++ = '"';
    out.advance(next - start);
}

bool is_plain_letter(char letter) {
    auto lower = static_cast<char>(letter | 0x20);
    return (lower >= 'a' && lower <= 'z') || (letter >= '0' && letter <= '9') || letter == '_' || letter == '.' ||
           letter == '$';
}

bool is_thread_data(const SymbolInfo& info) {
    std::string_view family = family_of(info.section);
    bool has_flag = !info.section_flags.starts_with("__") && info.section_flags.find('T') != std::string_view::npos;
    return info.is_thread_local || family == ".tdata" || family == ".tbss" || has_flag;
}

void refuse_public_labels(const Module& module, std::string_view start) {
    for (const SymbolInfo& info : module.symbols)
        if (info.name.starts_with(start) && is_public(info))
            throw InputError{info.location, "on this target, a name that starts with '" +
                                                std::string(without_mark(start)) +
                                                "' must be defined in this file, and not exported"};
}

void write_section_name(std::string_view name, Text& out) {
    std::string_view quote = is_plain(name) ? "" : "\"";
    out << ".section " << quote << name << quote;
}

Assembly::Assembly(const ObjectFormat& format, const Module& module, const Options& options)
    : format_(format), module_(module), options_(options), label_prefix_(unused_prefix(format, module)) {
    if (format.kind == ObjectFormat::Kind::MachO)
        refuse_public_labels(module, verbatim_mark + std::string(format.private_prefix));
    // The assembler gives each section a symbol of the same name, and `.` is the current address.
    std::vector<std::string_view> sections(format.taken_names.begin(), format.taken_names.end());
    if (format.kind != ObjectFormat::Kind::MachO)
        sections.insert(sections.end(), std::begin(debug_sections), std::end(debug_sections));
    for (const SymbolInfo& info : module.symbols)
        if (!info.section.empty()) sections.push_back(info.section);
    if (format.kind == ObjectFormat::Kind::Elf) elf_sections_ = settle_elf_sections(module, options.linking);
    for (const ElfSection& section : elf_sections_)
        if (!section.name.empty()) sections.push_back(section.name);
    std::ranges::sort(sections);
    names_.reserve(module.symbols.size());
    for (Symbol symbol : module.symbols.indices()) spell(symbol, sections);
}

// A name that only this file knows may be replaced. Any other must reach the linker as it is.
void Assembly::spell(Symbol symbol, std::span<const std::string_view> sections) {
    const SymbolInfo& info = module_.symbols[symbol];
    std::string_view name = without_mark(info.name);
    std::string_view prefix = is_verbatim(info.name) ? "" : format_.symbol_prefix;
    auto start = static_cast<uint32_t>(spellings_.size());
    bool is_section = prefix.empty() && std::ranges::binary_search(sections, name);
    bool is_needed = std::ranges::find(format_.support_names, name) != format_.support_names.end();
    if (!is_public(info) && (is_section || is_needed || !is_quotable(name)))
        spellings_ << label_prefix_ << 's' << raw(symbol);
    else if (is_plain(name) && !is_section && !(prefix.empty() && is_like_a_register(name)))
        spellings_ << prefix << name;
    else if (is_quotable(name) && !is_section)
        spellings_ << '"' << prefix << name << '"';
    else if (is_section)
        throw InputError{info.location, "a symbol that the linker sees cannot have the name of a section"};
    else
        throw InputError{
            info.location,
            "the name of a symbol that the linker sees cannot be empty, start with '%', or hold '\"', '\\', "
            "'@' or a control character"};
    names_.add({start, static_cast<uint32_t>(spellings_.size()) - start});
}

void Assembly::list_files(const DebugLines& lines, Text& out) const {
    uint32_t number = 0;
    for (const std::string& file : lines.files()) {
        out << ".file " << ++number << ' ';
        write_string(file.c_str(), out); // a name ends at a zero byte
        out << '\n';
    }
}

void Assembly::enter_section(Symbol symbol, std::string_view usual, Text& out) const {
    const SymbolInfo& info = module_.symbols[symbol];
    if (info.section.empty()) {
        out << usual;
        return;
    }
    if (!is_quotable(info.section) || !std::ranges::all_of(info.section_flags, is_plain_letter))
        throw InputError{
            info.location,
            "a section's name cannot start with '%', or hold '\"', '\\', '@' or a control character, and its "
            "flags are letters"};
    if (format_.kind != ObjectFormat::Kind::Elf) return format_.enter_named_section(info, out);
    const ElfSection& section = elf_sections_[symbol];
    write_section_name(section.name, out);
    if (!section.flags.empty()) out << ",\"" << section.flags << '"';
    out << '\n';
}

void Assembly::write_label(Symbol symbol, Text& out) const {
    const SymbolInfo& info = module_.symbols[symbol];
    std::string_view name = name_of(symbol);
    if (info.is_exported) out << ".globl " << name << '\n';
    if (format_.describe_symbol != nullptr && (info.is_exported || !name.starts_with(format_.private_prefix)))
        format_.describe_symbol(info, name, out);
    out << name << ":\n";
}

void Assembly::begin_function(Symbol symbol, std::string_view alignment, Text& out) const {
    enter_section(symbol, ".text\n", out);
    out << alignment;
    write_label(symbol, out);
}

void Assembly::write_size(Symbol symbol, Text& out) const {
    std::string_view name = name_of(symbol);
    if (format_.kind == ObjectFormat::Kind::Elf &&
        (module_.symbols[symbol].is_exported || !name.starts_with(format_.private_prefix)))
        out << ".size " << name << ",.-" << name << '\n';
}

void Assembly::check_address(const Data& datum, const DataItem& item) const {
    if (item.size == 8) return;
    Location where = module_.symbols[datum.symbol].location;
    if (format_.kind != ObjectFormat::Kind::Elf)
        throw InputError{where, "on macOS and Windows, an address in data must be an 'l'"};
    if (options_.linking == Linking::Unknown) return; // the caller may have a linker script that makes it fit
    if (item.size < 4) throw InputError{where, "an address does not fit a 'b' or 'h'; write 'l'"};
    if (options_.linking != Linking::FixedExecutable)
        throw InputError{where, "an address narrower than 'l' in data needs -no-pie"};
}

void Assembly::write_items(const Data& datum, Text& out) const {
    std::span<const DataItem> items = module_.items_of(datum);
    std::string_view family = family_of(module_.symbols[datum.symbol].section);
    bool is_reversed = format_.reverses_function_arrays && (family == ".init_array" || family == ".fini_array");
    for (size_t i = 0; i < items.size(); ++i) {
        const DataItem& item = items[is_reversed ? items.size() - 1 - i : i];
        if (item.size == 0) continue;
        if (item.kind == DataItem::Kind::Address) {
            check_address(datum, item);
            constexpr std::string_view directives[] = {".byte ", ".short ", ".long ", ".quad "};
            out << directives[std::countr_zero(item.size)] << name_of(item.symbol);
            if (item.offset != 0) out << (item.offset > 0 ? "+" : "") << item.offset;
        } else if (item.kind == DataItem::Kind::Zeros ||
                   module_.bytes_of(item).find_first_not_of('\0') == std::string_view::npos) {
            out << ".zero " << item.size;
        } else {
            out << ".ascii ";
            write_string(module_.bytes_of(item), out);
        }
        out << '\n';
    }
}

void Assembly::define(const Data& datum, Text& out) const {
    const SymbolInfo& info = module_.symbols[datum.symbol];
    if (datum.alignment > format_.largest_alignment)
        throw InputError{info.location, "this target cannot align data to more than " +
                                            std::to_string(format_.largest_alignment) + " bytes"};
    if (format_.kind == ObjectFormat::Kind::Coff && datum.size > INT32_MAX)
        throw InputError{info.location, "the size of the data is past this target's limit of 2 GiB"};
    if (info.is_common) {
        bool takes_bytes = format_.kind == ObjectFormat::Kind::Elf;
        out << ".comm " << name_of(datum.symbol) << ',' << std::max<uint64_t>(datum.size, 1) << ','
            << (takes_bytes ? datum.alignment : std::countr_zero(datum.alignment)) << '\n';
        return;
    }
    bool is_zero =
        std::ranges::all_of(module_.items_of(datum), [](auto& item) { return item.kind == DataItem::Kind::Zeros; });
    if (format_.kind == ObjectFormat::Kind::MachO && is_thread_data(info))
        return define_by_descriptor(datum, is_zero, out);
    if (info.is_thread_local)
        enter_section(datum.symbol, is_zero ? format_.thread_zeros : format_.thread_data, out);
    else
        enter_section(datum.symbol, is_zero ? format_.zeros : format_.data, out);
    if (datum.alignment > 1) out << ".balign " << datum.alignment << '\n';
    write_label(datum.symbol, out);
    write_items(datum, out);
    write_size(datum.symbol, out);
}

} // namespace qbecc
