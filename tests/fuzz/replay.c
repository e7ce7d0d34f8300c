/* replay SEEDS FOUND: runs each target on the files of SEEDS/TARGET and FOUND/TARGET, with no fuzzer.
 * Both are absolute paths. Each file gets every question, so a finding outlives a change to their list. */
#include "harness.h"

#include <glob.h>
#include <stdio.h>

static size_t replay(const fuzz_target *target, const char *folder) {
    tl_buffer bytes = {0};
    glob_t found = {0};
    tl_buffer_printf(&bytes, "%s/%s/*", folder, target->name);
    size_t count = glob(tl_buffer_string(&bytes), 0, NULL, &found) ? 0 : found.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        fprintf(stderr, "%s\n", found.gl_pathv[i]);
        fuzz_read(found.gl_pathv[i], &bytes);
        for (size_t question = 0; question < fuzz_question_count(target); question++) {
            bytes.data[0] = (char)question;
            fuzz_run(target, tl_buffer_slice(&bytes));
        }
    }
    globfree(&found);
    tl_buffer_free(&bytes);
    return count;
}

int main(int count, char **words) {
    fuzz_require(count == 3, "usage: replay SEEDS FOUND");
    fuzz_set_up(words[1]);
    for (const fuzz_target *target = fuzz_targets; target->name; target++) {
        size_t before = fuzz_answer_count();
        size_t seeds = replay(target, words[1]);
        fuzz_require(seeds && fuzz_answer_count() - before >= seeds, "the seeds of %s are not read",
                     target->name);
        replay(target, words[2]);
    }
    return 0;
}
