import random
import shlex

import pytest
from browser import CHROMIUM, Browser
from helpers import EXAMPLES, ask, lines, run, span
from kernel_random import random_kernel
from survey_traces import calls, hatchet, pytorch, server, write_runs

HOSTILE = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "</title></svg><!--",
    "&lt; & ]]> ${alert(3)}",
    "<link rel=stylesheet href=missing.css>",
]


def table_names(*words):
    return [table["name"] for table in ask("report", *words).tables]


def test_activity_splits_spans_between_bins_and_histograms_count_each_call(write):
    answer = ask("report", write([span("long", 0, 119), *calls("short", [2] * 5 + [3], start=10, tid=2)]))
    for name, count, total in (("long", 1, 119000), ("short", 6, 13000)):
        bins = [row for row in answer.table("activity") if row["series"] == name]
        assert (sum(row["count"] for row in bins), sum(row["busy_ns"] for row in bins)) == (count, total)
        assert all(0 <= row["busy_ns"] <= row["high_ns"] - row["low_ns"] for row in bins)
    assert [tuple(row.values()) for row in answer.table("latency")] == [
        ("short", 1536, 2048, 5),
        ("short", 2048, 3072, 1),
    ]


def test_each_input_gets_the_charts_that_apply(write):
    kernel = table_names(EXAMPLES / "kernel")
    assert (kernel.count("activity"), kernel.count("latency"), "io_timeline" in kernel) == (2, 2, True)
    assert {"latency", "period_stats"} <= set(table_names(EXAMPLES / "lttng"))
    assert {"activity", "latency", "tree", "request_stages"} <= set(table_names(write(server([1] * 9))))
    assert table_names(write(hatchet(1e11))) == ["overview", "findings", "tree", "self_time", "commands"]
    assert "scaling" in table_names(write_runs(write, [100, 60]))
    assert "comparison" in table_names(write_runs(write, [100], "one"))


def test_two_inputs_are_compared_unless_they_are_ranks(write):
    base, new = write(calls("a", [100] * 9), "base"), write(calls("a", [150] * 9), "new")
    for words in ([base, new], [new, "--base", base]):
        finding = ask("report", *words).table("findings")[0]
        assert finding["text"].startswith("a is 50.0% slower")
        assert shlex.split(finding["command"]) == ["tracelode", "diff", str(base), str(new)]
    assert "diff" not in table_names(write(pytorch(0), "0"), write(pytorch(1), "1"))
    assert "missing" in run("report", new, "--base", "missing", status=1).err


def test_the_page_does_not_depend_on_jobs():
    pages = [
        run("report", EXAMPLES / "traces", "--jobs", jobs, env={"TRACELODE_CHUNK_SIZE": 900}).out
        for jobs in (1, 3)
    ]
    assert pages[0] == pages[1]


def test_the_page_stays_small_whatever_the_names(write):
    """Escaping makes each quote six bytes."""
    events = [
        span(
            f"{i}" + '"' * 500, 10 * i, 9, cat="POSIX", pid=i, args={"fname": f"/{i}/" + "<" * 500, "ret": 1}
        )
        for i in range(4000)
    ]
    path = write(lines([span("start", 0, 0, cat="dftracer", id=0), *events]))
    page = run("report", path, "--base", path, "--limit", 0).out
    assert len(page.encode()) < 5_000_000
    assert "not on this page" in page


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_in_a_browser(write, tmp_path):
    """One test, since starting the browser is most of the cost."""
    events = [span("outer", 0, 1000), span("left", 0, 250), span("leaf", 0, 100), span("right", 500, 500)]
    events += [e for i, name in enumerate(HOSTILE) for e in calls(name, [i + 1] * 5, 1100 + 50 * i, cat=name)]
    trace = write(events, "<img src=y>.json")
    page = tmp_path / "report.html"
    run("report", trace, "--base", trace, "-o", page)
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(page)
        check_text_stays_text(browser)
        check_flames(browser)
        check_sorting(browser)
        assert (browser.complaints(), browser.requests()) == ([], [page.as_uri()])
        check_themes(browser, page)
    finally:
        browser.close()


def check_text_stays_text(browser):
    for selector in (".top td:first-child", ".frame", ".diff td:first-child"):
        assert set(HOSTILE) <= set(browser.each(selector))
    assert sorted(browser.each("img, script, link", "e.tagName")) == ["LINK", "SCRIPT"]
    assert all(browser.each(f"section.{name} svg") for name in ("diff", "activity", "latency"))


def check_flames(browser):
    def widths():
        return dict(browser.each(".frame", "[e.textContent, parseFloat(e.style.width)]"))

    assert widths()["right"] == pytest.approx(2 * widths()["left"], rel=1e-4)
    browser.click(".frame", "left")
    assert widths() == {"all": 100, "outer": 100, "left": 100, "leaf": pytest.approx(40)}
    browser.click(".tree button", "Reset zoom")
    browser.type(".tree input", "LE")
    assert {"left", "leaf"} <= set(browser.each(".frame.match"))
    assert "right" not in browser.each(".frame.match")


def check_sorting(browser):
    """By the number, and not by its text: 1.00 ms is more than 500 us."""
    for first in ("outer", HOSTILE[0]):
        browser.click(".top th button", "total")
        assert browser.each(".top td:first-child")[0] == first


def check_themes(browser, page):
    def is_dark():
        return int(browser.value("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")) < 128

    assert not is_dark()
    browser.click("button.theme")
    assert is_dark()
    browser.open(page, "dark")
    assert is_dark()


def test_an_index_changes_nothing(tmp_path):
    words = ["report", EXAMPLES / "traces", "--index-dir", tmp_path]
    before = run(*words).out
    run("index", *words[1:])
    assert run(*words).out == before


def test_a_table_keeps_only_so_many_columns(write):
    profile = hatchet(1e11)
    profile[0]["children"][0]["metrics"] |= {f"m{i}": i + 1 for i in range(90)}
    page = run("report", write(profile)).out
    assert "more columns are not on this page" in page


@pytest.mark.parametrize("seed", range(3))
def test_one_pass_over_a_kernel_gives_each_command_s_tables_and_charts_that_add_up(tmp_path, seed):
    trace = random_kernel(random.Random(seed), 400).save(tmp_path) if seed else EXAMPLES / "kernel"
    report = ask("report", trace, "--limit", 0)
    tables = {"cpu": "cpu_threads", "sched": "sched_threads", "syscalls": "syscall_names", "irq": "irqs"}
    for command, table in (tables | {"mem": "mem_threads"}).items():
        assert report.table(table) == ask(command, trace).table(table) != []

    def total(table, series, column):
        return sum(row[column] for row in report.table(table) if row["series"] == series)

    commonest = report.table("syscall_names")[0]
    assert total("latency", commonest["syscall"], "count") == commonest["count"]
    assert total("latency", "all threads", "count") == sum(r["count"] for r in report.table("sched_threads"))
    assert total("activity", "all CPUs", "busy_ns") == sum(r["busy_ns"] for r in report.table("cpu_cores"))
