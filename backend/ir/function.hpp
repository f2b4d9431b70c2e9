// A function in SSA form.
//
// Instructions lie in one flat array and never move, so a `Value` is an index and every fact about values is a side
// table. A second array links them into blocks. There are no use lists: `replace` turns an instruction into an
// unlinked copy of its replacement, and users find it through `resolve`. The pass runner resolves whatever is left, so
// each pass starts without copies.
//
// An edge is stored at both ends, and each end knows its position at the other, so edges change in constant time
// however wide a phi or a switch is. Two blocks may be joined by several edges.
//
// Adding an instruction, operand list or edge may move the arrays: references and spans do not survive it.
#pragma once

#include <span>

#include "ir/inlined_calls.hpp"
#include "ir/instruction.hpp"
#include "support/error.hpp"

namespace qbecc {

/// One end of an edge: the block at the other end, and the edge's position in that block's opposite list.
struct Edge {
    Block block;
    uint32_t position;
};

/// Stack memory of a fixed size that lasts as long as the call.
struct SlotInfo {
    uint32_t size = 0;
    uint32_t alignment = 1;
    Location location{};
    bool is_temporary = false; ///< stands for an IL temporary that is not in SSA form; only loaded and stored whole
};

class Function {
public:
    static constexpr Block entry{};

    Symbol symbol{};
    Location location{};
    Signature signature;
    bool calls_returning_twice = false; ///< calls `setjmp` or its like
    uint32_t inlined_depth = 0;         ///< how many levels of calls have been inlined into it
    Pool<Slot, SlotInfo> slots;         ///< those whose address no instruction uses take no room
    std::vector<AbiType> abi_types;
    InlinedCalls inlined;

    /// Makes the function empty, with no blocks, and keeps its memory.
    void clear();
    /// Makes room for a function of about this size.
    void reserve(uint32_t values, uint32_t blocks, uint32_t listed_operands);

    // Values.

    Inst& operator[](Value value) { return insts_[value]; }
    const Inst& operator[](Value value) const { return insts_[value]; }
    /// One more than the highest value, removed ones included: the size of a side table.
    uint32_t value_count() const { return insts_.size(); }
    Type type_of(Value value) const { return insts_[value].type; }
    bool is_constant(Value value) const { return insts_[value].op == Op::Constant; }
    Location location_of(Value value) const { return links_[value].location; }
    /// `none` for a floating or unlinked value.
    Block block_of(Value value) const { return links_[value].block; }

    std::span<Value> operands(Value value) {
        Inst& inst = insts_[value];
        if (has(inst.op, OpInfo::Listed)) return {operands_.data() + raw(inst.args[0]), raw(inst.args[1])};
        return {inst.args.data(), info(inst.op).operand_count};
    }
    std::span<const Value> operands(Value value) const { return const_cast<Function*>(this)->operands(value); }

    /// Visits each operand, and `filler` in place of a missing first or second one. In a walk that does little for
    /// each, the padding costs less than a loop whose length the processor cannot predict.
    template <class Visit> [[gnu::always_inline]] void for_each_operand(Value value, Value filler, Visit visit) const {
        const Inst& inst = insts_[value];
        if (has_many_operands(inst.op)) {
            for (Value operand : operands(value)) visit(operand);
            return;
        }
        unsigned count = info(inst.op).operand_count;
        Value second = pick(count > 1, inst.args[1], filler);
        visit(pick(count > 0, inst.args[0], filler));
        visit(second);
    }

    Value constant(Type type, uint64_t bits);
    Value undefined(Type type) { return floating(Op::Undefined, type, 0, 0); }
    Value symbol_address(Symbol target, SymbolAccess access = SymbolAccess::Plain);
    Value slot_address(Slot slot);
    /// The one value for a floating instruction.
    Value floating(const Inst& inst) { return floating(inst.op, inst.type, inst.detail, inst.bits()); }
    /// Every symbol or slot address made so far, used or not.
    std::span<const Value> addresses() const { return addresses_; }

    /// A new instruction, in no block yet.
    [[gnu::always_inline]] Value create(Inst inst, Location where) {
        Value value = create_blank(where);
        insts_[value] = inst;
        return value;
    }
    /// A `Phi` or `Return`, ready for `create` or to overwrite an instruction. `list` is not part of this function.
    Inst listed(Op op, Type type, std::span<const Value> list);
    /// A `Call`, whose type is `None` unless the result is a scalar.
    Inst call(const Signature& types, std::span<const Value> list);
    /// A `Switch`, whose table holds positions among the block's successors.
    Inst table_jump(Value index, std::span<const uint32_t> table);
    /// A phi at the head of `block` whose operands, one for each predecessor, are all `fill`.
    Value add_phi(Block block, Type type, Value fill, Location where);

    Signature add_signature(AbiType result, std::span<const AbiType> types, uint32_t named_count);
    const Signature& signature_of(Value call) const { return signatures_[insts_[call].number()]; }
    std::span<const AbiType> parameters(const Signature& of) const {
        return {abi_types.data() + of.parameters.start, of.parameters.count};
    }
    std::span<uint32_t> table_of(Value jump) {
        return {tables_.data() + raw(insts_[jump].args[1]), insts_[jump].number()};
    }
    std::span<const uint32_t> table_of(Value jump) const { return const_cast<Function*>(this)->table_of(jump); }

    // The order of instructions in a block: phis or parameters, the body, one terminator.

    Value first(Block block) const { return blocks_[block].first; }
    Value terminator(Block block) const { return blocks_[block].last; }
    Value next(Value value) const { return links_[value].next; }
    Value previous(Value value) const { return links_[value].previous; }
    Value first_after_phis(Block block) const;

    void append(Block block, Value value) { link(value, block, blocks_[block].last, none<Value>); }
    void prepend(Block block, Value value) { link(value, block, none<Value>, blocks_[block].first); }
    void insert_before(Value position, Value value) { link(value, block_of(position), previous(position), position); }
    [[gnu::always_inline]] Value append(Block block, Inst inst, Location where) {
        Value value = create(inst, where);
        append(block, value);
        return value;
    }
    /// The new instruction takes the location of `position`.
    [[gnu::always_inline]] Value insert_before(Value position, Inst inst) {
        Value value = create(inst, location_of(position));
        insert_before(position, value);
        return value;
    }
    /// Takes an instruction out of its block, to be put elsewhere.
    void unlink(Value value) {
        Link& link = links_[value];
        (link.previous == none<Value> ? blocks_[link.block].first : links_[link.previous].next) = link.next;
        (link.next == none<Value> ? blocks_[link.block].last : links_[link.next].previous) = link.previous;
        link.block = none<Block>;
    }
    void remove(Value value) {
        unlink(value);
        insts_[value] = {};
    }
    /// Removes `value`; its users will read `replacement`.
    void replace(Value value, Value replacement) {
        if (block_of(value) != none<Block>) unlink(value);
        insts_[value] = Inst::make(Op::Copy, type_of(value), replacement);
        has_replacements = true;
    }
    /// Sees through copies, and shortens the chain for the next reader.
    Value resolve(Value value) { return insts_[value].op == Op::Copy ? resolve_chain(value) : value; }
    [[gnu::always_inline]] void resolve_operands(Value value) {
        Inst& inst = insts_[value];
        if (has_many_operands(inst.op)) {
            for (Value& operand : operands(value)) operand = resolve(operand);
            return;
        }
        unsigned count = info(inst.op).operand_count;
        inst.args[0] = pick(count > 0, resolve_evenly(pick(count > 0, inst.args[0], value)), inst.args[0]);
        inst.args[1] = pick(count > 1, resolve_evenly(pick(count > 1, inst.args[1], value)), inst.args[1]);
    }
    /// Resolves the operands of every instruction, if anything was replaced.
    void resolve_replacements();
    /// Set by `replace`. A pass that has resolved every use itself may clear it, which saves a walk.
    bool has_replacements = false;

    /// Walks a block. The loop's body may remove or move the current instruction, and insert before it.
    template <bool OnlyPhis> struct Walk {
        struct End {};
        const Function* function;
        Value current;
        Value following;
        Walk(const Function* owner, Value start) : function(owner), current(start), following(start) { ++*this; }
        Walk begin() const { return *this; }
        End end() const { return {}; }
        Value operator*() const { return current; }
        void operator++() {
            current = following;
            if (current != none<Value>) following = function->next(current);
        }
        bool operator==(End) const {
            return current == none<Value> || (OnlyPhis && (*function)[current].op != Op::Phi);
        }
    };
    Walk<false> instructions(Block block) const { return {this, first(block)}; }
    Walk<true> phis(Block block) const { return {this, first(block)}; }

    // Blocks and edges. A removed block keeps its number, and has no instructions and no edges.

    Block add_block();
    uint32_t block_count() const { return blocks_.size(); }
    Indices<Block> blocks() const { return blocks_.indices(); }
    bool is_removed(Block block) const { return first(block) == none<Value>; }
    std::span<const Edge> successors(Block block) const { return edges_of(blocks_[block].successors); }
    std::span<const Edge> predecessors(Block block) const { return edges_of(blocks_[block].predecessors); }
    Block successor(Block block, uint32_t position) const { return successors(block)[position].block; }
    /// Changes whenever a block or an edge does, which tells analyses that they are stale.
    uint32_t shape_version() const { return shape_version_; }

    /// Adds a last successor to `from`. Each phi of `to` gains an operand, `none` until the caller sets it.
    /// Returns that operand's position.
    uint32_t add_edge(Block from, Block to);
    /// Removes an edge and its phi operands. At both ends, the last edge takes the freed position.
    void remove_edge(Block from, uint32_t position);
    /// Points an edge at another block: the phis of the old one lose an operand, and the result is as for `add_edge`.
    uint32_t redirect_edge(Block from, uint32_t position, Block to);
    void swap_successors(Block block, uint32_t one, uint32_t other);
    /// Puts a new block, holding only a jump, on an edge. Positions at both ends stay.
    Block split_edge(Block from, uint32_t position);
    /// Gives all successors of `from` to `to`, which has none. Phis are unaffected.
    void move_successors(Block from, Block to);
    /// Moves `position`, what follows it and the successors to a new block. The old one is left without a terminator.
    Block split_block(Value position);
    /// The same, but the old one jumps to the new.
    Block split_with_jump(Value position);
    /// Puts a `Branch` in the place of a block's jump, with `other` as its second successor. The result is as for
    /// `add_edge`.
    uint32_t add_branch(Block block, Inst branch, Block other) {
        insts_[terminator(block)] = branch;
        return add_edge(block, other);
    }
    /// Replaces the terminator by a jump along the edge at `position`.
    void keep_only_successor(Block block, uint32_t position);
    /// Removes a block's instructions and outgoing edges.
    void clear_block(Block block);
    /// Gives the copy of another function's block the edges of the original, in the same positions. `copies` is indexed
    /// by that function's blocks. The copy of its entry keeps the predecessors that it has.
    void copy_edges(const Function& source, Block original, const Block* copies);

private:
    struct Link {
        Value previous;
        Value next;
        Block block;
        Location location;
    };
    struct EdgeList {
        uint32_t start = 0;
        uint32_t count = 0;
        uint32_t capacity = 0;
    };
    struct BlockInfo {
        Value first = none<Value>;
        Value last = none<Value>;
        EdgeList successors;
        EdgeList predecessors;
    };

    static constexpr bool has_many_operands(Op op) { return has(op, OpInfo::Listed) || op == Op::Select; }
    /// Without a branch.
    static constexpr Value pick(bool condition, Value if_true, Value if_false) {
        return static_cast<Value>(raw(if_false) ^ ((raw(if_true) ^ raw(if_false)) & -uint32_t{condition}));
    }
    /// Branches only on a chain of copies.
    Value resolve_evenly(Value value) {
        const Inst& inst = insts_[value];
        Value source = pick(inst.op == Op::Copy, inst.args[0], value);
        return insts_[source].op == Op::Copy ? resolve_chain(value) : source;
    }
    void link(Value value, Block block, Value before, Value after) {
        links_[value] = {before, after, block, links_[value].location};
        (before == none<Value> ? blocks_[block].first : links_[before].next) = value;
        (after == none<Value> ? blocks_[block].last : links_[after].previous) = value;
    }
    std::span<const Edge> edges_of(const EdgeList& list) const { return {edges_.data() + list.start, list.count}; }
    Edge& successor_edge(Block block, uint32_t position) { return edges_[blocks_[block].successors.start + position]; }
    Edge& predecessor_edge(Block block, uint32_t position) {
        return edges_[blocks_[block].predecessors.start + position];
    }
    // An `Inst` that is passed to a real call goes through the stack, and is read back in wider pieces than it was
    // written in, which stalls the processor. So these take none, and their callers are inlined.
    Value create_blank(Location where);
    Value floating(Op op, Type type, uint8_t detail, uint64_t payload);

    uint32_t push_edge(EdgeList& list, Edge edge);
    uint32_t attach_predecessor(Block to, Edge source);
    void detach_predecessor(Edge target);
    Value resolve_chain(Value value);
    void grow_floating_table();

    Pool<Value, Inst> insts_;
    Pool<Value, Link> links_;
    Pool<Block, BlockInfo> blocks_;
    std::vector<Value> operands_;
    std::vector<Edge> edges_;
    std::vector<Signature> signatures_;
    std::vector<uint32_t> tables_;
    std::vector<Value> floating_table_; ///< open addressing; the size is a power of two
    std::vector<Value> addresses_;
    uint32_t floating_count_ = 0;
    uint32_t shape_version_ = 0;
};

} // namespace qbecc
