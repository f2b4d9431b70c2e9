// The slot IR, and the steps that take it to a module of qbecc's.
#pragma once

#include <qbecc/builder.hpp>

#include "common/names.hpp"

namespace slots {

/// A row of 64-bit cells. The first is the value of a slot that has the type.
struct Type {
    std::string_view name;
    int64_t cells = 1;
    std::string_view destructor{}; ///< a function, if there is one
};

struct Slot {
    std::string_view name;
    const Type* type;
    std::vector<const Slot*> neighbours{}; ///< the slots that are ever alive together with it
    size_t place = 0;                      ///< in `Function::places`; a parameter has none
};

struct Operand {
    enum Kind { Number, Constant, SlotName, FunctionName, BlockName };

    Kind kind;
    std::string_view text;
    int64_t number = 0;
    Slot* slot = nullptr;
    std::vector<Slot*> left_behind{}; ///< on the edge to a block: the slots to destroy, in that order
};

enum class Op {
    New,
    Destroy,
    Set,
    Add,
    Subtract,
    Multiply,
    Less,
    Get,
    Put,
    Address,
    Print,
    Call,
    Jump,
    Branch,
    Return
};

struct Instruction {
    Op op;
    std::string_view text;
    std::vector<Operand> operands{};
    std::vector<Slot*> left_behind{}; ///< by a return

    bool ends_block() const { return op == Op::Jump || op == Op::Branch || op == Op::Return; }
};

struct Block {
    std::string_view name;
    std::vector<Slot*> alive{}; ///< on entry, oldest first
    std::vector<Instruction> code{};
};

struct Function {
    std::string_view name;
    sample::Names<Slot> parameters{"parameter"}; ///< the caller's slots, lent for the length of the call
    sample::Names<Slot> slots{"slot"};
    sample::Names<Block> blocks{"block"};
    std::vector<int64_t> places{}; ///< the pieces of the frame, as counts of cells
};

/// What a function returns when it is run at compile time.
struct Constant {
    std::string_view name;
    std::string_view function;
};

struct Module {
    sample::Names<Type> types{"type"};
    sample::Names<Constant> constants{"constant"};
    sample::Names<Function> functions{"function"};
};

/// Parses, and checks names and the types of arguments.
Module read(std::string_view text);

/// Checks that every slot is alive where it is needed. Fills in `left_behind` and `neighbours`.
void trace_lifetimes(Function& function);

/// Gives every slot a place.
void lay_out_frame(Function& function);

/// Builds all but the constants' data.
void lower(const Module& module, const sample::SourceFile& source, qbecc::il::ModuleBuilder& builder);

/// The module as it stands.
qbecc::Source finish(const qbecc::il::ModuleBuilder& builder);

/// The name in IL of a function, and of a constant's datum.
inline std::string function_symbol(std::string_view name) { return sample::concat("function.", name); }
inline std::string constant_symbol(std::string_view name) { return sample::concat("constant.", name); }

struct Evaluation {
    int64_t value;
    std::string output;
};

/// Runs a function of the module as it stands. `name` is where a fault is reported.
Evaluation evaluate(const qbecc::il::ModuleBuilder& builder, std::string_view name);

} // namespace slots
