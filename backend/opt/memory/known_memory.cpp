#include "opt/memory/known_memory.hpp"

namespace qbecc {
namespace {

constexpr int step_limit = 160; ///< events that one search may pass
constexpr int steps_per_block = 3;
constexpr size_t widest_merge = 6;
constexpr unsigned twin_limit = 8; ///< phis that a new one is compared with
constexpr size_t data_item_limit = 64;

uint32_t filter_of(const Access& access) {
    auto bit = [](int64_t offset) { return 1U << (offset >> 2 & 31); };
    return bit(access.offset) | bit(int64_t{access.offset} + access.size - 1);
}

bool covers(const Access& outer, const Access& inner) {
    return outer.base == inner.base && outer.offset <= inner.offset &&
           int64_t{inner.offset} + inner.size <= int64_t{outer.offset} + outer.size;
}

bool is_read_only(const SymbolInfo& symbol) {
    if (!symbol.may_be_written) return true;
    return symbol.section.starts_with(".rodata") && symbol.section_flags.find('w') == std::string_view::npos;
}

} // namespace

KnownMemory::KnownMemory(Function& function, const Aliases& aliases, PassContext& context)
    : function_(function), module_(context.module), target_(context.target), aliases_(aliases),
      dominators_(context.flow.dominators()), events_(context.scratch, 64),
      blocks_(context.scratch, function.block_count()), touched_(context.scratch, function.value_count()),
      incoming_(context.scratch), phis_(context.scratch) {}

void KnownMemory::enter(Block block) {
    block_ = block;
    blocks_[block].begin = blocks_[block].end = events_.size();
}

void KnownMemory::add(const Event& event) {
    events_.push(event);
    blocks_[block_].end = events_.size();
    if (event.access.size == 0) return;
    touched_.cover(raw(event.access.base) + 1);
    touched_[event.access.base] |= filter_of(event.access);
}

void KnownMemory::record(Value instruction) {
    const Inst& inst = function_[instruction];
    if (inst.op == Op::Store && (inst.flags & Inst::Volatile) == 0 && inst.type != Type::Vector)
        add({aliases_.access_of(instruction), instruction, inst.args[1], true});
    else if (inst.op != Op::Load)
        add({{none<Value>, none<Value>, 0, 0}, instruction, none<Value>, true});
}

Value KnownMemory::forward(Value load, Folder& folder) {
    load_ = function_[load];
    if ((load_.flags & Inst::Volatile) != 0) return none<Value>;
    wanted_ = aliases_.access_of(load);
    Value known = constant_data(load_);
    if (known != none<Value>) return known;
    if (touched_.covers(wanted_.base) && (filter_of(wanted_) & ~touched_[wanted_.base]) == 0) {
        ++search_count_;
        steps_left_ = step_limit;
        incoming_.clear();
        if (Source source = search(block_); source != unknown) {
            phis_.clear();
            phis_.resize(incoming_.size(), none<Value>);
            known = fetch(source, folder, load);
        }
    }
    add({wanted_, load, known == none<Value> ? load : known, false});
    return known;
}

/// From the end of a block.
KnownMemory::Source KnownMemory::search(Block block) {
    BlockState& state = blocks_[block];
    for (uint32_t i = state.end; i-- > state.begin;) {
        const Event& event = events_[i];
        if (covers(event.access, wanted_)) return i;
        if (--steps_left_ < 0) return unknown;
        if (!event.writes) continue;
        if (event.access.size != 0 ? aliases_.may_overlap(event.access, wanted_)
                                   : aliases_.may_write(event.instruction, wanted_))
            return unknown;
    }
    if (state.search != search_count_) {
        state.search = search_count_;
        state.source = search_predecessors(block);
    }
    return state.source;
}

KnownMemory::Source KnownMemory::search_predecessors(Block block) {
    auto predecessors = function_.predecessors(block);
    steps_left_ -= steps_per_block;
    if (predecessors.empty() || predecessors.size() > widest_merge || steps_left_ < 0) return unknown;
    if (function_.block_of(wanted_.base) == block) return unknown;
    for (Edge edge : predecessors)
        if (dominators_.nodes[edge.block].position >= dominators_.nodes[block].position) return unknown;
    std::array<Source, widest_merge> sources{};
    bool agree = true;
    for (size_t i = 0; i < predecessors.size(); ++i) {
        sources[i] = search(predecessors[i].block);
        if (sources[i] == unknown) return unknown;
        agree &= sources[i] == sources[0];
    }
    if (agree) return sources[0];
    blocks_[block].first_incoming = incoming_.size();
    for (size_t i = 0; i < predecessors.size(); ++i) incoming_.push(sources[i]);
    return merged | raw(block);
}

/// The load's value, as it can be had before `position`.
Value KnownMemory::fetch(Source source, Folder& folder, Value position) {
    if ((source & merged) == 0) {
        const Event& event = events_[source];
        Value value = function_.resolve(event.value);
        folder.move_before(position);
        if (int32_t skipped = wanted_.offset - event.access.offset; skipped != 0) {
            value = folder.reinterpret(event.access.size == 8 ? Type::Long : Type::Word, value);
            value = folder.make(Op::ShiftRight, value, 8 * skipped);
        }
        return folder.extend(load_.type, load_.width(), value);
    }
    auto block = static_cast<Block>(source & ~merged);
    uint32_t first = blocks_[block].first_incoming;
    if (phis_[first] != none<Value>) return phis_[first];
    std::array<Value, widest_merge> values{};
    size_t count = function_.predecessors(block).size();
    Folder elsewhere(function_, target_);
    for (size_t i = 0; i < count; ++i)
        values[i] =
            fetch(incoming_[first + i], elsewhere, function_.terminator(function_.predecessors(block)[i].block));
    if (std::all_of(values.begin(), values.begin() + count, [&](Value value) { return value == values[0]; }))
        return phis_[first] = values[0];
    unsigned compared = 0;
    for (Value twin : function_.phis(block)) {
        if (std::equal(values.begin(), values.begin() + count, function_.operands(twin).begin()))
            return phis_[first] = twin;
        if (++compared == twin_limit) break;
    }
    Value phi = function_.add_phi(block, load_.type, none<Value>, function_.location_of(position));
    std::copy_n(values.begin(), count, function_.operands(phi).begin());
    return phis_[first] = phi;
}

/// What a load finds in a datum that nothing can write.
Value KnownMemory::constant_data(const Inst& load) {
    const Inst& base = function_[wanted_.base];
    if (base.op != Op::SymbolAddress || !aliases_.is_within_object(wanted_)) return none<Value>;
    const SymbolInfo& symbol = module_.symbols[base.symbol()];
    if (!is_read_only(symbol) || symbol.is_exported) return none<Value>;
    auto items = module_.items_of(module_.data[symbol.definition]);
    uint64_t skipped = wanted_.offset;
    for (const DataItem& item : items.first(std::min(items.size(), data_item_limit))) {
        if (skipped >= item.size) {
            skipped -= item.size;
            continue;
        }
        if (skipped + wanted_.size > item.size) break;
        if (item.kind == DataItem::Kind::Address) {
            bool is_whole = wanted_.size == 8 && load.type == Type::Long && item.offset == 0;
            const SymbolInfo& target = module_.symbols[item.symbol];
            bool is_plain = target.kind != SymbolKind::Undefined && !target.is_thread_local;
            return is_whole && is_plain ? function_.symbol_address(item.symbol) : none<Value>;
        }
        uint64_t bits = 0;
        if (item.kind == DataItem::Kind::Bytes)
            for (uint32_t i = wanted_.size; i-- > 0;)
                bits = bits << 8 | static_cast<uint8_t>(module_.bytes_of(item)[skipped + i]);
        return function_.constant(load.type, extend_bits(load.type, load.width(), bits));
    }
    return none<Value>;
}

} // namespace qbecc
