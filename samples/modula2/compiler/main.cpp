#include "common/front_end.hpp"
#include "compiler.hpp"

int main(int argc, char** argv) {
    return sample::run_front_end({argv + 1, argv + argc}, "m2c FILE.mod > FILE.ssa",
                                 [](const sample::SourceFile& source) { return modula2::Compiler(source).compile(); });
}
