// What a native target tells the shared code generator. `native.cpp` lists the stages that read it.
#pragma once

#include "codegen/generator.hpp"
#include "codegen/lower/convention.hpp"

namespace qbecc {

class Assembly;
class Emitter;
class Selector;
struct Machine;
struct ObjectFormat;

/// What the stages know of the module that they work on.
struct NativeModule {
    const Machine& machine;
    const Module& module;
    const Options& options;
    const Assembly& assembly;
    const DebugLines* lines;
    AggregateShapes shapes;
};

struct Machine {
    const ObjectFormat& format;
    const Convention& convention;

    /// Every register that may be allocated, the most preferred first. The frame pointer may be among them.
    std::span<const Register> allocation_order;
    RegisterSet callee_saved;
    RegisterSet half_saved = 0; ///< those of which a callee keeps only 64 bits, so that they never hold a vector
    Register frame_pointer;
    Register call_target; ///< holds the callee of an indirect call; caller-saved, and never an argument

    /// The selector gets `Blit`s of a multiple of this size, up to a few times it. Zero if it wants none.
    uint32_t block_move_size = 0;
    bool has_unsigned_conversions = true; ///< between floats and integers
    bool may_delay_prologue = true;
    /// The unwind data can only describe one prologue, with all the code that has the frame straight after it.
    bool frames_one_run = false;
    bool keeps_frame_pointer = false;

    std::string_view directives{}; ///< at the top of each file
    std::string_view function_alignment;
    bool aligns_loops = false;                       ///< so that they span as few 64-byte lines as they can
    std::string_view (*opcode_name)(uint8_t opcode); ///< for dumps
    std::string_view (*register_name)(Register);

    /// When optimising, the machine's own rewriting of the IR, just before it is legalised.
    void (*prepare)(Function&, PassContext&) = nullptr;
    std::unique_ptr<Selector> (*make_selector)(const NativeModule&);
    std::unique_ptr<Emitter> (*make_emitter)(const NativeModule&);

    RegisterSet allocatable = set_of_all(allocation_order);
};

std::unique_ptr<ModuleGenerator> make_native_generator(const Machine&, const Module&, const Options&,
                                                       const DebugLines*);

/// For `Target::make_generator`.
template <const Machine& Described>
std::unique_ptr<ModuleGenerator> native_generator(const Module& module, const Options& options,
                                                  const DebugLines* lines) {
    return make_native_generator(Described, module, options, lines);
}

} // namespace qbecc
