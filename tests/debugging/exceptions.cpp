// Throws through frames.ssa, and checks that the values which the catcher keeps in registers come back.
extern "C" void descend();

namespace {

const volatile long long integers[] = {1, 2, 3, 4, 5, 6};
const volatile double reals[] = {1.5, 2.5, 3.5, 4.5, 5.5, 6.5};

} // namespace

extern "C" void bottom() { throw 42; }

int main() {
    long long a = integers[0], b = integers[1], c = integers[2], d = integers[3], e = integers[4], f = integers[5];
    double u = reals[0], v = reals[1], w = reals[2], x = reals[3], y = reals[4], z = reals[5];
    try {
        descend();
    } catch (int thrown) {
        bool kept_integers = a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6;
        bool kept_reals = u == 1.5 && v == 2.5 && w == 3.5 && x == 4.5 && y == 5.5 && z == 6.5;
        return thrown == 42 && kept_integers && kept_reals ? 0 : 2;
    }
    return 1;
}
