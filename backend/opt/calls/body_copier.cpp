#include "opt/calls/body_copier.hpp"

namespace qbecc {

BodyCopier::BodyCopier(const Function& source, Function& target, Arena& scratch)
    : source_(source), target_(target), values_(scratch, source.value_count(), none<Value>),
      blocks_(scratch, source.block_count()), operands_(scratch), phis_(scratch) {}

Value BodyCopier::copy_floating(Value original) {
    Value& copy = values_[original];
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
    Value copy = values_[original] = target_.create(inst, source_.location_of(original));
    if (inst.op == Op::Phi) phis_.push(copy);
    return copy;
}

void BodyCopier::copy_blocks(std::span<const Block> order, Block start) {
    for (Block block : order) blocks_[block] = block == Function::entry ? start : target_.add_block();
    for (Block block : order) {
        target_.copy_edges(source_, block, blocks_.begin());
        for (Value value : source_.instructions(block))
            if (values_[value] == none<Value>) target_.append(blocks_[block], copy_instruction(value));
    }
    for (Value phi : phis_) {
        for (size_t i = 0; i < target_.operands(phi).size(); ++i) {
            Value operand = copy_of(target_.operands(phi)[i]);
            target_.operands(phi)[i] = operand;
        }
    }
}

void BodyCopier::copy_straight_line(Value position) {
    for (Value value : source_.instructions(Function::entry))
        if (values_[value] == none<Value> && value != source_.terminator(Function::entry))
            target_.insert_before(position, copy_instruction(value));
}

} // namespace qbecc
