/* A team whose members are threads, with a pair of sockets between each two. */
#include "harness.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    tl_team team;
    int sockets[FUZZ_MOST_MEMBERS];
    fuzz_member_fn work;
    void *context;
    pthread_t thread;
} member;

static bool send_bytes(void *self, size_t to, const void *bytes, size_t length) {
    return !length || send(((member *)self)->sockets[to], bytes, length, MSG_NOSIGNAL) == (ssize_t)length;
}

static bool receive_bytes(void *self, size_t from, void *bytes, size_t length) {
    return !length || recv(((member *)self)->sockets[from], bytes, length, MSG_WAITALL) == (ssize_t)length;
}

/* Closing its sockets ends those who wait for a member that has failed. */
static void *run_member(void *self) {
    member *m = self;
    m->work(m->context, &m->team);
    for (size_t other = 0; other < m->team.size; other++)
        if (other != m->team.member)
            close(m->sockets[other]);
    return NULL;
}

void fuzz_run_team(size_t size, fuzz_member_fn work, void *context) {
    member members[FUZZ_MOST_MEMBERS];
    for (size_t i = 0; i < size; i++) {
        members[i] = (member){{i, size, send_bytes, receive_bytes, &members[i]}, {0}, work, context};
        for (size_t other = 0; other < i; other++) {
            int pair[2];
            fuzz_require(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair), "there are no sockets");
            members[i].sockets[other] = pair[0];
            members[other].sockets[i] = pair[1];
        }
    }
    for (size_t i = 0; i < size; i++)
        fuzz_require(!pthread_create(&members[i].thread, NULL, run_member, &members[i]),
                     "there are no threads");
    for (size_t i = 0; i < size; i++)
        pthread_join(members[i].thread, NULL);
}
