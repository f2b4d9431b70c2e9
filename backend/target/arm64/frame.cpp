// The frame, from the top: the record of x29 and x30, saved registers, locals. Every function that calls has a record.
// This is the layout that Apple's compact unwind entries assume, and it does as well for Linux.
#include "target/arm64/emitter.hpp"

namespace qbecc::arm64 {
namespace {

constexpr int64_t record_size = 16;

unsigned dwarf_number(Register physical) { return number_of(physical) + (is_float(physical) ? 64 : 0); }

} // namespace

void Arm64Emitter::begin_function() {
    has_record_ = frame().makes_calls || frame().has_frame_pointer;
    saves_.clear();
    saves_size_ = 0;
    auto save = [&](Register physical) {
        saves_size_ += 8;
        if (!saves_.empty() && saves_.back().high == no_register && is_float(saves_.back().low) == is_float(physical))
            saves_.back() = {physical, saves_.back().low, -saves_size_};
        else
            saves_.push_back({physical, no_register, -saves_size_});
        unwinding_.saves.push_back({dwarf_number(physical), -saves_size_});
    };
    if (has_record_) save(link_register), save(frame_pointer);
    for (Register physical : Members{frame().saved}) save(physical);
    if (saves_size_ % 16 != 0) {
        // The lowest save moves the stack pointer, so the padding goes above it.
        saves_size_ += 8;
        saves_.back().offset -= 8;
        for (auto& moved : std::span(unwinding_.saves).last(saves_.back().high == no_register ? 1 : 2))
            moved.offset -= 8;
    }
    for (Save& saved : saves_) saved.offset += saves_size_;
    locals_size_ = align_up(frame().locals_size, 16);

    unwinding_.stack_pointer = dwarf_number(stack_pointer);
    unwinding_.base = dwarf_number(has_record_ ? frame_pointer : stack_pointer);
    unwinding_.offset = has_record_ ? record_size : saves_size_ + locals_size_;
}

void Arm64Emitter::open_frame() {
    note_label();
    for (size_t i = saves_.size(); i-- > 0;) {
        begin_access({true, saves_[i].low, 8}, saves_[i].high);
        if (saves_[i].offset != 0) {
            end_access({stack_pointer, saves_[i].offset});
            continue;
        }
        text() << "sp,#-" << saves_size_ << "]!\n";
        describe_offset(saves_size_);
    }
    if (has_record_) {
        write_sum(frame_pointer, {stack_pointer, saves_size_ - record_size});
        describe_base(unwinding_.base, unwinding_.offset);
    }
    describe_saves();
    if (locals_size_ == 0) return;
    write_sum(stack_pointer, {stack_pointer, -locals_size_});
    if (!has_record_) describe_offset(unwinding_.offset);
}

// Nothing below the stack pointer is safe from a signal, so the unwinder must stop looking there.
void Arm64Emitter::close_frame() {
    note_label();
    if (frame().moves_stack)
        write_sum(stack_pointer, {frame_pointer, record_size - saves_size_});
    else if (locals_size_ != 0)
        write_sum(stack_pointer, {stack_pointer, locals_size_});
    if (has_record_ || locals_size_ != 0) describe_base(dwarf_number(stack_pointer), saves_size_);
    for (const Save& saved : saves_) {
        begin_access({false, saved.low, 8}, saved.high);
        if (saved.offset != 0) {
            end_access({stack_pointer, saved.offset});
            continue;
        }
        text() << "sp],#" << saves_size_ << '\n';
    }
    if (!saves_.empty()) describe_closed_frame();
}

Arm64Emitter::Place Arm64Emitter::place_of(FrameObject object, int64_t offset) const {
    int64_t frame_size = saves_size_ + locals_size_;
    bool is_incoming = object.area == FrameObject::Area::Incoming;
    offset += object.offset + (is_incoming ? frame_size : 0);
    if (has_record_ && (is_incoming || (frame().moves_stack && object.area == FrameObject::Area::Local)))
        return {frame_pointer, offset - frame_size + record_size};
    return {stack_pointer, offset};
}

// The outgoing arguments stay at the bottom of the stack, so the new memory starts above them.
void Arm64Emitter::write_allocate(const MachineInst& inst) {
    text() << "\tadd x16," << register_name(inst.inputs[0]) << ",#15\n\tand x16,x16,#-16\n\tsub sp,sp,x16\n";
    write_sum(inst.result, {stack_pointer, frame().outgoing_size});
}

} // namespace qbecc::arm64
