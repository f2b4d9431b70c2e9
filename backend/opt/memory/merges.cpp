// Opens *merges*: phis that choose between slots, which is how front ends spell `c ? one_struct : another`. A merged
// address hides its slots from promotion. If it is only read through, each way in can copy its bytes to one new slot
// instead, and promotion then turns the fields into phis.
//
// The copy is made earlier than the reads were, so the bytes must not change in between. Either the reads come at once,
// before anything is written, or every source is a slot that nothing can write below the merge in the dominator tree.
#include "opt/passes.hpp"
#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr int64_t largest_merge = 128; ///< in bytes
constexpr unsigned step_limit = 512;   ///< writes and outer merges that one merge's check may look at
constexpr uint32_t no_write = UINT32_MAX;

enum class Root : uint32_t {};

/// An aggregate parameter counts as a slot here.
bool is_in_frame(const Function& function, Value value) {
    const Inst& inst = function[value];
    return inst.op == Op::SlotAddress ||
           (inst.op == Op::Parameter && function.parameters(function.signature)[inst.number()].is_aggregate());
}

class Merges {
public:
    Merges(Function& function, PassContext& context)
        : function_(function), module_(context.module), dominators_(context.flow.dominators()),
          pointers_(context.scratch, function.value_count()), roots_(context.scratch, 0), merges_(context.scratch),
          writes_(context.scratch) {}

    bool run() {
        for (Value address : function_.addresses())
            if (function_[address].op == Op::SlotAddress) pointers_[address] = {roots_.add({address}), 0};
        for (Block block : dominators_.preorder) {
            has_written_ = false;
            for (Value value : function_.instructions(block)) visit(value);
        }
        for (Block block : dominators_.preorder)
            for (Value phi : function_.phis(block))
                if (pointers_[phi].root == none<Root>) expose_operands(phi);
        for (uint32_t i = merges_.size(); i-- > 0;) pass_uses_to_sources(merges_[i]);
        for (Root merge : merges_) roots_[merge].is_opened = may_open(merge);
        bool changed = false;
        for (Root merge : merges_) {
            if (!roots_[merge].is_opened) continue;
            open(roots_[merge]);
            changed = true;
        }
        return changed;
    }

private:
    static constexpr int32_t variable = INT32_MIN;
    struct Pointer {
        Root root = none<Root>;
        int32_t offset = variable;
    };
    /// A slot or a merge.
    struct RootInfo {
        Value value;
        int64_t low = INT32_MAX; ///< the extent of the reads
        int64_t high = 0;
        uint32_t last_write = no_write;
        Root outer = none<Root>; ///< the merge that takes this one as a source
        bool is_exposed = false; ///< it has a use that this pass does not follow; for a merge, that includes writes
        bool is_read_late = false;
        bool is_opened = false;
    };
    struct Write {
        Block block;
        uint32_t previous;
    };

    bool is_slot(Root root) const { return is_in_frame(function_, roots_[root].value); }
    Block block_of(Root merge) const { return function_.block_of(roots_[merge].value); }

    void expose(Value address) {
        if (Root root = pointers_[address].root; root != none<Root>) roots_[root].is_exposed = true;
    }
    void expose_operands(Value user) {
        for (Value operand : function_.operands(user)) expose(operand);
    }

    void extend_reads(Pointer pointer, int64_t low, int64_t high, bool is_late) {
        if (pointer.root == none<Root> || is_slot(pointer.root)) return;
        RootInfo& merge = roots_[pointer.root];
        merge.low = std::min(merge.low, pointer.offset + low);
        merge.high = std::max(merge.high, pointer.offset + high);
        merge.is_read_late |= is_late;
    }
    void read(Value user, Value address, int32_t offset, uint64_t size) {
        Pointer pointer = pointers_[address];
        if (pointer.root == none<Root>) return;
        bool is_late = has_written_ || function_[user].flags != 0 || function_.block_of(user) != block_of(pointer.root);
        extend_reads(pointer, offset, offset + static_cast<int64_t>(size), is_late);
    }
    void write(Value user, Value address) {
        Root root = pointers_[address].root;
        if (root == none<Root> || !is_slot(root)) return expose(address);
        writes_.push({function_.block_of(user), roots_[root].last_write});
        roots_[root].last_write = writes_.size() - 1;
    }
    void send(Value user, Value operand, const AbiType& type) {
        if (!type.is_aggregate()) return expose(operand);
        read(user, operand, 0, module_.aggregates[type.aggregate].size);
    }

    void visit(Value value) {
        const Inst& inst = function_[value];
        auto operands = function_.operands(value);
        switch (inst.op) {
        case Op::Parameter:
            if (is_in_frame(function_, value)) pointers_[value] = {roots_.add({value}), 0};
            break;
        case Op::Phi: visit_phi(value); break;
        case Op::Add: visit_sum(value, inst); break;
        case Op::Load: read(value, inst.args[0], inst.offset(), inst.access_size()); break;
        case Op::Store:
            write(value, inst.args[0]);
            expose(inst.args[1]);
            break;
        case Op::Blit:
            read(value, inst.args[1], 0, inst.number());
            write(value, inst.args[0]);
            break;
        case Op::Call: {
            auto types = function_.parameters(function_.signature_of(value));
            expose(operands[0]);
            for (size_t i = 0; i < types.size(); ++i) send(value, operands[i + 1], types[i]);
            if (operands.size() > types.size() + 1) write(value, operands.back());
            break;
        }
        case Op::Return:
            for (Value operand : operands) send(value, operand, function_.signature.result);
            break;
        default: expose_operands(value);
        }
        has_written_ |= inst.has_effect();
    }

    void visit_sum(Value value, const Inst& inst) {
        Pointer base = pointers_[inst.args[0]];
        const Inst& distance = function_[inst.args[1]];
        expose(inst.args[1]);
        if (base.root == none<Root>) return;
        bool is_exact = base.offset != variable && distance.op == Op::Constant && fits_signed(distance.integer(), 16) &&
                        fits_signed(base.offset, 16);
        pointers_[value] = {base.root, is_exact ? base.offset + static_cast<int32_t>(distance.integer()) : variable};
    }

    void visit_phi(Value phi) {
        Block block = function_.block_of(phi);
        auto operands = function_.operands(phi);
        auto has_root = [&](Value operand) { return pointers_[operand].root != none<Root>; };
        if (std::none_of(operands.begin(), operands.end(), has_root)) return;
        for (Edge edge : function_.predecessors(block))
            if (dominators_.nodes[edge.block].position >= dominators_.nodes[block].position) return;
        merges_.push(roots_.add({phi}));
        pointers_[phi] = {merges_.back(), 0};
    }

    /// A read at a variable offset has put `low` far below zero.
    static bool is_only_read(const RootInfo& merge) {
        return !merge.is_exposed && merge.low >= 0 && merge.low < merge.high && merge.high <= largest_merge;
    }

    void pass_uses_to_sources(Root root) {
        const RootInfo merge = roots_[root];
        if (merge.low > merge.high && !merge.is_exposed) return;
        if (!is_only_read(merge)) return expose_operands(merge.value);
        for (Value operand : function_.operands(merge.value)) {
            Pointer source = pointers_[operand];
            if (source.root == none<Root> || is_slot(source.root)) continue;
            RootInfo& inner = roots_[source.root];
            inner.is_exposed |= inner.outer != none<Root> && inner.outer != root;
            inner.outer = root;
            extend_reads(source, merge.low, merge.high, true);
        }
    }

    bool may_open(Root merge) const {
        if (!is_only_read(roots_[merge])) return false;
        if (!roots_[merge].is_read_late) return true;
        unsigned steps = 0;
        for (Value operand : function_.operands(roots_[merge].value)) {
            Pointer source = pointers_[operand];
            if (function_[operand].op == Op::Undefined) continue;
            if (source.offset < 0) return false;
            const RootInfo& info = roots_[source.root];
            if (is_slot(source.root) ? info.is_exposed : !info.is_opened) return false;
            for (uint32_t write = info.last_write; write != no_write; write = writes_[write].previous)
                for (Root reader = merge; reader != none<Root>; reader = roots_[reader].outer)
                    if (++steps > step_limit || dominators_.dominates(block_of(reader), writes_[write].block))
                        return false;
        }
        return true;
    }

    /// How many of the bytes that are read lie within the source: one variant of a union may be smaller than another.
    int64_t bytes_to_copy(const RootInfo& merge, Value source) const {
        Pointer pointer = pointers_[source];
        if (function_[source].op == Op::Undefined) return 0;
        if (pointer.offset < 0 || !is_slot(pointer.root)) return merge.high - merge.low;
        const Inst& object = function_[roots_[pointer.root].value];
        if (object.op == Op::Parameter) return merge.high - merge.low;
        int64_t size = function_.slots[object.slot()].size;
        return std::min(merge.high, size - pointer.offset) - merge.low;
    }

    void open(const RootInfo& merge) {
        constexpr uint32_t alignment = 8;
        Block block = function_.block_of(merge.value);
        auto size = static_cast<uint32_t>(merge.high);
        Value slot = function_.slot_address(function_.slots.add({size, alignment, function_.location_of(merge.value)}));
        for (uint32_t i = 0; i < function_.predecessors(block).size(); ++i) {
            Value source = function_.operands(merge.value)[i];
            int64_t count = bytes_to_copy(merge, source);
            if (count <= 0) continue;
            Edge edge = function_.predecessors(block)[i];
            if (function_.successors(edge.block).size() > 1)
                edge.block = function_.split_edge(edge.block, edge.position);
            Value end = function_.terminator(edge.block);
            auto start_of = [&](Value base) {
                if (merge.low == 0) return base;
                Value distance = function_.constant(Type::Long, merge.low);
                return function_.insert_before(end, Inst::make(Op::Add, Type::Long, base, distance));
            };
            Value destination = start_of(slot);
            function_.insert_before(end, Inst::numbered(Op::Blit, Type::None, count, destination, start_of(source)));
        }
        function_.replace(merge.value, slot);
    }

    Function& function_;
    const Module& module_;
    const Dominators& dominators_;
    Table<Value, Pointer> pointers_;
    Table<Root, RootInfo> roots_;
    List<Root> merges_; ///< each after those that are its sources
    List<Write> writes_;
    bool has_written_ = false; ///< in the current block
};

bool merges_a_slot(const Function& function) {
    for (Block block : function.blocks()) {
        if (function.predecessors(block).size() < 2) continue;
        for (Value phi : function.phis(block))
            for (Value operand : function.operands(phi))
                if (is_in_frame(function, operand)) return true;
    }
    return false;
}

} // namespace

bool open_merges(Function& function, PassContext& context) {
    return !function.calls_returning_twice && merges_a_slot(function) && Merges(function, context).run();
}

} // namespace qbecc
