// One walk gives each value an origin and notes how each object is used. A phi first takes the operands that the walk
// has seen; the few instructions with an origin are then revisited until the loops agree.
#include "opt/memory/aliases.hpp"

#include "opt/calls/summary.hpp"
#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr unsigned round_limit = 8; ///< after which every phi gives up its object
constexpr unsigned trace_limit = 6; ///< on the depth of a search through new instructions

Origin shifted(Origin origin, const Inst& distance, bool backwards = false) {
    if (!origin.is_exact() || distance.op != Op::Constant || !fits_signed(distance.integer(), 31))
        return {origin.object};
    int64_t offset = origin.offset + (backwards ? -distance.integer() : distance.integer());
    return {origin.object, fits_signed(offset, 31) ? static_cast<int32_t>(offset) : Origin::variable};
}

/// Whether the value is surely no address. Taking an address from another gives a distance, which reaches nothing.
bool is_index(const Inst& inst) {
    return inst.op == Op::Constant || inst.op == Op::Extend || inst.op == Op::ShiftLeft || inst.op == Op::Multiply;
}

} // namespace

Aliases::Aliases(const Function& function, PassContext& context)
    : function_(function), context_(context), dominators_(context.flow.dominators()),
      origins_(context.scratch, function.value_count()), uses_(context.scratch, function.value_count()),
      derived_(context.scratch), loop_phis_(context.scratch), frame_accesses_(context.scratch, 64) {
    find_objects();
    for (Block block : dominators_.preorder) {
        for (Value value = function.first(block); value != none<Value>; value = function.next(value)) {
            uint32_t objects = raw(Origin::plain);
            function.for_each_operand(value, value, [&](Value operand) { objects &= raw(origins_[operand].object); });
            Op op = function[value].op;
            if (objects != raw(Origin::plain) || op == Op::Phi || op == Op::Allocate) visit(value);
        }
    }
    has_seen_every_block_ = true;
    settle_phis();
}

void Aliases::add_to_frame(Value object, unsigned uses) {
    // After a second return, a slot must hold what was last stored in it, as if the whole program could see it.
    uses_[object] = uses | InFrame | (function_.calls_returning_twice ? Escapes : 0);
    origins_[object] = {object, 0};
}

void Aliases::find_objects() {
    for (Value value : function_.addresses()) {
        const Inst& inst = function_[value];
        if (inst.op == Op::SlotAddress) add_to_frame(value, 0);
        if (inst.op != Op::SymbolAddress) continue;
        const SymbolInfo& symbol = context_.module.symbols[inst.symbol()];
        if (symbol.kind != SymbolKind::Data) continue;
        if (inst.symbol_access() != SymbolAccess::Plain && inst.symbol_access() != SymbolAccess::Thread) continue;
        uses_[value] = symbol.is_address_taken ? Escapes : 0;
        origins_[value] = {value, 0};
    }
    auto parameters = function_.parameters(function_.signature);
    for (Value value = function_.first(Function::entry); function_[value].op == Op::Parameter;
         value = function_.next(value))
        if (uint32_t number = function_[value].number();
            number < parameters.size() && parameters[number].is_aggregate())
            add_to_frame(value, 0);
}

inline void Aliases::visit(Value value) {
    const Inst& inst = function_[value];
    auto origin = [&](unsigned operand) { return origins_[inst.args[operand]]; };
    switch (inst.op) {
    case Op::Load:
        if (mark(origin(0), Read)) frame_accesses_.push(value);
        return;
    case Op::Store:
        mark(origin(1), Escapes);
        if (mark(origin(0), Written)) frame_accesses_.push(value);
        return;
    case Op::Blit:
        if (bool writes = mark(origin(0), Written); mark(origin(1), Read) || writes) frame_accesses_.push(value);
        return;
    case Op::Add:
    case Op::Subtract:
        if (origin(0).object == Origin::plain && origin(1).object == Origin::plain) return;
        [[fallthrough]];
    case Op::Copy:
    case Op::Select:
    case Op::Phi:
        if (inst.type != Type::Long) return;
        origins_[value] = derive(value);
        if (origins_[value].object != Origin::plain || inst.op == Op::Subtract) derived_.push(value);
        return;
    case Op::Compare:
        mark(origin(0), Observed);
        mark(origin(1), Observed);
        return;
    case Op::Allocate:
        mark(origin(0), Escapes);
        add_to_frame(value, Observed);
        return;
    case Op::Call: visit_call(value); return;
    case Op::Return:
        if (function_.signature.result.is_aggregate() && function_.operands(value).size() == 1) {
            if (mark(origins_[function_.operands(value)[0]], Read)) frame_accesses_.push(value);
            return;
        }
        [[fallthrough]];
    default:
        for (Value operand : function_.operands(value)) mark(origins_[operand], Escapes);
    }
}

void Aliases::visit_call(Value call) {
    auto operands = function_.operands(call);
    auto types = function_.parameters(function_.signature_of(call));
    std::optional<Effects> effects;
    bool sends_frame_memory = false;
    mark(origins_[operands[0]], Escapes);
    for (uint32_t argument = 0; argument + 1 < operands.size(); ++argument) {
        Origin origin = origins_[operands[argument + 1]];
        if (!origin.has_object() || (uses_[origin.object] & Escapes) != 0) continue;
        if (argument >= types.size() || types[argument].is_aggregate()) {
            bool is_sent = argument < types.size();
            sends_frame_memory |= mark(origin, is_sent ? Read : Observed) && is_sent;
            continue;
        }
        if (!effects) effects = effects_of(function_, call, context_);
        mark(origin, effects->captures(argument) ? Escapes : Observed | Read);
        if (argument == 0 && effects->returns_first_argument && function_.type_of(call) == Type::Long) {
            origins_[call] = origin;
            derived_.push(call);
        }
    }
    if (sends_frame_memory) frame_accesses_.push(call);
}

Origin Aliases::merge(Origin one, Origin other) {
    if (one.object == other.object) return one.offset == other.offset ? one : Origin{one.object};
    mark(one, Escapes);
    mark(other, Escapes);
    return {Origin::mixed};
}

Origin Aliases::derive(Value value) {
    const Inst& inst = function_[value];
    if (inst.op == Op::Copy) return origins_[inst.args[0]];
    if (inst.op == Op::Call) return origins_[function_.operands(value)[1]];
    if (inst.op == Op::Select) return merge(origins_[inst.args[1]], origins_[inst.args[2]]);
    if (inst.op == Op::Phi) return derive_phi(value);

    Origin left = origins_[inst.args[0]];
    Origin right = origins_[inst.args[1]];
    const Inst& distance = function_[inst.args[1]];
    if (inst.op == Op::Add) {
        if (right.object == Origin::plain) return shifted(left, distance);
        if (left.object == Origin::plain) return shifted(right, function_[inst.args[0]]);
    } else if (right.object == Origin::plain && is_index(distance)) {
        return shifted(left, distance, true);
    } else if (left.has_object() && left.object == right.object) {
        mark(left, Observed);
        return {};
    }
    return merge(merge(left, right), {Origin::mixed});
}

Origin Aliases::derive_phi(Value phi) {
    Block block = function_.block_of(phi);
    auto operands = function_.operands(phi);
    auto predecessors = function_.predecessors(block);
    std::optional<Origin> merged;
    if (has_seen_every_block_) merged = origins_[phi];
    bool is_in_loop = false;
    for (size_t i = 0; i < operands.size(); ++i) {
        if (!has_seen_every_block_ &&
            dominators_.nodes[predecessors[i].block].position >= dominators_.nodes[block].position)
            is_in_loop = true;
        else if (function_[operands[i]].op != Op::Undefined)
            merged = merged ? merge(*merged, origins_[operands[i]]) : origins_[operands[i]];
    }
    if (is_in_loop) loop_phis_.push(phi);
    return merged.value_or(Origin{});
}

void Aliases::settle_phis() {
    bool changed = false;
    for (Value phi : loop_phis_) {
        if (origins_[phi].object != Origin::plain)
            changed = true;
        else
            for (Value operand : function_.operands(phi)) mark(origins_[operand], Escapes);
    }
    for (unsigned round = 0; changed; ++round) {
        changed = false;
        for (Value value : derived_) {
            Origin origin = derive(value);
            if (round >= round_limit && function_[value].op == Op::Phi) origin = merge(origin, {Origin::mixed});
            changed |= origin != origins_[value];
            origins_[value] = origin;
        }
    }
}

Origin Aliases::trace(Value address, unsigned depth) const {
    if (origins_.covers(address)) return origins_[address];
    const Inst& inst = function_[address];
    if (inst.type != Type::Long || is_index(inst) || inst.op == Op::Load || inst.op == Op::SymbolAddress) return {};
    if (depth == trace_limit) return {Origin::untraced};
    if (inst.op == Op::Copy) return trace(inst.args[0], depth + 1);
    if (inst.op == Op::Add || inst.op == Op::Subtract) {
        Origin left = trace(inst.args[0], depth + 1);
        Origin right = trace(inst.args[1], depth + 1);
        const Inst& distance = function_[inst.args[1]];
        if (right.object == Origin::plain && (inst.op == Op::Add || is_index(distance) || !left.has_object()))
            return shifted(left, distance, inst.op == Op::Subtract);
        if (left.object == Origin::plain && inst.op == Op::Add) return {right.object};
    }
    return {Origin::untraced};
}

Access Aliases::access_at(Value address, int32_t offset, uint32_t size) const {
    Origin origin = origin_of(address);
    // An `Allocate` is many objects, so its derived addresses have no common base.
    if (origin.is_exact() && fits_signed(offset, 31) && function_[origin.object].op != Op::Allocate)
        return {origin.object, origin.object, origin.offset + offset, size};
    return {address, origin.object, offset, size};
}

bool Aliases::call_may_touch(Value call, const Access& access, bool writing) const {
    Effects effects = effects_of(function_, call, context_);
    bool uses_pointers = writing ? effects.writes : effects.reads;
    if (uses_pointers && !is_private(access.object)) return true;
    auto arguments = function_.operands(call).subspan(1);
    auto types = function_.parameters(function_.signature_of(call));
    for (size_t i = 0; i < arguments.size(); ++i) {
        bool is_touched = i >= types.size() ? writing : types[i].is_aggregate() ? !writing : uses_pointers;
        if (is_touched && may_share_object(origin_of(arguments[i]).object, access.object)) return true;
    }
    return false;
}

bool Aliases::may_write(Value instruction, const Access& access) const {
    const Inst& inst = function_[instruction];
    switch (inst.op) {
    case Op::Store: return may_overlap(access_of(instruction), access);
    case Op::Blit: return may_overlap(access_at(inst.args[0], 0, inst.number()), access);
    case Op::Call: return call_may_touch(instruction, access, true);
    default: return has(inst.op, OpInfo::Writes) && !is_private(access.object);
    }
}

bool Aliases::may_read(Value instruction, const Access& access) const {
    const Inst& inst = function_[instruction];
    switch (inst.op) {
    case Op::Load: return may_overlap(access_of(instruction), access);
    case Op::Blit: return may_overlap(access_at(inst.args[1], 0, inst.number()), access);
    case Op::Call: return call_may_touch(instruction, access, false);
    case Op::Return:
        if (!is_private(access.object)) return true;
        return function_.signature.result.is_aggregate() && !function_.operands(instruction).empty() &&
               may_share_object(origin_of(function_.operands(instruction)[0]).object, access.object);
    default: return has(inst.op, OpInfo::Reads) && !is_private(access.object);
    }
}

std::optional<uint64_t> Aliases::size_of_object(Value object) const {
    const Module& module = context_.module;
    const Inst& inst = function_[object];
    switch (inst.op) {
    case Op::SlotAddress: return function_.slots[inst.slot()].size;
    case Op::SymbolAddress: return module.data[module.symbols[inst.symbol()].definition].size;
    case Op::Parameter:
        return module.aggregates[function_.parameters(function_.signature)[inst.number()].aggregate].size;
    default: return std::nullopt;
    }
}

bool Aliases::is_within_object(const Access& access) const {
    return access.base == access.object && access.offset >= 0 &&
           uint64_t{access.size} + access.offset <= size_of_object(access.object).value_or(0);
}

bool Aliases::leaves_a_parameter() const {
    auto is_outside = [&](Value object, int64_t offset, uint32_t size) {
        return function_[object].op == Op::Parameter &&
               (offset < 0 || offset + uint64_t{size} > size_of_object(object));
    };
    for (Value value : derived_)
        if (Origin origin = origins_[value]; origin.is_exact() && is_outside(origin.object, origin.offset, 0))
            return true;
    for (Value value : frame_accesses_) {
        const Inst& inst = function_[value];
        if (inst.op != Op::Load && inst.op != Op::Store && inst.op != Op::Blit) continue;
        Access access = inst.op == Op::Blit ? access_at(inst.args[1], 0, inst.number()) : access_of(value);
        if (access.base == access.object && is_outside(access.object, access.offset, access.size)) return true;
    }
    return false;
}

} // namespace qbecc
