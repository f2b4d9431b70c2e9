// The last rewriting of IR. Slots have been merged by now, so nothing here may reason about aliasing.
#include <algorithm>

#include "codegen/lower/lower.hpp"
#include "support/bits.hpp"

namespace qbecc {
namespace {

constexpr uint32_t stack_alignment = 16;
/// A copy of more than this many of the machine's widest moves is a loop.
constexpr uint32_t longest_unrolled_copy = 12;
constexpr uint32_t moves_in_copy_loop = 4;

class Legaliser {
public:
    Legaliser(Function& function, const NativeModule& native, LoweredCalls& calls, Frame& frame)
        : function_(function), machine_(native.machine), calls_(calls), frame_(frame),
          variadic_(function, machine_.convention, calls, frame) {}

    void run() {
        frame_.objects.assign(function_.slots.size(), {});
        frame_.outgoing_size = align_up(static_cast<uint32_t>(calls_.outgoing_size), stack_alignment);
        bool has_computed_addresses = false;
        for (Value value : Indices<Value>{function_.value_count()}) {
            const Inst& inst = function_[value];
            switch (inst.op) {
            case Op::SymbolAddress:
            case Op::SlotAddress: has_computed_addresses |= is_computed(inst); break;
            case Op::Parameter: load_parameter(value); break;
            case Op::Call: store_arguments(value); break;
            case Op::Blit: expand_blit(value); break;
            case Op::VaStart: variadic_.lower_start(value); break;
            case Op::VaArg: variadic_.lower_argument(value); break;
            case Op::FloatToUnsigned: expand_float_to_unsigned(value); break;
            case Op::UnsignedToFloat: expand_unsigned_to_float(value); break;
            default: break;
            }
        }
        function_.resolve_replacements();
        if (has_computed_addresses) compute_addresses();
        while (frame_.objects.size() < function_.slots.size()) frame_.objects.add({});
    }

private:
    // Stack arguments.

    void load_parameter(Value parameter) {
        LoweredPlace place = calls_.at(calls_.parameters)[function_[parameter].number()];
        if (!place.is_on_stack()) return;
        Value address = pinned_slot(function_, frame_, FrameObject::Area::Incoming, place.stack_offset);
        Type type = function_.type_of(parameter);
        if (place.is_copy) return function_.replace(parameter, address);
        if (first_load_ == none<Value>) first_load_ = function_.first_after_phis(Function::entry);
        first_load_ = function_.insert_before(first_load_, Inst::load(type, width_at(place, type), address));
        function_.replace(parameter, first_load_);
    }

    static Width width_at(const ArgumentPlace& place, Type type) {
        return width_for(std::min(place.stack_size, size_of(type)), type);
    }

    void store_arguments(Value call) {
        if (calls_.outgoing_size == 0) return;
        Inserter at(function_, call);
        uint32_t position = 0;
        for (const LoweredPlace& place : calls_.at(calls_.site_of(call).arguments)) {
            Value value = function_.operands(call)[++position];
            if (!place.is_on_stack()) continue;
            Type type = function_.type_of(value);
            Value address = pinned_slot(function_, frame_, FrameObject::Area::Outgoing, place.stack_offset);
            Value unused = function_.undefined(type);
            function_.operands(call)[position] = unused;
            function_[call].flags &= ~Inst::TailCall;
            if (place.is_copy)
                expand_blit(at.add(Inst::numbered(Op::Blit, Type::None, place.stack_size, address, value)));
            else if (type == Type::Word && machine_.convention.widens_stack_words)
                at.store(at.add(Inst::extend(Type::Long, Width::Signed32, value)), address, 0);
            else
                at.add(Inst::store(type, width_at(place, type), address, value));
        }
    }

    // Copies.

    void copy(Inserter& at, Value to, Value from, uint32_t size) {
        uint32_t done = machine_.block_move_size == 0 ? 0 : size - size % machine_.block_move_size;
        if (done != 0) at.add(Inst::numbered(Op::Blit, Type::None, done, to, from));
        while (done < size) {
            uint32_t part = std::min(8U, std::bit_floor(size - done));
            Width width = width_for(part, Type::Long);
            Value bytes = at.add(Inst::load(Type::Long, width, from, static_cast<int32_t>(done)));
            at.add(Inst::store(Type::Long, width, to, bytes, static_cast<int32_t>(done)));
            done += part;
        }
    }

    /// Copies `size` bytes, a multiple of `step`, in a loop before `blit`.
    void copy_in_loop(Value blit, uint32_t size, uint32_t step) {
        const Inst inst = function_[blit];
        Location where = function_.location_of(blit);
        Block before = function_.block_of(blit);
        Block after = function_.split_block(blit);
        Block loop = function_.add_block();
        function_.append(before, Inst::make(Op::Jump, Type::None), where);
        function_.add_edge(before, loop);
        function_.add_edge(loop, loop);
        function_.add_edge(loop, after);
        Value branch = function_.append(loop, Inst::make(Op::Branch, Type::None), where);
        Value offset = function_.add_phi(loop, Type::Long, function_.constant(Type::Long, 0), where);
        Inserter at(function_, branch);
        Value to = at.apply(Op::Add, inst.args[0], offset);
        copy(at, to, at.apply(Op::Add, inst.args[1], offset), step);
        Value next = at.plus(offset, step);
        function_.operands(offset)[1] = next;
        Value goes_on = at.add(Inst::compare(Condition::NotEqual, next, function_.constant(Type::Long, size)));
        function_[branch].args[0] = goes_on;
    }

    void expand_blit(Value blit) {
        const Inst inst = function_[blit];
        uint32_t move = std::max(8U, machine_.block_move_size);
        uint32_t step = moves_in_copy_loop * move;
        uint32_t looped = inst.number() > longest_unrolled_copy * move ? inst.number() - inst.number() % step : 0;
        if (looped != 0) copy_in_loop(blit, looped, step);
        Inserter at(function_, blit);
        Value to = at.plus(inst.args[0], looped);
        copy(at, to, at.plus(inst.args[1], looped), inst.number() - looped);
        function_.remove(blit);
    }

    // Unsigned conversions, by way of signed ones on longs.

    void expand_float_to_unsigned(Value value) {
        if (machine_.has_unsigned_conversions) return;
        Value number = function_[value].args[0];
        Inserter at(function_, value);
        Value direct = at.convert(Op::FloatToSigned, Type::Long, number);
        if (function_.type_of(value) == Type::Word)
            return function_.replace(value, at.convert(Op::Truncate, Type::Word, direct));
        Type type = function_.type_of(number);
        Value half = function_.constant(type, type == Type::Double ? std::bit_cast<uint64_t>(0x1p63)
                                                                   : std::bit_cast<uint32_t>(0x1p63F));
        Value excess = at.convert(Op::FloatToSigned, Type::Long, at.apply(Op::Subtract, number, half));
        Value large = at.apply(Op::Xor, excess, function_.constant(Type::Long, uint64_t{1} << 63));
        function_.replace(value,
                          at.select(at.add(Inst::compare(Condition::FloatGreaterEqual, number, half)), large, direct));
    }

    // A long with its top bit set is halved, keeping the lost bit so that it rounds the same way, and doubled after.
    void expand_unsigned_to_float(Value value) {
        if (machine_.has_unsigned_conversions) return;
        Value number = function_[value].args[0];
        Type type = function_.type_of(value);
        Inserter at(function_, value);
        if (function_.type_of(number) == Type::Word) {
            Value wide = at.add(Inst::extend(Type::Long, Width::Unsigned32, number));
            return function_.replace(value, at.convert(Op::SignedToFloat, type, wide));
        }
        Value is_large = at.add(Inst::compare(Condition::Less, number, function_.constant(Type::Long, 0)));
        Value lost = at.apply(Op::And, number, function_.constant(Type::Long, 1));
        Value halved = at.apply(Op::Or, at.apply(Op::ShiftRight, number, at.word(1)), lost);
        Value converted = at.convert(Op::SignedToFloat, type, at.select(is_large, halved, number));
        function_.replace(value, at.select(is_large, at.apply(Op::Add, converted, converted), converted));
    }

    // Addresses that take more than a recipe.

    bool is_computed(const Inst& inst) const {
        if (inst.op == Op::SymbolAddress) return is_thread_local(inst.symbol_access());
        return inst.op == Op::SlotAddress && function_.slots[inst.slot()].alignment > stack_alignment;
    }

    Value compute_address(Value address, Value position) {
        Inserter at(function_, position);
        if (function_[address].op == Op::SymbolAddress) return at.convert(Op::Copy, Type::Long, address);
        int64_t alignment = function_.slots[function_[address].slot()].alignment;
        return at.apply(Op::And, at.plus(address, alignment - 1), function_.constant(Type::Long, -alignment));
    }

    void compute_addresses() {
        for (Value user : Indices<Value>{function_.value_count()}) {
            Block block = function_.block_of(user);
            if (block == none<Block>) continue;
            for (uint32_t i = 0; i < function_.operands(user).size(); ++i) {
                Value operand = function_.operands(user)[i];
                if (!is_computed(function_[operand])) continue;
                bool is_phi = function_[user].op == Op::Phi;
                Value computed = compute_address(
                    operand, is_phi ? function_.terminator(function_.predecessors(block)[i].block) : user);
                function_.operands(user)[i] = computed;
            }
        }
        for (SlotInfo& slot : function_.slots)
            if (slot.alignment > stack_alignment)
                slot = {slot.size + slot.alignment - stack_alignment, stack_alignment, slot.location};
    }

    Function& function_;
    const Machine& machine_;
    LoweredCalls& calls_;
    Frame& frame_;
    VariadicLowering variadic_;
    Value first_load_ = none<Value>; ///< of a parameter
};

} // namespace

Value pinned_slot(Function& function, Frame& frame, FrameObject::Area area, int64_t offset) {
    while (frame.objects.size() < function.slots.size()) frame.objects.add({});
    frame.objects.add({area, offset});
    return function.slot_address(function.slots.add({}));
}

void legalise(Function& function, const NativeModule& native, LoweredCalls& calls, Frame& frame) {
    Legaliser(function, native, calls, frame).run();
}

} // namespace qbecc
