#include "target/wasm/select.hpp"

#include "support/bits.hpp"

namespace qbecc::wasm {
namespace {

constexpr uint64_t largest_frame = uint64_t{1} << 30;

} // namespace

Selector::Selector(const Function& function, const Module& module, const LoweredCalls& calls, const Loops& loops,
                   Arena& scratch)
    : function_(function), module_(module), calls_(calls), scratch_(scratch), structure_(function, loops, scratch),
      values_(function, structure_, scratch), body_(type_for(calls.parameters, calls.results, function.location)),
      slot_offsets_(scratch, function.slots.size()), scope_depths_(scratch), copied_phis_(scratch),
      written_by_edge_(scratch) {}

Body Selector::run() {
    body_.type.is_variadic = function_.signature.is_variadic();
    assign_locals();
    lay_out_frame();
    open_frame();
    scope_depths_.resize(2 * structure_.step_count());
    for (step_ = 0; step_ < structure_.step_count(); ++step_) write_step(step_);
    while (depth_ != 0) close();

    Opcode last = body_.instructions.back().opcode;
    if (last == "return") body_.instructions.pop_back();
    if (last == "end" && !body_.type.results.empty()) body_.add("unreachable");
    return std::move(body_);
}

// The frame.

FunctionType Selector::type_for(Extent parameters, Extent results, Location where) const {
    FunctionType type;
    type.parameters.reserve(parameters.count);
    for (const LoweredPlace& place : calls_.at(parameters))
        if (place.physical != environment_register) type.parameters.push_back(type_at(place));
    for (const LoweredPlace& place : calls_.at(results)) type.results.push_back(type_at(place));
    if (type.parameters.size() > engine_limit::parameters)
        throw InputError{where, "WebAssembly engines allow at most " + std::to_string(engine_limit::parameters) +
                                    " parameters"};
    return type;
}

void Selector::assign_locals() {
    List<Value> parameters(scratch_, calls_.parameters.count);
    parameters.resize(calls_.parameters.count, none<Value>);
    for (Value value = function_.first(Function::entry); function_[value].op == Op::Parameter;
         value = function_.next(value))
        parameters[function_[value].number()] = value;
    const Value* parameter = parameters.begin();
    for (const LoweredPlace& place : calls_.at(calls_.parameters)) {
        if (place.physical != environment_register) values_.bind_parameter(*parameter, type_at(place));
        ++parameter;
    }
    values_.assign_locals();
    written_by_edge_.resize(values_.local_count());
    while (body_.locals.size() < std::min(values_.local_count(), most_value_locals))
        body_.add_local(values_.type_of_local(static_cast<uint32_t>(body_.locals.size())));
}

void Selector::lay_out_frame() {
    uint64_t size = 8 * uint64_t{values_.local_count() - body_.locals.size()};
    bool has_frame = size != 0;
    bool makes_calls = false;
    bool allocates = false;
    for (Value value : Indices<Value>{function_.value_count()}) {
        const Inst& inst = function_[value];
        makes_calls |= inst.op == Op::Call;
        allocates |= inst.op == Op::Allocate;
        if (inst.op != Op::SlotAddress || !values_.is_used(value)) continue;
        const SlotInfo& slot = function_.slots[inst.slot()];
        size = align_up(size, slot.alignment);
        slot_offsets_[inst.slot()] = static_cast<uint32_t>(size);
        size += slot.size;
        if (size > largest_frame) throw InputError{slot.location, "the stack frame is larger than the limit of 1 GiB"};
        frame_alignment_ = std::max(frame_alignment_, slot.alignment);
        has_frame = true;
    }
    frame_size_ = static_cast<uint32_t>(align_up(size, stack_alignment));
    moves_stack_ = allocates || (has_frame && makes_calls);
    if (has_frame) frame_local_ = body_.add_local(Type::Word);
    if (moves_stack_ && (!has_frame || frame_alignment_ > stack_alignment))
        old_stack_local_ = body_.add_local(Type::Word);
}

// Nothing interrupts a function, so one that calls nothing keeps its frame below the stack pointer.
void Selector::open_frame() {
    if (old_stack_local_ != nothing) {
        body_.add("global.get", StackPointer);
        body_.add("local.set", old_stack_local_);
    }
    if (frame_local_ == nothing) return;
    body_.reserve_frame(frame_local_, frame_size_, frame_alignment_);
    if (moves_stack_) body_.set_stack_pointer(frame_local_);
}

void Selector::close_frame() {
    if (old_stack_local_ != nothing)
        body_.set_stack_pointer(old_stack_local_);
    else if (moves_stack_)
        body_.set_stack_pointer(frame_local_, frame_size_);
}

// All 64 bits of the size are compared with the room that is left.
void Selector::allocate(Value size) {
    push(size, Type::Long);
    body_.add("local.tee", spare(Type::Long));
    body_.add("global.get", StackPointer);
    body_.add("i32.stack_limit");
    body_.add("i32.sub");
    body_.add("i64.extend_i32_u");
    body_.add("i64.gt_u");
    body_.trap_if();
    body_.add("global.get", StackPointer);
    body_.add("local.get", spare(Type::Long));
    body_.add("i32.wrap_i64");
    body_.add("i32.sub");
    body_.word(-int64_t{stack_alignment});
    body_.add("i32.and");
    body_.add("global.set", StackPointer);
    body_.add("global.get", StackPointer);
    body_.add("i64.extend_i32_u");
}

/// A local that holds a value for a few instructions, with no expression among them.
uint32_t Selector::spare(Type type) {
    uint32_t& local = spares_[raw(type)];
    if (local == nothing) local = body_.add_local(type);
    return local;
}

void Selector::get_local(uint32_t local) {
    if (local < most_value_locals) return body_.add("local.get", local);
    body_.add("local.get", frame_local_);
    body_.access(loads[values_.type_of_local(local)], 8 * int64_t{local - most_value_locals});
}

void Selector::set_local(uint32_t local) {
    if (local < most_value_locals) return body_.add("local.set", local);
    Type type = values_.type_of_local(local);
    body_.add("local.set", spare(type));
    body_.add("local.get", frame_local_);
    body_.add("local.get", spare(type));
    body_.access(stores[type], 8 * int64_t{local - most_value_locals});
}

// Control.

void Selector::open(Opcode scope) {
    body_.add(scope);
    ++depth_;
}

void Selector::close() {
    body_.add("end");
    --depth_;
}

void Selector::write_step(uint32_t number) {
    const Structure::Step& step = structure_.step(number);
    for (uint32_t i = 0; i < step.scopes_ended; ++i) close();
    for (uint32_t scope = step.first_scope; scope != Structure::nothing; scope = structure_.scope(scope).inner) {
        Structure::Route route = structure_.scope(scope).route;
        open(route.is_backward ? Opcode("loop") : Opcode("block"));
        scope_for(route) = depth_;
    }
    if (step.is_dispatch()) return write_dispatch();
    for (Value value : function_.instructions(step.block))
        if (values_.is_statement(value)) write_statement(value);
}

void Selector::write_statement(Value value) {
    const Inst& inst = function_[value];
    Block block = function_.block_of(value);
    switch (inst.op) {
    case Op::Phi:
    case Op::CallResult: return;
    case Op::Jump: return follow(function_.successors(block)[0], true);
    case Op::Branch: return write_branch(block, inst.args[0]);
    case Op::Switch: return write_switch(block, value);
    case Op::Return: return write_return(value);
    case Op::Halt: return body_.add("unreachable");
    case Op::Parameter:
        if (calls_.at(calls_.parameters)[inst.number()].physical != environment_register) return;
        body_.add("global.get", Environment);
        break;
    default: compute(value);
    }
    if (values_.is_used(value))
        set_local(values_.local_of(value));
    else if (inst.has_result())
        body_.add("drop");
    else if (inst.op == Op::Call)
        receive_results(value);
}

void Selector::write_return(Value ret) {
    std::span<const Value> operands = function_.operands(ret);
    for (size_t i = 0; i < body_.type.results.size(); ++i) {
        Type type = body_.type.results[i];
        if (i < operands.size())
            push(operands[i], type);
        else
            body_.add(constants[type]);
    }
    close_frame();
    body_.add("return");
}

void Selector::write_branch(Block block, Value condition) {
    uint32_t taken = structure_.taken_successor(step_);
    Edge edge = function_.successors(block)[taken];
    if (structure_.step(step_).opens_if) {
        push_condition(condition, taken == 0);
        open("if");
    } else if (push_condition(condition, taken == 1); is_bare(edge)) {
        body_.add("br_if", label_for(structure_.route(step_, edge.block)));
    } else {
        open("if");
        follow(edge, false);
        close();
    }
    follow(function_.successors(block)[1 - taken], true);
}

/// A table that is too long for an engine is several, each of which leaves a block of its own for the next.
template <class Index> void Selector::write_table(std::span<const uint32_t> labels, Index push_index) {
    constexpr size_t longest = engine_limit::table_labels - 1;
    for (size_t done = 0; done < labels.size(); done += longest) {
        bool is_last = labels.size() - done <= longest;
        if (!is_last) open("block");
        push_index();
        if (done != 0) {
            body_.word(static_cast<int64_t>(done));
            body_.add("i32.sub");
        }
        auto start = static_cast<uint32_t>(body_.labels.size());
        for (uint32_t label : labels.subspan(done, is_last ? labels.size() - done : longest))
            body_.labels.push_back(label + !is_last);
        if (!is_last) body_.labels.push_back(0);
        body_.add("br_table", start, static_cast<int64_t>(body_.labels.size() - start));
        if (!is_last) close();
    }
}

// An edge with work to do gets a block of its own around the table, and the work follows the block's end.
void Selector::write_switch(Block block, Value jump) {
    std::span<const Edge> edges = function_.successors(block);
    List<uint32_t> depths(scratch_, edges.size());
    uint32_t outer_depth = depth_;
    for (Edge edge : edges) {
        bool goes_directly = is_bare(edge);
        if (!goes_directly) open("block");
        depths.push(goes_directly ? scope_for(structure_.route(step_, edge.block)) : depth_);
    }
    List<uint32_t> labels(scratch_, function_[jump].number());
    for (uint32_t position : function_.table_of(jump)) labels.push(depth_ - depths[position]);
    write_table(labels, [&] { push(function_[jump].args[0], Type::Word); });
    for (uint32_t position = depths.size(); position-- > 0;) {
        if (depths[position] <= outer_depth) continue;
        close();
        follow(edges[position], false);
    }
}

void Selector::write_dispatch() {
    List<uint32_t> labels(scratch_);
    for (uint32_t entry : structure_.entries(step_)) labels.push(label_for({entry, false}));
    write_table(labels, [&] { body_.add("local.get", entry_local_); });
}

bool Selector::needs_copy(Value phi, Edge edge) const {
    Value source = function_.operands(phi)[edge.position];
    return values_.is_used(phi) && function_[source].op != Op::Undefined &&
           values_.local_of(source) != values_.local_of(phi);
}

bool Selector::is_bare(Edge edge) const {
    for (Value phi : function_.phis(edge.block))
        if (needs_copy(phi, edge)) return false;
    return structure_.route(step_, edge.block).entry == Structure::nothing;
}

// If a copy would overwrite the source of a later one, all the sources wait on the operand stack.
void Selector::copy_along(Edge edge) {
    copied_phis_.clear();
    ++edge_count_;
    bool overlaps = false;
    for (Value phi : function_.phis(edge.block)) {
        if (!needs_copy(phi, edge)) continue;
        uint32_t source = values_.local_of(function_.operands(phi)[edge.position]);
        overlaps |= source != Values::nothing && written_by_edge_[source] == edge_count_;
        written_by_edge_[values_.local_of(phi)] = edge_count_;
        copied_phis_.push(phi);
    }
    for (Value phi : copied_phis_) {
        push(function_.operands(phi)[edge.position], function_.type_of(phi));
        if (!overlaps) set_local(values_.local_of(phi));
    }
    while (overlaps && !copied_phis_.empty()) set_local(values_.local_of(copied_phis_.pop()));
}

void Selector::follow(Edge edge, bool may_fall) {
    copy_along(edge);
    Structure::Route route = structure_.route(step_, edge.block);
    if (route.entry != Structure::nothing) {
        if (entry_local_ == nothing) entry_local_ = body_.add_local(Type::Word);
        body_.word(route.entry);
        body_.add("local.set", entry_local_);
    }
    if (!may_fall || route.step != step_ + 1) body_.add("br", label_for(route));
}

} // namespace qbecc::wasm
