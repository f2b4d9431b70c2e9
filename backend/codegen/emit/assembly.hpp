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
};

extern const ObjectFormat elf_format;
extern const ObjectFormat mach_o_format;
extern const ObjectFormat coff_format;

/// How code finds a thread-local symbol on ELF.
enum class ThreadModel : uint8_t { LocalExec, InitialExec, GeneralDynamic };

class Assembly {
public:
    Assembly(const ObjectFormat& format, const Module& module, const Options& options);

    /// A symbol as the assembler must read it. No name can be taken for a directive or for one of our labels.
    std::string_view name_of(Symbol symbol) const { return {spellings_.view().data() + names_[symbol].start, names_[symbol].count}; }
    /// Starts our own labels, and no symbol.
    std::string_view label_prefix() const { return label_prefix_; }

    /// Whether the symbol is sure to be in the same linked file as the code, so that it needs no GOT or PLT.
    bool is_direct(Symbol symbol) const {
        const SymbolInfo& info = module_.symbols[symbol];
        return info.kind != SymbolKind::Undefined && !(is_shared_library() && (info.is_exported || info.is_common));
    }
    ThreadModel thread_model(Symbol symbol) const {
        if (is_shared_library()) return ThreadModel::GeneralDynamic;
        return is_direct(symbol) ? ThreadModel::LocalExec : ThreadModel::InitialExec;
    }

    void list_files(const DebugLines& lines, Text& out) const;
    void begin_function(Symbol symbol, std::string_view alignment, Text& out) const;
    void write_size(Symbol symbol, Text& out) const;
    void define(const Data& datum, Text& out) const;

private:
    bool is_shared_library() const { return options_.linking == Linking::SharedLibrary; }
    void spell(Symbol symbol, std::span<const std::string_view> sections);
    void enter_section(const SymbolInfo& info, std::string_view usual, Text& out) const;
    void write_label(Symbol symbol, Text& out) const;
    void write_items(const Data& datum, Text& out) const;

    const ObjectFormat& format_;
    const Module& module_;
    const Options& options_;
    std::string label_prefix_;
    Text spellings_;
    Pool<Symbol, Extent> names_;
};

} // namespace qbecc
