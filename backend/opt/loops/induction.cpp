// Induction variables: widening and strength reduction.
//
// An address that moves evenly is computed from a *recurrence*, a long phi that moves in step with it. Where addresses
// take a scaled index, the loop's own counter is widened to serve. Otherwise the address gets a pointer of its own,
// which may also take over the exit's test.
//
// If guarded motions would save enough, the loop is copied. The copy is rewritten, and the original stays for the runs
// in which an index does wrap.
#include "ir/likelihood.hpp"
#include "opt/control/duplicator.hpp"
#include "opt/loops/bulk.hpp"
#include "opt/loops/motion.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_streams = 16;
constexpr uint32_t max_counters = 16;         ///< that may serve as recurrences
constexpr uint32_t registers_per_pointer = 3; ///< new pointers may take one register in this many
constexpr uint8_t least_conditional_work = 3; ///< that earns a pointer for an access that some turns skip
constexpr unsigned max_scale_shift = 3;
constexpr unsigned offset_bits = 30;
constexpr uint32_t max_copied_size = 100;
constexpr uint32_t size_per_saving = 8; ///< a copied loop saves at least one instruction in this many
constexpr uint32_t least_saving = 2;
constexpr uint32_t growth_share = 4;  ///< copies may add one part in this many to a function,
constexpr uint32_t free_growth = 200; ///< and this many instructions

class Induction {
public:
    Induction(Function& function, PassContext& context)
        : function_(function), context_(context), loops_(context.flow.loops()), dominators_(context.flow.dominators()),
          motions_(function, context), duplicator_(function, context), accesses_(context.scratch),
          writers_(context.scratch), extensions_(context.scratch), recurrences_(context.scratch),
          streams_(context.scratch), replacements_(context.scratch),
          budget_(function.value_count() / growth_share + free_growth) {}

    // Outer loops first, so that every new block lies outside the loops still to come.
    void run() {
        for (List<Loop> pending = low_loops(loops_, context_.scratch); !pending.empty();) {
            Loop next = pending.pop();
            loop_.emplace(function_, loops_, next);
            if (!loop_->has_counter()) continue;
            BranchHint hint = hint_of(function_[function_.terminator(loop_->latch.block)]);
            if (hint == BranchHint::VectorLatch) continue;
            bool may_be_long = hint != BranchHint::RemainderLatch;
            survey(loops_.loops[next].is_innermost, may_be_long);
            if (may_be_long && add_bulk_loop(function_, *loop_, motions_)) {
                loop_.emplace(function_, loops_, next);
                survey(true, false);
            }
            choose_version();
            rewrite();
        }
        duplicator_.finish();
        for (auto [old, replacement] : replacements_) function_.replace(old, replacement);
    }

private:
    /// A value of the rewritten loop, and its motion.
    struct Moving {
        Value value;
        Motion motion;
    };
    struct Recurrence : Moving {
        Value next = none<Value>; ///< of a pointer that this pass has made
    };
    struct Replacement {
        Value old;
        Value replacement;
    };

    bool has_scaled_index() const { return context_.target.has_scaled_index; }
    bool is_usable(const Motion& motion) const { return !motion.is_guarded || is_guarded_; }
    /// In the loop that is rewritten.
    Value version_of(Value value) const { return is_copied_ ? duplicator_.in_copy(value) : value; }

    void survey(bool is_innermost, bool may_guard) {
        size_ = saving_ = 0;
        is_tight_ = is_innermost;
        writers_.clear();
        for (Block block : is_innermost ? loop_->blocks() : std::span<const Block>{}) {
            for (Value value : function_.instructions(block)) {
                Op op = function_[value].op;
                is_tight_ &= op != Op::Call && op != Op::Allocate;
                if (has(op, OpInfo::Writes) || function_[value].flags != 0) writers_.push(value);
                size_ += op != Op::Phi && op != Op::Truncate && op != Op::Jump;
            }
        }
        motions_.open(*loop_, may_guard && is_tight_ && size_ <= max_copied_size);
        for (Block block : is_tight_ ? loop_->blocks() : std::span<const Block>{}) {
            if (!dominators_.dominates(block, loop_->latch.block)) continue;
            for (Value value : function_.instructions(block))
                if (function_[value].op == Op::Load || function_[value].op == Op::Store) motions_.learn_from(value);
        }
        accesses_.clear();
        extensions_.clear();
        needs_counter_ = false;
        for (Block block : loop_->blocks())
            for (Value value : function_.instructions(block)) visit(value);
    }

    void visit(Value value) {
        Op op = function_[value].op;
        if (motions_.visit(value)) {
            if (op != Op::Extend) return;
            extensions_.push(value);
            if (motions_.of(value)->is_guarded && runs_every_turn(value)) saving_ += motions_.of(value)->work;
            return;
        }
        auto operands = function_.operands(value);
        if ((op == Op::Load || op == Op::Store) && motions_.of(operands[0]) != nullptr) {
            if (is_tight_ && excess_work(operands[0]) > 0) accesses_.push(value);
            operands = operands.subspan(1);
        }
        const std::optional<ExitTest>& exit = motions_.exit_test();
        if (needs_counter_ || !exit || value == exit->comparison || value == function_.terminator(loop_->latch.block))
            return;
        if (op == Op::Phi && motions_.of(value) != nullptr) return;
        for (Value operand : operands)
            needs_counter_ |= motions_.of(operand) != nullptr && function_.type_of(operand) == Type::Word;
    }

    bool runs_every_turn(Value value) const {
        return dominators_.dominates(function_.block_of(value), loop_->latch.block);
    }

    /// The instructions that an address takes beyond what an access does for free.
    int excess_work(Value address) const {
        int work = motions_.of(address)->work;
        const Inst& sum = function_[address];
        if (!has_scaled_index() || sum.op != Op::Add) return work;
        const Inst& index = function_[sum.args[motions_.of(sum.args[0]) == nullptr]];
        bool is_scaled = index.op == Op::ShiftLeft && function_.is_constant(index.args[1]) &&
                         function_[index.args[1]].bits() <= max_scale_shift;
        return work - 1 - is_scaled;
    }

    /// A loop that starts where a table says covers a few elements, as a rule, which would not repay a guard.
    bool is_slice() const { return function_[motions_.exit_test()->counter.start].op == Op::Load; }

    void choose_version() {
        is_guarded_ = is_copied_ = false;
        header_ = loop_->header;
        latch_ = loop_->latch.block;
        if (saving_ == 0 || accesses_.empty()) return;
        Value guard = motions_.build_guard();
        if (function_.is_constant(guard)) {
            is_guarded_ = function_[guard].bits() != 0;
            return;
        }
        if (is_slice() || saving_ < least_saving || saving_ * size_per_saving < size_ || budget_ < size_) return;
        budget_ -= size_;
        is_guarded_ = is_copied_ = true;
        // Later questions about a phi cover both versions, so they must not learn from the guard.
        for (Value phi : function_.phis(header_))
            if (is_integer(function_.type_of(phi))) motions_.keep_range(phi);
        Block preheader = loop_->entry.block;
        uint32_t old_arrival = loop_->arrival(loop_->entry);
        uint32_t arrival = function_.add_branch(preheader, hinted_branch(guard, BranchHint::Likely), header_);
        for (Value phi : function_.phis(header_))
            function_.operands(phi)[arrival] = function_.operands(phi)[old_arrival];
        header_ = duplicator_.duplicate_loop(loop_->blocks(), {preheader, 0});
        latch_ = duplicator_.in_copy(latch_);
    }

    void rewrite() {
        recurrences_.clear();
        streams_.clear();
        pointer_count_ = 0;
        if (is_tight_ && writers_.size() == 1) carry_store(writers_[0]);
        if (has_scaled_index()) {
            for (Value extension : extensions_) replace_extension(extension);
            for (Value phi : function_.phis(loop_->header))
                if (motions_.of(phi) != nullptr && function_.type_of(phi) == Type::Long &&
                    recurrences_.size() < max_counters)
                    recurrences_.push({{version_of(phi), *motions_.of(phi)}});
        }
        for (Value access : accesses_) needs_counter_ |= !rewrite_access(access);
        if (needs_counter_ || !replace_exit_test()) test_stepped_counter();
    }

    Value start_of(const Motion& motion) { return motions_.build.make(Op::Add, motion.base, motion.offset); }

    /// A load of what the loop's only store wrote in the turn before becomes a phi.
    void carry_store(Value store) {
        Inst written = function_[store];
        if (written.op != Op::Store || written.flags != 0 || !motions_.exit_test() || !runs_every_turn(store)) return;
        const Motion* place = motions_.of(written.args[0]);
        if (place == nullptr || !is_usable(*place) || !function_.is_constant(place->step)) return;
        uint64_t step = function_[place->step].bits();
        if (std::min(step, -step) < written.access_size()) return;
        auto is_left_early = [&](Block block) { return block != loop_->latch.block && loop_->leaves(block); };
        if (std::any_of(loop_->blocks().begin(), loop_->blocks().end(), is_left_early)) return;
        for (Block block : loop_->blocks()) {
            for (Value load : function_.instructions(block)) {
                Inst read = function_[load];
                const Motion* motion = read.op == Op::Load ? motions_.of(read.args[0]) : nullptr;
                if (motion == nullptr || motion->base != place->base || motion->step != place->step ||
                    !is_usable(*motion))
                    continue;
                bool follows =
                    step + motion->offset + read.offset() == static_cast<uint64_t>(place->offset) + written.offset();
                if (follows && read.access_size() == written.access_size() && runs_every_turn(load))
                    return carry(version_of(store), version_of(load), start_of(*motion));
            }
        }
    }

    void carry(Value store, Value load, Value first_address) {
        Edge entry = function_.predecessors(header_)[1 - latch_arrival()];
        Block before = is_copied_ ? function_.split_edge(entry.block, entry.position) : entry.block;
        Inst read = function_[load];
        read.args[0] = first_address;
        Value first = function_.insert_before(function_.terminator(before), read);
        Value phi = function_.add_phi(header_, read.type, first, function_.location_of(load));
        Value stored =
            Folder(function_, context_.target, store).extend(read.type, read.width(), function_[store].args[1]);
        function_.operands(phi)[latch_arrival()] = stored;
        replacements_.push({load, phi});
    }

    uint32_t latch_arrival() const { return function_.predecessors(header_)[1].block == latch_; }

    /// A long phi with this motion. `next` becomes the step.
    Value add_recurrence(const Motion& motion, Value next) {
        Value phi = function_.add_phi(header_, Type::Long, start_of(motion), function_.location_of(next));
        function_[next] = Inst::make(Op::Add, Type::Long, phi, motion.step);
        function_.operands(phi)[latch_arrival()] = next;
        return phi;
    }

    /// Makes a word counter the low half of a long one, which starts from `base`. That needs no proof.
    const Recurrence* widen(const Counter& counter, Value base) {
        Motion motion = *motions_.of(counter.phi);
        motion.base = base;
        motion.step = motions_.build.extend(Type::Long, Width::Signed32, motion.step);
        motions_.keep_range(counter.phi);
        motions_.keep_range(counter.next);
        Value narrow = version_of(counter.phi);
        Value narrow_next = version_of(counter.next);
        Value next = function_.insert_before(narrow_next, Inst{});
        Value phi = add_recurrence(motion, next);
        function_[narrow_next] = Inst::make(Op::Truncate, Type::Word, next);
        function_.unlink(narrow);
        function_[narrow] = Inst::make(Op::Truncate, Type::Word, phi);
        function_.insert_before(function_.first_after_phis(header_), narrow);
        recurrences_.push({{phi, motion}});
        return &recurrences_.back();
    }

    bool is_widened(const Counter& counter) const { return function_[version_of(counter.phi)].op != Op::Phi; }

    void replace_extension(Value extension) {
        Motion motion = *motions_.of(extension);
        if (!is_usable(motion)) return;
        const Recurrence* twin = std::find_if(recurrences_.begin(), recurrences_.end(), [&](const Recurrence& one) {
            return one.motion.base == motion.base && one.motion.step == motion.step;
        });
        if (twin == recurrences_.end()) {
            if (recurrences_.size() == max_counters) return;
            int64_t offset = 0;
            std::optional<Counter> counter = loop_->counter_near(function_[extension].args[0], offset);
            if (!counter || is_widened(*counter) || motions_.of(counter->phi)->offset + offset != motion.offset) return;
            twin = widen(*counter, motion.base);
        }
        Value target = version_of(extension);
        if (motion.offset == twin->motion.offset) return replacements_.push({target, twin->value});
        Value distance = function_.constant(Type::Long, motion.offset - twin->motion.offset);
        function_[target] = Inst::make(Op::Add, Type::Long, twin->value, distance);
    }

    bool rewrite_access(Value access) {
        Value address = function_[access].args[0];
        Motion motion = *motions_.of(address);
        if (!is_usable(motion)) return false;
        const Moving* stream = std::find_if(streams_.begin(), streams_.end(), [&](const Moving& one) {
            return one.motion.base == motion.base && one.motion.step == motion.step;
        });
        if (stream == streams_.end()) {
            if (streams_.size() == max_streams) return false;
            std::optional<Moving> made = index_by_recurrence(motion);
            if (!made && (runs_every_turn(access) || excess_work(address) >= least_conditional_work))
                made = add_pointer(motion);
            if (!made) return false;
            streams_.push(*made);
            stream = &streams_.back();
        }
        Inst& inst = function_[version_of(access)];
        auto offset =
            static_cast<int64_t>(static_cast<uint64_t>(motion.offset) - stream->motion.offset + inst.offset());
        if (!fits_signed(offset, offset_bits)) return false;
        inst.args[0] = stream->value;
        inst.set_offset(static_cast<int32_t>(offset));
        return true;
    }

    /// The shift that turns one step into the other.
    std::optional<unsigned> scale_between(Value index_step, Value step) const {
        if (index_step == step) return 0;
        if (!function_.is_constant(index_step) || !function_.is_constant(step)) return std::nullopt;
        for (unsigned shift = 0; shift <= max_scale_shift; ++shift)
            if (static_cast<uint64_t>(function_[index_step].integer()) << shift == function_[step].bits()) return shift;
        return std::nullopt;
    }

    std::optional<Moving> index_by_recurrence(Motion motion) {
        if (!has_scaled_index()) return std::nullopt;
        const Recurrence* index = std::find_if(recurrences_.begin(), recurrences_.end(), [&](const Recurrence& one) {
            return scale_between(one.motion.step, motion.step).has_value();
        });
        if (index == recurrences_.end()) {
            const std::optional<ExitTest>& exit = motions_.exit_test();
            if (!exit || function_.type_of(exit->counter.step) != Type::Word || is_widened(exit->counter) ||
                !scale_between(exit->counter.step, motion.step))
                return std::nullopt;
            index = widen(exit->counter,
                          motions_.build.extend(Type::Long, Width::Signed32, motions_.of(exit->counter.phi)->base));
        }
        needs_counter_ |= index->next == none<Value>;
        unsigned shift = *scale_between(index->motion.step, motion.step);
        Folder& before = motions_.build;
        Value base = before.make(Op::Subtract, motion.base, before.make(Op::ShiftLeft, index->motion.base, shift));
        motion.offset = static_cast<int64_t>(static_cast<uint64_t>(index->motion.offset) << shift);
        Folder inside(function_, context_.target, function_.first_after_phis(header_));
        return Moving{inside.make(Op::Add, base, inside.make(Op::ShiftLeft, index->value, shift)), motion};
    }

    std::optional<Moving> add_pointer(Motion motion) {
        if (++pointer_count_ * registers_per_pointer > context_.target.integer_registers) return std::nullopt;
        Value end = function_.terminator(latch_);
        if (Value last = function_.previous(end); last != none<Value> && function_[last].op == Op::Compare) end = last;
        Value next = function_.insert_before(end, Inst{});
        recurrences_.push({{add_recurrence(motion, next), motion}, next});
        return recurrences_.back();
    }

    /// A pointer with a short, constant step meets its last value only once.
    bool replace_exit_test() {
        const Recurrence* pointer = std::find_if(recurrences_.begin(), recurrences_.end(), [&](const Recurrence& one) {
            const Inst& step = function_[one.motion.step];
            return one.next != none<Value> && step.op == Op::Constant && step.bits() != 0 &&
                   fits_signed(step.integer(), 31);
        });
        if (pointer == recurrences_.end()) return false;
        Value repeats = motions_.exact_repeats(is_guarded_);
        if (repeats == none<Value>) return false;
        Folder& before = motions_.build;
        Value length = before.make(Op::Multiply, before.make(Op::Add, repeats, 1), pointer->motion.step);
        go_on_until(pointer->next, before.make(Op::Add, start_of(pointer->motion), length));
        return true;
    }

    // i != n  =>  i + step != n + step, as in `while (n--)`. The old and new values can then share a register.
    void test_stepped_counter() {
        const std::optional<ExitTest>& exit = motions_.exit_test();
        if (!exit || exit->offset != 0 || exit->condition != Condition::NotEqual) return;
        Value zero = function_.constant(function_.type_of(exit->counter.phi), 0);
        Value end = motions_.build.make(Op::Add, exit->bound == none<Value> ? zero : exit->bound, exit->counter.step);
        go_on_until(version_of(exit->counter.next), end);
    }

    void go_on_until(Value moving, Value end) {
        Value branch = function_.terminator(latch_);
        Condition condition = loop_->latch.position == 0 ? Condition::NotEqual : Condition::Equal;
        Value test = function_.insert_before(branch, Inst::compare(condition, moving, end));
        function_[branch].args[0] = test;
    }

    Function& function_;
    PassContext& context_;
    const Loops& loops_;
    const Dominators& dominators_;
    Motions motions_;
    Duplicator duplicator_;
    List<Value> accesses_; ///< whose addresses could be had for less
    List<Value> writers_;
    List<Value> extensions_; ///< that move evenly
    List<Recurrence> recurrences_;
    List<Moving> streams_;           ///< addresses from which others lie at a constant distance
    List<Replacement> replacements_; ///< held back until the copies are in SSA form
    uint32_t budget_;
    // The current loop.
    std::optional<LoopShape> loop_;
    Block header_{}; ///< of the version that is rewritten
    Block latch_{};
    uint32_t size_ = 0;
    uint32_t saving_ = 0; ///< in each turn, by guarded motions
    uint32_t pointer_count_ = 0;
    bool is_tight_ = false;      ///< innermost and without calls, so that registers are to spare
    bool needs_counter_ = false; ///< for more than the exit's test
    bool is_guarded_ = false;
    bool is_copied_ = false;
};

} // namespace

bool reduce_induction(Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    auto has_counter = [&](Loop loop) { return LoopShape(function, loops, loop).has_counter(); };
    List<Loop> candidates = low_loops(loops, context.scratch);
    if (std::none_of(candidates.begin(), candidates.end(), has_counter)) return false;
    add_preheaders(function, context);
    Induction(function, context).run();
    return true;
}

} // namespace qbecc
