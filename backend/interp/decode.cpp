// From the parser's IR to steps. It uses nothing of the optimiser, so that it can judge the optimiser's work, and it
// drops no check that could fail:
//
// - Arithmetic on constants is done now, and a constant added to an address becomes the access's offset.
// - A slot that is only loaded and stored directly, within its bounds and at one size, is a register. A load of it
//   costs no step if no store comes before its last use, nor does a store of a value made just before, or of a
//   parameter.
// - Slots whose every use is plainly within bounds, and whose addresses go nowhere, share one object for each call.
// - A comparison joins the branch that follows it, and the scaling of an index the addition that follows it.
// - Each phi has a second register, which its predecessors write, so that all phis of a block change at once.
#include <algorithm>

#include "interp/routine.hpp"
#include "support/arena.hpp"

namespace qbecc::interp {

namespace {

void fold_constants(Function& function) {
    for (Block block : function.blocks()) {
        for (Value value : function.instructions(block)) {
            Inst inst = function[value];
            if (!has(inst.op, OpInfo::Pure)) continue;
            function.resolve_operands(value);
            Value first = function.operands(value).front();
            Value second = function.operands(value).back();
            if (!function.is_constant(first) || !function.is_constant(second)) continue;
            Operation operation{inst.op, inst.type, function.type_of(first), inst.detail};
            uint64_t left = function[first].bits();
            uint64_t right = function[second].bits();
            if (is_defined(operation, left, right))
                function.replace(value, function.constant(inst.type, evaluate(operation, left, right)));
        }
    }
    function.resolve_replacements();
}

} // namespace

class FunctionDecoder {
public:
    FunctionDecoder(Decoder& decoder, Function& function, Routine& routine)
        : decoder_(decoder), function_(function), routine_(routine), values_(arena_, function.value_count()),
          starts_(arena_, function.block_count()) {
        for (Block block : function.blocks())
            if (!function.is_removed(block)) blocks_.push_back(block);
    }

    void run() {
        for (Block block : blocks_) fold_offsets(block);
        for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) remove_unused(*block);
        for (Block block : blocks_) survey(block);
        assign_initial_registers();
        for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) share_slot_registers(*block);
        assign_other_registers();
        describe_parameters();
        for (size_t position = 0; position < blocks_.size(); ++position)
            emit_block(blocks_[position], position + 1 < blocks_.size() ? blocks_[position + 1] : none<Block>);
        resolve_jumps();
    }

private:
    static constexpr uint32_t in_another_block = UINT32_MAX;
    static constexpr uint64_t no_size = UINT64_MAX;
    static constexpr uint64_t largest_shared_size = 1 << 20;
    struct ValueFacts {
        uint32_t use_count = 0;
        uint32_t position = 0;
        uint32_t last_use = 0;
        Register where = discard_register;
        bool is_fused = false; ///< a later step does its work
        // For the address of a slot, or of an aggregate parameter:
        bool needs_address = false;
        bool needs_object = false;
        uint32_t access_size = 0;
        uint32_t next_store = UINT32_MAX;
        Value first_access = none<Value>;
    };
    struct PendingJump {
        uint32_t step;
        Block target;
        Block otherwise;
    };

    static bool is_access(const Inst& inst) { return inst.op == Op::Load || inst.op == Op::Store; }
    Register where(Value value) const { return values_[value].where; }

    /// A value as a base and a constant that is added to it.
    std::pair<Value, int32_t> split_offset(Value value) const {
        const Inst& sum = function_[value];
        if (sum.op != Op::Add || !function_.is_constant(sum.args[1])) return {value, 0};
        int64_t offset = function_[sum.args[1]].integer();
        return fits_signed(offset, 32) ? std::pair(sum.args[0], static_cast<int32_t>(offset)) : std::pair(value, 0);
    }

    void fold_offsets(Block block) {
        for (Value value : function_.instructions(block)) {
            if (Inst& inst = function_[value]; is_access(inst) && inst.offset() == 0) {
                auto [base, offset] = split_offset(inst.args[0]);
                inst.args[0] = base;
                inst.set_offset(offset);
            }
            for (Value operand : function_.operands(value)) ++values_[operand].use_count;
        }
    }

    void remove_unused(Block block) {
        for (Value value = function_.terminator(block); value != none<Value>;) {
            Value before = function_.previous(value);
            if (values_[value].use_count == 0 && has(function_[value].op, OpInfo::Pure)) {
                for (Value operand : function_.operands(value)) --values_[operand].use_count;
                function_.remove(value);
            }
            value = before;
        }
    }

    /// Finds where each value is last used, and which slots need an address.
    void survey(Block block) {
        for (Value value : function_.instructions(block)) {
            const Inst& inst = function_[value];
            values_[value].position = ++position_;
            size_t position = 0;
            for (Value operand : function_.operands(value)) {
                bool is_near = inst.op != Op::Phi && function_.block_of(operand) == block;
                values_[operand].last_use = std::max(values_[operand].last_use, is_near ? position_ : in_another_block);
                note_address_use(operand, value, position++);
            }
        }
    }

    uint64_t aggregate_size(const AbiType& type) const {
        return type.is_aggregate() ? decoder_.module_.aggregates[type.aggregate].size : no_size;
    }

    /// The size of the slot or aggregate parameter that a value is the address of.
    uint64_t object_size(Value value) const {
        const Inst& inst = function_[value];
        if (inst.op == Op::SlotAddress) return function_.slots[inst.slot()].size;
        if (inst.op != Op::Parameter) return no_size;
        return aggregate_size(function_.parameters(function_.signature)[inst.number()]);
    }

    /// How many bytes an instruction touches through an operand, if that is all that it does with it.
    uint64_t touched_size(Value user, size_t position) const {
        const Inst& inst = function_[user];
        if (is_access(inst)) return position == 0 ? inst.access_size() : no_size;
        if (inst.op == Op::Blit) return inst.number();
        if (inst.op == Op::Return) return aggregate_size(function_.signature.result);
        if (inst.op != Op::Call || position == 0) return no_size;
        const Signature& signature = function_.signature_of(user);
        std::span<const AbiType> types = function_.parameters(signature);
        // A function that the module lacks is handed the address itself.
        const Inst& callee = function_[function_.operands(user)[0]];
        if (callee.op != Op::SymbolAddress || decoder_.module_.symbols[callee.symbol()].kind != SymbolKind::Function)
            return no_size;
        return aggregate_size(position <= types.size() ? types[position - 1] : signature.result);
    }

    void note_address_use(Value operand, Value user, size_t position) {
        auto [base, offset] = split_offset(operand);
        uint64_t size = object_size(base);
        if (size == no_size) return;
        ValueFacts& facts = values_[base];
        const Inst& inst = function_[user];
        uint64_t touched = touched_size(user, position);
        int64_t start = int64_t{offset} + (is_access(inst) ? inst.offset() : 0);
        bool is_sum = base == operand && split_offset(user).first == base; // its users are looked at in turn
        facts.needs_object |= !is_sum && (touched == no_size || start < 0 || start + touched > size);
        if (facts.access_size == 0) facts.access_size = touched;
        if (facts.first_access == none<Value>) facts.first_access = user;
        facts.needs_address |= facts.needs_object || !is_access(inst) || start != 0 || touched != facts.access_size;
    }

    /// Where a slot goes within the shared object, unless it needs one of its own.
    uint32_t share(Value address) {
        uint64_t start = routine_.shared_size;
        if (values_[address].needs_object || start + object_size(address) > largest_shared_size) return unshared;
        routine_.shared_size += object_size(address);
        return start;
    }

    /// Whether this is a load or store of a slot that lives in a register: the register of its address.
    bool accesses_register(const Inst& inst) const {
        return is_access(inst) && function_[inst.args[0]].op == Op::SlotAddress && !values_[inst.args[0]].needs_address;
    }

    void assign_initial_registers() {
        routine_.initial_registers.push_back(0);
        for (Value value : Indices<Value>{function_.value_count()}) {
            const Inst& inst = function_[value];
            if (!has(inst.op, OpInfo::Floating) || values_[value].use_count == 0) continue;
            values_[value].where = routine_.initial_registers.size();
            uint64_t bits = inst.op == Op::Constant ? inst.bits() : 0;
            if (inst.op == Op::SymbolAddress) bits = decoder_.addresses_[inst.symbol()] & mask_of(inst.type);
            routine_.initial_registers.push_back(bits);
            if (inst.op == Op::SlotAddress && values_[value].needs_address)
                routine_.slots.push_back({where(value), share(value), function_.slots[inst.slot()]});
        }
    }

    /// Whether `value` is computed just before `user`, and for it alone.
    bool is_made_for(Value value, Value user) const {
        Op op = function_[value].op;
        return function_.previous(user) == value && values_[value].use_count == 1 && op != Op::Phi &&
               op != Op::Parameter;
    }

    /// Whether a store is a parameter's only use, and the first thing that happens to its slot.
    bool only_keeps_parameter(Value store) const {
        auto [slot, stored, unused] = function_[store].args;
        return function_[stored].op == Op::Parameter && values_[stored].use_count == 1 &&
               function_.block_of(store) == Function::entry && values_[slot].first_access == store;
    }

    void share_slot_registers(Block block) {
        for (Value value = function_.terminator(block); value != none<Value>; value = function_.previous(value)) {
            const Inst& inst = function_[value];
            if (!accesses_register(inst)) continue;
            ValueFacts& slot = values_[inst.args[0]];
            ValueFacts& facts = values_[value];
            if (inst.op == Op::Store) {
                slot.next_store = facts.position;
                if (!narrows(inst) && (is_made_for(inst.args[1], value) || only_keeps_parameter(value)))
                    values_[inst.args[1]].where = where(inst.args[0]);
            } else if (inst.width() == Width::Full && facts.where == discard_register &&
                       facts.last_use != in_another_block && facts.last_use <= slot.next_store) {
                facts.where = where(inst.args[0]);
            }
        }
    }

    /// A store that must cut a long to a word. Narrower ones need not, as their loads extend.
    static bool narrows(const Inst& store) { return store.type == Type::Long && store.width() != Width::Full; }

    /// The values that stay within one block share their registers with those of the others.
    void assign_other_registers() {
        Register next = routine_.initial_registers.size();
        auto assign = [&](Block block, bool local) {
            for (Value value : function_.instructions(block)) {
                ValueFacts& facts = values_[value];
                bool is_phi = function_[value].op == Op::Phi;
                if (facts.use_count == 0 || facts.where != discard_register) continue;
                if (local != (!is_phi && facts.last_use != in_another_block)) continue;
                facts.where = next;
                next += is_phi ? 2 : 1;
            }
            routine_.register_count = std::max(routine_.register_count, next);
        };
        for (Block block : blocks_) assign(block, false);
        Register first_local = next;
        for (Block block : blocks_) {
            next = first_local;
            assign(block, true);
        }
    }

    Interface interface_of(const Signature& signature) {
        Interface interface;
        for (const AbiType& type : function_.parameters(signature))
            interface.arguments.push_back({decoder_.passing_of(type), discard_register, function_.location});
        interface.result.passing = decoder_.passing_of(signature.result);
        interface.shape = decoder_.shape_of(interface.arguments);
        return interface;
    }

    void describe_parameters() {
        routine_.interface = interface_of(function_.signature);
        routine_.is_variadic = function_.signature.is_variadic();
        if (routine_.is_variadic) routine_.interface.shape = Interface::irregular;
        for (Value value : function_.instructions(Function::entry)) {
            if (function_[value].op != Op::Parameter) continue;
            Argument& parameter = routine_.interface.arguments[function_[value].number()];
            parameter.where = where(value);
            parameter.location = function_.location_of(value);
            if (parameter.passing.is_aggregate) parameter.shared_offset = share(value);
        }
    }

    void emit(Handler run, Register result = 0, Register first = 0, Register second = 0, int32_t number = 0) {
        if (routine_.steps.size() - run_start_ == Step::longest_run) {
            routine_.steps.push_back({effect_handler(Op::Jump), 0, 0, 0, 1, 0, location_});
            end_run();
        }
        routine_.steps.push_back({run, result, first, second, number, 0, location_});
    }

    void end_run() {
        for (size_t end = routine_.steps.size(); run_start_ < end; ++run_start_)
            routine_.steps[run_start_].cost = end - run_start_;
    }

    void emit_copy(Register to, Register from) {
        if (to != from) emit(operation_handler({Op::Copy, Type::Long, Type::Long}), to, from);
    }

    /// Leaves the work of `value` to its user, if it is of that kind and can wait.
    bool fuse(Value value, Op op, Value user) {
        return function_[value].op == op && is_made_for(value, user) && (values_[value].is_fused = true);
    }

    /// base + index * constant, where the index may be a sign-extended word.
    void fuse_scaling(Value value) {
        const Inst& sum = function_[value];
        if (sum.op != Op::Add || sum.type != Type::Long || function_[sum.args[1]].op != Op::Multiply) return;
        auto [index, scale, unused] = function_[sum.args[1]].args;
        if (!function_.is_constant(scale) || !fits_signed(function_[scale].integer(), 32)) return;
        if (fuse(sum.args[1], Op::Multiply, value) && function_[index].width() == Width::Signed32)
            fuse(index, Op::Extend, sum.args[1]);
    }

    void emit_scaling(Value value) {
        const Inst& sum = function_[value];
        auto [index, scale, unused] = function_[sum.args[1]].args;
        bool extends = values_[index].is_fused;
        emit(scaling_handler(extends ? Type::Word : Type::Long), where(value), where(sum.args[0]),
             where(extends ? function_[index].args[0] : index), static_cast<int32_t>(function_[scale].integer()));
    }

    void emit_block(Block block, Block following) {
        starts_[block] = routine_.steps.size();
        Value terminator = function_.terminator(block);
        const Inst& last = function_[terminator];
        bool is_fused = last.op == Op::Branch && fuse(last.args[0], Op::Compare, terminator);
        for (Value value : function_.instructions(block)) fuse_scaling(value);
        for (Value value : function_.instructions(block)) {
            location_ = function_.location_of(value);
            if (value != terminator && !values_[value].is_fused) emit_instruction(value);
        }
        for (Edge edge : function_.successors(block))
            for (Value phi : function_.phis(edge.block))
                if (values_[phi].use_count != 0)
                    emit_copy(where(phi) + 1, where(function_.operands(phi)[edge.position]));
        if (last.op == Op::Jump && function_.successor(block, 0) == following) return;

        if (is_fused) {
            const Inst& test = function_[last.args[0]];
            emit(branch_handler(test.condition(), function_.type_of(test.args[0])), 0, where(test.args[0]),
                 where(test.args[1]));
        } else {
            std::span<const Value> operands = function_.operands(terminator);
            bool is_bare = operands.empty() || function_[operands[0]].op == Op::Undefined;
            emit(effect_handler(last.op), 0, is_bare && last.op != Op::Branch ? discard_register : where(operands[0]));
        }
        end_run();
        if (std::span<const Edge> edges = function_.successors(block); !edges.empty())
            jumps_.push_back({static_cast<uint32_t>(routine_.steps.size() - 1), edges[0].block, edges.back().block});
    }

    void emit_instruction(Value value) {
        const Inst& inst = function_[value];
        std::span<const Value> operands = function_.operands(value);
        if (inst.op == Op::Parameter) return;
        if (inst.op == Op::Phi)
            return values_[value].use_count != 0 ? emit_copy(where(value), where(value) + 1) : void();
        if (inst.op == Op::Call) return emit_call(value);
        if (accesses_register(inst)) return emit_register_access(value);
        if (inst.op == Op::Add && values_[inst.args[1]].is_fused) return emit_scaling(value);
        Register first = where(operands[0]);
        Register second = where(operands.back());
        if (inst.op < Op::Load) {
            Operation operation{inst.op, inst.type, function_.type_of(operands[0]), inst.detail};
            return emit(operation_handler(operation), where(value), first, second);
        }
        emit(effect_handler(inst.op, inst.type, inst.width()), where(value), first, second, inst.offset());
    }

    void emit_register_access(Value value) {
        const Inst& inst = function_[value];
        Register slot = where(inst.args[0]);
        if (inst.op == Op::Load) {
            if (inst.width() == Width::Full)
                emit_copy(where(value), slot);
            else
                emit(operation_handler({Op::Extend, inst.type, Type::Word, inst.detail}), where(value), slot);
        } else {
            if (!narrows(inst))
                emit_copy(slot, where(inst.args[1]));
            else
                emit(operation_handler({Op::Truncate, Type::Word, Type::Long}), slot, where(inst.args[1]));
        }
    }

    void emit_call(Value value) {
        std::span<const Value> operands = function_.operands(value);
        Interface call = interface_of(function_.signature_of(value));
        for (size_t position = 0; position < call.arguments.size(); ++position)
            call.arguments[position].where = where(operands[position + 1]);
        call.result.where = where(call.result.passing.is_aggregate ? operands.back() : value);
        emit(effect_handler(Op::Call), 0, where(operands[0]), 0, static_cast<int32_t>(routine_.calls.size()));
        end_run();
        routine_.calls.push_back({std::move(call)});
    }

    void resolve_jumps() {
        for (auto [position, target, otherwise] : jumps_) {
            routine_.steps[position].number = static_cast<int32_t>(starts_[target] - position);
            routine_.steps[position].result = starts_[otherwise] - position;
        }
    }

    Decoder& decoder_;
    Function& function_;
    Routine& routine_;
    Arena arena_;
    Table<Value, ValueFacts> values_;
    Table<Block, uint32_t> starts_;
    std::vector<Block> blocks_;
    std::vector<PendingJump> jumps_;
    uint32_t position_ = 0;
    size_t run_start_ = 0;
    Location location_{};
};

Decoder::Decoder(const Module& module, const Pool<Symbol, uint64_t>& addresses)
    : module_(module), addresses_(addresses) {
    // A type is defined before its uses, so the types of its fields are done by the time it is.
    for (const AggregateInfo& aggregate : module.aggregates) {
        uint64_t bytes = aggregate.is_opaque ? UINT16_MAX : 0;
        for (const Field& field : module.fields_of(aggregate)) {
            bool is_nested = field.aggregate != none<Aggregate>;
            uint64_t size = is_nested ? module.aggregates[field.aggregate].size : field.size;
            uint64_t element = is_nested ? integer_bytes_[field.aggregate] : field.is_float ? 0 : low_mask(field.size);
            for (uint64_t count = 0; size != 0 && count < field.count && field.offset + count * size < 16; ++count)
                bytes |= (element & low_mask(std::min<uint64_t>(size, 16))) << (field.offset + count * size);
        }
        integer_bytes_.add(static_cast<uint16_t>(bytes));
    }
}

void Decoder::decode(Function& function, Routine& routine) {
    fold_constants(function);
    FunctionDecoder(*this, function, routine).run();
}

Passing Decoder::passing_of(const AbiType& type) const {
    Passing passing{type.type, type.width, type.is_environment, type.is_aggregate()};
    if (!type.is_aggregate()) return passing;
    passing.size = module_.aggregates[type.aggregate].size;
    uint16_t bytes = integer_bytes_[type.aggregate];
    if (passing.size <= 16) passing.float_longs = ((bytes & 0xff) == 0) | (bytes >> 8 == 0) << 1;
    return passing;
}

uint32_t Decoder::shape_of(std::span<const Argument> arguments) {
    std::string key;
    for (const Argument& argument : arguments) {
        const Passing& passing = argument.passing;
        if (passing.width != Width::Full) return Interface::irregular;
        if (passing.is_aggregate)
            key += '(' + std::to_string(passing.size) + char('a' + passing.float_longs);
        else
            key += passing.is_environment ? 'e' : letter_of(passing.type);
    }
    return shapes_.try_emplace(key, shapes_.size() + 1).first->second;
}

} // namespace qbecc::interp
