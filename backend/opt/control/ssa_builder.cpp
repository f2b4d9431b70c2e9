#include "opt/control/ssa_builder.hpp"

#include <bit>
#include <utility>

namespace qbecc {
namespace {

/// Dominance frontiers, without storing them: their total size can be quadratic.
///
/// Edges are sorted by the preorder position of their source, so those that leave a subtree are a run. An edge's key is
/// the position of the previous source with the same target, or else of the target's parent. The frontier of a block is
/// then the targets in its run whose key lies before the block, and a tree of minima finds just those.
class Frontiers {
public:
    Frontiers(const Function& function, const Dominators& dominators, Arena& scratch)
        : dominators_(dominators), first_edge_(scratch, dominators.preorder.size() + 1), edges_(scratch),
          minima_(scratch, 0), undo_(scratch) {
        Table<Block, uint32_t> last_source(scratch, function.block_count());
        for (Block block : dominators.preorder) {
            uint32_t position = first_edge_.size();
            first_edge_.push(edges_.size());
            for (Edge edge : function.successors(block)) {
                Block parent = dominators.parent(edge.block);
                if (parent == block) continue;
                uint32_t previous = std::exchange(last_source[edge.block], position);
                uint32_t above = dominators.nodes[parent].position;
                edges_.push({edge.block, above, std::max(previous, above)});
            }
        }
        first_edge_.push(edges_.size());
    }

    /// Visits the frontier of `block`, within the subtree at position `scope`. It may skip what it has visited since
    /// the last `rewind`. The scope never decreases, so an edge that leaves it can be dropped for good. It may
    /// stop once `report` has returned false.
    template <class Visit> void visit(Block block, uint32_t scope, Visit&& report) {
        const Dominators::Node& node = dominators_.nodes[block];
        Query query{first_edge_[node.position], first_edge_[node.position + node.subtree_size], node.position, scope};
        if (query.end - query.begin > longest_scan) {
            if (minima_.empty()) build_minima();
            descend(1, 0, leaf_count_, query, report);
            return;
        }
        for (uint32_t i = query.begin; i < query.end; ++i)
            if (edges_[i].key < query.bound && edges_[i].parent >= scope) report(edges_[i].target);
    }

    void rewind() {
        while (!undo_.empty()) {
            uint32_t edge = undo_.pop();
            uint32_t key = edges_[edge].key;
            for (uint32_t node = leaf_count_ + edge; node > 0 && minima_[node] > key; node /= 2) minima_[node] = key;
        }
    }

private:
    static constexpr uint32_t longest_scan = 48;
    struct JoinEdge {
        Block target;
        uint32_t parent; ///< the position of the target's
        uint32_t key;
    };
    struct Query {
        uint32_t begin;
        uint32_t end;
        uint32_t bound;
        uint32_t scope;
    };

    void build_minima() {
        leaf_count_ = std::bit_ceil(edges_.size());
        minima_.resize(2 * leaf_count_, UINT32_MAX);
        for (uint32_t i = 0; i < edges_.size(); ++i) minima_[leaf_count_ + i] = edges_[i].key;
        for (uint32_t node = leaf_count_; --node > 0;) minima_[node] = smaller_child(node);
    }
    uint32_t smaller_child(uint32_t node) const { return std::min(minima_[2 * node], minima_[2 * node + 1]); }

    template <class Visit> bool descend(uint32_t node, uint32_t begin, uint32_t end, Query query, Visit& report) {
        if (minima_[node] >= query.bound || end <= query.begin || begin >= query.end) return true;
        if (node < leaf_count_) {
            uint32_t middle = (begin + end) / 2;
            bool goes_on =
                descend(2 * node, begin, middle, query, report) && descend(2 * node + 1, middle, end, query, report);
            minima_[node] = smaller_child(node);
            return goes_on;
        }
        minima_[node] = UINT32_MAX;
        if (edges_[begin].parent < query.scope) return true;
        undo_.push(begin);
        return report(edges_[begin].target);
    }

    const Dominators& dominators_;
    List<uint32_t> first_edge_;
    List<JoinEdge> edges_;
    List<uint32_t> minima_;
    List<uint32_t> undo_;
    uint32_t leaf_count_ = 0;
};

} // namespace

/// Gives the stand-ins of one variable after another their values.
///
/// Time runs through the dominator preorder, with one tick for a block's start and one for its end. A definition holds
/// from its own tick to the end of its subtree, except where a later one does, so a sorted timeline answers any read.
///
/// SSA form can be quadratic in size: in an interpreter's loop, every variable has an operand for every case. Once the
/// function's budget is spent, a variable that would cost out of proportion to its own reads and writes gets a slot.
class SsaBuilder::Resolver {
public:
    explicit Resolver(SsaBuilder& builder)
        : function_(builder.function_), dominators_(builder.dominators_), sites_(builder.sites_),
          frontiers_(function_, dominators_, builder.scratch_), has_phi_(builder.scratch_, function_.block_count()),
          definitions_(builder.scratch_), timeline_(builder.scratch_), open_(builder.scratch_),
          unfilled_(builder.scratch_), first_loads_(builder.scratch_, 0) {}

    void resolve(const State& variable) {
        type_ = variable.type;
        if (!collect_definitions(variable)) return keep_in_memory(variable);
        build_timeline();
        for (uint32_t read = variable.last_read; read != no_site; read = sites_[read].previous)
            function_.replace(sites_[read].value, value_at(start_of(sites_[read].block)));
        while (!unfilled_.empty()) {
            Value phi = unfilled_.pop();
            auto predecessors = function_.predecessors(function_.block_of(phi));
            budget_ -= std::ssize(predecessors);
            for (size_t i = 0; i < predecessors.size(); ++i) {
                Value operand = value_at(start_of(predecessors[i].block) + 1);
                function_.operands(phi)[i] = operand;
            }
        }
    }

private:
    static constexpr int64_t first_budget = 4'000;
    static constexpr int64_t least_budget = 100'000;
    static constexpr int64_t steps_per_instruction = 4;
    static constexpr int64_t steps_per_write = 16;

    struct Definition {
        uint32_t time;
        Block block;
        Value value; ///< `none` for a phi that nothing has read yet
    };
    struct Change {
        uint32_t time;
        uint32_t definition;
    };

    uint32_t start_of(Block block) const { return 2 * dominators_.nodes[block].position; }
    uint32_t end_of_subtree(Block block) const { return start_of(block) + 2 * dominators_.nodes[block].subtree_size; }

    /// Most functions never get far enough to be measured. The phis of earlier passes count against the budget.
    bool has_budget() {
        if (budget_ > 0 || std::exchange(is_measured_, true)) return budget_ > 0;
        budget_ = least_budget;
        for (Block block : dominators_.preorder)
            for (Value value : function_.instructions(block))
                budget_ +=
                    function_[value].op == Op::Phi ? -std::ssize(function_.operands(value)) : steps_per_instruction;
        return budget_ > 0;
    }

    /// False if there are too many.
    bool collect_definitions(const State& variable) {
        definitions_.clear();
        for (uint32_t write = variable.last_write; write != no_site; write = sites_[write].previous)
            definitions_.push({start_of(sites_[write].block) + 1, sites_[write].block, sites_[write].value});
        ++stamp_;
        int64_t allowance = has_budget() ? INT64_MAX : steps_per_write * definitions_.size();

        for (uint32_t i = 0; i < definitions_.size() && allowance >= 0; ++i) {
            if (definitions_[i].time / 2 == variable.scope) continue;
            frontiers_.visit(definitions_[i].block, variable.scope, [&](Block join) {
                if (std::exchange(has_phi_[join], stamp_) == stamp_) return true;
                definitions_.push({start_of(join), join, none<Value>});
                --budget_;
                return (allowance -= std::ssize(function_.predecessors(join))) >= 0;
            });
        }
        frontiers_.rewind();
        if (allowance < 0) return false;
        std::sort(definitions_.begin(), definitions_.end(),
                  [](const Definition& one, const Definition& other) { return one.time < other.time; });
        return true;
    }

    void keep_in_memory(const State& variable) {
        first_loads_.cover(function_.block_count(), none<Value>);
        Value address =
            function_.slot_address(function_.slots.add({size_of(type_), size_of(type_), function_.location}));
        for (uint32_t read = variable.last_read; read != no_site; read = sites_[read].previous) {
            Value& load = first_loads_[sites_[read].block];
            if (load == none<Value>) load = function_.first_after_phis(sites_[read].block);
            load = function_.insert_before(load, Inst::load(type_, Width::Full, address));
            function_.replace(sites_[read].value, load);
        }
        for (uint32_t write = variable.last_write; write != no_site; write = sites_[write].previous)
            if (const Site& site = sites_[write]; !function_.successors(site.block).empty())
                function_.insert_before(function_.terminator(site.block),
                                        Inst::store(type_, Width::Full, address, site.value));
    }

    void build_timeline() {
        timeline_.clear();
        timeline_.push({0, no_site});
        auto close_until = [&](uint32_t time) {
            while (!open_.empty() && open_.back().time <= time) {
                uint32_t end = open_.pop().time;
                timeline_.push({end, open_.empty() ? no_site : open_.back().definition});
            }
        };
        for (uint32_t i = 0; i < definitions_.size(); ++i) {
            close_until(definitions_[i].time);
            timeline_.push({definitions_[i].time, i});
            open_.push({end_of_subtree(definitions_[i].block), i});
        }
        close_until(UINT32_MAX);
    }

    Value value_at(uint32_t time) {
        const Change* after = std::partition_point(timeline_.begin(), timeline_.end(),
                                                   [&](const Change& change) { return change.time <= time; });
        if (after[-1].definition == no_site) return function_.undefined(type_);
        Definition& definition = definitions_[after[-1].definition];
        if (definition.value == none<Value>) {
            Location where = function_.location_of(function_.first(definition.block));
            definition.value = function_.add_phi(definition.block, type_, none<Value>, where);
            unfilled_.push(definition.value);
        }
        return definition.value;
    }

    Function& function_;
    const Dominators& dominators_;
    const List<Site>& sites_;
    Frontiers frontiers_;
    Table<Block, uint32_t> has_phi_; ///< if it holds the current stamp
    uint32_t stamp_ = 0;
    Type type_ = Type::None;
    List<Definition> definitions_;
    List<Change> timeline_;
    List<Change> open_; ///< the definitions that still hold, each with the time at which it ends
    List<Value> unfilled_;
    Table<Block, Value> first_loads_; ///< of variables in memory
    int64_t budget_ = first_budget;   ///< in places for phis, and in their operands
    bool is_measured_ = false;
};

SsaBuilder::SsaBuilder(Function& function, const Dominators& dominators, Arena& scratch)
    : function_(function), dominators_(dominators), scratch_(scratch), variables_(scratch), sites_(scratch, 64) {}

Variable SsaBuilder::add_variable(Type type, bool is_written_once) {
    variables_.push({type, is_written_once});
    return static_cast<Variable>(variables_.size() - 1);
}

void SsaBuilder::write(Variable variable, Block block, Value value) {
    State& state = variables_[raw(variable)];
    if (state.block == none<Block> && state.scope == 0) state.scope = dominators_.nodes[block].position;
    if (state.last_write == no_site || sites_[state.last_write].block != block) {
        sites_.push({block, value, state.last_write});
        state.last_write = sites_.size() - 1;
    }
    sites_[state.last_write].value = state.value = value;
    state.block = block;
}

Value SsaBuilder::read(Variable variable, Block block, Value spare) {
    State& state = variables_[raw(variable)];
    if (state.block == block) return state.value;
    if (state.is_written_once && state.last_write != no_site &&
        dominators_.dominates(sites_[state.last_write].block, block))
        return sites_[state.last_write].value;
    if (block == Function::entry) return function_.undefined(state.type);
    state.block = block;
    state.value = spare != none<Value> ? spare : function_.create(Inst::make(Op::Removed, state.type), {});
    sites_.push({block, state.value, state.last_read});
    state.last_read = sites_.size() - 1;
    has_stand_ins_ = true;
    return state.value;
}

void SsaBuilder::finish() {
    if (!has_stand_ins_) return;
    List<uint64_t> order(scratch_, variables_.size());
    for (uint32_t i = 0; i < variables_.size(); ++i) {
        State& variable = variables_[i];
        if (variable.last_read == no_site) continue;
        if (!dominators_.dominates(dominators_.preorder[variable.scope], variable.block)) variable.scope = 0;
        order.push(uint64_t{variable.scope} << 32 | i);
    }
    std::sort(order.begin(), order.end());
    Resolver resolver(*this);
    for (uint64_t entry : order) resolver.resolve(variables_[static_cast<uint32_t>(entry)]);
}

} // namespace qbecc
