// The checks run from the ground up, since each relies on the ones before: lists, edges, then operands and types.
// Flow is computed afresh, so that a stale analysis cannot hide a fault.
#include "ir/verifier.hpp"

#include <bit>

#include "analysis/flow.hpp"
#include "ir/printer.hpp"
#include "ir/vector.hpp"

namespace qbecc {
namespace {

class Verifier {
public:
    Verifier(const Function& function, const Module& module, std::string_view stage)
        : function_(function), module_(module), stage_(stage), positions_(function.value_count()) {}

    void verify() {
        require(function_.block_count() > 0 && !function_.is_removed(Function::entry), "there is no entry block");
        require(function_.predecessors(Function::entry).empty(), "the entry block has a predecessor");
        for (const SlotInfo& slot : function_.slots)
            require(std::has_single_bit(slot.alignment), "a slot's alignment is not a power of two");
        for (Block block : function_.blocks()) {
            block_ = block;
            check_list();
            check_edges();
        }
        flow_.attach(function_);
        for (Block block : function_.blocks()) {
            if (function_.is_removed(block)) continue;
            block_ = block;
            value_ = none<Value>;
            require(flow_.order().is_reachable(block), "the block is unreachable");
            for (Value value : function_.instructions(block)) {
                value_ = value;
                check_operands();
                check_types();
            }
        }
    }

private:
    void require(bool holds, std::string_view fault) const {
        if (!holds) fail(fault);
    }

    [[noreturn]] void fail(std::string_view fault) const {
        Text text;
        text << "invalid IR after '" << stage_ << "' in $" << module_.symbols[function_.symbol].name << ", block @"
             << raw(block_) << ": " << fault;
        if (value_ != none<Value>) print_instruction(value_, function_, module_, text << ": ");
        internal_error(text.view());
    }

    void check_list() {
        Value previous = none<Value>;
        uint32_t position = 0;
        for (Value value : function_.instructions(block_)) {
            value_ = value;
            Op op = function_[value].op;
            Op before = previous == none<Value> ? op : function_[previous].op;
            require(function_.block_of(value) == block_ && function_.previous(value) == previous, "a link is broken");
            require(op != Op::Removed && !has(op, OpInfo::Floating), "this cannot be in a block");
            require(has(op, OpInfo::Terminator) == (function_.next(value) == none<Value>),
                    "a block ends in its one terminator");
            require((op != Op::Phi && op != Op::Parameter) || before == op, "this belongs at the head of the block");
            require(op != Op::Parameter || block_ == Function::entry, "a parameter is outside the entry block");
            require(op != Op::CallResult || (previous != none<Value> && (before == Op::Call || before == op)),
                    "a result does not follow its call");
            positions_[raw(value)] = position++;
            previous = value;
        }
        require(function_.terminator(block_) == previous, "the block's last instruction is wrong");
    }

    void check_edges() {
        std::span<const Edge> successors = function_.successors(block_);
        std::span<const Edge> predecessors = function_.predecessors(block_);
        auto points_back = [&](std::span<const Edge> list, uint32_t at, uint32_t position) {
            return at < list.size() && list[at].block == block_ && list[at].position == position;
        };
        value_ = function_.terminator(block_);
        for (uint32_t i = 0; i < successors.size(); ++i)
            require(points_back(function_.predecessors(successors[i].block), successors[i].position, i),
                    "the two ends of an edge disagree");
        for (uint32_t i = 0; i < predecessors.size(); ++i)
            require(points_back(function_.successors(predecessors[i].block), predecessors[i].position, i),
                    "the two ends of an edge disagree");
        if (function_.is_removed(block_))
            return require(successors.empty() && predecessors.empty(), "a removed block has an edge");
        Op op = function_[value_].op;
        if (op != Op::Switch)
            return require(successors.size() == (op == Op::Branch ? 2U : op == Op::Jump), "wrong number of successors");
        require(!function_.table_of(value_).empty(), "the table is empty");
        for (uint32_t entry : function_.table_of(value_)) require(entry < successors.size(), "no such successor");
    }

    void check_operands() {
        std::span<const Value> operands = function_.operands(value_);
        bool is_phi = function_[value_].op == Op::Phi;
        require(!is_phi || operands.size() == function_.predecessors(block_).size(),
                "a phi needs one operand for each predecessor");
        for (size_t i = 0; i < operands.size(); ++i) {
            require(raw(operands[i]) < function_.value_count(), "an operand is missing");
            const Inst& operand = function_[operands[i]];
            require(operand.has_result(), "an operand was removed, or has no result");
            if (has(operand.op, OpInfo::Floating)) {
                check_floating(operand);
                continue;
            }
            Block home = function_.block_of(operands[i]);
            require(home != none<Block>, "an operand is in no block");
            Block user = is_phi ? function_.predecessors(block_)[i].block : block_;
            if (!flow_.order().is_reachable(user)) continue; // reported there
            bool comes_first = home == user
                                   ? is_phi || positions_[raw(operands[i])] < positions_[raw(value_)]
                                   : flow_.order().is_reachable(home) && flow_.dominators().dominates(home, user);
            require(comes_first, "an operand does not dominate its use");
        }
    }

    void check_floating(const Inst& inst) const {
        require(inst.op != Op::Constant || is_wide(inst.type) || inst.bits() >> 32 == 0, "a constant has stray bits");
        require(inst.op != Op::SlotAddress || raw(inst.slot()) < function_.slots.size(), "no such slot");
        require(inst.op != Op::SymbolAddress || raw(inst.symbol()) < module_.symbols.size(), "no such symbol");
    }

    void check_types() const {
        const Inst& inst = function_[value_];
        require(has_right_types(inst), "a type is wrong");
        bool is_access = inst.op == Op::Load || inst.op == Op::Store;
        if (is_access || inst.op == Op::Extend)
            require(inst.width() == Width::Full ? is_access
                                                : (is_integer(inst.type) || inst.type == Type::Vector) &&
                                                      inst.access_size() < size_of(inst.type),
                    "the width does not suit the type");
        require(inst.op != Op::Store || !is_signed(inst.width()), "a store's width is signed");
        require(!(inst.flags & Inst::Volatile) || is_access, "only a load or a store can be volatile");
        require(!(inst.flags & Inst::TailCall) || inst.op == Op::Call, "only a call can be a tail call");
    }

    bool has_right_types(const Inst& inst) const {
        using enum Type;
        std::span<const Value> operands = function_.operands(value_);
        auto type_at = [&](size_t i) { return i < operands.size() ? function_.type_of(operands[i]) : None; };
        Type type = inst.type;
        Type first = type_at(0);
        Type second = type_at(1);
        bool is_uniform = type != None && std::all_of(operands.begin(), operands.end(), [&](Value operand) {
                              return function_.type_of(operand) == type;
                          });
        if (type == Vector || first == Vector || second == Vector)
            if (inst.op != Op::Phi && inst.op != Op::Load && inst.op != Op::Store && inst.op != Op::Lanewise)
                return false;
        switch (inst.op) {
        case Op::Lanewise: return has_right_lanes(inst, first, second);
        case Op::Phi:
        case Op::Copy:
        case Op::Add:
        case Op::Subtract:
        case Op::Multiply:
        case Op::Divide:
        case Op::Negate:
        case Op::CallResult: return is_uniform;
        case Op::Parameter: {
            std::span<const AbiType> parameters = function_.parameters(function_.signature);
            return inst.number() < parameters.size() && parameters[inst.number()].type == type;
        }
        case Op::ShiftLeft:
        case Op::ShiftRight:
        case Op::ShiftRightSigned:
        case Op::RotateRight: return is_integer(type) && first == type && second == Word;
        case Op::Compare: return type == Word && first == second && is_float(first) == is_float(inst.condition());
        case Op::Select: return first == Word && second == type && type_at(2) == type;
        case Op::Extend: return is_integer(type) && first == Word;
        case Op::Truncate: return type == Word && first == Long;
        case Op::Cast: return type != None && is_float(type) != is_float(first) && is_wide(type) == is_wide(first);
        case Op::Absolute:
        case Op::SquareRoot: return is_float(type) && is_uniform;
        case Op::FloatExtend: return type == Double && first == Single;
        case Op::FloatTruncate: return type == Single && first == Double;
        case Op::FloatToSigned:
        case Op::FloatToUnsigned: return is_integer(type) && is_float(first);
        case Op::SignedToFloat:
        case Op::UnsignedToFloat: return is_float(type) && is_integer(first);
        case Op::Load:
        case Op::VaArg: return type != None && first == Long;
        case Op::Store: return first == Long && second == type;
        case Op::Blit: return type == None && first == Long && second == Long;
        case Op::Allocate: return type == Long && first == Long;
        case Op::VaStart:
        case Op::Switch: return type == None && first == Long;
        case Op::Call: return first == Long && has_right_arguments(inst, operands.subspan(1));
        case Op::Branch: return type == None && first == Word;
        case Op::Return: return type == None && returns_right_type(operands);
        case Op::Jump:
        case Op::Halt: return type == None;
        default: return is_integer(type) && is_uniform;
        }
    }

    bool has_right_lanes(const Inst& inst, Type first, Type second) const {
        auto [op, lane] = VectorForm::unpacked(inst.detail);
        auto is_lane = [size = size_of(lane)](Type type) { return type != Type::Vector && size_of(type) == size; };
        return (op == VectorOp::First ? is_lane(inst.type) : inst.type == Type::Vector) &&
               (op == VectorOp::Repeat ? is_lane(first) : first == Type::Vector) &&
               (takes_two_vectors(op) ? second == Type::Vector : function_.is_constant(inst.args[1]));
    }

    bool has_right_arguments(const Inst& call, std::span<const Value> arguments) const {
        const Signature& signature = function_.signature_of(value_);
        std::span<const AbiType> types = function_.parameters(signature);
        bool has_buffer = signature.result.is_aggregate();
        if (arguments.size() != types.size() + has_buffer) return false;
        for (size_t i = 0; i < arguments.size(); ++i)
            if (function_.type_of(arguments[i]) != (i < types.size() ? types[i].type : Type::Long)) return false;
        return call.type == (has_buffer ? Type::None : signature.result.type);
    }

    /// Lowering turns an aggregate result into any number of registers.
    bool returns_right_type(std::span<const Value> results) const {
        AbiType result = function_.signature.result;
        if (result.is_aggregate() || result.type == Type::None || results.size() > 1) return true;
        return results.size() == 1 && function_.type_of(results[0]) == result.type;
    }

    const Function& function_;
    const Module& module_;
    std::string_view stage_;
    std::vector<uint32_t> positions_; ///< of each value in its block
    Flow flow_;
    Block block_{};
    Value value_ = none<Value>;
};

} // namespace

void verify_function(const Function& function, const Module& module, std::string_view stage) {
    Verifier(function, module, stage).verify();
}

} // namespace qbecc
