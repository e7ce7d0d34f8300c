/* For runs at several sizes: how far the whole scales, and which region holds it back. */
#include "analyses/overview/survey.h"

enum { REPORT_REGIONS = 8 };

#define GOOD_PERCENT 80.0
#define POOR_PERCENT 50.0
#define SLOWDOWN 1.05
#define LEAST_REGION_SHARE 0.1
#define WORSE_THAN_WHOLE 0.8
#define LEAST_LAYOUT_PERCENT 10.0
#define LEAST_SPREAD_PERCENT 10.0

/* The rows of one region, whose sizes rise. */
typedef struct {
    const tl_table *table;
    size_t first, last;
} curve;

static curve curve_at(const tl_table *table, size_t first) {
    curve c = {table, first, first};
    /* Each region starts at an ideal speed-up of 1. */
    while (c.last + 1 < tl_rows_of(table) && tl_cell_number(table, c.last + 1, "ideal_speedup") > 1)
        c.last++;
    return c;
}

static const char *unit_of(const tl_table *table) {
    return strcmp(table->columns.items[1].name, "nodes") != 0 ? "core" : "node";
}

static double size_at(const tl_table *table, size_t row) {
    return tl_cell_number(table, row, table->columns.items[1].name);
}

static tl_words size_words(const tl_table *table, size_t row) {
    return survey_plural(size_at(table, row), unit_of(table));
}

static tl_words time_words(const tl_table *table, size_t row) {
    tl_buffer text = {0};
    tl_buffer_printf(&text, "%s%s", tl_words_for(tl_cell_number(table, row, "seconds"), TL_ROLE_SECONDS).text,
                     strstr(table->title, "simulated day") ? " a simulated day" : "");
    return tl_take_words(&text);
}

static double efficiency_at(const tl_table *table, size_t row) {
    return tl_cell_number(table, row, "efficiency_percent");
}

/* False if the runs look like weak scaling. */
static bool find_limit(survey *s, curve c, survey_dig dig, bool is_weak) {
    const tl_table *t = c.table;
    tl_words name = tl_name_words(tl_cell(t, c.first, "region"));
    size_t fastest = c.first;
    size_t poor = c.first;
    for (size_t row = c.first; row <= c.last; row++)
        fastest = tl_cell_number(t, row, "seconds") < tl_cell_number(t, fastest, "seconds") ? row : fastest;
    while (poor <= c.last && !(efficiency_at(t, poor) < POOR_PERCENT))
        poor++;
    if (!is_weak && tl_cell_number(t, fastest, "speedup") < SLOWDOWN) {
        survey_find(
            s, "scaling", (survey_dig){"scaling", "--weak"},
            "%s gains nothing from more %ss: %s on %s, and %s on %s. If the work grows with the size, give --weak.",
            name.text, unit_of(t), time_words(t, c.first).text, size_words(t, c.first).text,
            time_words(t, c.last).text, size_words(t, c.last).text);
        return false;
    }
    if (poor <= c.last && poor > c.first)
        survey_find(s, "scaling", dig, "%s falls below half efficiency at %s: %s, after %s at %s.", name.text,
                    size_words(t, poor).text, tl_share_words(efficiency_at(t, poor), 100).text,
                    tl_share_words(efficiency_at(t, poor - 1), 100).text, size_words(t, poor - 1).text);
    else if (!isnan(efficiency_at(t, c.last)))
        survey_find(s, "scaling", dig, "%s %s %s efficiency from %s to %s.", name.text,
                    efficiency_at(t, c.last) >= GOOD_PERCENT ? "scales well, with" : "keeps",
                    tl_share_words(efficiency_at(t, c.last), 100).text, size_words(t, c.first).text,
                    size_words(t, c.last).text);
    if (!is_weak && tl_cell_number(t, c.last, "seconds") > SLOWDOWN * tl_cell_number(t, fastest, "seconds"))
        survey_find(s, "slowdown", dig, "%s is fastest on %s, with %s. On %s it takes %s.", name.text,
                    size_words(t, fastest).text, time_words(t, fastest).text, size_words(t, c.last).text,
                    time_words(t, c.last).text);
    return true;
}

static void find_laggard(survey *s, curve whole, survey_dig dig) {
    const tl_table *t = whole.table;
    size_t worst = SIZE_MAX;
    double least = fmin(WORSE_THAN_WHOLE * efficiency_at(t, whole.last), POOR_PERCENT);
    for (curve c = curve_at(t, 0); c.first < t->row_count; c = curve_at(t, c.last + 1))
        if (size_at(t, c.first) == size_at(t, whole.first) && size_at(t, c.last) == size_at(t, whole.last) &&
            efficiency_at(t, c.last) < least &&
            tl_cell_number(t, c.last, "seconds") >=
                LEAST_REGION_SHARE * tl_cell_number(t, whole.last, "seconds"))
            least = efficiency_at(t, worst = c.last);
    tl_slice name = tl_cell_text(t, worst, "region");
    tl_words region = survey_option(dig.options ? "--weak --region" : "--region", name);
    /* The option is a glob. */
    if (region.text[0] && !strpbrk(region.text, "*?["))
        dig.options = region.text;
    if (worst != SIZE_MAX)
        survey_find(s, "laggard", dig,
                    "Of the large regions, %s scales worst: on %s it has %s efficiency, and takes %s of %s.",
                    tl_name_words(tl_cell(t, worst, "region")).text, size_words(t, worst).text,
                    tl_share_words(least, 100).text, time_words(t, worst).text,
                    time_words(t, whole.last).text);
}

static void find_spread(survey *s, curve c, survey_dig dig) {
    size_t worst = SIZE_MAX;
    double most = LEAST_SPREAD_PERCENT;
    for (size_t row = c.first; row <= c.last; row++)
        if (tl_cell_number(c.table, row, "spread_percent") >= most)
            most = tl_cell_number(c.table, worst = row, "spread_percent");
    if (worst != SIZE_MAX)
        survey_find(s, "spread", dig,
                    "The %s on %s differ by %s, so smaller differences between sizes mean little.",
                    survey_plural(tl_cell_number(c.table, worst, "repeats"), "repeat").text,
                    size_words(c.table, worst).text, tl_share_words(most, 100).text);
}

static void find_layout(survey *s, const tl_table *layouts, const tl_table *curves, survey_dig dig) {
    size_t worst = SIZE_MAX;
    double most = LEAST_LAYOUT_PERCENT;
    for (size_t row = 0; row < tl_rows_of(layouts); row++)
        if (!tl_value_compare(tl_cell(layouts, row, "region"), tl_cell(curves, 0, "region")) &&
            tl_cell_number(layouts, row, "slower_percent") >= most)
            most = tl_cell_number(layouts, worst = row, "slower_percent");
    if (worst != SIZE_MAX)
        survey_find(s, "layout", dig,
                    "The layout matters: on %s, %s takes %s longer in the worst than in the best.",
                    survey_plural(tl_cell_number(layouts, worst, "size"), unit_of(curves)).text,
                    tl_name_words(tl_cell(layouts, worst, "region")).text, tl_share_words(most, 100).text);
}

bool survey_scaling(survey *s) {
    const char *weak = tl_setting_text(s->run->settings, "weak");
    survey_dig dig = {"scaling", weak ? "--weak" : NULL};
    /* Whether its notices matter is not known yet. */
    const tl_answer *reply = survey_ask(s, (tl_question){&tl_scaling, {{"weak", weak}}, .is_silent = true});
    const tl_table *all = tl_reply_table(reply, "scaling");
    size_t regions = 1;
    curve whole = curve_at(all, 0);
    for (; whole.first == whole.last && whole.first < tl_rows_of(all); regions++)
        whole = curve_at(all, whole.last + 1);
    if (whole.first == whole.last)
        return false;
    if (find_limit(s, whole, dig, weak))
        find_laggard(s, whole, dig);
    find_layout(s, tl_reply_table(reply, "scaling_layouts"), all, dig);
    find_spread(s, whole, dig);
    bool is_chosen = tl_setting_text(s->run->settings, "limit") || !s->is_for_people;
    size_t limit = is_chosen ? s->rows : s->is_report ? TL_MAX(regions, REPORT_REGIONS) : regions;
    reply = survey_ask(
        s, (tl_question){&tl_scaling, {{"weak", weak}}, .limit = limit, .for_people = s->is_for_people});
    survey_show(s, reply, "scaling", s->is_report ? SURVEY_CHART : SURVEY_LEAD);
    survey_show(s, reply, "scaling_layouts", SURVEY_DETAIL);
    survey_show(s, reply, "scaling_fit", SURVEY_DETAIL);
    survey_offer(s, "scaling", dig);
    return true;
}
