#include "opt/calls/body_copier.hpp"

namespace qbecc {

namespace {

/// Calls that are nested deeper are shown as part of the one around them, which keeps a long chain of wrappers linear.
constexpr uint32_t deepest_described_call = 24;

} // namespace

BodyCopier::BodyCopier(const Function& source, Function& target, Arena& scratch)
    : source_(source), target_(target), values_(scratch, source.value_count(), none<Value>),
      blocks_(scratch, source.block_count()), calls_(scratch, source.inlined.count(), none<InlinedCall>),
      operands_(scratch), phis_(scratch) {}

void BodyCopier::describe_as_call_at(Location site) {
    outer_call_ = add_call(source_.symbol, target_.inlined.source_of(site), target_.inlined.call_of(site));
}

InlinedCall BodyCopier::add_call(Symbol callee, Location site, InlinedCall parent) {
    bool has_room = target_.inlined.depth_of(parent) < deepest_described_call;
    return has_room ? target_.inlined.add(callee, site, parent) : parent;
}

InlinedCall BodyCopier::copy_call(InlinedCall original) {
    if (original == none<InlinedCall>) return outer_call_;
    if (calls_[original] != none<InlinedCall>) return calls_[original];
    const InlinedCalls::Info& info = source_.inlined[original];
    InlinedCall parent = copy_call(info.parent);
    return calls_[original] = add_call(info.callee, info.site, parent);
}

Location BodyCopier::copy_location(Location original) {
    if (outer_call_ == none<InlinedCall> && calls_.size() == 0) return original;
    return target_.inlined.within(copy_call(source_.inlined.call_of(original)), source_.inlined.source_of(original));
}

Value BodyCopier::copy_floating(Value original) {
    Value& copy = values_[original];
    const Inst& inst = source_[original];
    if (inst.op != Op::SlotAddress) return copy = target_.floating(inst);
    SlotInfo slot = source_.slots[inst.slot()];
    slot.location = source_.inlined.source_of(slot.location);
    return copy = target_.slot_address(target_.slots.add(slot));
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
    Value copy = values_[original] = target_.create(inst, copy_location(source_.location_of(original)));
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
