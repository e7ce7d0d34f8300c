#include "cli/cli.h"

#include <string.h>

int main(int count, char **words) {
    if (count > 1 && !strcmp(words[1], "record"))
        return cli_record(words);
    cli_set_up();
    cli_words translated = cli_translate_lttng(count, words);
    int status = EXIT_FAILED;
    if (translated.failed)
        cli_print_error(&(tl_error){TL_ERROR_MEMORY, "out of memory"});
    else
        status = translated.items ? cli_run(translated.count, translated.items) : cli_run(count, words);
    cli_words_free(&translated);
    cli_raise_deferred();
    return status;
}
