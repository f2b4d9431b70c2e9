// The code generator that the native targets share: its stages, in order.
#include "codegen/allocate/walker.hpp"
#include "codegen/emit/debug_info.hpp"
#include "codegen/emit/emitter.hpp"
#include "codegen/selector.hpp"
#include "codegen/stages.hpp"
#include "ir/printer.hpp"
#include "opt/pipeline.hpp"

namespace qbecc {
namespace {

class NativeFunctionGenerator final : public FunctionGenerator {
public:
    NativeFunctionGenerator(const NativeModule& native, Pool<Symbol, uint8_t>& is_written)
        : native_(native), is_written_(is_written), optimises_(native.options.level != Level::O0),
          selector_(native.machine.make_selector(native)), emitter_(native.machine.make_emitter(native)) {
        code_.kinds[raw(RegisterKind::Vector)] &= ~native.machine.half_saved;
    }

    void generate(Function& function, PassContext& context, Text& out) override {
        code_.clear();
        code_.symbol = function.symbol;
        code_.location = function.location;
        code_.inlined = &function.inlined;
        code_.calls_returning_twice = function.calls_returning_twice;
        Type result = function.signature.result.is_aggregate() ? Type::None : function.signature.result.type;

        lower(function, context);
        selector_->run(function, calls_, context, code_);
        finish_stage(context, "select", "I");
        allocate_registers(context);
        lay_out_frame(code_, function.slots, context.scratch);
        code_.blocks[MachineBlock{}].opens_frame = true;
        if (optimises_ && native_.machine.may_delay_prologue) delay_prologue(code_, native_.machine, context.scratch);
        lay_out_blocks(code_, optimises_, context.scratch);
        if (native_.options.level == Level::O2) thread_dispatch(code_);
        if (native_.machine.frames_one_run) gather_framed_blocks(code_);
        finish_stage(context, "layout", "");
        emitter_->run(code_, out, context.scratch);
        DebugInfo(native_, out).describe(code_, result, emitter_->runs());
        is_written_[code_.symbol] = true;
        finish_stage(context, "emit", "");
    }

private:
    void finish_stage(PassContext& context, std::string_view name, std::string_view letters) {
        context.scratch.reset();
        if (Text* dump = context.observer.finish_stage(name, letters)) print_machine_code(code_, native_, *dump);
    }

    void lower(Function& function, PassContext& context) {
        CallRules rules{native_.module, native_.machine.convention, native_.shapes};
        bool opened_aggregates = lower_calls(function, rules, calls_, context.scratch);
        context.scratch.reset();
        if (Text* dump = context.observer.finish_stage("abi", "A")) print_function(function, native_.module, *dump);
        if (optimises_ && opened_aggregates) clean_up(function, context);
        static constexpr Pass last_passes[] = {{"share-slots", share_slots, Pass::When::Always}};
        run_passes(last_passes, function, context);
        if (optimises_) prepare_for_selection(function, context);
        if (optimises_ && native_.machine.prepare != nullptr) native_.machine.prepare(function, context);
        legalise(function, native_, calls_, code_.frame);
        context.scratch.reset();
        if (Text* dump = context.observer.finish_stage("legalise", "")) print_function(function, native_.module, *dump);
    }

    RegisterFile usable_registers() {
        const Machine& machine = native_.machine;
        Frame& frame = code_.frame;
        for (const MachineInst& inst : code_.code) {
            frame.makes_calls |= inst.has(MachineInst::Calls);
            frame.moves_stack |= inst.has(MachineInst::MovesStack);
        }
        frame.has_frame_pointer =
            frame.moves_stack || machine.keeps_frame_pointer || native_.options.keep_frame_pointer;
        RegisterSet allocatable = machine.allocatable & ~(frame.has_frame_pointer ? set_of(machine.frame_pointer) : 0);
        return {machine.allocation_order, allocatable, machine.callee_saved, ~machine.callee_saved};
    }

    void allocate_registers(PassContext& context) {
        Arena& scratch = context.scratch;
        RegisterFile file = usable_registers();
        Liveness liveness = compute_liveness(code_, scratch);
        if (Text* dump = context.observer.finish_stage("liveness", "L"))
            print_liveness(code_, liveness, native_, *dump);

        // After a second return from `setjmp`, a value must be found in memory that nothing else has used.
        Webs webs = build_webs(code_, liveness, optimises_ && !code_.calls_returning_twice, scratch);
        Plan plan = make_plan(code_, liveness, webs, file, optimises_, scratch);
        finish_quietly(context, "plan");

        std::unique_ptr<MachineFunction> before =
            native_.options.verify ? std::make_unique<MachineFunction>(code_) : nullptr;
        Walker(code_, liveness, webs, plan, file, spare_code_, scratch).run();
        if (Text* dump = context.observer.finish_stage("spill", "S")) print_spills(code_, native_, *dump);
        finish_stage(context, "allocate", "R");
        if (before) check_allocation(*before, code_, scratch);
    }

    void finish_quietly(PassContext& context, std::string_view name) {
        if (Text* dump = context.observer.finish_stage(name, "")) print_machine_code(code_, native_, *dump);
    }

    const NativeModule& native_;
    Pool<Symbol, uint8_t>& is_written_;
    bool optimises_;
    std::unique_ptr<Selector> selector_;
    std::unique_ptr<Emitter> emitter_;
    LoweredCalls calls_;
    MachineFunction code_;
    std::vector<MachineInst> spare_code_;
};

class NativeModuleGenerator final : public ModuleGenerator {
public:
    NativeModuleGenerator(const Machine& machine, const Module& module, const Options& options, const DebugLines* lines)
        : assembly_(machine.format, module, options), native_{machine,   module, options,
                                                              assembly_, lines,  shapes_of(module)} {
        is_written_.assign(module.symbols.size(), false);
    }

    void begin(Text& out) override {
        out << native_.machine.directives;
        if (native_.lines != nullptr) assembly_.list_files(*native_.lines, out);
        DebugInfo(native_, out).begin();
    }
    void generate(const Data& datum, Text& out) override { assembly_.define(datum, out); }
    std::unique_ptr<FunctionGenerator> make_function_generator() override {
        return std::make_unique<NativeFunctionGenerator>(native_, is_written_);
    }
    void finish(Text& out) override {
        DebugInfo(native_, out).finish(is_written_);
        out << native_.machine.format.ending;
    }

private:
    Assembly assembly_;
    NativeModule native_;
    Pool<Symbol, uint8_t> is_written_; ///< each thread sets the bytes of its own functions
};

} // namespace

std::unique_ptr<ModuleGenerator> make_native_generator(const Machine& machine, const Module& module,
                                                       const Options& options, const DebugLines* lines) {
    return std::make_unique<NativeModuleGenerator>(machine, module, options, lines);
}

} // namespace qbecc
