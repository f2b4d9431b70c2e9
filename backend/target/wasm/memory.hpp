// The layout of linear memory, from low addresses to high: an unused page, an address for each function that the
// program points to, data, and the stack. The heap is whatever the program adds with `memory.grow`.
#pragma once

#include <optional>
#include <unordered_map>

#include "target/wasm/code.hpp"

namespace qbecc::wasm {

/// Functions are aligned as on the native targets, for front ends that keep tags in the low bits of pointers.
inline constexpr uint32_t function_alignment_bits = 4;
constexpr uint32_t address_of_table_entry(uint32_t index) { return first_address + (index << function_alignment_bits); }

class MemoryLayout {
public:
    /// `data` is what the module keeps. That of one section stays together, in the order given.
    MemoryLayout(const Module& module, std::vector<const Data*> data, uint32_t table_size, uint32_t stack_size);

    /// Zero until the symbol has one.
    uint32_t& address_of(Symbol symbol) { return addresses_[symbol]; }
    uint32_t stack_limit() const { return stack_limit_; }
    uint32_t stack_top() const { return stack_top_; }
    /// The value of a name such as `__init_array_start`, or `__stop_SECTION`.
    std::optional<uint32_t> section_bound(std::string_view name) const;

    /// An address in data that is known only once the module is instantiated.
    struct Import {
        uint32_t address;
        const DataItem* item;
    };
    /// The initial contents. Addresses of symbols that have none are left zero, and listed in `imports`.
    std::vector<Segment> segments(std::vector<Import>& imports) const;

private:
    struct Bounds {
        uint32_t start;
        uint32_t end;
    };

    const Module& module_;
    std::vector<const Data*> data_;
    Pool<Symbol, uint32_t> addresses_;
    std::unordered_map<std::string_view, Bounds> sections_;
    uint32_t stack_limit_ = 0;
    uint32_t stack_top_ = 0;
};

} // namespace qbecc::wasm
