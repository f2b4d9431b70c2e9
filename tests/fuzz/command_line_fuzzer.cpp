// A libFuzzer target: any bytes as a response file, and the words in it as the command line of `qbecc` and of `qbe`, as
// far as a plan. Nothing of the plan is run, and no word may name a file outside a temporary folder.
#include <algorithm>
#include <unistd.h>

#include "command_line/response_files.hpp"
#include "plan.hpp"
#include "require.hpp"
#include "support/sandbox.hpp"

namespace {

using namespace qbecc;
using namespace qbecc::driver;

struct Folder : test::Sandbox {
    Folder() {
        for (const char* name : {"a.ssa", "b.qbe", "c.c", "d.s", "e.o", "libf.a", "g.so.1"}) write(name, "");
        for (const char* tool : {"as", "ld", "cc", "llvm-mc-19", "ld.lld-19"}) write(tool, "#!/bin/sh\n", true);
        write("more", "-O0 a.ssa\n");
        write("own.toml", "inherit = 'riscv64-linux-gnu'\n");
        require(setenv("PATH", root().c_str(), 1) == 0 && std::freopen("/dev/null", "r", stdin) != nullptr,
                "set-up works");
    }
};

bool leaves_folder(const std::string& word) { return word.find('/') != word.npos || word.find("..") != word.npos; }

void make_and_print_plan(const Words& words) {
    try {
        Invocation invocation;
        parse_command_line(words, invocation);
        if (invocation.goal == Goal::Build || invocation.goal == Goal::BuildAndRun) to_text(make_plan(invocation));
    } catch (const Failure& failure) {
        require_a_message(failure.diagnostic);
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    static const Folder folder;
    require(chdir(folder.root().c_str()) == 0, "set-up works");
    std::string text(bytes, bytes + size);
    Words words;
    try {
        words = split_response_text(text, "words");
    } catch (const Failure& failure) {
        require(failure.diagnostic.place.line != 0, "an error in a response file has a place");
        return 0;
    }
    require(split_response_text(to_response_text(words), "again") == words, "words survive a response file");
    if (std::ranges::any_of(words, leaves_folder)) return 0;

    folder.write("words", text);
    make_and_print_plan({"qbecc", "@words"});
    words.insert(words.begin(), "qbe");
    if (text.find('\0') == text.npos) make_and_print_plan(words);
    return 0;
}
