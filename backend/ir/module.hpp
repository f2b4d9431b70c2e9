// What a module's functions share: symbols, aggregate types and data. It is complete before the first function is
// compiled, and is only read after that, so threads need no lock.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "ir/instruction.hpp"
#include "support/error.hpp"

namespace qbecc {

enum class SymbolKind : uint8_t { Undefined, Function, Data };

struct SymbolInfo {
    std::string_view name; ///< without the sigil or quotes
    SymbolKind kind = SymbolKind::Undefined;
    bool is_exported = false;
    bool is_thread_local = false;
    bool is_common = false;
    /// These two are false only for private data that functions name in loads and stores, and nowhere else.
    bool is_address_taken = true;
    bool may_be_written = true;
    uint32_t definition = 0; ///< its position among the module's functions, or among its data
    Location location{};     ///< of the definition, or else of the first use
    /// Of an undefined symbol: where another source defines the name without exporting it.
    Location private_twin = none<Location>;
    std::string_view section{};
    std::string_view section_flags{};
};

/// `count` scalars of `size` bytes, or `count` aggregates, one after another from `offset`.
struct Field {
    uint64_t offset = 0;
    uint64_t count = 1;
    Aggregate aggregate = none<Aggregate>;
    uint8_t size = 0;
    bool is_float = false;
};

struct AggregateInfo {
    std::string_view name;
    uint64_t size = 0;
    uint32_t alignment = 1;
    bool is_union = false;  ///< the fields of its variants follow one another, each variant starting at offset zero
    bool is_opaque = false; ///< it has no fields
    Extent fields;
};

struct DataItem {
    enum class Kind : uint8_t { Bytes, Zeros, Address };
    Kind kind = Kind::Zeros;
    Symbol symbol = none<Symbol>;
    uint64_t size = 0;  ///< in bytes; for an address 1, 2, 4 or 8
    int64_t offset = 0; ///< into `Module::data_bytes`, or from the symbol
};

struct Data {
    Symbol symbol{};
    uint32_t alignment = 8;
    uint64_t size = 0;
    Extent items;
};

struct Module {
    Pool<Symbol, SymbolInfo> symbols;
    Pool<Aggregate, AggregateInfo> aggregates;
    std::vector<Field> fields;
    std::vector<Data> data;
    std::vector<DataItem> data_items;
    std::string data_bytes;            ///< little-endian
    std::deque<std::string> own_names; ///< backs the names that are not a piece of the source

    std::span<const Field> fields_of(const AggregateInfo& aggregate) const {
        return {fields.data() + aggregate.fields.start, aggregate.fields.count};
    }
    std::span<const DataItem> items_of(const Data& datum) const {
        return {data_items.data() + datum.items.start, datum.items.count};
    }
    std::string_view bytes_of(const DataItem& item) const { return {data_bytes.data() + item.offset, item.size}; }
};

} // namespace qbecc
