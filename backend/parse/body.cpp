#include "parse/body.hpp"

namespace qbecc {

std::string_view describe(Type type) {
    constexpr std::array<std::string_view, 5> names{"nothing", "a word", "a long", "a single", "a double"};
    return names[raw(type)];
}

Body::Body(Function& function, Flow& flow, Arena& arena, Problems& problems, uint32_t text_size)
    : function_(function), flow_(flow), arena_(arena), problems_(problems), temporaries_(arena, text_size / 32 + 8),
      labels_(arena, text_size / 128 + 4), uses_(arena), jumps_(arena, text_size / 64 + 4), phis_(arena),
      phi_operands_(arena), incoming_(arena) {}

void Body::begin() {
    function_.clear();
    flow_.attach(function_);
    open_block(false);
    if (readings_++ == 0) return;
    uses_.clear();
    jumps_.clear();
    phis_.clear();
    phi_operands_.clear();
    for (Label label : labels_.indices()) labels_[label] = {};
    for (Temporary temporary : temporaries_.indices()) {
        TemporaryInfo& info = temporaries_[temporary];
        if (!info.is_variable) {
            info = {};
            continue;
        }
        Slot slot = function_.slots.add({size_of(info.type), size_of(info.type), info.typed_at, true});
        info.value = function_.slot_address(slot);
        info.block = none<Block>;
    }
}

Value Body::emit_at_head(Inst inst) {
    Value value = function_.create(inst, location);
    Value following = last_at_head_ == none<Value> ? function_.first(block_) : function_.next(last_at_head_);
    following == none<Value> ? function_.append(block_, value) : function_.insert_before(following, value);
    return last_at_head_ = value;
}

// Temporaries.

/// A long in another type's context: a temporary may only be cut to a word, but an address is just bits.
Value Body::convert(Value value, Type wanted) {
    if (function_.type_of(value) == wanted) return value;
    if (function_.is_constant(value)) return function_.constant(wanted, function_[value].bits());
    if (!is_wide(wanted)) value = emit(Inst::make(Op::Truncate, Type::Word, value));
    return is_float(wanted) ? emit(Inst::make(Op::Cast, wanted, value)) : value;
}

Value Body::read_with_care(Temporary temporary, Type wanted, Location where) {
    const TemporaryInfo& info = temporaries_[temporary];
    if (info.type == Type::None) {
        uses_.push({temporary, block_, where, true});
        return function_.undefined(wanted);
    }
    if (info.type != wanted && (info.type != Type::Long || wanted != Type::Word))
        throw wrong_type(temporary, wanted, where);
    if (info.block == none<Block>)
        return convert(function_.append(block_, Inst::load(info.type, Width::Full, info.value), where), wanted);
    if (info.block != block_ && info.block != Function::entry && !info.is_variable)
        uses_.push({temporary, block_, where, false});
    return convert(info.value, wanted);
}

void Body::assign_again(Temporary temporary, Value value, Location where) {
    TemporaryInfo& info = temporaries_[temporary];
    Type type = function_.type_of(value);
    if (type != info.type && (is_float(type) || is_float(info.type)))
        throw Problem{.location = where,
                      .message = join(name_of(temporary), " is ", describe(info.type), ", and cannot be assigned ",
                                      describe(type)),
                      .note_location = info.typed_at,
                      .note = "it gets its type here"};
    if (info.block == none<Block>) {
        emit(Inst::store(info.type, Width::Full, info.value, convert(value, info.type)));
        return;
    }
    if (type == Type::Word && info.type == Type::Long) {
        info.type = type;
        info.typed_at = where;
        info.value = value;
    }
    info.is_variable = has_variables_ = true;
}

Problem Body::wrong_type(Temporary temporary, Type wanted, Location where) const {
    const TemporaryInfo& info = temporaries_[temporary];
    std::string_view advice = is_float(info.type) && is_float(wanted)
                                  ? (wanted == Type::Double ? "widen it with 'exts'" : "narrow it with 'truncd'")
                              : info.type == Type::Single ? "convert it with 'stosi', or take its bits with 'cast'"
                              : info.type == Type::Double ? "convert it with 'dtosi', or take its bits with 'cast'"
                              : wanted == Type::Long      ? "extend it with 'extsw' or 'extuw'"
                              : info.type == Type::Word   ? "convert it with 'swtof', or take its bits with 'cast'"
                                                          : "convert it with 'sltof', or take its bits with 'cast'";
    return {.location = where,
            .message = join(name_of(temporary), " is ", describe(info.type), ", but ", describe(wanted),
                            " is needed here; ", advice),
            .note_location = info.typed_at,
            .note = "it gets its type here"};
}

void Body::check_use(const Use& use, bool is_flow_known) {
    TemporaryInfo& info = temporaries_[use.temporary];
    if (info.is_variable || info.is_excused) return;
    auto refuse = [&](Problem problem) {
        info.is_excused = true;
        problems_.add(std::move(problem));
    };
    if (info.type == Type::None) {
        Speller speller(temporaries_.name_of(use.temporary));
        for (Temporary other : temporaries_.indices())
            if (temporaries_[other].type != Type::None) speller.consider(temporaries_.name_of(other));
        return refuse(speller.with_suggestion({use.location, name_of(use.temporary) + " is never assigned"}, "%"));
    }
    bool is_ssa = !use.is_early;
    if (is_flow_known && flow_.order().is_reachable(use.block)) {
        if (info.block == use.block && (!info.leaves_block || use.block == Function::entry))
            return refuse({use.location, name_of(use.temporary) + " is used before it is assigned", "", info.typed_at,
                           "its only assignment is here"});
        if (!flow_.order().is_reachable(info.block))
            return refuse({use.location, name_of(use.temporary) + " is assigned only in code that never runs", "",
                           info.typed_at, "nothing leads to this assignment"});
        is_ssa = is_ssa && flow_.dominators().dominates(info.block, use.block);
    }
    if (!is_ssa) info.is_variable = has_variables_ = true;
}

// Blocks.

void Body::open_block(bool falls_through) {
    Block opened = function_.add_block();
    if (falls_through) {
        emit(Inst::make(Op::Jump, Type::None));
        jumps_.push({block_, opened, none<Label>, location});
    }
    block_ = opened;
    last_at_head_ = none<Value>;
}

void Body::define(Label label, Location where) {
    LabelInfo& info = labels_[label];
    if (info.block != none<Block>)
        throw Problem{where, join("label ", name_of(info.block), " is defined twice"), "", info.location,
                      "the first definition is here"};
    info = {block_, where};
}

std::string Body::name_of(Block block) const {
    for (Label label : labels_.indices())
        if (labels_[label].block == block) return quote(labels_.name_of(label), "@");
    return "a block without a label";
}

/// `none`, and an error the first time, if the label is undefined.
Block Body::block_of(Label label, Location where) {
    LabelInfo& info = labels_[label];
    if (info.block != none<Block> || info.is_excused || problems_.is_full()) return info.block;
    info.is_excused = true;
    Speller speller(labels_.name_of(label));
    for (Label other : labels_.indices())
        if (labels_[other].block != none<Block>) speller.consider(labels_.name_of(other));
    problems_.add(speller.with_suggestion({where, join("undefined label ", quote(labels_.name_of(label), "@"))}, "@"));
    return none<Block>;
}

/// Returns whether each jump has its edge.
bool Body::add_edges() {
    bool is_complete = true;
    for (const Jump& jump : jumps_) {
        Block to = jump.to != none<Block> ? jump.to : block_of(jump.label, jump.location);
        if (to != none<Block> && to != Function::entry) {
            function_.add_edge(jump.from, to);
            continue;
        }
        is_complete = false;
        if (to == Function::entry && !problems_.is_full())
            problems_.add({jump.location, "cannot jump to the first block; put another label before it", "",
                           labels_[jump.label].location, "the first block is here"});
    }
    return is_complete;
}

// Phis. One becomes an `Op::Phi` only once its block has all its edges.

Value Body::add_phi(Type type) {
    Value value = emit_at_head(Inst::make(Op::Removed, type));
    phis_.push({value, {phi_operands_.size(), 0}});
    return value;
}

void Body::add_phi_operand(Label from, Location where, const Operand& operand) {
    phi_operands_.push({from, where, operand});
    ++phis_.back().operands.count;
}

/// Whatever the reading takes, a load or a truncation, runs at the end of the predecessor.
Value Body::read_on_edge(Block from, const Operand& operand, Type wanted) {
    Value terminator = function_.terminator(from);
    block_ = from;
    if (operand.kind == Operand::Kind::Temporary)
        temporaries_[static_cast<Temporary>(operand.payload)].leaves_block = true;
    if (terminator == none<Value>) return read(operand, wanted);
    location = function_.location_of(terminator);
    Value value = read(operand, wanted);
    function_.unlink(terminator);
    function_.append(from, terminator);
    return value;
}

void Body::complete_phi(const Phi& phi, bool is_flow_known) {
    Block block = function_.block_of(phi.value);
    Type type = function_.type_of(phi.value);
    std::span<const Edge> predecessors = function_.predecessors(block);
    incoming_.clear();
    if (is_flow_known) incoming_.resize(static_cast<uint32_t>(predecessors.size()), none<Value>);
    for (uint32_t i = 0; i < incoming_.size(); ++i) predecessor_positions_[predecessors[i].block] = i;
    for (const PhiOperand& entry : std::span(phi_operands_.data() + phi.operands.start, phi.operands.count)) {
        Block from = block_of(entry.from, entry.location);
        if (from == none<Block>) return;
        Value value = read_on_edge(from, entry.operand, type);
        if (!is_flow_known) continue;
        uint32_t position = predecessor_positions_[from];
        if (position >= predecessors.size() || predecessors[position].block != from) {
            std::string message = join(name_of(from), " is not a predecessor of ", name_of(block));
            constexpr size_t most_listed = 6;
            for (size_t i = 0; i < std::min(predecessors.size(), most_listed); ++i)
                message += join(i == 0 ? ", which is reached from " : ", ", name_of(predecessors[i].block));
            throw Problem{entry.location, message + (predecessors.size() > most_listed ? " and others" : "")};
        }
        if (incoming_[position] != none<Value>) throw Problem{entry.location, name_of(from) + " is listed twice"};
        incoming_[position] = value;
    }
    for (uint32_t i = 0; i < incoming_.size(); ++i) {
        if (incoming_[i] != none<Value>) continue;
        Block from = predecessors[i].block;
        throw Problem{function_.location_of(phi.value),
                      join("the phi has no value for ", name_of(from), "; it must list every predecessor"), "",
                      function_.location_of(function_.terminator(from)),
                      join("control goes on to ", name_of(block), " from here")};
    }
    function_[phi.value] = function_.listed(Op::Phi, type, incoming_);
}

void Body::finish(bool had_errors) {
    unsigned errors_before = problems_.error_count();
    bool is_flow_known = add_edges() && !had_errors;
    if (!phis_.empty()) predecessor_positions_ = {arena_, function_.block_count()};
    for (const Phi& phi : phis_) {
        if (problems_.is_full()) return;
        try {
            complete_phi(phi, is_flow_known);
        } catch (Problem& problem) {
            problems_.add(std::move(problem));
        }
    }
    if (is_flow_known && problems_.error_count() == errors_before) remove_unreachable_blocks(function_, flow_);
    for (const Use& use : uses_)
        temporaries_[use.temporary].leaves_block |= use.block != temporaries_[use.temporary].block;
    for (const Use& use : uses_)
        if (!problems_.is_full()) check_use(use, is_flow_known);
}

} // namespace qbecc
