#include "study/launcher.h"

#include "base/text.h"

#include <regex.h>

static const char slurm_poll[] =
    "if ! state=$(squeue --noheader --states=all --format=%T --jobs={{job}} 2>&1); then\n"
    "    case $state in *'Invalid job id'*) state= ;; *) echo \"$state\" >&2; exit 1 ;; esac\n"
    "fi\n"
    "case $state in\n"
    "'') echo failed Slurm no longer knows the job ;;\n"
    "*COMPLETED) echo done ;;\n"
    "*PENDING | *CONFIGURING | *REQUEUE*) echo queued ;;\n"
    "*FAILED | *CANCELLED | *TIMEOUT | *_FAIL | *OUT_OF_MEMORY | *DEADLINE | *PREEMPTED | *REVOKED)\n"
    "    echo \"$state\" | sed 's/^/failed Slurm ended the job as /' ;;\n"
    "*) echo running ;;\n"
    "esac\n";

static const char pbs_poll[] =
    "if ! report=$(qstat -x -f {{job}} 2>&1); then\n"
    "    case $report in *'Unknown Job Id'*) echo failed PBS no longer knows the job; exit ;; esac\n"
    "    echo \"$report\" >&2; exit 1\n"
    "fi\n"
    "echo \"$report\" | awk '\n"
    "    $1 == \"job_state\" { state = $3 }\n"
    "    $1 == \"Exit_status\" { status = $3 }\n"
    "    $1 == \"resources_used.walltime\" { split($3, t, \":\"); s = t[1] * 3600 + t[2] * 60 + t[3] }\n"
    "    END {\n"
    "        if (state == \"\") exit 1\n"
    "        if (state != \"F\") print (state ~ /[QHWT]/ ? \"queued\" : \"running\")\n"
    "        else if (status == \"0\") print \"done\", s\n"
    "        else print \"failed\", status, \"PBS reports a failed or deleted job\"\n"
    "    }'\n";

/* Cylc keeps its logs under the home folder, and they are wanted in the run's. */
static const char cylc_poll[] =
    "workflow=$HOME/cylc-run/{{job}}\n"
    "if [ -e \"$workflow/.service/contact\" ]; then echo running; exit; fi\n"
    "mkdir -p log\n"
    "cp -RP \"$workflow/log/.\" log\n"
    "if grep -q 'shutting down - AUTOMATIC$' \"$workflow/log/scheduler/log\"; then echo done\n"
    "else echo failed the workflow stopped before its end; fi\n";

static const char pbs_job_id[] = "^([0-9]+(\\.[A-Za-z0-9._-]+)?)$";

static const struct {
    study_launcher launcher;
    const char *resources_by_node; /* where the cores of a node are known */
} built_in[] = {
    {{"local", .submit = {"sh {{script}}"}}},
    {{"slurm",
      .submit = {"sbatch --parsable --no-requeue --job-name={{study}}-{{run}} --output=scheduler.log "
                 "{{resources}} {{options}} {{script}}"},
      .resources = {"--ntasks={{cores}}"}, .job_id = {"^([0-9]+)(;.*)?$"}, .poll = {slurm_poll}},
     "--nodes={{whole_nodes}} --ntasks={{cores}}"},
    {{"pbs",
      .submit = {"qsub -V -r n -N {{study}} -j oe -o scheduler.log {{resources}} {{options}} {{script}}"},
      .resources = {"-l ncpus={{cores}}"}, .job_id = {pbs_job_id}, .poll = {pbs_poll}},
     "-l select={{whole_nodes}}:ncpus={{cores_per_node}}:mpiprocs={{cores_per_node}}"},
    {{"payu", .submit = {"payu run {{options}}"}, .job_id = {pbs_job_id}, .poll = {pbs_poll}}},
    {{"cylc",
      .submit = {"cylc install --workflow-name=tracelode/{{study}}/{{run}} {{options}} \"$PWD\"\n"
                 "cylc play --abort-if-any-task-fails tracelode/{{study}}/{{run}}"},
      .job_id = {"^INSTALLED ([^ ]+)"}, .poll = {cylc_poll}}},
};

static void choose(study_document *document, study_node node, bool knows_nodes, study_launcher *launcher) {
    const char *name = node ? study_text_of(document, node, "a launcher's name") : "local";
    tl_speller speller = {.word = tl_slice_of(name)};
    tl_buffer names = {0};
    for (size_t i = 0; i < TL_COUNT(built_in) && !launcher->name; i++) {
        tl_speller_offer(&speller, built_in[i].launcher.name);
        tl_buffer_printf(&names, " %s", built_in[i].launcher.name);
        if (strcmp(name, built_in[i].launcher.name) != 0)
            continue;
        *launcher = built_in[i].launcher;
        if (knows_nodes)
            launcher->resources.text = built_in[i].resources_by_node;
    }
    if (!launcher->name)
        study_fault(document, node, "there is no launcher '%s'%s\nThe launchers are:%s", name,
                    tl_speller_hint(&speller, ""), tl_buffer_string(&names));
    tl_buffer_free(&names);
}

static void check(study_document *document, study_node node, const study_launcher *launcher) {
    if (!launcher->submit.text)
        study_fault(document, node, "the launcher needs 'submit'");
    if (launcher->poll.text && !launcher->job_id.text)
        study_fault(document, node, "a launcher with 'poll' needs 'job_id'");
    const char *const parts[] = {"resources", "options"};
    for (size_t i = 0; i < TL_COUNT(parts); i++)
        if (study_member(document, node, parts[i]) && !study_template_uses(&launcher->submit, parts[i]))
            study_fault(document, study_member(document, node, parts[i]),
                        "'%s' would have no effect: this launcher's 'submit' has no {{%s}}", parts[i],
                        parts[i]);
    regex_t pattern;
    if (launcher->job_id.text && regcomp(&pattern, launcher->job_id.text, REG_EXTENDED))
        study_fault(document, study_member(document, node, "job_id"),
                    "job_id is no POSIX extended regular expression");
    else if (launcher->job_id.text)
        regfree(&pattern);
}

void study_read_launcher(study_document *document, study_node node, bool knows_nodes,
                         study_launcher *launcher) {
    static const char *const keys[] = {"name",   "options", "resources",    "submit",
                                       "job_id", "poll",    "poll_seconds", NULL};
    bool is_detailed = node && node->type == YAML_MAPPING_NODE;
    if (is_detailed)
        study_mapping(document, node, "launcher", keys);
    choose(document, is_detailed ? study_member(document, node, "name") : node, knows_nodes, launcher);
    launcher->poll_seconds = 30;
    study_read_template(document, node, "options", &launcher->options);
    study_read_template(document, node, "resources", &launcher->resources);
    study_read_template(document, node, "submit", &launcher->submit);
    study_read_template(document, node, "job_id", &launcher->job_id);
    study_read_template(document, node, "poll", &launcher->poll);
    study_read_number(document, node, "poll_seconds", (study_range){0.01, 86400}, &launcher->poll_seconds);
    check(document, node, launcher);
}

bool study_launcher_runs_command(const study_launcher *launcher) {
    return study_template_uses(&launcher->submit, "script");
}

tl_slice study_find_job_id(const study_launcher *launcher, tl_buffer *output) {
    tl_slice id = {0};
    regex_t pattern;
    tl_buffer_string(output);
    if (output->failed || !launcher->job_id.text || regcomp(&pattern, launcher->job_id.text, REG_EXTENDED))
        return id;
    char *rest = NULL;
    for (char *line = strtok_r(output->data, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        regmatch_t found[2];
        if (regexec(&pattern, line, TL_COUNT(found), found, 0))
            continue;
        regmatch_t match = found[found[1].rm_so >= 0];
        id = tl_slice_between(line + match.rm_so, line + match.rm_eo);
    }
    regfree(&pattern);
    return id;
}
