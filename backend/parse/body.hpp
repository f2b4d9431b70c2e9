// The meaning of a function's text: temporaries, labels and phis become values, blocks and edges.
//
// Most IL is in SSA form already, so the first reading assumes that it is: a temporary is just the value that was
// assigned to it, and a use outside the assigning block is noted for a dominance check. A temporary that turns out to
// be assigned twice, or not before each use, is a *variable*. If there is one, the text is read a second time, with
// a slot for each variable.
#pragma once

#include "analysis/flow.hpp"
#include "parse/names.hpp"
#include "parse/problem.hpp"

namespace qbecc {

enum class Temporary : uint32_t {};
enum class Label : uint32_t {};

/// A value as it is written, before the context gives it a type.
struct Operand {
    enum class Kind : uint8_t { Temporary, Bits, Address };
    Kind kind;
    Location location;
    uint64_t payload; ///< the `Temporary`, the bits, or the `Value` of the address
};

class Body {
public:
    /// `text_size` sizes the tables.
    Body(Function& function, Flow& flow, Arena& arena, Problems& problems, uint32_t text_size);

    /// Starts a reading, in the entry block.
    void begin();
    /// Adds the edges and phi operands, checks what only the whole function shows, and drops dead blocks.
    /// Control flow is not judged after an error, which may have cost a jump.
    void finish(bool had_errors);
    bool needs_second_reading() const { return has_variables_ && readings_ == 1; }

    /// Of the instructions that follow.
    Location location{};
    Block block() const { return block_; }
    [[gnu::always_inline]] Value emit(Inst inst) { return function_.append(block_, inst, location); }
    /// A parameter or phi, which goes before the stores that assigning earlier ones may have made.
    Value emit_at_head(Inst inst);

    Temporary temporary(const Name& name) { return temporaries_.intern(name); }
    Value read(const Operand& operand, Type wanted) {
        if (operand.kind == Operand::Kind::Bits) return function_.constant(wanted, operand.payload);
        if (operand.kind == Operand::Kind::Address) return convert(static_cast<Value>(operand.payload), wanted);
        auto temporary = static_cast<Temporary>(operand.payload);
        const TemporaryInfo& info = temporaries_[temporary];
        if (info.type == wanted && (info.block == block_ || info.block == Function::entry)) return info.value;
        return read_with_care(temporary, wanted, operand.location);
    }
    void assign(Temporary temporary, Value value, Location where) {
        TemporaryInfo& info = temporaries_[temporary];
        if (info.type != Type::None) return assign_again(temporary, value, where);
        info.value = value;
        info.block = block_;
        info.typed_at = where;
        info.type = function_.type_of(value);
    }
    /// For the result of a line with an error: its uses cause no more.
    void excuse(Temporary temporary) { temporaries_[temporary].is_excused = true; }

    Label label(const Name& name) { return labels_.intern(name); }
    /// Starts a block, other than the first, that the one before may fall into.
    void open_block(bool falls_through);
    void define(Label label, Location where);
    void add_jump(Label target, Location where) { jumps_.push({block_, none<Block>, target, where}); }

    /// Its operands follow.
    Value add_phi(Type type);
    void add_phi_operand(Label from, Location where, const Operand& operand);

private:
    struct TemporaryInfo {
        Value value = none<Value>; ///< a variable's is the address of its slot
        Block block = none<Block>; ///< of the assignment; `none` before it, and for a variable with a slot
        Location typed_at{};
        Type type = Type::None;
        bool is_variable = false;
        bool leaves_block = false; ///< a phi or another block reads it; known only at the end, and not for the entry
        bool is_excused = false;
    };
    struct LabelInfo {
        Block block = none<Block>;
        Location location{};
        bool is_excused = false;
    };
    struct Use {
        Temporary temporary;
        Block block;
        Location location;
        bool is_early; ///< it comes before the assignment in the text
    };
    struct Jump {
        Block from;
        Block to; ///< `none` if it goes to a label
        Label label;
        Location location;
    };
    struct Phi {
        Value value;
        Extent operands;
    };
    struct PhiOperand {
        Label from;
        Location location;
        Operand operand;
    };

    Value convert(Value value, Type wanted);
    Value read_with_care(Temporary temporary, Type wanted, Location where);
    void assign_again(Temporary temporary, Value value, Location where);
    Problem wrong_type(Temporary temporary, Type wanted, Location where) const;
    std::string name_of(Temporary temporary) const { return quote(temporaries_.name_of(temporary), "%"); }
    std::string name_of(Block block) const;
    Block block_of(Label label, Location where);
    bool add_edges();
    void complete_phi(const Phi& phi, bool is_flow_known);
    Value read_on_edge(Block from, const Operand& operand, Type wanted);
    void check_use(const Use& use, bool is_flow_known);

    Function& function_;
    Flow& flow_;
    Arena& arena_;
    Problems& problems_;
    NameTable<Temporary, TemporaryInfo> temporaries_;
    NameTable<Label, LabelInfo> labels_;
    List<Use> uses_;
    List<Jump> jumps_;
    List<Phi> phis_;
    List<PhiOperand> phi_operands_;
    List<Value> incoming_;
    Table<Block, uint32_t> predecessor_positions_;
    Block block_{};
    Value last_at_head_ = none<Value>;
    unsigned readings_ = 0;
    bool has_variables_ = false;
};

/// "a word", "a long", "a single" or "a double".
std::string_view describe(Type type);

} // namespace qbecc
