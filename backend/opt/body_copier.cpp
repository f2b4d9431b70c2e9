#include "opt/body_copier.hpp"

namespace qbecc {

BodyCopier::BodyCopier(const Function& source, Function& target, Arena& scratch)
    : source_(source), target_(target), values_(scratch, source.value_count(), none<Value>),
      blocks_(scratch, source.block_count()), operands_(scratch) {}

Value BodyCopier::copy_of(Value original) {
    Value& copy = values_[original];
    if (copy != none<Value>) return copy;
    const Inst& inst = source_[original];
    return copy = inst.op == Op::SlotAddress ? target_.slot_address(target_.slots.add(source_.slots[inst.slot()]))
                                             : target_.floating(inst);
}

Value BodyCopier::copy_instruction(Value original) {
    Inst inst = source_[original];
    if (has(inst.op, OpInfo::Listed)) {
        operands_.clear();
        for (Value operand : source_.operands(original))
            operands_.push(inst.op == Op::Phi ? operand : copy_of(operand));
        std::span<const Value> list(operands_.data(), operands_.size());
        if (inst.op == Op::Call) {
            const Signature& types = source_.signature_of(original);
            inst =
                target_.call(target_.add_signature(types.result, source_.parameters(types), types.named_count), list);
            inst.detail = source_[original].detail;
        } else {
            inst = target_.listed(inst.op, inst.type, list);
        }
    } else if (inst.op == Op::Switch) {
        inst = target_.table_jump(copy_of(inst.args[0]), source_.table_of(original));
    } else {
        for (unsigned i = 0; i < info(inst.op).operand_count; ++i) inst.args[i] = copy_of(inst.args[i]);
    }
    return values_[original] = target_.create(inst, source_.location_of(original));
}

/// The copy's predecessors may be in another order, but each edge has kept its position among the successors.
void BodyCopier::fill_phis(Block original) {
    auto predecessors = source_.predecessors(original);
    for (Value phi : source_.phis(original)) {
        for (size_t i = 0; i < predecessors.size(); ++i) {
            Value operand = copy_of(source_.operands(phi)[i]);
            Edge edge = target_.successors(blocks_[predecessors[i].block])[predecessors[i].position];
            target_.operands(values_[phi])[edge.position] = operand;
        }
    }
}

void BodyCopier::copy_blocks(std::span<const Block> order, Block start) {
    for (Block block : order) blocks_[block] = block == Function::entry ? start : target_.add_block();
    for (Block block : order)
        for (Edge edge : source_.successors(block)) target_.add_edge(blocks_[block], blocks_[edge.block]);
    for (Block block : order)
        for (Value value : source_.instructions(block))
            if (values_[value] == none<Value>) target_.append(blocks_[block], copy_instruction(value));
    for (Block block : order) fill_phis(block);
}

void BodyCopier::copy_straight_line(Value position) {
    for (Value value : source_.instructions(Function::entry))
        if (values_[value] == none<Value> && value != source_.terminator(Function::entry))
            target_.insert_before(position, copy_instruction(value));
}

} // namespace qbecc
