// The options: one row gives each its spelling, its line of help and its effect.
#include <algorithm>
#include <array>
#include <charconv>

#include "command_line/invocation.hpp"
#include "command_line/option_syntax.hpp"
#include "command_line/response_files.hpp"
#include "qbecc/compiler.hpp"
#include "system/process.hpp"

namespace qbecc::driver {
namespace {

/// One use of an option, and what it may change.
struct Use {
    Invocation& invocation;
    Options& options;
    std::string_view spelling{};
    std::string value{};
    std::optional<Language> language{}; ///< from the last `-x`
    std::optional<Linking> linking{};
    bool wants_mach_o = false;
    bool is_quiet = false;

    void stop_at(Stage stage) const { invocation.stage = std::min(invocation.stage, stage); }
    void pass_to_c() const { invocation.c_arguments.push_back(std::string(spelling) + value); }
    void pass_to_linker(std::string word) const {
        if (!word.empty()) invocation.inputs.push_back({std::move(word), Language::LinkerArgument});
    }

    void aim_at(Goal goal) const {
        auto runs = [](Goal goal) { return goal > Goal::Build && goal <= Goal::Launch; };
        if (runs(invocation.goal) && runs(goal) && invocation.goal != goal)
            fail("only one of '--exec', '--interpret', '--run' and '--launch' may be given");
        if (invocation.goal < Goal::Help) invocation.goal = goal;
    }

    unsigned number() const {
        unsigned result = 0;
        auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), result);
        if (error != std::errc() || end != value.data() + value.size())
            fail(quote(spelling) + " needs a number, not " + quote(value));
        return result;
    }

    template <class Meaning> Meaning choose(std::initializer_list<std::pair<std::string_view, Meaning>> choices) const {
        Words names;
        for (const auto& [name, meaning] : choices) {
            if (name == value) return meaning;
            if (!name.empty()) names.emplace_back(name);
        }
        fail(quote(spelling) + " does not take " + quote(value), "the choices are " + join(names, ", "));
    }
};

template <Stage stage> void stop_at(Use& use) { use.stop_at(stage); }
template <Goal goal> void aim_at(Use& use) { use.aim_at(goal); }
template <auto member, bool value = true> void set(Use& use) { use.invocation.*member = value; }
template <auto member, bool value = true> void enable(Use& use) { use.options.*member = value; }
template <auto member> void keep(Use& use) { use.invocation.*member = use.value; }
void pass_to_c(Use& use) { use.pass_to_c(); }
void ignore(Use&) {}

template <Linking linking> void link_as(Use& use) {
    use.linking = linking;
    use.pass_to_c();
}

template <auto member, bool value = true> void warn(Use& use) {
    use.options.*member = value;
    use.pass_to_c();
}

void set_language(Use& use) {
    use.language = use.choose<std::optional<Language>>({{"qbe", Language::Il},
                                                        {"cpp-output", Language::MarkedIl},
                                                        {"assembler", Language::Assembly},
                                                        {"c", Language::C},
                                                        {"none", std::nullopt}});
}

void set_level(Use& use) {
    using enum Level;
    use.options.level =
        use.choose<Level>({{"0", O0}, {"1", O1}, {"2", O2}, {"", O2}, {"3", O2}, {"s", O2}, {"z", O2}, {"g", O1}});
    use.pass_to_c();
}

void set_debugging(Use& use) {
    use.options.debug_lines =
        use.choose<bool>({{"", true}, {"0", false}, {"1", true}, {"2", true}, {"3", true}, {"gdb", true}});
    use.pass_to_c();
}

void set_threads(Use& use) {
    constexpr unsigned most_threads = 256;
    use.options.threads = std::min(use.number(), most_threads);
    if (use.options.threads == 0) fail("'-j' needs at least 1");
}

void add_prefix_map(Use& use) {
    if (use.value.find('=') == std::string::npos) fail(quote(use.spelling) + " needs OLD=NEW, not " + quote(use.value));
    use.invocation.prefix_maps.push_back(use.value);
    use.pass_to_c();
}

void add_linker_arguments(Use& use) {
    for (std::string& word : split(use.value, ',')) use.pass_to_linker(std::move(word));
}

void add_assembler_arguments(Use& use) {
    for (std::string& word : split(use.value, ','))
        if (!word.empty()) use.invocation.assembler_arguments.push_back(std::move(word));
}

void set_runtime(Use& use) {
    use.invocation.runtime =
        use.choose<Runtime>({{"libc", Runtime::Libc}, {"tiny", Runtime::Tiny}, {"none", Runtime::None}});
}

void set_target(Use& use) {
    if (use.value == "?")
        use.aim_at(Goal::PrintTargetName);
    else
        use.options.target = use.value;
}

void set_function(Use& use) {
    use.aim_at(Goal::RunFunction);
    use.invocation.function = use.value;
}

void set_dumps(Use& use) {
    // `qbe` ignores letters that it does not know.
    if (!use.invocation.is_qbe && use.value.find_first_not_of("PMNCFAILSR") != std::string::npos)
        fail("'-d' does not take " + quote(use.value), "the letters are PMNCFAILSR");
    use.stop_at(Stage::Dump);
    use.options.dump_stages += use.value;
}

void set_colour(Use& use) {
    use.invocation.colour =
        use.choose<std::optional<bool>>({{"always", true}, {"never", false}, {"auto", std::nullopt}});
}

void set_format(Use& use) { use.invocation.reports_json = use.choose<bool>({{"text", false}, {"json", true}}); }

struct Option {
    std::string_view spelling;
    Form form = Form::Flag;
    void (*apply)(Use&) = nullptr; ///< null for a heading
    std::string_view value_name{};
    std::string_view help{}; ///< empty for a spelling that only other compilers' users and build tools need
};

constexpr Option heading(std::string_view title) { return {.spelling = "", .help = title}; }

using enum Form;

// clang-format off
constexpr Option option_table[] = {
    heading("Stages"),
    {"-fsyntax-only", Flag, stop_at<Stage::Check>, "", "only check the IL"},
    {"--emit-il", Flag, stop_at<Stage::Il>, "", "write IL: pretty-printed at -O0, else optimised"},
    {"-S", Flag, stop_at<Stage::Assembly>, "", "write assembly"},
    {"-c", Flag, stop_at<Stage::Object>, "", "write an object file for each input"},
    {"-E", Flag, stop_at<Stage::Mark>, "", "write the IL unchanged, marked with its name, for distcc"},
    {"-o", Valued, keep<&Invocation::output>, " FILE", "the output; - is standard output"},
    {"-x", Valued, set_language, " LANGUAGE", "of the inputs that follow: qbe, assembler, c, cpp-output, none"},

    heading("Code"),
    {"-O", Joined, set_level, "LEVEL", "0, 1 or 2 (the default)"},
    {"-g", Joined, set_debugging, "", "line information for debuggers"},
    {"-fPIC", Flag, link_as<Linking::SharedLibrary>, "", "code that may go into a shared library"},
    {"-fPIE", Flag, link_as<Linking::Executable>, "", "code for any kind of program (the default)"},
    {"-fno-pie", Flag, link_as<Linking::FixedExecutable>, "", "code for a program at a fixed address"},
    {"-fpic", Flag, link_as<Linking::SharedLibrary>},
    {"-fpie", Flag, link_as<Linking::Executable>},
    {"-fno-pic", Flag, link_as<Linking::FixedExecutable>},
    {"-fno-PIC", Flag, link_as<Linking::FixedExecutable>},
    {"-fno-PIE", Flag, link_as<Linking::FixedExecutable>},
    {"-fno-omit-frame-pointer", Flag, enable<&Options::keep_frame_pointer>, "", "keep a frame pointer"},
    {"-fomit-frame-pointer", Flag, enable<&Options::keep_frame_pointer, false>},
    {"-ffile-prefix-map=", Joined, add_prefix_map, "OLD=NEW", "rename directories in line information"},
    {"-fdebug-prefix-map=", Joined, add_prefix_map},
    {"-j", Valued, set_threads, " N", "use at most N threads (default: all processors)"},
    {"-Wa,", Joined, add_assembler_arguments, "ARGS", "arguments for the assembler"},
    {"-D", Valued, pass_to_c, " MACRO", "for C inputs, as are -U, -I, -std= and C's warnings"},
    {"-U", Valued, pass_to_c},
    {"-I", Valued, pass_to_c},
    {"-std=", Joined, pass_to_c},
    {"-pipe", Flag, ignore},

    heading("Linking"),
    {"-l", Valued, [](Use& use) { use.invocation.inputs.push_back({use.value, Language::Library}); }, "NAME", "link a library"},
    {"-L", Valued, [](Use& use) { use.invocation.library_directories.push_back(use.value); }, " DIR", "look for libraries there"},
    {"-Wl,", Joined, add_linker_arguments, "ARGS", "arguments for the linker, split at commas"},
    {"-Xlinker", Separate, [](Use& use) { use.pass_to_linker(use.value); }, " ARG", "one argument for the linker"},
    {"-static", Flag, set<&Invocation::is_static>, "", "use no shared library"},
    {"-shared", Flag, set<&Invocation::is_shared>, "", "make a shared library"},
    {"-pie", Flag, set<&Invocation::is_pie>, "", "make a position-independent program (the default)"},
    {"-no-pie", Flag, set<&Invocation::is_pie, false>, "", "make a program at a fixed address"},
    {"-pthread", Flag, set<&Invocation::uses_threads>, "", "link the thread library"},
    {"-rdynamic", Flag, [](Use& use) { use.pass_to_linker("--export-dynamic"); }, "", "export the program's symbols to shared libraries"},
    {"-s", Flag, [](Use& use) { use.pass_to_linker("-s"); }, "", "strip the output"},
    {"--runtime", Valued, set_runtime, "=NAME", "libc (the default where there is one), tiny or none"},
    {"-nostdlib", Flag, [](Use& use) { use.invocation.runtime = Runtime::None; }, "", "the same as --runtime=none"},
    {"-fuse-ld=", Joined, keep<&Invocation::linker>, "LINKER", "lld (the default), bfd, gold, mold or a path"},

    heading("Target"),
    {"--target", Valued, set_target, "=TRIPLE", "the machine and system to build for"},
    {"-target", Separate, set_target},
    {"-t", Valued, set_target, " NAME", "the same, by a short name such as rv64"},
    {"-G", Valued, [](Use& use) { use.wants_mach_o = use.choose<bool>({{"e", false}, {"m", true}}); }},
    {"--toolchain", Valued, keep<&Invocation::toolchain_file>, "=FILE", "take tools and paths from this TOML file"},
    {"--sysroot", Valued, keep<&Invocation::sysroot>, "=DIR", "where the target's C library is"},
    {"--list-targets", Flag, aim_at<Goal::ListTargets>, "", "show each target's tools, and what is missing"},
    {"--print-toolchain", Flag, aim_at<Goal::PrintToolchain>, "", "print one target's facts, for build systems"},
    {"-dumpmachine", Flag, aim_at<Goal::PrintTriple>, "", "print the target's triple"},

    heading("Running"),
    {"--exec", Flag, aim_at<Goal::BuildAndRun>, " [-- ARGS]", "build and run, under an emulator if need be"},
    {"--interpret", Flag, aim_at<Goal::Interpret>, " [-- ARGS]", "run $main in the checking interpreter"},
    {"--run", Valued, set_function, " FUNC[,ARG...]", "interpret one function and print its result"},
    {"--launch", Flag, aim_at<Goal::Launch>, " -- PROGRAM [ARGS]", "run a program that was built for the target"},

    heading("Diagnostics"),
    {"-Wall", Flag, warn<&Options::warnings>, "", "warn of doubtful IL"},
    {"-Wextra", Flag, warn<&Options::warnings>},
    {"-Werror", Flag, warn<&Options::warnings_are_errors>, "", "treat warnings as errors"},
    {"-Wno-error", Flag, warn<&Options::warnings_are_errors, false>},
    {"-W", Joined, pass_to_c},
    {"-pedantic", Flag, pass_to_c},
    {"-w", Flag, [](Use& use) { use.is_quiet = true; use.pass_to_c(); }, "", "give no warnings"},
    {"-ferror-limit=", Joined, [](Use& use) { use.options.error_limit = use.number(); }, "N", "stop after N errors (default 20; 0 for no limit)"},
    {"-fdiagnostics-color=", Joined, set_colour, "WHEN", "auto, always or never"},
    {"-fdiagnostics-color", Flag, set<&Invocation::colour>},
    {"-fno-diagnostics-color", Flag, set<&Invocation::colour, false>},
    {"-fdiagnostics-format=", Joined, set_format, "FORMAT", "text or json"},

    heading("Looking inside"),
    {"-v", Flag, set<&Invocation::is_verbose>, "", "print each step"},
    {"-###", Flag, set<&Invocation::is_dry_run>, "", "print each step, and run none"},
    {"-d", Valued, set_dumps, " LETTERS", "print stages, out of PMNCFAILSR, and write no code"},
    {"--print-after", Valued, [](Use& use) { use.options.print_after = use.value; }, "=PASS", "print the IL after a pass, or after all"},
    {"--time-passes", Flag, enable<&Options::time_passes>, "", "print the time that each pass took"},
    {"--verify", Flag, enable<&Options::verify>, "", "run every checker after every pass"},
    {"--driver-mode", Valued, [](Use& use) { use.choose<bool>({{"cc", false}, {"qbe", true}}); }, "=qbe", "take qbe's command line"},
    {"--help", Flag, aim_at<Goal::Help>, "", "print this"},
    {"-h", Flag, aim_at<Goal::Help>},
    {"--version", Flag, aim_at<Goal::Version>, "", "print the version"},
};
// clang-format on

constexpr auto option_syntax = [] {
    std::array<OptionSyntax, std::size(option_table)> syntax{};
    for (size_t index = 0; index < syntax.size(); ++index)
        syntax[index] = {option_table[index].spelling, option_table[index].form};
    return syntax;
}();

Language language_of(std::string_view path) {
    std::string_view extension = extension_of(path);
    if (path == "-" || extension == ".ssa" || extension == ".qbe") return Language::Il;
    if (extension == ".i") return Language::MarkedIl;
    if (extension == ".s") return Language::Assembly;
    if (extension == ".c" || extension == ".S") return Language::C;
    return Language::LinkerFile;
}

void add_input(Use& use, std::string path) {
    if (path.empty()) fail("an input's name is empty");
    Language language = use.language.value_or(language_of(path));
    use.invocation.inputs.push_back({std::move(path), language});
}

bool asks_for_qbe(const Words& words) {
    bool is_qbe = stem_of(words[0]) == "qbe";
    for (size_t index = 1; index < words.size() && words[index] != "--"; ++index) {
        if (words[index].starts_with("--driver-mode=")) is_qbe = words[index].ends_with("=qbe");
        if (words[index - 1] == "--driver-mode") is_qbe = words[index] == "qbe";
    }
    return is_qbe;
}

/// `-G m` names the Apple target for the same processor.
std::string apple_twin(const std::string& target) {
    std::string_view triple = resolve_target(target).triple;
    if (triple.starts_with("x86_64")) return "amd64_apple";
    if (triple.starts_with("aarch64") || triple.starts_with("arm64")) return "arm64_apple";
    if (!triple.empty()) fail("'-G m' needs an amd64 or arm64 target");
    return target;
}

/// Settles what depends on several options.
void conclude(Use& use, Words after_dashes) {
    Invocation& invocation = use.invocation;
    if (invocation.goal == Goal::Build)
        for (std::string& path : after_dashes) add_input(use, std::move(path));
    else
        invocation.program_arguments = std::move(after_dashes);

    if (invocation.is_qbe) {
        if (invocation.inputs.empty()) add_input(use, "-");
        if (invocation.output.empty()) invocation.output = "-";
    }
    if (invocation.goal == Goal::Build && invocation.is_verbose && invocation.inputs.empty())
        invocation.goal = Goal::Version;
    if (use.wants_mach_o) use.options.target = apple_twin(use.options.target);
    if (use.is_quiet) use.options.warnings = false;

    if (invocation.is_shared)
        use.options.linking = Linking::SharedLibrary;
    else
        use.options.linking =
            use.linking.value_or(invocation.is_pie == false ? Linking::FixedExecutable : Linking::Executable);
}

constexpr std::string_view qbe_help = R"(usage: qbe [OPTIONS] [FILE...]

This is qbecc, taking qbe's command line. It reads IL from the files, or from
standard input, and writes one assembly file.

  -o FILE      write there, not to standard output
  -t TARGET    the target; -t ? prints the current one
  -G e|m       ELF or Mach-O output
  -d LETTERS   print stages, out of PMNCFAILSR, and write no code
  -h           print this

It also takes qbecc's options for code and diagnostics, such as -O0, -g and -fPIC.
Targets:)";

constexpr std::string_view cc_help = R"(usage: qbecc [OPTIONS] FILE...

Compiles QBE's intermediate language, and links it. Inputs are IL (.ssa, .qbe,
or - for standard input), assembly (.s), C (.c), objects and libraries.
@FILE reads more arguments from FILE.
)";

} // namespace

void parse_command_line(const Words& words, Invocation& invocation) {
    Use use{invocation, invocation.options};
    use.options.threads = count_processors();
    Words rest(words.begin() + 1, words.end());
    invocation.is_qbe = asks_for_qbe(words);
    if (invocation.is_qbe) {
        use.stop_at(Stage::Assembly);
        use.language = Language::Il;
        use.linking = Linking::Unknown;
        use.options.keep_dbgloc = true;
    } else {
        rest = expand_response_files(rest, invocation.response_files);
    }

    Arguments arguments = scan_arguments(option_syntax, rest);
    for (Argument& argument : arguments.in_order) {
        if (argument.option == Argument::operand) {
            add_input(use, std::move(argument.value));
            continue;
        }
        const Option& option = option_table[argument.option];
        if (option.form == Valued && argument.value.empty()) fail(quote(option.spelling) + " needs a value");
        use.spelling = option.spelling;
        use.value = std::move(argument.value);
        option.apply(use);
    }
    conclude(use, std::move(arguments.after_dashes));
}

std::string help_text(bool is_qbe) {
    if (is_qbe) {
        std::string text(qbe_help);
        for (TargetName target : list_targets()) text.append(" ").append(target.name);
        return text + "\n";
    }
    constexpr size_t help_column = 32;
    std::string text(cc_help);
    for (const Option& option : option_table) {
        if (!option.apply) {
            text.append("\n").append(option.help).append(":\n");
        } else if (!option.help.empty()) {
            std::string usage = std::string("  ").append(option.spelling).append(option.value_name);
            usage.resize(std::max(help_column, usage.size() + 1), ' ');
            text.append(usage).append(option.help).append("\n");
        }
    }
    return text;
}

} // namespace qbecc::driver
