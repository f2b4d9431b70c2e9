// Editing a function's control-flow graph. Every edit keeps both ends of each edge, and the phis, in step.
#include <algorithm>
#include <utility>

#include "ir/function.hpp"

namespace qbecc {
namespace {

/// Moves a full list to the end of its pool, with twice the room. Returns the new capacity.
template <class T> uint32_t relocate(std::vector<T>& pool, uint32_t& start, uint32_t count) {
    uint32_t capacity = std::max(2U, 2 * count);
    auto end = static_cast<uint32_t>(pool.size());
    for (uint32_t i = 0; i < count; ++i) pool.push_back(pool[start + i]);
    for (uint32_t i = count; i < capacity; ++i) pool.emplace_back();
    start = end;
    return capacity;
}

} // namespace

Block Function::add_block() {
    ++shape_version_;
    return blocks_.add({});
}

uint32_t Function::push_edge(EdgeList& list, Edge edge) {
    if (list.count == list.capacity) list.capacity = relocate(edges_, list.start, list.count);
    edges_[list.start + list.count] = edge;
    ++shape_version_;
    return list.count++;
}

uint32_t Function::attach_predecessor(Block to, Edge source) {
    for (Value phi : phis(to)) {
        Inst& inst = insts_[phi];
        uint32_t start = raw(inst.args[0]);
        uint32_t count = raw(inst.args[1]);
        uint32_t capacity = count == inst.number() ? relocate(operands_, start, count) : inst.number();
        operands_[start + count] = none<Value>;
        inst.args = {static_cast<Value>(start), static_cast<Value>(count + 1), static_cast<Value>(capacity)};
    }
    return push_edge(blocks_[to].predecessors, source);
}

void Function::detach_predecessor(Edge target) {
    uint32_t last = --blocks_[target.block].predecessors.count;
    for (Value phi : phis(target.block)) {
        operands(phi)[target.position] = operands(phi)[last];
        insts_[phi].args[1] = static_cast<Value>(last);
    }
    Edge moved = predecessor_edge(target.block, last);
    predecessor_edge(target.block, target.position) = moved;
    successor_edge(moved.block, moved.position).position = target.position;
    ++shape_version_;
}

uint32_t Function::add_edge(Block from, Block to) {
    uint32_t arrival = attach_predecessor(to, {from, blocks_[from].successors.count});
    push_edge(blocks_[from].successors, {to, arrival});
    return arrival;
}

void Function::remove_edge(Block from, uint32_t position) {
    uint32_t last = blocks_[from].successors.count - 1;
    swap_successors(from, position, last);
    detach_predecessor(successor_edge(from, last));
    blocks_[from].successors.count = last;
}

uint32_t Function::redirect_edge(Block from, uint32_t position, Block to) {
    detach_predecessor(successor_edge(from, position));
    uint32_t arrival = attach_predecessor(to, {from, position});
    successor_edge(from, position) = {to, arrival};
    return arrival;
}

void Function::swap_successors(Block block, uint32_t one, uint32_t other) {
    std::swap(successor_edge(block, one), successor_edge(block, other));
    for (uint32_t position : {one, other}) {
        Edge edge = successor_edge(block, position);
        predecessor_edge(edge.block, edge.position).position = position;
    }
}

Block Function::split_edge(Block from, uint32_t position) {
    Block middle = add_block();
    Edge target = successor_edge(from, position);
    push_edge(blocks_[middle].predecessors, {from, position});
    push_edge(blocks_[middle].successors, target);
    successor_edge(from, position) = {middle, 0};
    predecessor_edge(target.block, target.position) = {middle, 0};
    append(middle, Inst::make(Op::Jump, Type::None), location_of(terminator(from)));
    return middle;
}

void Function::move_successors(Block from, Block to) {
    std::swap(blocks_[from].successors, blocks_[to].successors);
    for (Edge edge : successors(to)) predecessor_edge(edge.block, edge.position).block = to;
    ++shape_version_;
}

Block Function::split_block(Value position) {
    Block head = block_of(position);
    Block tail = add_block();
    for (Value value : Walk<false>(this, position)) {
        unlink(value);
        append(tail, value);
    }
    move_successors(head, tail);
    return tail;
}

Block Function::split_with_jump(Value position) {
    Block head = block_of(position);
    Block tail = split_block(position);
    append(head, Inst::make(Op::Jump, Type::None), location_of(position));
    add_edge(head, tail);
    return tail;
}

void Function::keep_only_successor(Block block, uint32_t position) {
    swap_successors(block, 0, position);
    while (successors(block).size() > 1) remove_edge(block, blocks_[block].successors.count - 1);
    insts_[terminator(block)] = Inst::make(Op::Jump, Type::None);
}

void Function::copy_edges(const Function& source, Block original, const Block* copies) {
    auto copy = [&](std::span<const Edge> edges) {
        auto count = static_cast<uint32_t>(edges.size());
        EdgeList list{static_cast<uint32_t>(edges_.size()), count, count};
        for (Edge edge : edges) edges_.push_back({copies[raw(edge.block)], edge.position});
        return list;
    };
    BlockInfo& block = blocks_[copies[raw(original)]];
    block.successors = copy(source.successors(original));
    if (original != entry) block.predecessors = copy(source.predecessors(original));
    ++shape_version_;
}

void Function::clear_block(Block block) {
    while (!successors(block).empty()) remove_edge(block, blocks_[block].successors.count - 1);
    for (Value value : instructions(block)) remove(value);
    ++shape_version_;
}

} // namespace qbecc
