// A jump table whose cases only pick a constant becomes a shift of those constants, packed into a few longs. That
// cannot be mispredicted.
#include <bit>

#include "opt/passes.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_select_cost = 3; ///< of choosing among the longs
constexpr uint32_t max_phis = 16;

class Lookup {
public:
    Lookup(Function& function, const TargetTraits& target, Block head)
        : function_(function), target_(target), head_(head), jump_(function.terminator(head)),
          model_(function.successor(head, 0)) {}

    bool convert() {
        for (Edge edge : function_.successors(head_))
            if (!ends_like_model(edge.block)) return false;
        if (!find_result()) return false;
        Range range{INT64_MAX, INT64_MIN};
        for (Edge edge : function_.successors(head_)) {
            const Inst& result = function_[result_of(edge.block)];
            if (result.op != Op::Constant || !is_integer(result.type)) return false;
            range = range.joined({result.integer(), result.integer()});
        }
        // Counting from zero saves an addition.
        uint32_t bits = field_width(range);
        if (range.low > 0 && field_width({0, range.high}) == bits) range.low = 0;
        size_t more_longs = (function_.table_of(jump_).size() * bits - 1) / 64;
        if (more_longs * target_.integer_select_cost > max_select_cost) return false;
        go_on_with(build(range.low, bits));
        return true;
    }

private:
    static uint32_t field_width(Range range) {
        return std::bit_ceil<uint32_t>(std::bit_width(static_cast<uint64_t>(range.high) - range.low));
    }

    bool returns() const { return function_[function_.terminator(model_)].op == Op::Return; }

    bool ends_like_model(Block arm) const {
        Value end = function_.first(arm);
        if (returns()) return function_[end].op == Op::Return && function_.operands(end).size() == 1;
        return function_[end].op == Op::Jump && function_.successor(arm, 0) == function_.successor(model_, 0);
    }

    Value operand_from(Block arm, Value phi) const {
        return function_.operands(phi)[function_.successors(arm)[0].position];
    }
    Value result_of(Block arm) const {
        return returns() ? function_.operands(function_.first(arm))[0] : operand_from(arm, phi_);
    }

    /// Whether the arms differ in just one value.
    bool find_result() {
        if (returns()) return true;
        uint32_t seen = 0;
        for (Value phi : function_.phis(function_.successor(model_, 0))) {
            auto differs = [&](Edge edge) { return operand_from(edge.block, phi) != operand_from(model_, phi); };
            if (++seen > max_phis) return false;
            if (std::none_of(function_.successors(head_).begin(), function_.successors(head_).end(), differs)) continue;
            if (phi_ != none<Value>) return false;
            phi_ = phi;
        }
        return phi_ != none<Value>;
    }

    Value build(int64_t lowest, uint32_t bits) {
        Folder build(function_, target_, jump_);
        Value index = build.reinterpret(Type::Word, function_[jump_].args[0]);
        auto size = static_cast<uint32_t>(function_.table_of(jump_).size());
        Value packed = none<Value>;
        for (uint32_t first = 0; first < size; first += 64 / bits) {
            uint64_t fields = 0;
            for (uint32_t i = first; i < std::min(size, first + 64 / bits); ++i) {
                Value result = result_of(function_.successor(head_, function_.table_of(jump_)[i]));
                fields |= (static_cast<uint64_t>(function_[result].integer()) - lowest) << (i - first) * bits;
            }
            Value constant = function_.constant(Type::Long, fields);
            Value start = function_.constant(Type::Word, first);
            packed = first == 0 ? constant
                                : build.select(build.compare(Condition::AboveEqual, index, start), constant, packed);
        }
        Value shifted = build.make(Op::ShiftRight, packed, build.make(Op::Multiply, index, bits));
        Value field =
            build.make(Op::And, build.reinterpret(function_.type_of(result_of(model_)), shifted), low_mask(bits));
        return build.make(Op::Add, field, static_cast<uint64_t>(lowest));
    }

    void go_on_with(Value result) {
        while (!function_.successors(head_).empty()) function_.remove_edge(head_, 0);
        if (returns()) {
            Inst end = function_.listed(Op::Return, function_.type_of(function_.terminator(model_)), {&result, 1});
            function_[jump_] = end;
            return;
        }
        function_[jump_] = Inst::make(Op::Jump, Type::None);
        Block join = function_.successor(model_, 0);
        uint32_t arrival = function_.add_edge(head_, join);
        for (Value phi : function_.phis(join))
            function_.operands(phi)[arrival] = phi == phi_ ? result : operand_from(model_, phi);
    }

    Function& function_;
    const TargetTraits& target_;
    Block head_;
    Value jump_;
    Block model_;             ///< one of the arms
    Value phi_ = none<Value>; ///< that takes the result, unless it is returned
};

} // namespace

bool make_lookups(Function& function, PassContext& context) {
    bool changed = false;
    for (Block block : function.blocks())
        if (!function.is_removed(block) && function[function.terminator(block)].op == Op::Switch)
            changed |= Lookup(function, context.target, block).convert();
    if (changed) remove_unreachable_blocks(function, context.flow);
    return changed;
}

} // namespace qbecc
