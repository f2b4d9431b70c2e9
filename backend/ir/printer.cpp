#include "ir/printer.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "ir/vector.hpp"

namespace qbecc {
namespace {

constexpr std::array<std::string_view, 9> width_names{"", "sb", "ub", "sh", "uh", "sw", "uw", "", "ul"};
constexpr std::array<std::string_view, 18> condition_names{"eq",  "ne", "slt", "sge", "sgt", "sle", "ult", "uge", "ugt",
                                                           "ule", "eq", "ne",  "o",   "uo",  "lt",  "gt",  "le",  "ge"};

template <class Float> void print_shortest(Float number, Text& out) {
    constexpr size_t longest = 32;
    char* start = out.claim(longest);
    out.advance(std::to_chars(start, start + longest, number).ptr - start);
}

class Printer {
public:
    Printer(const Function& function, const Module& module, Text& out)
        : function_(function), module_(module), out_(out) {}

    void print_function() {
        out_ << "function ";
        if (function_.signature.result.type != Type::None) print_type(function_.signature.result);
        out_ << '$' << module_.symbols[function_.symbol].name;
        print_signature(function_.signature, {});
        out_ << " {\n";
        for (Slot slot : function_.slots.indices())
            if (const SlotInfo& info = function_.slots[slot]; info.size != 0)
                out_ << "\t&" << raw(slot) << " = " << (info.is_temporary ? "temporary " : "slot ") << info.size
                     << ", align " << info.alignment << '\n';
        for (Block block : function_.blocks()) {
            if (function_.is_removed(block)) continue;
            out_ << '@' << raw(block);
            std::string_view separator = "\t# from @";
            for (Edge edge : function_.predecessors(block)) out_ << std::exchange(separator, " @") << raw(edge.block);
            out_ << '\n';
            for (Value value : function_.instructions(block)) {
                out_ << '\t';
                print_instruction(value);
                out_ << '\n';
            }
        }
        out_ << "}\n";
    }

    void print_instruction(Value value) {
        const Inst& inst = function_[value];
        if (inst.has_result()) out_ << '%' << raw(value) << " =" << letter_of(inst.type) << ' ';
        if (inst.flags & Inst::Volatile) out_ << "volatile ";
        if (inst.flags & Inst::TailCall) out_ << "tail ";
        out_ << info(inst.op).name;
        if (inst.op == Op::Compare) out_ << '.' << condition_names[inst.detail];
        if (inst.op == Op::Load || inst.op == Op::Store || inst.op == Op::Extend) out_ << width_names[inst.detail];
        if (auto form = VectorForm::unpacked(inst.detail); inst.op == Op::Lanewise)
            out_ << '.' << vector_op_names[raw(form.op)] << '.' << "bhwlsd"[raw(form.lane)];
        separator_ = " ";
        if (inst.op == Op::Call) return print_call(value);
        Block block = function_.block_of(value);
        std::span<const Value> operands = function_.operands(value);
        for (size_t i = 0; i < operands.size(); ++i) {
            start_item();
            if (inst.op == Op::Phi && block != none<Block> && i < function_.predecessors(block).size())
                out_ << '@' << raw(function_.predecessors(block)[i].block) << ' ';
            print_value(operands[i]);
            if (i == 0 && (inst.op == Op::Load || inst.op == Op::Store) && inst.offset() != 0)
                out_ << " + " << inst.offset();
        }
        if (inst.op == Op::Parameter || inst.op == Op::CallResult || inst.op == Op::Blit) start_item() << inst.number();
        if (has(inst.op, OpInfo::Terminator) && block != none<Block>)
            for (Edge edge : function_.successors(block)) start_item() << '@' << raw(edge.block);
        if (inst.op == Op::Switch) {
            start_item() << "table";
            for (uint32_t entry : function_.table_of(value)) out_ << ' ' << entry;
        }
    }

private:
    Text& start_item() { return out_ << std::exchange(separator_, ", "); }

    void print_call(Value call) {
        const Signature& signature = function_.signature_of(call);
        std::span<const Value> operands = function_.operands(call);
        if (operands.empty()) return;
        out_ << ' ';
        if (signature.result.is_aggregate() || signature.result.width != Width::Full) print_type(signature.result);
        print_value(operands[0]);
        print_signature(signature, operands.subspan(1));
        for (size_t i = 1 + signature.parameters.count; i < operands.size(); ++i) {
            out_ << " into ";
            print_value(operands[i]);
        }
    }

    void print_signature(const Signature& signature, std::span<const Value> arguments) {
        std::span<const AbiType> types = function_.parameters(signature);
        separator_ = "";
        out_ << '(';
        for (size_t i = 0; i <= types.size(); ++i) {
            if (i == signature.named_count) start_item() << "...";
            if (i == types.size()) break;
            start_item();
            print_type(types[i]);
            i < arguments.size() ? print_value(arguments[i]) : out_.truncate(out_.size() - 1);
        }
        out_ << ')';
    }

    void print_type(AbiType type) {
        print_abi_type(type, out_);
        if (type.is_aggregate()) out_ << module_.aggregates[type.aggregate].name;
        out_ << ' ';
    }

    void print_value(Value value) {
        if (raw(value) >= function_.value_count()) {
            out_ << "<none>";
            return;
        }
        const Inst& inst = function_[value];
        switch (inst.op) {
        case Op::Constant: print_constant(inst, out_); break;
        case Op::Undefined: out_ << "undefined"; break;
        case Op::SlotAddress: out_ << '&' << raw(inst.slot()); break;
        case Op::SymbolAddress: out_ << prefix_of(inst.symbol_access()) << module_.symbols[inst.symbol()].name; break;
        default: out_ << '%' << raw(value);
        }
    }

    const Function& function_;
    const Module& module_;
    Text& out_;
    std::string_view separator_;
};

} // namespace

void print_constant(const Inst& constant, Text& out) {
    auto single = std::bit_cast<float>(static_cast<uint32_t>(constant.bits()));
    auto wide = std::bit_cast<double>(constant.bits());
    if (constant.type == Type::Single && !std::isnan(single))
        print_shortest(single, out << "s_");
    else if (constant.type == Type::Double && !std::isnan(wide))
        print_shortest(wide, out << "d_");
    else
        out << constant.integer();
}

void print_abi_type(AbiType type, Text& out) {
    if (type.is_environment)
        out << "env";
    else if (type.is_aggregate())
        out << ':';
    else if (type.width != Width::Full)
        out << width_names[raw(type.width)];
    else
        out << letter_of(type.type);
}

std::string_view prefix_of(SymbolAccess access) {
    constexpr std::array<std::string_view, 4> prefixes{"$", "extern $", "thread $", "extern thread $"};
    return prefixes[raw(access)];
}

void print_function(const Function& function, const Module& module, Text& out) {
    Printer(function, module, out).print_function();
}

void print_instruction(Value value, const Function& function, const Module& module, Text& out) {
    Printer(function, module, out).print_instruction(value);
}

} // namespace qbecc
