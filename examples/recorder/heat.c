/* A program that profiles itself: heat spreads along a rod.
 *
 *     cc heat.c $(pkg-config --cflags --libs tracelode-record) -o heat
 *     ./heat && tracelode tree heat.hatchet */
#include <stdio.h>
#include <tracelode/record.h>

enum { CELLS = 100000, STEPS = 50 };

static double rod[2][CELLS];

static void diffuse(const double *before, double *after) {
    TL_SCOPE("diffuse");
    for (int i = 1; i < CELLS - 1; i++)
        after[i] = before[i] + 0.25 * (before[i - 1] - 2 * before[i] + before[i + 1]);
    tl_metric work[] = {tl_metric_real("flops", TL_INCLUSIVE, 5.0 * CELLS),
                        tl_metric_int("bytes", TL_INCLUSIVE, sizeof rod)};
    tl_metrics_add(work, 2, NULL);
}

static double hottest(const double *cells) {
    TL_SCOPE("measure");
    double most = 0;
    for (int i = 0; i < CELLS; i++)
        most = cells[i] > most ? cells[i] : most;
    return most;
}

int main(void) {
    tl_error error;
    tl_session_options options = TL_SIZED(tl_session_options);
    options.name = "heat";
    int session = tl_session_start(&options, &error);
    if (session == TL_NO_SESSION) {
        fprintf(stderr, "heat: %s\n", error.message);
        return 1;
    }

    rod[0][CELLS / 2] = 1000;
    for (int step = 0; step < STEPS; step++) {
        TL_SCOPE("step");
        diffuse(rod[step % 2], rod[1 - step % 2]);
        if (step % 10 == 9)
            printf("step %d: %.1f degrees\n", step + 1, hottest(rod[1 - step % 2]));
    }

    if (!tl_session_finalize(session, NULL, &error))
        fprintf(stderr, "heat: %s\n", error.message);
    return 0;
}
