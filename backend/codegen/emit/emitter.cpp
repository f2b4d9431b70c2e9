#include "codegen/emit/emitter.hpp"

#include <algorithm>

#include "codegen/emit/debug_info.hpp"

namespace qbecc {
namespace {

/// A loop that turns fewer times than this for each call is not worth padding for.
constexpr float aligned_frequency = 3;
constexpr uint32_t line_size = 64;
constexpr uint32_t longest_aligned_run = 88;
constexpr uint32_t most_padding = 40;

} // namespace

void Emitter::run(const MachineFunction& function, Text& out, Arena& scratch) {
    function_ = &function;
    out_ = &out;
    label_start_.clear();
    label_start_ << native_.assembly.label_prefix() << raw(function.symbol) << '_';
    line_ = {};
    runs_.clear();
    is_described_open_ = false;
    unwinding_.saves.clear();
    survey(scratch);
    begin_function();

    native_.assembly.begin_function(function.symbol, native_.machine.function_alignment, out);
    DebugInfo(native_, out).write_bound(function.symbol, DebugInfo::Bound::Start);
    write_line(function.location);
    begin_unwinding();
    for (size_t position = 0; position < function.layout.size(); ++position) write_block(position);
    DebugInfo(native_, out).write_bound(function.symbol, DebugInfo::Bound::End);
    end_unwinding();
    native_.assembly.write_size(function.symbol, out);
    write_constants();
}

Emitter::Exit Emitter::exit_of(size_t layout_position) const {
    const std::vector<MachineBlock>& layout = function_->layout;
    MachineBlock block = layout[layout_position];
    MachineBlock next = layout_position + 1 < layout.size() ? layout[layout_position + 1] : none<MachineBlock>;
    std::span<const MachineEdge> edges = function_->successors(block);
    if (edges.empty() || function_->blocks[block].table.count != 0) return {};
    Exit exit{.jump_target = edges.back().to};
    if (edges.size() == 2) {
        exit.is_inverted = edges[0].to == next || (edges[1].to != next && edges[1].frequency > edges[0].frequency);
        exit.branch_target = edges[exit.is_inverted ? 1 : 0].to;
        exit.jump_target = edges[exit.is_inverted ? 0 : 1].to;
    }
    if (exit.jump_target == next) exit.jump_target = none<MachineBlock>;
    return exit;
}

void Emitter::survey(Arena& scratch) {
    facts_ = {scratch, function_->blocks.size()};
    uint32_t position = 1;
    for (size_t i = 0; i < function_->layout.size(); ++i) {
        MachineBlock block = function_->layout[i];
        const MachineBlockInfo& info = function_->blocks[block];
        facts_[block].position = position;
        constexpr uint32_t added_around_block = 4;
        position += info.code.count + info.table.count + added_around_block;
        Exit exit = exit_of(i);
        for (const MachineEdge& edge : function_->successors(block)) {
            if (info.table.count == 0 && edge.to != exit.branch_target && edge.to != exit.jump_target) continue;
            BlockFacts& target = facts_[edge.to];
            target.has_label = true;
            if (target.position != 0) target.repeats += edge.frequency;
        }
    }
}

uint32_t Emitter::distance_to(MachineBlock block) const {
    uint32_t here = facts_[block_].position;
    uint32_t there = facts_[block].position;
    return there > here ? there - here : here - there + function_->blocks[block_].code.count + 2;
}

// A processor fetches at most a line in a cycle, so a short loop or an interpreter's dispatch runs at half speed if it
// straddles two. What counts is the run from the label to the jump that leaves it. The assembler pads only if the rest
// of the current line is too short for the run's odd part.
void Emitter::align_loop(size_t layout_position) {
    if (!native_.machine.aligns_loops || native_.options.level == Level::O0) return;
    uint32_t bytes = 0;
    for (size_t position = layout_position; position < function_->layout.size(); ++position) {
        MachineBlock block = function_->layout[position];
        if (block != block_ && facts_[block].repeats >= aligned_frequency) return; // an inner loop matters more
        for (const MachineInst& inst : function_->code_of(block)) {
            bytes += estimate_size(inst);
            if (bytes > longest_aligned_run || inst.has(MachineInst::Calls)) return;
        }
        Exit exit = exit_of(position);
        if (exit.branch_target == block_ || exit.jump_target != none<MachineBlock> ||
            function_->blocks[block].table.count != 0)
            break;
    }
    if (uint32_t odd_part = std::min(bytes % line_size, most_padding); odd_part > 1)
        text() << ".p2align 6,," << odd_part - 1 << '\n';
}

void Emitter::write_block(size_t layout_position) {
    block_ = function_->layout[layout_position];
    const MachineBlockInfo& info = function_->blocks[block_];
    if (facts_[block_].repeats >= std::max(aligned_frequency, info.frequency / 2)) align_loop(layout_position);
    if (facts_[block_].has_label || layout_position == 0) note_label();
    if (facts_[block_].has_label) {
        write_label(block_);
        text() << ":\n";
    }
    describe_frame(info.has_frame && !info.opens_frame);
    if (info.opens_frame) {
        if (layout_position != 0 && info.code.count != 0) write_line(function_->code_of(block_).front().location);
        open_frame();
        is_described_open_ = true;
    }

    Exit exit = exit_of(layout_position);
    std::span<const MachineInst> code = function_->code_of(block_);
    bool has_branch = exit.branch_target != none<MachineBlock>;
    for (const MachineInst& inst : code.first(code.size() - (has_branch ? 1 : 0))) write_instruction(inst, info);
    if (has_branch) {
        write_line(code.back().location);
        write_branch(code.back(), exit.is_inverted, exit.branch_target);
    }
    if (exit.jump_target != none<MachineBlock>) write_jump(exit.jump_target);
}

void Emitter::write_instruction(const MachineInst& inst, const MachineBlockInfo& block) {
    write_line(inst.location);
    if (inst.opcode == Common::Remake) {
        MachineInst recipe = function_->recipe_of(inst.inputs[0]);
        recipe.result = inst.result;
        return write(recipe);
    }
    if (!block.has_frame || (inst.opcode != Common::Return && inst.opcode != Common::TailCall)) return write(inst);
    bool keeps_state = uses_dwarf() && !unwinding_.is_trivial() && block_ != function_->layout.back();
    if (keeps_state) text() << ".cfi_remember_state\n";
    close_frame();
    write(inst);
    if (keeps_state) text() << ".cfi_restore_state\n";
}

void Emitter::write_line(Location location) {
    if (native_.lines == nullptr) return;
    DebugPosition line = native_.lines->position_of(function_->inlined->source_of(location));
    if (line.line == 0) return;
    if (InlinedCall call = function_->inlined->call_of(location);
        call != (runs_.empty() ? none<InlinedCall> : runs_.back())) {
        DebugInfo(native_, text()).write_start_of_run(function_->symbol, runs_.size());
        runs_.push_back(call);
        line_ = {};
    }
    if (line == line_) return;
    line_ = line;
    text() << ".loc " << line.file + 1 << ' ' << line.line << ' ' << line.column << '\n';
}

void Emitter::write_anchor(const Address& address) {
    if (address.kind == Address::Kind::Symbol)
        text() << native_.assembly.name_of(address.symbol());
    else
        text() << label_start_.view() << (address.kind == Address::Kind::Literal ? 'c' : 't') << address.anchor;
}

// Unwind state. It follows the text, not the flow of control, so it is restated where the two part.

void Emitter::describe_base(unsigned number, int64_t offset) {
    if (uses_dwarf()) text() << ".cfi_def_cfa " << number << ',' << offset << '\n';
}

void Emitter::describe_offset(int64_t offset) {
    if (uses_dwarf()) text() << ".cfi_def_cfa_offset " << offset << '\n';
}

void Emitter::describe_saves() {
    if (!uses_dwarf()) return;
    for (Unwinding::Save save : unwinding_.saves) text() << ".cfi_offset " << save.number << ',' << save.offset << '\n';
}

void Emitter::describe_frame(bool is_open) {
    if (is_open == is_described_open_ || unwinding_.is_trivial() || !uses_dwarf()) return;
    is_described_open_ = is_open;
    if (!is_open) return describe_closed_frame();
    describe_base(unwinding_.base, unwinding_.offset);
    describe_saves();
}

void Emitter::describe_closed_frame() {
    if (!uses_dwarf()) return;
    describe_base(unwinding_.stack_pointer, unwinding_.offset_at_entry);
    for (Unwinding::Save save : unwinding_.saves) text() << ".cfi_restore " << save.number << '\n';
}

void Emitter::write_constants() {
    const ObjectFormat& format = native_.machine.format;
    for (MachineBlock block : function_->layout) {
        if (function_->blocks[block].table.count == 0) continue;
        Address table{.kind = Address::Kind::Table, .anchor = raw(block)};
        text() << format.tables << ".balign 4\n";
        write_anchor(table);
        text() << ":\n";
        for (uint32_t position : function_->table_of(block)) {
            text() << ".long ";
            write_label(function_->successors(block)[position].to);
            text() << '-';
            write_anchor(table);
            text() << '\n';
        }
    }
    if (!function_->literals.empty()) text() << format.literals << ".balign 8\n";
    for (uint32_t number = 0; number < function_->literals.size(); ++number) {
        write_anchor({.kind = Address::Kind::Literal, .anchor = number});
        text() << ":\n.quad " << function_->literals[number] << '\n';
    }
}

} // namespace qbecc
