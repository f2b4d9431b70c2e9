// What Windows changes in the assembly: frames and their unwind data, stack probes, imports and thread-local data.
//
// The frame, from the top: the return address, the frame pointer if there is one, saved integer registers, padding,
// saved vector registers, locals. Nothing lives below the stack pointer.
//
// Unwind data describes one prologue and the code after it, and an epilogue is known by its instructions. Code that has
// no such data is taken to have no frame, which is just right for the blocks before a delayed prologue.
#include <algorithm>

#include "support/bits.hpp"
#include "target/amd64/emitter.hpp"

namespace qbecc::amd64 {
namespace {

/// The stack grows when its lowest page is touched, so no access may be further than this below the last.
constexpr int64_t page_size = 4096;
constexpr int64_t most_unrolled_probes = 4;
constexpr int64_t vector_size = 16;

class WindowsEmitter final : public Amd64Emitter {
public:
    explicit WindowsEmitter(const NativeModule& native) : Amd64Emitter(native) { vector_scratch_ = xmm(5); }

private:
    void begin_function() override {
        const Frame& layout = frame();
        pushed_ = layout.saved & integer_registers;
        pushed_size_ = 8 * (1 + int64_t{layout.has_frame_pointer} + std::popcount(pushed_));
        int64_t vectors_size = vector_size * std::popcount(saved_vectors());
        saves_size_ = align_up(pushed_size_, 16) + vectors_size;
        if (vectors_size != 0)
            frame_size_ = align_up(saves_size_ + layout.locals_size, 16);
        else if (layout.makes_calls || layout.moves_stack || layout.locals_size != 0)
            frame_size_ = align_up(pushed_size_ + layout.locals_size, 16);
        else
            frame_size_ = pushed_size_;
        are_flags_awaited_ = is_described_ = false;
        imports_.clear();
    }

    RegisterSet saved_vectors() const { return frame().saved & float_registers; }

    /// Calls `visit(name, depth)`, where the depth is counted down from the first stack argument.
    template <class Visit> void for_each_saved_vector(Visit visit) const {
        int64_t depth = align_up(pushed_size_, 16);
        for (Register physical : Members{saved_vectors()}) visit(register_name(physical), depth += vector_size);
    }

    // The first stack argument's home is free until the frame is open, and no register need be.
    void probe_frame() {
        int64_t pages = frame_size_ / page_size;
        if (pages <= most_unrolled_probes) {
            for (int64_t page = 1; page <= pages; ++page) text() << "\ttestb %al," << -page * page_size << "(%rsp)\n";
            return;
        }
        text() << "\tmovq %rax,8(%rsp)\n\txorl %eax,%eax\n1:\n\tsubq $" << page_size << ",%rax\n";
        text() << "\ttestb %al,(%rsp,%rax)\n\tcmpq $" << -pages * page_size << ",%rax\n\tjne 1b\n\tmovq 8(%rsp),%rax\n";
    }

    void push(Register physical) {
        text() << "\tpushq " << register_name(physical) << "\n.seh_pushreg " << register_name(physical) << '\n';
    }

    // Unwind data can put the frame pointer at most 240 bytes above the stack pointer, and needs it only if that moves.
    // So the locals of such a function are taken after the prologue, as if by its first dynamic allocation.
    void open_frame() override {
        if (frame_size_ == 8) return;
        is_described_ = true;
        text() << ".seh_proc " << native_.assembly.name_of(function().symbol) << '\n';
        probe_frame();
        bool moves_stack = frame().moves_stack;
        if (frame().has_frame_pointer) push(rbp);
        if (frame().has_frame_pointer && !moves_stack) text() << "\tmovq %rsp,%rbp\n";
        for (Register physical : Members{pushed_}) push(physical);
        int64_t described_size = moves_stack ? saves_size_ : frame_size_;
        if (int64_t size = described_size - pushed_size_; size != 0)
            text() << "\tsubq $" << size << ",%rsp\n.seh_stackalloc " << size << '\n';
        if (moves_stack)
            text() << "\tleaq " << saves_size_ - 16 << "(%rsp),%rbp\n.seh_setframe %rbp," << saves_size_ - 16 << '\n';
        for_each_saved_vector([&](std::string_view name, int64_t depth) {
            text() << "\tmovaps " << name << ',' << described_size - depth << "(%rsp)\n";
            text() << ".seh_savexmm " << name << ',' << described_size - depth << '\n';
        });
        text() << ".seh_endprologue\n";
        if (described_size != frame_size_) text() << "\tsubq $" << frame_size_ - described_size << ",%rsp\n";
        note_label();
    }

    void close_frame() override {
        for_each_saved_vector([&](std::string_view name, int64_t depth) {
            text() << "\tmovaps ";
            frame_place({FrameObject::Area::Incoming}, -depth);
            text() << ")," << name << '\n';
        });
        if (frame().moves_stack)
            text() << "\tleaq " << 16 - pushed_size_ << "(%rbp),%rsp\n";
        else if (frame_size_ != pushed_size_)
            text() << "\taddq $" << frame_size_ - pushed_size_ << ",%rsp\n";
        for (RegisterSet left = pushed_; left != 0; left -= std::bit_floor(left))
            text() << "\tpopq " << register_name(integer_register(std::bit_width(left) - 1)) << '\n';
        if (frame().has_frame_pointer) text() << "\tpopq %rbp\n";
    }

    void begin_unwinding() override {}

    void end_unwinding() override {
        if (is_described_) text() << ".seh_endproc\n";
        define_aliases();
        define_address_cells();
    }

    void write_call(const MachineInst& inst) override {
        if (lacks_frame_argument(inst)) text() << "\txorl %edx,%edx\n";
        if (inst.opcode == Common::Call || inst.address) return Amd64Emitter::write_call(inst);
        // The prefix tells an unwinder that this ends an epilogue.
        text() << "\trex64 jmp *" << register_name(native_.machine.call_target) << '\n';
    }

    /// The C library's `setjmp` has a second parameter that its header fills in: a frame to unwind to, or zero.
    bool lacks_frame_argument(const MachineInst& call) const {
        if (!function().calls_returning_twice || !call.address) return false;
        std::string_view name = native_.module.symbols[call.address.symbol()].name;
        return (name == "setjmp" || name == "_setjmp") && function().fixed_inputs(call).size() == 1;
    }

    // The change to the stack pointer waits on the stack, while the result's register steps through the new pages.
    void write_allocate(const MachineInst& inst) override {
        std::string_view result = register_name(inst.result);
        text() << "\tleaq 15(" << register_name(inst.inputs[0]) << ")," << result << "\n\tandq $-16," << result;
        text() << "\n\tnegq " << result << "\n\tpushq " << result << "\n\tmovq $0," << result;
        text() << "\n1:\n\ttestb %al,(%rsp," << result << ")\n\tsubq $" << page_size << ',' << result;
        text() << "\n\tcmpq (%rsp)," << result << "\n\tjge 1b\n\tpopq " << result << "\n\taddq " << result << ",%rsp\n";
        text() << "\tleaq " << frame().outgoing_size << "(%rsp)," << result << '\n';
    }

    // The thread's block points to an array of its thread-local data, in which each module has a place.
    void write_thread_address(const MachineInst& inst) override {
        std::string_view result = register_name(inst.result);
        text() << "\tmovl _tls_index(%rip)";
        finish(inst.result, 4);
        text() << "\tshlq $3," << result << "\n\taddq %gs:88," << result << "\n\tmovq (" << result << ")," << result;
        text() << "\n\tleaq ";
        write_modified(inst.address.symbol(), "@SECREL32(");
        text() << result << ")," << result << '\n';
    }

    // A symbol from elsewhere may be in a DLL, too far away for an instruction. Each file therefore has a cell with its
    // address, which the linker or the start-up code fills in. The first function that needs a cell defines it.

    void write_cell_name(Symbol symbol) { text() << native_.assembly.label_prefix() << 'p' << raw(symbol); }

    void write_address_cell(const Address& address) override {
        write_cell_name(imports_.emplace_back(address.symbol()));
    }

    void define_address_cells() {
        std::ranges::sort(imports_);
        imports_.erase(std::unique(imports_.begin(), imports_.end()), imports_.end());
        for (Symbol symbol : imports_) {
            text() << ".ifndef ";
            write_cell_name(symbol);
            text() << '\n' << native_.machine.format.literals << ".balign 8\n";
            write_cell_name(symbol);
            text() << ":\n.quad " << native_.assembly.name_of(symbol) << "\n.endif\n";
        }
    }

    // These two count down from the first stack argument, like `frame_size_`.
    int64_t pushed_size_ = 0;
    int64_t saves_size_ = 0;
    bool is_described_ = false;
    std::vector<Symbol> imports_;
};

} // namespace

std::unique_ptr<Emitter> make_windows_emitter(const NativeModule& native) {
    return std::make_unique<WindowsEmitter>(native);
}

} // namespace qbecc::amd64
