/* fuzzer --target=NAME --seeds=FOLDER [libFuzzer's flags and folders, as absolute paths] */
#include "harness.h"

int LLVMFuzzerInitialize(const int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static const fuzz_target *target;

/* libFuzzer leaves alone what starts with two dashes. */
static const char *flag(int count, char **words, const char *prefix) {
    for (int i = 1; i < count; i++)
        if (!strncmp(words[i], prefix, strlen(prefix)))
            return words[i] + strlen(prefix);
    return "";
}

int LLVMFuzzerInitialize(const int *count, char ***words) {
    const char *name = flag(*count, *words, "--target=");
    for (target = fuzz_targets; target->name && strcmp(target->name, name) != 0;)
        target++;
    fuzz_require(target->name, "there is no target '%s'", name);
    fuzz_set_up(flag(*count, *words, "--seeds="));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    fuzz_run(target, (tl_slice){(const char *)bytes, length});
    return 0;
}
