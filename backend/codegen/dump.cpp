// Machine code as text, for `-d` and `--print-after`.
#include "codegen/allocate/liveness.hpp"
#include "codegen/stages.hpp"

namespace qbecc {
namespace {

class Printer {
public:
    Printer(const MachineFunction& function, const NativeModule& native, Text& out)
        : function_(function), native_(native), out_(out) {
        out << "function $" << native.module.symbols[function.symbol].name << '\n';
    }

    void name(Register operand) {
        if (is_physical(operand))
            out_ << native_.machine.register_name(operand);
        else
            out_ << 'v' << raw(operand);
    }

    void block(MachineBlock block) {
        const MachineBlockInfo& info = function_.blocks[block];
        out_ << '@' << raw(block);
        list(function_.phis(block));
        out_ << "  # runs " << static_cast<uint64_t>(100 * info.frequency) << "%\n";
        for (const MachineInst& inst : function_.code_of(block)) instruction(inst, inst.result);
        for (const MachineEdge& edge : function_.successors(block)) {
            out_ << "\t-> @" << raw(edge.to);
            list(function_.arguments(edge));
            out_ << '\n';
        }
    }

    void instruction(const MachineInst& inst, Register result) {
        constexpr std::string_view common[] = {"entry", "jump", "move", "remake", "call", "tailcall", "return", "halt"};
        out_ << '\t';
        if (result != no_register) name(result), out_ << " = ";
        out_ << (inst.opcode < Common::FirstOfTarget ? common[inst.opcode] : native_.machine.opcode_name(inst.opcode));
        if (inst.opcode >= Common::FirstOfTarget) out_ << '.' << +inst.size;
        if (inst.detail != 0) out_ << '.' << +inst.detail;
        for (Register input : inst.inputs)
            if (input != no_register) out_ << ' ', name(input);
        if (inst.address) address(inst.address);
        if (inst.immediate != 0 && inst.opcode != Common::Move) out_ << ' ' << inst.immediate;
        for (FixedOperand operand : function_.fixed_inputs(inst))
            out_ << ' ', name(operand.value), out_ << "->", name(operand.physical);
        for (FixedOperand operand : function_.fixed_results(inst))
            out_ << ' ', name(operand.value), out_ << "<-", name(operand.physical);
        out_ << '\n';
    }

private:
    void list(std::span<const Register> registers) {
        for (Register operand : registers) out_ << ' ', name(operand);
    }

    void address(const Address& address) {
        out_ << " [";
        switch (address.kind) {
        case Address::Kind::Slot: out_ << "slot " << address.anchor << " + "; break;
        case Address::Kind::Symbol: out_ << '$' << native_.module.symbols[address.symbol()].name << " + "; break;
        case Address::Kind::Literal: out_ << "literal " << address.anchor << " + "; break;
        case Address::Kind::Table: out_ << "table " << address.anchor << " + "; break;
        default: break;
        }
        out_ << address.offset;
        if (address.shift != 0) out_ << ", index << " << +address.shift;
        out_ << ']';
    }

    const MachineFunction& function_;
    const NativeModule& native_;
    Text& out_;
};

} // namespace

void print_machine_code(const MachineFunction& function, const NativeModule& native, Text& out) {
    Printer printer(function, native, out);
    for (Register name : function.registers.indices())
        if (function.has_recipe(name)) printer.instruction(function.recipe_of(name), name);
    if (function.layout.empty())
        for (MachineBlock block : function.blocks.indices()) printer.block(block);
    for (MachineBlock block : function.layout) printer.block(block);
}

void print_liveness(const MachineFunction& function, const Liveness& liveness, const NativeModule& native, Text& out) {
    Printer printer(function, native, out);
    for (Register name : function.registers.indices()) {
        if (liveness.segments_of(name).empty()) continue;
        out << '\t';
        printer.name(name);
        for (const Segment& segment : liveness.segments_of(name))
            out << " [" << segment.start << ", " << segment.end << ')';
        out << '\n';
    }
}

void print_spills(const MachineFunction& function, const NativeModule& native, Text& out) {
    Printer printer(function, native, out);
    for (MachineBlock block : function.blocks.indices()) {
        for (const MachineInst& inst : function.code_of(block)) {
            if (inst.opcode != Common::Move || is_physical(inst.result)) continue;
            out << "\t@" << raw(block) << " stores ";
            printer.name(inst.result);
            out << " at " << function.spill_offsets[inst.result] << '\n';
        }
    }
    out << "\tlocals take " << function.frame.locals_size << " bytes\n";
}

} // namespace qbecc
