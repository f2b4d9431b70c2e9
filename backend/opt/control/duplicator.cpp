#include "opt/control/duplicator.hpp"

namespace qbecc {
namespace {

constexpr unsigned max_climb = 256; ///< up the dominator tree, to a block above two versions of a value

} // namespace

Duplicator::Duplicator(Function& function, PassContext& context)
    : function_(function), context_(context), versions_(context.scratch, 0), block_copies_(context.scratch, 0),
      variable_types_(context.scratch), versioned_(context.scratch), operands_(context.scratch),
      table_(context.scratch, 0) {}

Value Duplicator::in_copy(Value value) const {
    Value copy = versions_[value].latest_copy;
    return copy != none<Value> && copy >= first_new_value_ ? copy : value;
}

Block Duplicator::duplicate(std::span<const Block> region, std::span<const Edge> entries, uint32_t only_exit) {
    first_new_value_ = static_cast<Value>(function_.value_count());
    first_new_block_ = static_cast<Block>(function_.block_count());
    versions_.cover(function_.value_count());
    block_copies_.cover(function_.block_count());
    for (Block block : region) {
        Block copy = block_copies_[block] = function_.add_block();
        for (Value value : function_.instructions(block)) {
            if (only_exit != every_exit && value == function_.terminator(region.back()))
                function_.append(copy, Inst::make(Op::Jump, Type::None), function_.location_of(value));
            else
                copy_instruction(value, copy);
        }
    }
    Block head = region.front();
    for (Block block : region) {
        if (only_exit != every_exit && block == region.back()) {
            connect(block, only_exit, head);
            continue;
        }
        for (uint32_t i = 0; i < function_.successors(block).size(); ++i) connect(block, i, head);
    }
    for (Edge entry : entries) {
        uint32_t old_position = function_.successors(entry.block)[entry.position].position;
        operands_.clear();
        for (Value phi : function_.phis(head)) operands_.push(function_.operands(phi)[old_position]);
        uint32_t position = function_.redirect_edge(entry.block, entry.position, first_new_block_);
        const Value* operand = operands_.begin();
        for (Value phi : function_.phis(first_new_block_)) function_.operands(phi)[position] = *operand++;
    }
    return first_new_block_;
}

Block Duplicator::duplicate_loop(std::span<const Block> blocks, Edge entry) {
    copies_loop_ = true;
    Block header = duplicate(blocks, {&entry, 1});
    copies_loop_ = false;
    return header;
}

void Duplicator::copy_instruction(Value value, Block to) {
    Inst inst = function_[value];
    operands_.clear();
    if (inst.op != Op::Phi)
        for (Value operand : function_.operands(value)) operands_.push(in_copy(operand));
    if (inst.op == Op::Switch) {
        table_.clear();
        for (uint32_t entry : function_.table_of(value)) table_.push(entry);
        inst = function_.table_jump(operands_[0], table_);
    } else if (has(inst.op, OpInfo::Listed)) {
        Inst list = function_.listed(inst.op, inst.type, operands_);
        std::copy_n(list.args.begin(), inst.op == Op::Call ? 2 : 3, inst.args.begin());
    } else {
        std::copy(operands_.begin(), operands_.end(), inst.args.begin());
    }
    Value copy = function_.append(to, inst, function_.location_of(value));
    versions_.cover(function_.value_count());
    Version& original = versions_[value];
    original.latest_copy = copy;
    if (!inst.has_result()) return;
    if (original.variable == none<Variable>) {
        original.variable = static_cast<Variable>(variable_types_.size());
        variable_types_.push(inst.type);
        versioned_.push(value);
    }
    versioned_.push(copy);
    versions_[copy].variable = original.variable;
}

void Duplicator::connect(Block from, uint32_t position, Block head) {
    Edge edge = function_.successors(from)[position];
    bool is_inside = (copies_loop_ || edge.block != head) && block_copies_[edge.block] >= first_new_block_;
    uint32_t arrival = function_.add_edge(block_copies_[from], is_inside ? block_copies_[edge.block] : edge.block);
    for (Value phi : function_.phis(edge.block))
        function_.operands(is_inside ? in_copy(phi) : phi)[arrival] = in_copy(function_.operands(phi)[edge.position]);
}

bool Duplicator::finish() {
    if (block_copies_.size() == 0) return false;
    remove_unreachable_blocks(function_, context_.flow);
    if (variable_types_.empty()) return true;
    const Dominators& dominators = context_.flow.dominators();
    SsaBuilder builder(function_, dominators, context_.scratch);
    for (Type type : variable_types_) builder.add_variable(type);
    confine_variables(builder, dominators);
    versions_.cover(function_.value_count());
    List<Value> readers(context_.scratch);
    for (Block block : dominators.preorder) rename(block, builder, readers);
    bool had_replacements = function_.has_replacements;
    builder.finish();
    for (Value reader : readers) function_.resolve_operands(reader);
    function_.has_replacements = had_replacements;
    return true;
}

void Duplicator::confine_variables(SsaBuilder& builder, const Dominators& dominators) {
    Table<Variable, Block> scopes(context_.scratch, variable_types_.size(), none<Block>);
    for (Value value : versioned_) {
        Block home = function_.block_of(value);
        if (home == none<Block>) continue;
        Block& scope = scopes[versions_[value].variable];
        if (scope == none<Block>) scope = home;
        for (unsigned step = 0; !dominators.dominates(scope, home); ++step)
            scope = step < max_climb ? dominators.parent(scope) : Function::entry;
        builder.confine(versions_[value].variable, scope);
    }
}

/// `readers` gains the instructions that may have been given a stand-in.
void Duplicator::rename(Block block, SsaBuilder& builder, List<Value>& readers) {
    auto is_renamed = [&](Value operand) { return versions_[operand].latest_copy != none<Value>; };
    auto update = [&](Value user, size_t position) {
        Value current = builder.read(versions_[function_.operands(user)[position]].variable, block);
        function_.operands(user)[position] = current;
        if (function_[current].op != Op::Removed || versions_[user].is_reader) return;
        versions_[user].is_reader = true;
        readers.push(user);
    };
    Value value = function_.first(block);
    for (; function_[value].op == Op::Phi; value = function_.next(value))
        if (versions_[value].variable != none<Variable>) builder.write(versions_[value].variable, block, value);
    for (; value != none<Value>; value = function_.next(value)) {
        auto operands = function_.operands(value);
        if (std::any_of(operands.begin(), operands.end(), is_renamed))
            for (size_t i = operands.size(); i-- > 0;)
                if (is_renamed(function_.operands(value)[i])) update(value, i);
        if (versions_[value].variable != none<Variable>) builder.write(versions_[value].variable, block, value);
    }
    for (Edge edge : function_.successors(block))
        for (Value phi : function_.phis(edge.block))
            if (is_renamed(function_.operands(phi)[edge.position])) update(phi, edge.position);
}

uint32_t size_of_block(const Function& function, Block block, uint32_t limit) {
    constexpr uint32_t call_size = 4;
    uint32_t size = 0;
    for (Value value = function.previous(function.terminator(block)); value != none<Value> && size <= limit;
         value = function.previous(value)) {
        Op op = function[value].op;
        if (op == Op::Phi) break;
        if (op == Op::Call && function.calls_returning_twice) return limit + 1;
        size += op == Op::Call || op == Op::Blit || op == Op::VaArg ? call_size : op != Op::Truncate;
    }
    return size;
}

} // namespace qbecc
