// A function's values and instruction lists. Its edges are in edges.cpp.
#include "ir/function.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace qbecc {
namespace {

template <class T> Extent append_all(std::vector<T>& pool, std::span<const T> list) {
    Extent extent{static_cast<uint32_t>(pool.size()), static_cast<uint32_t>(list.size())};
    pool.insert(pool.end(), list.begin(), list.end());
    return extent;
}

size_t home_of(Op op, Type type, uint64_t payload, size_t table_size) {
    uint64_t mixed = (payload + (raw(op) << 8 | raw(type)) * 0xff51afd7ed558ccd) * 0x9e3779b97f4a7c15;
    return mixed >> (64 - std::countr_zero(table_size));
}

} // namespace

void Function::clear() {
    signature = {};
    calls_returning_twice = has_replacements = false;
    inlined_depth = 0;
    inlined.clear();
    slots.clear();
    abi_types.clear();
    insts_.clear();
    links_.clear();
    blocks_.clear();
    operands_.clear();
    edges_.clear();
    signatures_.clear();
    tables_.clear();
    floating_table_.clear();
    addresses_.clear();
    floating_count_ = 0;
    ++shape_version_;
}

void Function::reserve(uint32_t values, uint32_t blocks, uint32_t listed_operands) {
    insts_.reserve(values);
    links_.reserve(values);
    blocks_.reserve(blocks);
    edges_.reserve(blocks == 1 ? 0 : 5 * size_t{blocks});
    operands_.reserve(listed_operands);
    abi_types.reserve(listed_operands);
}

Value Function::create_blank(Location where) {
    links_.emplace() = {none<Value>, none<Value>, none<Block>, where};
    insts_.emplace();
    return static_cast<Value>(insts_.size() - 1);
}

Value Function::constant(Type type, uint64_t bits) {
    return floating(Op::Constant, type, 0, is_wide(type) ? bits : static_cast<uint32_t>(bits));
}

Value Function::symbol_address(Symbol target, SymbolAccess access) {
    return floating(Op::SymbolAddress, Type::Long, static_cast<uint8_t>(access), raw(target));
}

Value Function::slot_address(Slot slot) { return floating(Op::SlotAddress, Type::Long, 0, raw(slot)); }

Value Function::floating(Op op, Type type, uint8_t detail, uint64_t payload) {
    if (2 * size_t{floating_count_} >= floating_table_.size()) grow_floating_table();
    size_t size = floating_table_.size();
    for (size_t probe = home_of(op, type, payload, size);; probe = (probe + 1) & (size - 1)) {
        Value& known = floating_table_[probe];
        if (known == none<Value>) {
            ++floating_count_;
            known = create({op, type, detail, 0, {static_cast<Value>(payload), static_cast<Value>(payload >> 32)}},
                           location);
            if (op == Op::SymbolAddress || op == Op::SlotAddress) addresses_.push_back(known);
            return known;
        }
        const Inst& inst = insts_[known];
        if (inst.bits() == payload && inst.op == op && inst.type == type && inst.detail == detail) return known;
    }
}

void Function::grow_floating_table() {
    constexpr size_t first_size = 128;
    const std::vector<Value> old = floating_table_;
    size_t size = std::max(first_size, 4 * old.size());
    floating_table_.assign(size, none<Value>);
    for (Value value : old) {
        if (value == none<Value>) continue;
        size_t probe = home_of(insts_[value].op, insts_[value].type, insts_[value].bits(), size);
        while (floating_table_[probe] != none<Value>) probe = (probe + 1) & (size - 1);
        floating_table_[probe] = value;
    }
}

// A listed instruction holds the start and length of its operands, then a phi's capacity or a call's signature.
Inst Function::listed(Op op, Type type, std::span<const Value> list) {
    Extent extent = append_all(operands_, list);
    return Inst::numbered(op, type, extent.count, static_cast<Value>(extent.start), static_cast<Value>(extent.count));
}

Inst Function::call(const Signature& types, std::span<const Value> list) {
    Inst inst = listed(Op::Call, types.result.is_aggregate() ? Type::None : types.result.type, list);
    inst.args[2] = static_cast<Value>(signatures_.size());
    signatures_.push_back(types);
    return inst;
}

Inst Function::table_jump(Value index, std::span<const uint32_t> table) {
    Extent extent = append_all(tables_, table);
    return Inst::numbered(Op::Switch, Type::None, extent.count, index, static_cast<Value>(extent.start));
}

Value Function::add_phi(Block block, Type type, Value fill, Location where) {
    uint32_t count = blocks_[block].predecessors.count;
    auto start = static_cast<Value>(operands_.size());
    operands_.resize(operands_.size() + count, fill);
    Value phi = create(Inst::numbered(Op::Phi, type, count, start, static_cast<Value>(count)), where);
    prepend(block, phi);
    return phi;
}

Signature Function::add_signature(AbiType result, std::span<const AbiType> types, uint32_t named_count) {
    return {result, append_all(abi_types, types), named_count};
}

Value Function::first_after_phis(Block block) const {
    Value value = first(block);
    while (insts_[value].op == Op::Phi || insts_[value].op == Op::Parameter) value = next(value);
    return value;
}

Value Function::resolve_chain(Value value) {
    Value root = value;
    while (insts_[root].op == Op::Copy) root = insts_[root].args[0];
    while (value != root) value = std::exchange(insts_[value].args[0], root);
    return root;
}

void Function::resolve_replacements() {
    if (!has_replacements) return;
    for (const BlockInfo& block : blocks_)
        for (Value value = block.first; value != none<Value>; value = next(value)) resolve_operands(value);
    has_replacements = false;
}

} // namespace qbecc
