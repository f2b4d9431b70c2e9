#include <stdio.h>

struct interval {
    double from, to;
};

double integrate(double (*function)(double), struct interval interval, int steps);

static double slope_of_arctangent(double x) { return 1 / (1 + x * x); }

int main(void) {
    printf("pi is about %.5f\n", 4 * integrate(slope_of_arctangent, (struct interval){0, 1}, 1000));
    return 0;
}
