#include "codegen/allocate/parallel_move.hpp"

namespace qbecc {

namespace {

/// A place in memory that can hold any of the function's values.
Register add_place(MachineFunction& function) {
    return function.registers.add({.kind = function.has_vectors ? RegisterKind::Vector : RegisterKind::Integer});
}

} // namespace

ParallelMove::ParallelMove(MachineFunction& function, Arena& scratch)
    : function_(function), cycle_place_(add_place(function)), borrow_place_(add_place(function)),
      places_(scratch, function.registers.size()), moves_(scratch), ready_(scratch) {}

void ParallelMove::transfer(Register to, Register from) {
    auto step = [&](Register into, Register source) {
        out_->push_back(move_instruction(into, source, function_.has_recipe(source), location_));
    };
    if (is_physical(to) || is_physical(from)) return step(to, from);
    bool needs_own_kind = function_.has_recipe(from) || function_.registers[from].kind == RegisterKind::Vector;
    RegisterSet suitable = needs_own_kind ? function_.kind_of(from) : ~RegisterSet{0};
    bool is_borrowed = (spare_ & suitable) == 0;
    Register carrier = *Members{(is_borrowed ? borrowable_ : spare_) & suitable};
    if (is_borrowed) step(borrow_place_, carrier);
    // One constant often goes to several places in a row.
    if (is_borrowed || carried_ != from || !function_.has_recipe(from)) step(carrier, from);
    carried_ = is_borrowed ? no_register : from;
    step(to, carrier);
    if (is_borrowed) step(carrier, borrow_place_);
}

void ParallelMove::run_ready() {
    while (!ready_.empty()) {
        Move move = *ready_.pop();
        transfer(move.to, move.from);
        places_[move.to].writer = nullptr;
        Place& source = places_[move.from];
        if (--source.readers == 0 && source.writer != nullptr) ready_.push(source.writer);
    }
}

void ParallelMove::emit(RegisterSet spare, RegisterSet borrowable, Location where, std::vector<MachineInst>& out) {
    spare_ = spare & ~involved_;
    involved_ = 0;
    carried_ = no_register;
    borrowable_ = borrowable;
    location_ = where;
    out_ = &out;
    for (Move& move : moves_) {
        ++places_[move.from].readers;
        places_[move.to].writer = &move;
    }
    for (Move& move : moves_)
        if (places_[move.to].readers == 0) ready_.push(&move);
    run_ready();

    // Only cycles are left. Setting one value aside opens each.
    for (Move& move : moves_) {
        if (places_[move.to].writer == nullptr) continue;
        RegisterSet suitable =
            spare_ & (is_physical(move.from) ? (is_float(move.from) ? float_registers : integer_registers) : 0);
        Register aside = suitable != 0 ? *Members{suitable} : cycle_place_;
        RegisterSet all_spare = spare_;
        transfer(aside, move.from);
        carried_ = no_register;
        if (is_physical(aside)) spare_ &= ~set_of(aside);
        places_[move.from].readers = 0;
        ready_.push(places_[move.from].writer);
        move.from = aside;
        ++places_[aside].readers;
        run_ready();
        spare_ = all_spare;
        carried_ = no_register;
    }
    moves_.clear();
}

} // namespace qbecc
