// Assembly for RISC-V and LoongArch, from the processor's spellings. What selection could not know is settled here: an
// offset in the frame that needs the scratch register, and a branch that cannot reach its label.
//
// The frame, from the top: the registers that `vastart` saves, the return address, the frame pointer if there is one,
// other saved registers, padding, locals. The frame pointer points just above the return address.
#include <algorithm>

#include "target/risc/risc.hpp"

namespace qbecc::risc {
namespace {

/// The most bytes that a `MachineInst` or a jump becomes, apart from prologues and epilogues.
constexpr uint64_t longest_instruction = 16;
/// The instructions in one of those, besides a save or a restore for each register.
constexpr uint64_t frame_overhead = 6;
/// The most that one instruction can both open and close.
constexpr int64_t largest_step = 2032;

class RiscEmitter final : public Emitter {
public:
    RiscEmitter(const Processor& processor, const NativeModule& native)
        : Emitter(native), processor_(processor), stack_pointer_(processor.stack_pointer) {}

private:
    /// Where an access goes.
    struct Place {
        Register base;
        int64_t offset;
    };

    // Spellings.

    void write_named_operand(char placeholder, const MachineInst& inst) {
        if (placeholder == 'S') {
            write_anchor(inst.address);
            write_offset(inst.address.offset);
        } else if (label_ != none<MachineBlock>) {
            write_label(label_);
        } else {
            text() << "1f";
        }
    }

    void spell(const MachineInst& inst, std::string_view mnemonic = {}) {
        const Spelling& spelling = processor_.spellings[inst.opcode];
        std::string_view form = inst.size == 4 ? spelling.narrow : spelling.wide;
        if (form.empty()) internal_error("the processor lacks a selected instruction");
        constexpr size_t room = 256;
        char* start = text().claim(room);
        char* next = start;
        auto append = [&](std::string_view piece) {
            for (char letter : piece) *next++ = letter;
        };
        *next++ = '\t';
        for (char letter : form) {
            if (letter < ';' || letter > 'Z') {
                *next++ = letter;
                continue;
            }
            switch (letter) {
            case ';': append("\n\t"); break;
            case 'R': append(processor_.register_names[raw(inst.result)]); break;
            case 'I': next = std::to_chars(next, start + room, inst.immediate).ptr; break;
            case 'J': next = std::to_chars(next, start + room, inst.detail).ptr; break;
            case 'M': append(mnemonic); break;
            case 'S':
            case 'L':
                text().advance(next - start);
                write_named_operand(letter, inst);
                next = start = text().claim(room);
                break;
            default: append(processor_.register_names[raw(inst.inputs[letter - 'A'])]);
            }
        }
        *next++ = '\n';
        text().advance(next - start);
    }

    void spell(uint8_t opcode, Register result, Register first, Register second = no_register, int64_t immediate = 0) {
        spell({.opcode = opcode, .result = result, .inputs = {first, second, no_register}, .immediate = immediate});
    }

    // Addresses.

    void write_sum(Register result, Place place) {
        if (fits_signed(place.offset, immediate_bits))
            return spell(AddImmediate, result, place.base, no_register, place.offset);
        spell({.opcode = Constant, .size = 4, .result = processor_.scratch, .immediate = place.offset});
        spell(Add, result, place.base, processor_.scratch);
    }

    void write_access(AccessKind kind, Register data, Place place) {
        if (processor_.mnemonic_for(kind, place.offset).empty()) {
            write_sum(processor_.scratch, {place.base, place.offset - low_part(place.offset)});
            place = {processor_.scratch, low_part(place.offset)};
        }
        spell({.opcode = Access,
               .result = data,
               .inputs = {no_register, place.base, no_register},
               .immediate = place.offset},
              processor_.mnemonic_for(kind, place.offset));
    }

    Place place_in_frame(FrameObject object, int64_t offset) const {
        offset += object.offset + (object.area == FrameObject::Area::Incoming ? frame_size_ : 0);
        if (!frame().has_frame_pointer || object.area == FrameObject::Area::Outgoing) return {stack_pointer_, offset};
        if (!frame().moves_stack && fits_signed(offset, immediate_bits)) return {stack_pointer_, offset};
        return {native_.machine.frame_pointer, offset - frame_size_ + frame().incoming_extension};
    }

    Place place_of(const Address& slot) const { return place_in_frame(frame().objects[slot.slot()], slot.offset); }
    Place place_of(Register spilled) const {
        return place_in_frame({FrameObject::Area::Local, function().spill_offsets[spilled]}, 0);
    }

    void write_access(const MachineInst& inst) {
        auto kind = static_cast<AccessKind>(inst.detail);
        MachineInst access = inst;
        if (kind >= StoreByte) access.result = inst.inputs[0];
        if (inst.address.kind == Address::Kind::Slot) return write_access(kind, access.result, place_of(inst.address));
        if (inst.address.kind != Address::Kind::Registers) {
            // A processor can fuse the pair of instructions if they have the same destination.
            access.opcode = is_float(access.result) ? FloatAccessAnchored : AccessAnchored;
            access.inputs[1] = kind <= LoadLong ? inst.result : processor_.scratch;
            return spell(access, processor_.accesses[kind].plain);
        }
        if (inst.index() == no_register) return write_access(kind, access.result, {inst.base(), inst.address.offset});
        access.opcode = AccessIndexed;
        spell(access, processor_.accesses[kind].indexed);
    }

    void load(Register physical, Place place) {
        write_access(is_float(physical) ? LoadDouble : LoadLong, physical, place);
    }
    void store(Register physical, Place place) {
        write_access(is_float(physical) ? StoreDouble : StoreLong, physical, place);
    }

    void write_move(Register to, Register from) {
        if (to == from) return;
        if (is_virtual(to)) return store(from, place_of(to));
        if (is_virtual(from)) return load(to, place_of(from));
        spell(is_float(to) ? uint8_t{FloatMove} : uint8_t{Common::Move}, to, from);
    }

    void write_direct_call(MachineInst call) {
        Opcode quoted = call.opcode == Common::Call ? CallQuoted : TailCallQuoted;
        if (native_.assembly.name_of(call.address.symbol()).starts_with('"') && processor_.has(quoted))
            call.opcode = quoted;
        spell(call);
    }

    void write(const MachineInst& inst) override {
        switch (inst.opcode) {
        case Common::Move: return write_move(inst.result, inst.inputs[0]);
        case Common::Call:
        case Common::TailCall:
            if (inst.address) return write_direct_call(inst);
            return spell(inst.opcode == Common::Call ? CallIndirect : JumpIndirect, no_register,
                         native_.machine.call_target);
        case Access: return write_access(inst);
        case LoadAddress:
            if (inst.address.kind != Address::Kind::Slot) break;
            return write_sum(inst.result, place_of(inst.address));
        case Allocate:
            // The outgoing arguments stay at the bottom of the stack, so the new memory starts above them.
            spell(Subtract, stack_pointer_, stack_pointer_, inst.inputs[0]);
            return write_sum(inst.result, {stack_pointer_, frame().outgoing_size});
        default:
            if (inst.has(MachineInst::Tied)) write_move(inst.result, inst.inputs[0]);
        }
        spell(inst);
    }

    // Branches.

    bool reaches(MachineBlock target, uint32_t reach) const {
        return distance_to(target) * longest_instruction + frame_bytes_ < reach;
    }

    void write_jump(MachineBlock target) override {
        label_ = target;
        spell({.opcode = reaches(target, processor_.jump_reach) ? uint8_t{Common::Jump} : uint8_t{FarJump}});
    }

    void write_branch(const MachineInst& inst, bool inverted, MachineBlock target) override {
        bool is_near = reaches(target, processor_.branch_reach);
        MachineInst branch = inst;
        if (inverted == is_near) branch.opcode = BranchEqual + ((inst.opcode - BranchEqual) ^ 1);
        label_ = is_near ? target : none<MachineBlock>;
        spell(branch);
        if (is_near) return;
        write_jump(target);
        text() << "1:\n";
    }

    // The frame. A large one opens in two steps, so that the saves stay within reach of an immediate.

    void begin_function() override {
        const Frame& layout = frame();
        int64_t above = layout.incoming_extension;
        auto save = [&](Register physical) { unwinding_.saves.push_back({raw(physical), -(above += 8)}); };
        if (layout.makes_calls || layout.has_frame_pointer) save(return_address);
        if (layout.has_frame_pointer) save(native_.machine.frame_pointer);
        for (Register physical : Members{layout.saved}) save(physical);
        frame_size_ = align_up(above + layout.locals_size, 16);
        first_step_ = frame_size_ <= largest_step ? frame_size_ : align_up(above, 16);

        unwinding_.stack_pointer = raw(stack_pointer_);
        unwinding_.base = raw(layout.has_frame_pointer ? native_.machine.frame_pointer : stack_pointer_);
        unwinding_.offset = layout.has_frame_pointer ? layout.incoming_extension : frame_size_;

        auto opens_or_closes = [](const MachineBlockInfo& block) {
            return block.opens_frame + (block.successors.count == 0);
        };
        frame_bytes_ = 0;
        for (MachineBlock block : function().layout) frame_bytes_ += opens_or_closes(function().blocks[block]);
        frame_bytes_ *= 4 * (unwinding_.saves.size() + frame_overhead);
    }

    void move_stack(int64_t bytes) {
        if (bytes != 0) write_sum(stack_pointer_, {stack_pointer_, bytes});
    }

    void open_frame() override {
        move_stack(-first_step_);
        if (first_step_ != 0) describe_offset(first_step_);
        for (Unwinding::Save save : unwinding_.saves)
            store(Register{save.number}, {stack_pointer_, first_step_ + save.offset});
        describe_saves();
        if (frame().has_frame_pointer) {
            write_sum(native_.machine.frame_pointer, {stack_pointer_, first_step_ - frame().incoming_extension});
            describe_base(unwinding_.base, unwinding_.offset);
        }
        move_stack(first_step_ - frame_size_);
        if (!frame().has_frame_pointer && first_step_ != frame_size_) describe_offset(frame_size_);
    }

    void close_frame() override {
        if (frame_size_ == 0) return;
        if (frame().moves_stack)
            write_sum(stack_pointer_, {native_.machine.frame_pointer, frame().incoming_extension - first_step_});
        else
            move_stack(frame_size_ - first_step_);
        if (frame().has_frame_pointer || first_step_ != frame_size_) describe_base(raw(stack_pointer_), first_step_);
        for (Unwinding::Save save : unwinding_.saves)
            load(Register{save.number}, {stack_pointer_, first_step_ + save.offset});
        move_stack(first_step_);
        describe_closed_frame();
    }

    const Processor& processor_;
    Register stack_pointer_;
    MachineBlock label_ = none<MachineBlock>; ///< of the branch being written; `none` skips the jump after it
    int64_t frame_size_ = 0;
    int64_t first_step_ = 0;
    uint64_t frame_bytes_ = 0; ///< at most, in all prologues and epilogues
};

} // namespace

std::unique_ptr<Emitter> make_emitter(const Processor& processor, const NativeModule& native) {
    return std::make_unique<RiscEmitter>(processor, native);
}

std::string_view opcode_name(const Processor& processor, uint8_t opcode) {
    switch (opcode) {
    case Access: return "access";
    case Allocate: return "allocate";
    case LoadAddress: return "address";
    default: break;
    }
    std::string_view form = processor.spellings[opcode].narrow;
    return form.substr(0, form.find(' '));
}

} // namespace qbecc::risc
