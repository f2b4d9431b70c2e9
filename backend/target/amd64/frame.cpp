// The frame, from the top: the return address, the frame pointer if there is one, saved registers, padding, locals.
#include "support/bits.hpp"
#include "target/amd64/emitter.hpp"

namespace qbecc::amd64 {
namespace {

/// A function that calls nothing may use this much below the stack pointer.
constexpr int64_t red_zone = 128;

unsigned dwarf_number(Register physical) {
    constexpr uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return raw(physical) < 8 ? first_eight[raw(physical)] : raw(physical);
}

} // namespace

void Amd64Emitter::begin_function() {
    const Frame& layout = frame();
    pushed_ = layout.saved;
    int64_t above = 8;
    auto save = [&](Register physical) { unwinding_.saves.push_back({dwarf_number(physical), -(above += 8)}); };
    if (layout.has_frame_pointer) save(rbp);
    for (Register physical : Members{pushed_}) save(physical);
    bool is_aligned = layout.makes_calls || layout.moves_stack || layout.locals_size != 0;
    frame_size_ = is_aligned ? align_up(above + layout.locals_size, 16) : above;
    locals_size_ = frame_size_ - above;
    uses_red_zone_ = !layout.makes_calls && !layout.moves_stack && locals_size_ <= red_zone;

    unwinding_.stack_pointer = dwarf_number(rsp);
    unwinding_.offset_at_entry = 8;
    unwinding_.base = dwarf_number(layout.has_frame_pointer ? rbp : rsp);
    unwinding_.offset = layout.has_frame_pointer ? 16 : uses_red_zone_ ? above : frame_size_;
    are_flags_awaited_ = false;
}

void Amd64Emitter::open_frame() {
    bool has_frame_pointer = frame().has_frame_pointer;
    int64_t depth = 8;
    if (has_frame_pointer) {
        text() << "\tpushq %rbp\n";
        describe_offset(16);
        text() << ".cfi_offset " << dwarf_number(rbp) << ",-16\n";
        text() << "\tmovq %rsp,%rbp\n";
        describe_base(dwarf_number(rbp), 16);
    }
    for (Register physical : Members{pushed_}) {
        text() << "\tpushq " << register_name(physical) << '\n';
        if (!has_frame_pointer) describe_offset(depth += 8);
    }
    describe_saves();
    if (locals_size_ == 0 || uses_red_zone_) return;
    text() << "\tsubq $" << locals_size_ << ",%rsp\n";
    if (!has_frame_pointer) describe_offset(frame_size_);
    note_label();
}

void Amd64Emitter::close_frame() {
    bool has_frame_pointer = frame().has_frame_pointer;
    int64_t depth = frame_size_ - locals_size_;
    if (frame().moves_stack) {
        text() << "\tleaq " << 16 - depth << "(%rbp),%rsp\n";
    } else if (locals_size_ != 0 && !uses_red_zone_) {
        text() << "\taddq $" << locals_size_ << ",%rsp\n";
        if (!has_frame_pointer) describe_offset(depth);
    }
    for (RegisterSet left = pushed_; left != 0; left -= std::bit_floor(left)) {
        text() << "\tpopq " << register_name(integer_register(std::bit_width(left) - 1)) << '\n';
        if (!has_frame_pointer) describe_offset(depth -= 8);
    }
    if (!has_frame_pointer) return;
    text() << "\tpopq %rbp\n";
    describe_base(dwarf_number(rsp), 8);
}

/// Writes `OFFSET(BASE`, which an index may follow.
void Amd64Emitter::frame_place(FrameObject object, int64_t offset) {
    offset += object.offset + (object.area == FrameObject::Area::Incoming ? frame_size_ : 0);
    if (frame().moves_stack && object.area != FrameObject::Area::Outgoing) {
        text() << offset - frame_size_ + 16 << "(%rbp";
        return;
    }
    if (uses_red_zone_) offset -= locals_size_;
    if (offset != 0) text() << offset;
    text() << "(%rsp";
}

// GNU as looks for the `@` only as far as a comma or semicolon, even one in quotes. Such a name goes by an alias.
void Amd64Emitter::write_modified(Symbol symbol, std::string_view modifier) {
    std::string_view name = native_.assembly.name_of(symbol);
    if (name[0] == '"' && name.find_first_of(",;") != std::string_view::npos &&
        native_.machine.format.kind != ObjectFormat::Kind::MachO) {
        write_alias(aliased_.size());
        aliased_.push_back(symbol);
    } else {
        text() << name;
    }
    text() << modifier;
}

void Amd64Emitter::write_alias(size_t number) {
    text() << native_.assembly.label_prefix() << raw(function().symbol) << "_a" << number;
}

void Amd64Emitter::end_unwinding() {
    Emitter::end_unwinding();
    define_aliases();
}

void Amd64Emitter::define_aliases() {
    for (size_t number = 0; number < aliased_.size(); ++number) {
        // `.set` would make a defined symbol local, and `.weakref` an undefined one weak.
        text() << (native_.assembly.is_replaceable(aliased_[number]) ? ".weakref " : ".set ");
        write_alias(number);
        text() << ',' << native_.assembly.name_of(aliased_[number]) << '\n';
    }
    aliased_.clear();
}

void Amd64Emitter::write_address_cell(const Address& address) { write_modified(address.symbol(), "@GOTPCREL"); }

void Amd64Emitter::write_call(const MachineInst& inst) {
    text() << (inst.opcode == Common::Call ? "\tcall " : "\tjmp ");
    if (!inst.address) {
        text() << '*' << register_name(native_.machine.call_target) << '\n';
        return;
    }
    write_anchor(inst.address);
    // Assemblers make a PLT relocation for any call of a global symbol.
    text() << '\n';
}

// The outgoing arguments stay at the bottom of the stack, so the new memory starts above them.
void Amd64Emitter::write_allocate(const MachineInst& inst) {
    std::string_view result = register_name(inst.result);
    text() << "\tleaq 15(" << register_name(inst.inputs[0]) << ")," << result << "\n\tandq $-16," << result;
    text() << "\n\tsubq " << result << ",%rsp\n\tleaq " << frame().outgoing_size << "(%rsp)," << result << '\n';
}

void Amd64Emitter::write_thread_address(const MachineInst& inst) {
    Symbol symbol = inst.address.symbol();
    auto model = static_cast<ThreadModel>(inst.detail);
    if (native_.machine.format.kind == ObjectFormat::Kind::MachO) {
        text() << "\tmovq ";
        return write_modified(symbol, "@TLVP(%rip),%rdi\n\tcall *(%rdi)\n");
    }
    if (model == ThreadModel::GeneralDynamic) {
        // The linker recognises exactly these bytes.
        text() << "\t.byte 0x66\n\tleaq ";
        return write_modified(symbol, "@tlsgd(%rip),%rdi\n\t.byte 0x66,0x66,0x48\n\tcall __tls_get_addr@PLT\n");
    }
    std::string_view result = register_name(inst.result);
    bool is_local = model == ThreadModel::LocalExec;
    text() << "\tmovq %fs:0," << result << (is_local ? "\n\tleaq " : "\n\taddq ");
    write_modified(symbol, is_local ? "@tpoff(" : "@gottpoff(");
    text() << (is_local ? result : "%rip") << ")," << result << '\n';
}

} // namespace qbecc::amd64
