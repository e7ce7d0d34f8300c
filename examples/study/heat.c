/* Heat spreading through a plate, split by rows between MPI ranks. It ends with a timer table in the layout
 * of FMS, as MOM and other ocean models do.
 *
 *     mpicc -O2 heat.c -o heat && mpirun -n 2 ./heat SIZE STEPS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { TOTAL, SETUP, HALO, STENCIL, CLOCK_COUNT };

static struct {
    const char *name;
    int grain; /* FMS's level of detail */
    int hits;
    double seconds;
} clocks[CLOCK_COUNT] = {
    [TOTAL] = {.name = "Total runtime", .grain = 0},
    [SETUP] = {.name = "Initialization", .grain = 1},
    [HALO] = {.name = "Halo exchange", .grain = 31},
    [STENCIL] = {.name = "Stencil", .grain = 31},
};

static int rank, ranks;

static void stop_clock(int clock, double started) {
    clocks[clock].hits++;
    clocks[clock].seconds += MPI_Wtime() - started;
}

/* Newton's method, so that the example needs no -lm. */
static double square_root(double number) {
    double root = 1;
    for (int i = 0; i < 60; i++)
        root = (root + number / root) / 2;
    return root;
}

static double combine(double own, MPI_Op operation) {
    double all;
    MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
    return all;
}

static void print_clocks(void) {
    if (!rank)
        printf("Tabulating mpp_clock statistics across %6d PEs...\n\n%32s%10s%14s%14s%14s%14s%7s%6s%6s%6s\n",
               ranks, "", "hits", "tmin", "tmax", "tavg", "tstd", "tfrac", "grain", "pemin", "pemax");
    double total = combine(clocks[TOTAL].seconds, MPI_MAX);
    for (int i = 0; i < CLOCK_COUNT; i++) {
        double own = clocks[i].seconds;
        double least = combine(own, MPI_MIN);
        double most = combine(own, MPI_MAX);
        double mean = combine(own, MPI_SUM) / ranks;
        double deviation = square_root(combine((own - mean) * (own - mean), MPI_SUM) / ranks);
        if (!rank)
            printf("%-32s%10d%14.6f%14.6f%14.6f%14.6f%7.3f%6d%6d%6d\n", clocks[i].name, clocks[i].hits, least,
                   most, mean, deviation, mean / total, clocks[i].grain, 0, ranks - 1);
    }
    if (!rank)
        printf(" MPP_STACK high water mark=%12d\n", 0);
}

/* Rows 0 and rows + 1 hold copies of the neighbours' edges. */
static void exchange_halos(double *plate, long rows, long size) {
    int above = rank ? rank - 1 : MPI_PROC_NULL;
    int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(plate + size, (int)size, MPI_DOUBLE, above, 0, plate + (rows + 1) * size, (int)size,
                 MPI_DOUBLE, below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(plate + rows * size, (int)size, MPI_DOUBLE, below, 0, plate, (int)size, MPI_DOUBLE, above, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void relax(const double *plate, double *next, long rows, long size) {
    for (long row = 1; row <= rows; row++)
        for (long i = row * size + 1; i < (row + 1) * size - 1; i++)
            next[i] = (plate[i - 1] + plate[i + 1] + plate[i - size] + plate[i + size]) / 4;
}

static void simulate(long size, long steps) {
    double started = MPI_Wtime();
    long rows = size / ranks + (rank < size % ranks);
    long cells = (rows + 2) * size;
    double *memory = calloc(2 * (size_t)cells, sizeof *memory);
    if (!memory) {
        fprintf(stderr, "heat: out of memory\n");
        exit(MPI_Abort(MPI_COMM_WORLD, 1));
    }
    double *plates[] = {memory, memory + cells};
    /* The left edge is held hot, and the others cold. */
    for (long i = 0; i < 2 * cells; i += size)
        memory[i] = 100;
    stop_clock(SETUP, started);
    for (long step = 0; step < steps; step++) {
        started = MPI_Wtime();
        exchange_halos(plates[step % 2], rows, size);
        stop_clock(HALO, started);
        started = MPI_Wtime();
        relax(plates[step % 2], plates[1 - step % 2], rows, size);
        stop_clock(STENCIL, started);
    }
    double heat = 0;
    for (long i = size; i < cells - size; i++)
        heat += plates[steps % 2][i];
    heat = combine(heat, MPI_SUM);
    if (!rank)
        printf("Mean temperature after %ld steps: %.6f\n\n", steps, heat / (double)(size * size));
    free(memory);
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long size = count == 3 ? strtol(words[1], NULL, 10) : 0;
    long steps = count == 3 ? strtol(words[2], NULL, 10) : 0;
    int is_usable = size >= ranks && size <= 100000 && steps > 0;
    if (is_usable) {
        double started = MPI_Wtime();
        simulate(size, steps);
        stop_clock(TOTAL, started);
        print_clocks();
    } else if (!rank) {
        fprintf(stderr, "usage: heat SIZE STEPS, where SIZE is from the number of ranks to 100000\n");
    }
    MPI_Finalize();
    return is_usable ? 0 : 2;
}
