#include "target/wasm/memory.hpp"

#include <algorithm>
#include <tuple>

#include "support/bits.hpp"

namespace qbecc::wasm {
namespace {

/// Data and the stack end below this, so that their addresses are positive as words.
constexpr uint64_t largest_static_size = (uint64_t{1} << 31) - page_size;
/// A run of zeros costs less than a new segment up to this length.
constexpr uint32_t longest_stored_gap = 16;

struct Placement {
    std::string_view section;
    uint32_t priority = UINT32_MAX;
};

/// `.init_array.N` is a part of `.init_array`, and comes before those with a higher number or none.
Placement placement_of(std::string_view section) {
    for (std::string_view array : {".init_array.", ".fini_array."}) {
        if (!section.starts_with(array)) continue;
        Placement placement{array.substr(0, array.size() - 1)};
        std::from_chars(section.data() + array.size(), section.data() + section.size(), placement.priority);
        return placement;
    }
    return {section};
}

void store(std::vector<Segment>& segments, uint32_t address, std::string_view bytes) {
    if (bytes.find_first_not_of('\0') == std::string_view::npos) return;
    bool is_far =
        segments.empty() || address - segments.back().address - segments.back().bytes.size() > longest_stored_gap;
    if (is_far && segments.size() < engine_limit::segments) segments.push_back({address});
    segments.back().bytes.resize(address - segments.back().address);
    segments.back().bytes += bytes;
}

} // namespace

MemoryLayout::MemoryLayout(const Module& module, std::vector<const Data*> data, uint32_t table_size,
                           uint32_t stack_size)
    : module_(module), data_(std::move(data)) {
    addresses_.assign(module.symbols.size(), 0);
    // Large data goes last, so that most addresses are short.
    auto key = [&](const Data* datum) {
        Placement placement = placement_of(module.symbols[datum->symbol].section);
        return std::tuple(placement.section.empty() && datum->size > page_size, placement.section, placement.priority);
    };
    std::ranges::stable_sort(data_, {}, key);

    uint64_t end = address_of_table_entry(table_size);
    uint64_t stack_bytes = align_up(uint64_t{stack_size}, stack_alignment);
    if (end + stack_bytes > largest_static_size)
        throw InputError{none<Location>, "the stack size is past the limit of 2 GiB"};
    for (const Data* datum : data_) {
        const SymbolInfo& symbol = module.symbols[datum->symbol];
        uint64_t start = align_up(end, datum->alignment);
        end = start + datum->size;
        if (end + stack_bytes > largest_static_size)
            throw InputError{symbol.location, "the data and the stack take more than the limit of 2 GiB"};
        addresses_[datum->symbol] = static_cast<uint32_t>(start);
        if (symbol.section.empty()) continue;
        Bounds first{addresses_[datum->symbol], 0};
        sections_.try_emplace(placement_of(symbol.section).section, first).first->second.end =
            static_cast<uint32_t>(end);
    }
    stack_limit_ = static_cast<uint32_t>(align_up(end, stack_alignment));
    stack_top_ = static_cast<uint32_t>(stack_limit_ + stack_bytes);
}

std::optional<uint32_t> MemoryLayout::section_bound(std::string_view name) const {
    for (std::string_view array : {".init_array", ".fini_array"}) {
        std::string stem = "__" + std::string(array.substr(1));
        bool is_start = name == stem + "_start";
        if (!is_start && name != stem + "_end") continue;
        auto found = sections_.find(array);
        if (found == sections_.end()) return first_address;
        return is_start ? found->second.start : found->second.end;
    }
    for (std::string_view prefix : {"__start_", "__stop_"}) {
        auto found = name.starts_with(prefix) ? sections_.find(name.substr(prefix.size())) : sections_.end();
        if (found != sections_.end()) return prefix == "__start_" ? found->second.start : found->second.end;
    }
    return std::nullopt;
}

std::vector<Segment> MemoryLayout::segments(std::vector<Import>& imports) const {
    std::vector<Segment> segments;
    for (const Data* datum : data_) {
        uint32_t address = addresses_[datum->symbol];
        for (const DataItem& item : module_.items_of(*datum)) {
            if (item.kind == DataItem::Kind::Bytes) {
                store(segments, address, module_.bytes_of(item));
            } else if (item.kind == DataItem::Kind::Address && addresses_[item.symbol] == 0) {
                imports.push_back({address, &item});
            } else if (item.kind == DataItem::Kind::Address) {
                uint64_t value = addresses_[item.symbol] + static_cast<uint64_t>(item.offset);
                std::array<char, 8> bytes{};
                for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(value >> 8 * i);
                store(segments, address, {bytes.data(), item.size});
            }
            address += static_cast<uint32_t>(item.size);
        }
    }
    return segments;
}

} // namespace qbecc::wasm
