/* A server that traces every second request. Its model "pipeline" calls two others, which share a queue.
 *
 *     cc server.c $(pkg-config --cflags --libs tracelode-record) -pthread -o server
 *     ./server && tracelode requests server.json */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <tracelode/record.h>

enum { CLIENTS = 4, REQUESTS_EACH = 10 };

static pthread_mutex_t device = PTHREAD_MUTEX_INITIALIZER;

static void work_for(long microseconds) {
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

/* `parent` is NULL for a request that is not traced, and the calls then do nothing. */
static void call_model(tl_request *parent, const char *model, long microseconds) {
    tl_request *request = tl_request_child(parent, model, 1);
    tl_request_report(request, TL_REQUEST_START, 0);
    tl_request_report(request, TL_QUEUE_START, 0);
    pthread_mutex_lock(&device);
    tl_request_report(request, TL_COMPUTE_START, 0);
    work_for(20);
    tl_request_report(request, TL_COMPUTE_INPUT_END, 0);
    work_for(microseconds);
    tl_request_report(request, TL_COMPUTE_OUTPUT_START, 0);
    work_for(10);
    tl_request_report(request, TL_COMPUTE_END, 0);
    pthread_mutex_unlock(&device);
    tl_request_report(request, TL_REQUEST_END, 0);
    tl_request_finish(request);
}

static void *serve_client(void *tracer) {
    for (int i = 0; i < REQUESTS_EACH; i++) {
        tl_request *request = tl_request_begin(tracer, "pipeline", 1, NULL, 0);
        tl_request_report(request, TL_REQUEST_START, 0);
        call_model(request, "resize", 200);
        call_model(request, "classify", 1000);
        tl_request_report(request, TL_REQUEST_END, 0);
        tl_request_finish(request);
    }
    return NULL;
}

int main(void) {
    tl_error error;
    tl_tracer_options options = TL_SIZED(tl_tracer_options);
    options.path = "server.json";
    tl_tracer *tracer = tl_tracer_new(&options, &error);
    if (!tracer || !tl_tracer_sample(tracer, TL_LEVEL_TIMESTAMPS, 2, -1, &error)) {
        fprintf(stderr, "server: %s\n", error.message);
        return 1;
    }

    pthread_t clients[CLIENTS];
    int started = 0;
    while (started < CLIENTS && !pthread_create(&clients[started], NULL, serve_client, tracer))
        started++;
    while (started)
        pthread_join(clients[--started], NULL);

    if (!tl_tracer_close(tracer, &error))
        fprintf(stderr, "server: %s\n", error.message);
    return 0;
}
