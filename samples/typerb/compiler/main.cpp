#include "common/front_end.hpp"
#include "stages.hpp"

int main(int argc, char** argv) {
    return sample::run_front_end({argv + 1, argv + argc}, "trbc FILE.trb > FILE.ssa",
                                 [](const sample::SourceFile& source) {
                                     typerb::Program program = typerb::parse(typerb::lex(source.text()));
                                     typerb::check(program);
                                     return typerb::emit(program, source);
                                 });
}
