// Running IL without compiling it, with every access checked. Nothing here prints, exits or throws, whatever the
// program does, and separate runs may use separate threads.
#pragma once

#include <optional>
#include <variant>

#include "qbecc/compiler.hpp"

namespace qbecc {

/// An IL value of type `w`, `l`, `s` or `d`.
using Scalar = std::variant<int32_t, int64_t, float, double>;

/// A call of a function that neither the program nor the tiny runtime defines.
class ExternalCall {
public:
    virtual ~ExternalCall() = default;
    virtual std::string_view name() const = 0;
    /// An aggregate is its address. If the result is one, the address to write it to comes last.
    virtual std::span<const Scalar> arguments() const = 0;
    /// Converted to the type that the call expects.
    virtual void set_result(Scalar result) = 0;

    // The program's memory. After a bad access, which gives nothing or false, the run stops with a fault at the call.

    virtual std::optional<std::string> read(uint64_t address, uint64_t size) = 0;
    virtual std::optional<std::string> read_string(uint64_t address) = 0;
    virtual bool write(uint64_t address, std::string_view bytes) = 0;
};

struct RunOptions {
    Sink output{}; ///< standard output; if there is no sink, it is kept in `RunResult::output`
    Sink errors{}; ///< standard error, likewise
    /// Fills a buffer from standard input and returns the count, zero at the end. If unset, `input_text` is read.
    std::function<size_t(std::span<char>)> input{};
    std::string input_text{};
    bool output_is_terminal = false; ///< flush standard output at each newline
    std::vector<std::string> environment{};

    uint64_t step_limit = UINT64_MAX;          ///< a step is about one instruction
    uint64_t memory_limit = uint64_t{1} << 31; ///< bytes of data and heap; past it, `malloc` returns null
    uint64_t stack_limit = uint64_t{1} << 28;  ///< bytes of slots, temporaries and their bookkeeping

    /// Returns whether it knows the function. If it does not, the run stops with `Fault::Kind::UnknownSymbol`.
    std::function<bool(ExternalCall&)> external{};
};

/// Why a program was stopped.
struct Fault {
    enum class Kind {
        OutOfBounds,
        InvalidAddress, ///< null, or another address that never belonged to an object
        UseAfterFree,
        UseAfterReturn,
        WriteToConstant,
        BadFree,
        DivisionByZero,
        DivisionOverflow,
        Halt,
        Abort,
        NotAFunction,
        UnknownSymbol,
        MissingArgument, ///< `vaarg` went past the last one
        StackOverflow,
        StepLimit,
        MemoryLimit,
    };
    struct Frame {
        std::string function;
        Place place;
        bool is_built_in = false;
    };
    Kind kind = Kind::Halt;
    Place place{};                  ///< in the program: for a fault inside a built-in function, the call
    std::string message{};          ///< what happened
    std::string object{};           ///< such as "slot %x of $f (8 bytes)"; empty if none is concerned
    std::vector<Note> notes{};      ///< where the object was made, and where it was freed
    std::vector<Frame> backtrace{}; ///< innermost first
    uint64_t omitted_frames = 0;    ///< how many outer frames the backtrace leaves out
};

/// `FILE:LINE:COLUMN: error: MESSAGE`, the notes and the backtrace.
std::string format_text(const Fault& fault, bool colour = false);

struct RunResult {
    enum class Outcome {
        Rejected, ///< nothing ran: see `diagnostics`
        Returned,
        Exited, ///< `exit` was called, or `run_program`'s `main` returned
        Faulted,
    };
    Outcome outcome = Outcome::Rejected;
    std::vector<Diagnostic> diagnostics{};
    std::optional<Scalar> value{}; ///< what the function returned, if it has a scalar result
    int status = 1;                ///< for a process: the program's own, 1 if rejected, 70 after a fault
    std::optional<Fault> fault{};
    std::string output{};
    std::string errors{};
    uint64_t steps = 0;
};

/// Runs `main`. `arguments` is all of `argv`, the program's name included.
RunResult run_program(std::span<const Source> sources, std::span<const std::string> arguments,
                      const RunOptions& options = {});

/// Calls one function, exported or not. Arguments are converted to the types of its parameters as C would, except
/// that a float for an integer parameter, like a wrong count, is rejected.
RunResult run_function(std::span<const Source> sources, std::string_view name, std::span<const Scalar> arguments,
                       const RunOptions& options = {});

/// Reads `7`, `-1`, `1.5`, `s_1.5` or `d_1.5`.
std::optional<Scalar> parse_scalar(std::string_view text);

/// The shortest text that reads back as the same number.
std::string format_scalar(Scalar value);

} // namespace qbecc
