#include "codegen/selector.hpp"

#include <algorithm>

#include "codegen/emit/assembly.hpp"
#include "support/bits.hpp"

namespace qbecc {

void Selector::run(const Function& function, const LoweredCalls& calls, PassContext& context, MachineFunction& out) {
    function_ = &function;
    calls_ = &calls;
    loops_ = &context.flow.loops();
    out_ = &out;
    facts_ = {context.scratch, function.value_count()};
    survey();
    begin_function(context.scratch);
    copy_graph(context);

    // The code is made backwards, and turned round at the end.
    for (uint32_t position = out.blocks.size(); position-- > 0;) {
        auto start = static_cast<uint32_t>(out.code.size());
        select_block(loops_->nested_order[position]);
        out.blocks[static_cast<MachineBlock>(position)].code = {start, static_cast<uint32_t>(out.code.size()) - start};
    }
    std::ranges::reverse(out.code);
    for (MachineBlockInfo& block : out.blocks)
        block.code.start = static_cast<uint32_t>(out.code.size()) - block.code.start - block.code.count;
}

void Selector::survey() {
    uint32_t epoch = 0;
    for (Block block : loops_->nested_order) {
        ++epoch;
        for (Value value : function_->instructions(block)) {
            for (Value operand : function_->operands(value)) ++facts_[operand].use_count;
            if (at(value).op == Op::Load || at(value).op == Op::Store) ++facts_[at(value).args[0]].address_use_count;
            facts_[value].epoch = epoch;
            epoch += at(value).has_effect() ? 1 : 0;
        }
    }
}

void Selector::copy_graph(PassContext& context) {
    MachineFunction& out = *out_;
    auto machine_block = [&](Block block) { return static_cast<MachineBlock>(loops_->position[block]); };
    auto grown = [](const auto& pool, Extent& extent) {
        extent.count = static_cast<uint32_t>(pool.size()) - extent.start;
    };
    for (Block block : loops_->nested_order) {
        MachineBlockInfo info;
        info.loop = static_cast<MachineLoop>(loops_->innermost[block]);
        info.phis.start = static_cast<uint32_t>(out.phi_registers.size());
        for (Value phi : function_->phis(block)) out.phi_registers.push_back((*this)(phi));
        grown(out.phi_registers, info.phis);
        info.successors.start = static_cast<uint32_t>(out.edges.size());
        for (Edge edge : function_->successors(block)) {
            out.edges.push_back(
                {machine_block(block), machine_block(edge.block), 0, static_cast<uint32_t>(out.phi_registers.size())});
            for (Value phi : function_->phis(edge.block))
                out.phi_registers.push_back((*this)(function_->operands(phi)[edge.position]));
        }
        grown(out.edges, info.successors);
        if (Value last = function_->terminator(block); at(last).op == Op::Switch) {
            info.table.start = static_cast<uint32_t>(out.tables.size());
            for (uint32_t position : function_->table_of(last)) out.tables.push_back(position);
            grown(out.tables, info.table);
        }
        out.blocks.add(info);
    }
    for (Block block : loops_->nested_order) {
        Extent& incoming = out.blocks[machine_block(block)].predecessors;
        incoming.start = static_cast<uint32_t>(out.incoming_edges.size());
        for (Edge edge : function_->predecessors(block))
            out.incoming_edges.push_back(out.blocks[machine_block(edge.block)].successors.start + edge.position);
        grown(out.incoming_edges, incoming);
    }
    for (const Loops::Info& loop : loops_->loops)
        out.loops.add({machine_block(loop.header), static_cast<MachineBlock>(loop.blocks.start + loop.blocks.count),
                       static_cast<MachineLoop>(loop.parent)});
    estimate_frequencies(*function_, native_.module, *loops_, out, context.scratch);
}

void Selector::select_block(Block block) {
    block_ = block;
    std::vector<MachineInst>& code = out_->code;
    for (Value value = function_->terminator(block); value != none<Value>; value = function_->previous(value)) {
        const Inst& inst = at(value);
        if (facts_[value].name == no_register && (!inst.has_effect() || facts_[value].is_covered)) continue;
        auto start = static_cast<ptrdiff_t>(code.size());
        location_ = function_->location_of(value);
        epoch_ = facts_[value].epoch;
        switch (inst.op) {
        case Op::Phi:
        case Op::Parameter:
        case Op::CallResult: break;
        case Op::Jump: emit(Common::Jump, 0, no_register); break;
        case Op::Halt: emit(Common::Halt, 0, no_register); break;
        case Op::Call: select_call(value, Common::Call); break;
        case Op::Return:
            if (is_tail_call(function_->previous(value), value)) {
                value = function_->previous(value);
                location_ = function_->location_of(value);
                select_call(value, Common::TailCall);
            } else {
                select_return(value);
            }
            break;
        case Op::Truncate:
        case Op::Extend:
            if (!is_free(value)) select(value);
            break;
        default:
            if (!is_fixed_address(inst)) select(value);
        }
        std::reverse(code.begin() + start, code.end());
    }
    if (block == Function::entry) select_entry();
}

bool Selector::is_anchor(Value value, int64_t offset) const {
    const Inst& inst = at(value);
    if (!fits_signed(offset, anchored_offset_bits)) return false;
    return inst.op == Op::SlotAddress || (inst.op == Op::SymbolAddress && native_.assembly.is_direct(inst.symbol()));
}

bool Selector::is_fixed_address(const Inst& inst) const {
    return inst.op == Op::Add && at(inst.args[1]).op == Op::Constant &&
           is_anchor(inst.args[0], at(inst.args[1]).integer());
}

Register Selector::name(Value value) {
    Value source = value;
    auto is_alias = [&](Op op) { return (op == Op::Truncate || op == Op::Extend) && is_free(source); };
    while (facts_[source].name == no_register && is_alias(at(source).op)) source = at(source).args[0];
    Register& name = facts_[source].name;
    if (name == no_register) {
        const Inst& inst = at(source);
        if (has(inst.op, OpInfo::Floating)) {
            name = with_recipe(inst.type,
                               recipe_for(inst.op == Op::Undefined ? Inst::make(Op::Constant, inst.type) : inst));
        } else if (is_fixed_address(inst)) {
            MachineInst recipe = recipe_for(at(inst.args[0]));
            recipe.address.offset = static_cast<int32_t>(at(inst.args[1]).integer());
            name = with_recipe(inst.type, recipe);
        } else {
            name = temporary(inst.type);
        }
    }
    for (; value != source; value = at(value).args[0]) facts_[value].name = name;
    return name;
}

Register Selector::with_recipe(Type type, const MachineInst& recipe) {
    out_->recipes.push_back(recipe);
    return out_->registers.add({static_cast<uint32_t>(out_->recipes.size() - 1), kind_for(type)});
}

Register Selector::constant(Type type, uint64_t bits) {
    auto high = static_cast<Value>(is_wide(type) ? bits >> 32 : 0);
    return with_recipe(type, recipe_for(Inst::make(Op::Constant, type, static_cast<Value>(bits), high)));
}

Address Selector::literal(uint64_t bits) {
    out_->literals.push_back(bits);
    return {.kind = Address::Kind::Literal, .anchor = static_cast<uint32_t>(out_->literals.size() - 1)};
}

bool Selector::has_clear_upper_half(Value word) const {
    auto is_computed = [&](Value value) {
        Op op = at(value).op;
        return op != Op::Truncate && op != Op::Parameter && op != Op::Call && op != Op::CallResult && op != Op::Phi;
    };
    constexpr size_t widest_phi = 4;
    if (at(word).op != Op::Phi) return is_computed(word);
    std::span<const Value> operands = function_->operands(word);
    return operands.size() <= widest_phi && std::ranges::all_of(operands, is_computed);
}

// Calls and returns.

void Selector::finish_constraint(MachineInst& inst, uint32_t inputs_start, uint32_t results_start,
                                 RegisterSet clobbers) {
    for (uint32_t i = results_start; i < fixed_count(); ++i) clobbers |= set_of(out_->fixed_operands[i].physical);
    inst.constraint = static_cast<uint32_t>(out_->constraints.size());
    out_->constraints.push_back(
        {{inputs_start, results_start - inputs_start}, {results_start, fixed_count() - results_start}, clobbers});
}

void Selector::constrain(MachineInst& inst, std::initializer_list<FixedOperand> inputs,
                         std::initializer_list<FixedOperand> results, RegisterSet clobbers) {
    uint32_t start = fixed_count();
    for (auto list : {inputs, results}) out_->fixed_operands.insert(out_->fixed_operands.end(), list);
    finish_constraint(inst, start, start + static_cast<uint32_t>(inputs.size()), clobbers);
}

void Selector::add_inputs(std::span<const Value> values, Extent places) {
    for (size_t i = 0; i < values.size(); ++i)
        if (at(values[i]).op != Op::Undefined)
            out_->fixed_operands.push_back({(*this)(values[i]), calls_->at(places)[i].physical});
}

void Selector::add_result(Value value, Extent places, uint32_t number) {
    if (facts_[value].name == no_register) return;
    Register physical = calls_->at(places)[number].physical;
    out_->fixed_operands.push_back({receive(value, physical), physical});
}

void Selector::select_entry() {
    uint32_t start = fixed_count();
    size_t position = out_->code.size();
    location_ = function_->location;
    emit(Common::Entry, 0, no_register);
    for (Value value = function_->first(Function::entry); at(value).op == Op::Parameter; value = function_->next(value))
        add_result(value, calls_->parameters, at(value).number());
    finish_constraint(out_->code[position], start, start, 0);
}

bool Selector::is_tail_call(Value call, Value ret) const {
    if (call == none<Value> || at(call).op != Op::Call || (at(call).flags & Inst::TailCall) == 0) return false;
    std::span<const Value> results = function_->operands(ret);
    return results.empty() || (results.size() == 1 && (results[0] == call || at(results[0]).op == Op::Undefined));
}

void Selector::select_call(Value call, uint8_t opcode) {
    std::span<const Value> operands = function_->operands(call);
    const LoweredCalls::Site& site = calls_->site_of(call);
    uint32_t inputs_start = fixed_count();
    add_inputs(operands.subspan(1), site.arguments);
    const Inst& callee = at(operands[0]);
    bool is_direct = callee.op == Op::SymbolAddress;
    if (!is_direct) out_->fixed_operands.push_back({(*this)(operands[0]), native_.machine.call_target});

    uint32_t results_start = fixed_count();
    size_t position = out_->code.size();
    MachineInst& inst = emit(opcode, 0, no_register);
    if (is_direct) inst.address = Address::of(callee.symbol());
    if (opcode == Common::TailCall) return finish_constraint(inst, inputs_start, results_start, 0);
    inst.flags = MachineInst::Calls;
    add_result(call, site.results, 0);
    for (Value value = function_->next(call); at(value).op == Op::CallResult; value = function_->next(value))
        add_result(value, site.results, at(value).number());
    finish_constraint(out_->code[position], inputs_start, results_start, caller_saved());
}

void Selector::select_return(Value ret) {
    uint32_t start = fixed_count();
    add_inputs(function_->operands(ret), calls_->results);
    finish_constraint(emit(Common::Return, 0, no_register), start, fixed_count(), 0);
}

} // namespace qbecc
