// The parts of an assembly file that do not depend on the processor: names, sections and data.
#pragma once

#include <string>

#include "ir/debug_lines.hpp"
#include "ir/module.hpp"
#include "qbecc/options.hpp"
#include "support/text.hpp"

namespace qbecc {

struct ObjectFormat {
    enum class Kind : uint8_t { Elf, MachO, Coff };
    Kind kind;
    std::string_view symbol_prefix;
    std::string_view private_prefix; ///< of labels that stay out of the symbol table
    // The directives that enter each section.
    std::string_view data;
    std::string_view zeros;
    std::string_view thread_data;
    std::string_view thread_zeros;
    std::string_view literals;
    std::string_view tables; ///< empty to keep jump tables with the code
    std::string_view ending;

    /// Enters the counterpart of a section that IL names as ELF would. The name is fit to stand between quotes.
    void (*enter_named_section)(const SymbolInfo&, Text&) = nullptr;
    /// Gives a symbol its type, where the format has such a thing.
    void (*describe_symbol)(const SymbolInfo&, std::string_view spelling, Text&) = nullptr;
    /// Names that mean something else to the assembler, such as those of the sections above. DWARF's need no listing.
    std::span<const std::string_view> taken_names{};
    /// Symbols of the system that generated code uses. A private definition must not hide them.
    std::span<const std::string_view> support_names{};
    uint32_t largest_alignment = UINT32_MAX;
    /// Whether constructors run last to first, and destructors first to last.
    bool reverses_function_arrays = false;
};

extern const ObjectFormat elf_format;
extern const ObjectFormat mach_o_format;
extern const ObjectFormat coff_format;

/// Whether a name may hold the letter without quotes.
bool is_plain_letter(char letter);
/// Whether a datum is thread-local, by its linkage or by its section as ELF would read that.
bool is_thread_data(const SymbolInfo& info);
/// Writes any bytes as a string in quotes.
void write_string(std::string_view bytes, Text& out);
/// Writes `.section NAME`, with the name in quotes if it needs them.
void write_section_name(std::string_view name, Text& out);
/// A section's name up to its second dot: `.text` for `.text.main`.
inline std::string_view family_of(std::string_view section) { return section.substr(0, section.find('.', 1)); }

struct ElfSection {
    std::string name;
    std::string flags; ///< empty to let the name decide
};
/// Where each definition that names a section goes. Empty if none does.
Pool<Symbol, ElfSection> settle_elf_sections(const Module& module, Linking linking);

/// How code finds a thread-local symbol, in ELF's terms. The last takes a call.
enum class ThreadModel : uint8_t { LocalExec, InitialExec, GeneralDynamic };

class Assembly {
public:
    Assembly(const ObjectFormat& format, const Module& module, const Options& options);

    /// A symbol as the assembler must read it. No name can be taken for a directive or for one of our labels.
    std::string_view name_of(Symbol symbol) const {
        return {spellings_.view().data() + names_[symbol].start, names_[symbol].count};
    }
    /// Starts our own labels, and no symbol.
    std::string_view label_prefix() const { return label_prefix_; }

    /// Whether the loader may put another file's definition in the place of this module's.
    bool is_replaceable(Symbol symbol) const {
        const SymbolInfo& info = module_.symbols[symbol];
        return format_.kind == ObjectFormat::Kind::Elf && is_shared_library() && (info.is_exported || info.is_common);
    }
    /// Whether the symbol is sure to be in the same linked file as the code, so that it needs no GOT or PLT.
    bool is_direct(Symbol symbol) const {
        return module_.symbols[symbol].kind != SymbolKind::Undefined && !is_replaceable(symbol);
    }
    ThreadModel thread_model(Symbol symbol) const {
        if (format_.kind == ObjectFormat::Kind::Coff) return ThreadModel::InitialExec; // the only way, and no call
        if (is_shared_library() || format_.kind == ObjectFormat::Kind::MachO) return ThreadModel::GeneralDynamic;
        return is_direct(symbol) ? ThreadModel::LocalExec : ThreadModel::InitialExec;
    }

    void list_files(const DebugLines& lines, Text& out) const;
    void begin_function(Symbol symbol, std::string_view alignment, Text& out) const;
    void write_size(Symbol symbol, Text& out) const;
    void define(const Data& datum, Text& out) const;

private:
    bool is_shared_library() const { return options_.linking == Linking::SharedLibrary; }
    void spell(Symbol symbol, std::span<const std::string_view> sections);
    void enter_section(Symbol symbol, std::string_view usual, Text& out) const;
    void write_label(Symbol symbol, Text& out) const;
    void check_address(const Data& datum, const DataItem& item) const;
    void write_items(const Data& datum, Text& out) const;
    void define_by_descriptor(const Data& datum, bool is_zero, Text& out) const; ///< Mach-O's thread-local data

    const ObjectFormat& format_;
    const Module& module_;
    const Options& options_;
    std::string label_prefix_;
    Text spellings_;
    Pool<Symbol, Extent> names_;
    Pool<Symbol, ElfSection> elf_sections_;
};

} // namespace qbecc
