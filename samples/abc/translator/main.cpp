#include "common/front_end.hpp"
#include "program.hpp"

extern const char machine_il[];

int main(int argc, char** argv) {
    return sample::run_front_end({argv + 1, argv + argc}, "abc2il FILE.abc > FILE.ssa",
                                 [](const sample::SourceFile& source) {
                                     abc::Program program = abc::read(source.text());
                                     abc::measure_stacks(program);
                                     return machine_il + abc::translate(program);
                                 });
}
