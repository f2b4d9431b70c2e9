// Addresses, loads and stores as text.
//
// Offsets are final only here, so this is where two neighbouring accesses become a pair, and where an access takes in
// the step of its pointer. Either way the text of the last access is taken back and written again.
#include <string>

#include "target/arm64/emitter.hpp"

namespace qbecc::arm64 {

// Addresses.

void Arm64Emitter::part(Part which, const Address& address) {
    constexpr std::string_view elf_prefixes[] = {"", ":lo12:", ":got:", ":got_lo12:", ":gottprel:", ":gottprel_lo12:"};
    constexpr std::string_view mach_o_suffixes[] = {"@PAGE",       "@PAGEOFF",  "@GOTPAGE",
                                                    "@GOTPAGEOFF", "@TLVPPAGE", "@TLVPPAGEOFF"};
    if (!is_apple()) text() << elf_prefixes[raw(which)];
    write_anchor(address);
    if (is_apple()) text() << mach_o_suffixes[raw(which)];
    write_offset(address.offset);
}

/// For an entry of a table, this goes on to load the entry.
void Arm64Emitter::write_page(Register result, Part which, const Address& address) {
    if (result == scratch_register) in_scratch_ = {no_register};
    text() << "\tadrp " << register_name(result) << ',';
    part(which, address);
    text() << '\n';
    if (which == Part::Page) return;
    text() << "\tldr " << register_name(result) << ",[" << register_name(result) << ',';
    part(which == Part::TablePage ? Part::TableLow : Part::ThreadLow, address);
    text() << "]\n";
}

/// The stack pointer changes in one step, so that unwind tables hold at every instruction.
void Arm64Emitter::write_sum(Register result, Place place) {
    int64_t magnitude = std::abs(place.offset);
    bool is_short = is_arithmetic_immediate(magnitude);
    if (!is_short) write_integer(scratch_register, magnitude);
    text() << (magnitude == 0 ? "\tmov " : place.offset < 0 ? "\tsub " : "\tadd ");
    base(result);
    text() << ',';
    base(place.base);
    if (!is_short)
        text() << ',' << register_name(scratch_register);
    else if (magnitude != 0)
        text() << ",#" << magnitude;
    text() << '\n';
}

void Arm64Emitter::write_address(const MachineInst& inst) {
    const Address& address = inst.address;
    if (address.kind == Address::Kind::Slot)
        return write_sum(inst.result, place_of(frame().objects[address.slot()], address.offset));
    if (address.kind == Address::Kind::Symbol && !native_.assembly.is_direct(address.symbol()))
        return write_page(inst.result, Part::TablePage, address);
    write_page(inst.result, Part::Page, address);
    text() << "\tadd " << register_name(inst.result) << ',' << register_name(inst.result) << ',';
    part(Part::Low, address);
    text() << '\n';
}

void Arm64Emitter::write_thread_address(const MachineInst& inst) {
    if (is_apple()) {
        write_page(x(0), Part::ThreadPage, inst.address);
        text() << "\tldr x16,[x0]\n\tblr x16\n";
        return;
    }
    std::string_view name = native_.assembly.name_of(inst.address.symbol());
    std::string_view result = register_name(inst.result == no_register ? x(0) : inst.result);
    switch (native_.assembly.thread_model(inst.address.symbol())) {
    case ThreadModel::LocalExec:
        // Two additions would save an instruction, but reach only 16 MiB.
        text() << "\tmovz " << result << ",#:tprel_g1:" << name << "\n\tmovk " << result << ",#:tprel_g0_nc:" << name
               << '\n';
        break;
    case ThreadModel::InitialExec: write_page(inst.result, Part::ThreadPage, inst.address); break;
    case ThreadModel::GeneralDynamic:
        // The linker recognises exactly these instructions.
        text() << "\tadrp x0,:tlsdesc:" << name << "\n\tldr x1,[x0,#:tlsdesc_lo12:" << name;
        text() << "]\n\tadd x0,x0,#:tlsdesc_lo12:" << name << "\n\t.tlsdesccall " << name << "\n\tblr x1\n";
    }
    text() << "\tmrs x16,tpidr_el0\n\tadd " << result << ',' << result << ",x16\n";
}

// Accesses.

/// Writes all that comes before the base.
void Arm64Emitter::begin_access(const Transfer& transfer, Register second) {
    Text& out = text();
    out << (transfer.is_store ? "\tst" : "\tld") << (second == no_register ? 'r' : 'p');
    if (transfer.signed_size != 0) out << 's';
    if (transfer.size < 4 || transfer.signed_size != 0) out << "bhw"[transfer.size / 2];
    out << ' ';
    for (Register data : {transfer.data, second}) {
        if (data == no_register) break;
        operand(data, std::max(transfer.size, transfer.signed_size));
        out << ',';
    }
    out << '[';
}

void Arm64Emitter::end_access(Place place) {
    base(place.base);
    if (place.offset != 0) text() << ",#" << place.offset;
    text() << "]\n";
}

/// Only line numbers can have followed the access, and they stay.
template <class Writer> void Arm64Emitter::rewrite_open_access(Writer writer) {
    const std::string lines(text().view().substr(open_access_.text_end));
    text().truncate(open_access_.text_start);
    writer();
    text() << lines;
    is_access_open_ = false;
}

bool Arm64Emitter::pair_with_open_access(const Transfer& transfer, Place place) {
    const Transfer& first = open_access_.transfer;
    int64_t size = transfer.size;
    int64_t lower = std::min(place.offset, open_access_.place.offset);
    if (place.base != open_access_.place.base || std::abs(place.offset - open_access_.place.offset) != size)
        return false;
    if (first.is_store != transfer.is_store || first.size != size || first.signed_size != transfer.signed_size)
        return false;
    if (size < 4 || is_float(first.data) != is_float(transfer.data) || lower % size != 0 ||
        !fits_signed(lower / size, 7))
        return false;
    if (!first.is_store && (first.data == place.base || first.data == transfer.data)) return false;
    rewrite_open_access([&] {
        place.offset == lower ? begin_access(transfer, first.data) : begin_access(first, transfer.data);
        end_access({place.base, lower});
    });
    return true;
}

// ldr a,[p]; add p,p,n  =>  ldr a,[p],n    and    ldr a,[p,n]; add p,p,n  =>  ldr a,[p,n]!
bool Arm64Emitter::step_open_access(const MachineInst& inst) {
    if (!is_access_open_ || (inst.opcode != Add && inst.opcode != Subtract) || inst.size != 8) return false;
    Place place = open_access_.place;
    int64_t step = inst.opcode == Add ? inst.immediate : -inst.immediate;
    if (inst.result != place.base || inst.inputs[0] != place.base || inst.inputs[1] != no_register) return false;
    if (open_access_.transfer.data == place.base || !fits_signed(step, 9) ||
        (place.offset != 0 && place.offset != step))
        return false;
    rewrite_open_access([&] {
        begin_access(open_access_.transfer);
        base(place.base);
        text() << (place.offset == 0 ? "],#" : ",#") << step << (place.offset == 0 ? "\n" : "]!\n");
    });
    return true;
}

void Arm64Emitter::write_access(const Transfer& transfer, Place place, bool may_combine) {
    if (is_access_open_ && may_combine && pair_with_open_access(transfer, place)) return;
    is_access_open_ = false;
    if (!is_access_offset(place.offset, transfer.size)) {
        int64_t low = place.offset & (page_size - 1);
        if (!is_access_offset(low, transfer.size)) low = 0;
        Place near{place.base, place.offset - low};
        if (near != in_scratch_) write_sum(scratch_register, near);
        in_scratch_ = near;
        place = {scratch_register, low};
    }
    size_t start = text().size();
    begin_access(transfer);
    end_access(place);
    open_access_ = {transfer, place, start, text().size()};
    is_access_open_ = may_combine && native_.options.level != Level::O0;
}

void Arm64Emitter::write_access(const MachineInst& inst) {
    const Address& address = inst.address;
    Transfer transfer{true, inst.inputs[0], inst.size};
    if (inst.opcode == Load) {
        auto width = static_cast<Width>(inst.detail);
        transfer = {false, inst.result, width == Width::Full ? inst.size : size_of(width, Type::Long),
                    is_signed(width) ? inst.size : 0U};
    }
    bool may_combine = address.mode != volatile_mode;
    if (address.kind == Address::Kind::Slot)
        return write_access(transfer, place_of(frame().objects[address.slot()], address.offset), may_combine);
    if (address.kind == Address::Kind::Registers && inst.index() == no_register)
        return write_access(transfer, {inst.base(), address.offset}, may_combine);

    is_access_open_ = false;
    if (address.kind == Address::Kind::Literal) write_page(scratch_register, Part::Page, address);
    begin_access(transfer);
    base(address.kind == Address::Kind::Literal ? scratch_register : inst.base());
    text() << ',';
    if (address.kind == Address::Kind::Registers) {
        auto which = static_cast<Modifier>(address.mode);
        operand(inst.index(), is_extension(which) ? 4 : 8);
        modifier(which, address.shift);
    } else {
        part(Part::Low, address);
    }
    text() << "]\n";
}

} // namespace qbecc::arm64
