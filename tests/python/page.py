"""Drives the web page in Chromium, against a real server.

    python page.py PROGRAM [--files DIR] [--screenshots DIR] [-k PATTERN]

PROGRAM is the build of tests/fixtures/pipeline.rs.
"""

import argparse
import json
import re
import shutil
import signal
import sys
import unittest
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlencode

from page_support import TOKEN, Project, launch, serve_files_from
from playwright.sync_api import expect, sync_playwright

BIG = 2**63 - 1
LONG = "A line that goes on. " * 40 + "\nThe end."
MARKUP = "<img src=x onerror=alert(1)>"
QUOTED = "a \"b\" 'c'"
WIDE = [
    {"id": BIG, "2024": 0.5, QUOTED: MARKUP, "text": LONG, "list": [0.123456789012], "struct": {"n": BIG - 2}},
    {"id": BIG - 1, "2024": 2.5, QUOTED: MARKUP, "text": "short", "list": [], "struct": None},
    {"id": -BIG - 1, "2024": None, QUOTED: None, "text": "", "list": None, "struct": None},
]


def ids(*bounds):
    return [{"id": number} for number in range(*bounds)]


def fill_lake(project):
    project.write("lakeform.toml", '[connections]\n"extra.share" = "incoming"\n')
    project.write("incoming/a.txt", "a")
    project.load("p.wide", WIDE)
    project.write("days.csv", "day,moment\n2024-01-01,2024-01-01 10:00:00\n2024-03-01,2024-01-01 12:00:00\n")
    project.run("import p.days days.csv")
    project.load("app.events", ids(40))
    project.load("extra.source", ids(2))
    project.run("build count listing")
    project.load("app.events", ids(40, 60), "--mode append")
    project.run("build count")
    project.load("app.events", ids(60, 67), "--mode append")
    project.run("build split", code=1, FIXTURE="fail")
    project.run("build limited --param abort=true")
    project.load("p.drift", [{"id": 1, "name": "a"}])
    project.load("p.drift", [{"id": 2}], "--mode append")
    project.write("data/app/users.parquet", "This is no Parquet file.")
    project.run("build active", code=1)
    shutil.rmtree(project.folder / "data")
    project.run("branch create dev")
    project.load("p.drift", [{"id": 3, "name": "c"}], "--mode append --branch dev")


class PageTest(unittest.TestCase):
    """`browser`, `options` and `shared` are set once. A test that changes its lake calls `own_project`."""

    def setUp(self):
        self.project = self.shared
        context = self.browser.new_context(viewport={"width": 1300, "height": 800})
        self.addCleanup(context.close)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        if self.options.files:
            serve_files_from(self.options.files, context)
        self.page = context.new_page()
        self.main = self.page.locator("main")
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("console", lambda line: "Content Security" in line.text and self.faults.append(line.text))

    def tearDown(self):
        self.assertEqual(self.faults, [])

    def own_project(self, lake=None):
        self.project = Project(self.options.program)
        self.addCleanup(self.project.remove)
        if lake:
            shutil.copytree(lake, self.project.folder / ".lakeform")
        else:
            self.project.load("app.events", ids(4))
        self.project.serve()
        return self.project

    def open(self, **place):
        self.page.goto(f"{self.project.origin}/#{urlencode({'token': TOKEN, **place})}")
        expect(self.page).not_to_have_url(re.compile("token="))
        expect(self.page.locator("main:not([aria-busy]) h1")).to_be_visible()

    def rewrite_overview(self, change):
        """For what the fixture does not have: the page gets the real reply, after `change`."""
        overview = self.project.get("page/overview")
        change(overview)
        self.page.route("**/page/overview*", lambda route: route.fulfill(json=overview))

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).first.click()

    def tab(self, name):
        self.page.locator("nav").get_by_text(name).click()

    def shows(self, *phrases):
        for phrase in phrases:
            expect(self.main).to_contain_text(phrase)

    def titled(self, title):
        expect(self.page).to_have_title(f"{title} · Lakeform")

    def card(self, name):
        return self.page.locator(".node").filter(has=self.page.locator("text").get_by_text(name, exact=True))

    def section(self, title):
        return self.page.locator("section").filter(has=self.page.get_by_role("heading", name=title))

    def run_sql(self, statement):
        self.page.get_by_label("Query").fill(statement)
        self.click("Run")

    def summarise(self, column):
        button = self.page.get_by_label(f"Summarise {column}", exact=True)
        button.click()
        return button.locator("..")


class Faults(PageTest):
    def test_a_stopped_server_is_reported_and_the_page_recovers(self):
        project = self.own_project()
        self.open()
        project.stop()
        self.tab("Datasets")
        self.shows("The server cannot be reached")
        expect(self.main).not_to_contain_text("app.events")
        project.serve()
        self.titled("Datasets")
        self.shows("app.events")

    def test_a_click_on_the_open_tab_asks_the_server_again(self):
        project = self.own_project()
        self.open(view="datasets")
        project.stop()
        self.tab("Datasets")
        self.shows("The server cannot be reached")

    def test_a_paused_server_is_reported_and_the_page_recovers(self):
        server = self.own_project().server
        self.open()
        server.send_signal(signal.SIGSTOP)
        self.tab("Datasets")
        expect(self.page.get_by_role("alert")).to_contain_text("has not answered")
        expect(self.main).to_have_attribute("aria-busy", "true")
        server.send_signal(signal.SIGCONT)
        self.titled("Datasets")
        expect(self.page.locator("#notice")).to_be_empty()

    def test_a_deleted_lake_is_an_error(self):
        project = self.own_project()
        self.open(view="datasets")
        self.shows("app.events")
        shutil.rmtree(project.folder / ".lakeform")
        self.click("Refresh")
        self.titled("Error")
        expect(self.main).not_to_contain_text("app.events")

    def test_a_failed_status_says_nothing_of_freshness_or_producers(self):
        project = self.own_project()
        project.run("build split")
        project.write("data/app/users.csv", "id\n1\n")
        project.write("data/app/users.jsonl", '{"id": 1}\n')
        for place in [
            {},
            {"view": "datasets"},
            {"view": "dataset", "dataset": "app.even"},
            {"view": "column", "dataset": "app.even", "column": "id"},
            {"view": "transform", "transform": "pipeline::split"},
        ]:
            self.open(**place)
            self.shows("The status failed")
            expect(self.main).not_to_contain_text(re.compile(r"\d fresh|loaded|no such transform|[Nn]o transform"))
            expect(self.page.locator(".node, .badge.fresh:not(.runs *)")).to_have_count(0)

    def test_a_mistyped_token_keeps_the_focus(self):
        self.page.goto(self.project.origin)
        field = self.page.get_by_label("Token")
        for attempt in ["wrong", "wrong again"]:
            expect(field).to_be_focused()
            self.page.keyboard.type(attempt + "\n")
            expect(field).to_have_value("")
            self.shows("not this server's token")
        expect(field).to_be_focused()
        self.page.keyboard.type(TOKEN + "\n")
        self.titled("Lineage")


class Lineage(PageTest):
    def test_all_of_a_card_opens_it_and_an_output_opens_its_dataset(self):
        self.open()
        self.card("split").click(position={"x": 190, "y": 50})
        self.titled("split")
        self.click("app.odd", "link")
        self.titled("app.odd")
        self.tab("Lineage")
        self.titled("Lineage")
        self.card("app.events").click(position={"x": 180, "y": 14})
        self.titled("app.events")

    def test_a_connection_has_a_card_and_shows_what_it_feeds(self):
        self.open()
        self.card("extra.share ↗").click()
        self.titled("extra.share")
        expect(self.page.locator(".node")).to_have_count(2)
        self.shows("extra.listing")

    def test_a_source_and_a_sink_have_cards_that_open(self):
        sink = {"dataset": "app.counts", "to": "out of app.db", "state": "stale", "reason": "never synced"}
        outside = {"sources": [{"dataset": "app.events", "from": "t of app.db"}], "sinks": [sink]}
        self.rewrite_overview(lambda overview: overview.update(outside))
        self.open(find="count")
        self.card("t of app.db ↗").click()
        self.shows("pulled from t of app.db")
        self.page.go_back()
        self.card("out of app.db ↗").click()
        self.titled("sync app.counts")
        self.shows("never synced")

    def test_a_doc_comment_describes_its_transform(self):
        self.open(view="transform", transform="pipeline::count")
        expect(self.page.locator(".description")).to_have_text("Its rows come in no fixed order.")

    def test_tags_select_and_descriptions_are_text(self):
        def describe(overview):
            for step in overview["transforms"]:
                step["tags"] = {"count": ["daily"], "active": ["daily-ish"]}.get(step["name"], [])
            overview["descriptions"]["app.counts"] = {"description": MARKUP, "columns": {"n": "How many there are."}}

        self.rewrite_overview(describe)
        self.open(view="transform", transform="pipeline::count")
        self.click("daily", "link")
        self.titled("Lineage")
        expect(self.page.locator(".node .name")).to_have_text(["split", "count"])
        self.tab("Datasets")
        self.titled("Datasets")
        self.shows(MARKUP)
        self.click("app.counts", "link")
        self.shows("How many there are.", MARKUP)
        expect(self.page.locator("img")).to_have_count(0)

    def test_a_column_shows_where_it_comes_from_and_what_uses_it(self):
        self.open(view="dataset", dataset="app.even")
        self.click("id", "link")
        expect(self.section("Comes from")).to_contain_text("app.events › id")
        expect(self.section("Is used by")).to_contain_text("app.counts › id")
        self.open(view="column", dataset="app.events", column="id")
        expect(self.section("Is used by").locator("li li").first).to_contain_text("app.counts")
        self.shows("decides rows")
        self.open(view="column", dataset="extra.source", column="id")
        expect(self.section("Is used by")).to_contain_text("unknown")

    def test_a_graph_of_500_transforms_is_drawn_fitted_and_searched(self):
        def grow(overview):
            def step(at):
                # 25 layers of 20, in which each reads two datasets of the layer before.
                above = [at - 20, at - 20 - at % 20 + (at * 7 + 3) % 20]
                inputs = [f"big.d{other}" for other in above] if at >= 20 else ["app.events"]
                names = {"id": f"big::t{at}", "name": f"t{at}", "inputs": inputs, "outputs": [f"big.d{at}"]}
                return {**overview["transforms"][0], **names, "connections": []}

            overview["transforms"] = [step(at) for at in range(500)]

        self.rewrite_overview(grow)
        self.open()
        cards = self.page.locator(".node")
        expect(cards).to_have_count(501)
        places = cards.evaluate_all("cards => cards.map(card => card.getBoundingClientRect().toJSON())")
        places.sort(key=lambda box: (box["x"], box["y"]))
        for above, below in pairwise(places):
            self.assertTrue(above["right"] < below["x"] or above["bottom"] < below["y"], (above, below))
        self.click("Fit")
        expect(self.page.locator(".canvas svg")).to_be_in_viewport(ratio=0.99)
        self.page.get_by_label("Find").fill("t499")
        expect(cards).not_to_have_count(501)
        self.card("t499").click(position={"x": 10, "y": 1})
        self.titled("t499")


class Datasets(PageTest):
    def test_a_long_or_nested_cell_is_read_and_copied_whole(self):
        self.open(view="dataset", dataset="p.wide")
        self.shows(str(BIG), MARKUP)
        rows = self.page.locator(".data tbody tr")
        heights = rows.evaluate_all("rows => rows.map(row => row.offsetHeight)")
        self.assertLess(max(heights) - min(heights), 4)
        for at, value in enumerate([LONG, WIDE[0]["list"], WIDE[0]["struct"]]):
            rows.first.get_by_role("button").nth(at).click()
            shown = self.page.locator("dialog pre").text_content()
            self.assertEqual(json.loads(shown) if at else shown, value)
            self.click("Copy")
            expect(self.page.locator("dialog")).to_contain_text("Copied")
            self.assertEqual(self.page.evaluate("navigator.clipboard.readText()"), shown)
            self.click("Close")
            expect(self.page.locator("dialog")).to_have_count(0)

    def test_a_snapshot_has_a_link_and_a_bar(self):
        self.open(view="dataset", dataset="app.events")
        self.shows("Only the first 50 of 67 rows")
        expect(self.page.locator(".chart title")).to_have_text([re.compile(f": {n} rows") for n in (40, 60, 67)])
        self.page.locator(".history a").last.click()
        self.shows("40 rows, 1 column")
        self.page.reload()
        expect(self.summarise("id")).to_contain_text("40 rows · 0 nulls · 40 distinct values")
        self.click("Go to the latest snapshot", "link")
        self.shows("67 rows, 1 column")

    def test_summaries_are_exact_for_each_kind_of_column(self):
        self.open(view="dataset", dataset="p.wide")
        whole = self.summarise("id")
        expect(whole).to_contain_text("3 rows · 0 nulls · 3 distinct values")
        expect(whole.locator(".ends small")).to_have_text([str(-BIG - 1), str(BIG)])
        counts = [title.rsplit(": ", 1)[1] for title in whole.locator("title").all_text_contents()]
        self.assertEqual(counts, ["1 row", *["0 rows"] * 18, "2 rows"])
        expect(self.summarise("2024")).to_contain_text("from 0.5, below 0.6: 1 row")
        quoted = self.summarise(QUOTED)
        expect(quoted).to_contain_text("3 rows · 1 null · 1 distinct value")
        expect(quoted.locator("td")).to_have_text([MARKUP, "2", ""])
        expect(self.summarise("list")).to_contain_text("0.123456789012")
        expect(self.summarise("struct")).to_contain_text(str(BIG - 2))
        self.open(view="dataset", dataset="p.days")
        expect(self.summarise("day")).to_contain_text("from 2024-01-01, below 2024-01-05: 1 row")
        expect(self.summarise("moment")).to_contain_text("from 2024-01-01 10:00:00, below 2024-01-01 10:06:01: 1 row")

    def test_summaries_hold_for_odd_values(self):
        project = self.own_project()
        rows = [
            f"0.1,NaN,-1.7e308,{json.dumps(at % 2 == 0)},v{at}" if at else "0.1,1.5,1.7e308,true," for at in range(12)
        ]
        project.write("odd.csv", "\n".join(["same,nan,vast,flag,constructor", *rows]))
        project.run("import p.odd odd.csv")
        self.open(view="dataset", dataset="p.odd")
        expect(self.page.locator(".history")).to_contain_text("import odd.csv")
        expect(self.summarise("same").locator("title")).to_have_text(["from 0.1: 12 rows"])
        expect(self.summarise("nan")).to_contain_text("leaves out 11 rows with NaN or infinity")
        expect(self.summarise("vast")).to_contain_text("from -1.7e+308, below -1.53e+308: 11 rows")
        expect(self.summarise("flag").locator("td")).to_have_text(["false", "6", "", "true", "6", ""])
        names = self.summarise("constructor")
        expect(names).to_contain_text("Only the 10 commonest values")
        expect(names.locator(".comment")).to_be_empty()

    def test_a_query_is_stopped_and_a_stopped_server_is_reported(self):
        project = self.own_project()
        self.open(view="sql")
        project.server.send_signal(signal.SIGSTOP)
        self.run_sql("SELECT * FROM 'app.events'")
        self.click("Stop")
        self.shows("Stopped")
        project.stop()
        self.click("Run")
        self.shows("The server cannot be reached")
        project.serve()
        self.page.get_by_label("Query").press("Control+Enter")
        self.shows("4 rows")

    def test_a_branch_has_its_own_rows_summaries_and_queries(self):
        self.open(view="dataset", dataset="p.drift")
        self.shows("2 rows, 2 columns")
        self.page.get_by_label("Branch").select_option("dev")
        self.shows("3 rows, 2 columns")
        expect(self.summarise("name")).to_contain_text("3 rows · 1 null")
        self.click("Query it", "link")
        self.click("Run")
        expect(self.page.locator(".data tbody tr")).to_have_count(3)

    def test_a_model_shows_its_metrics_and_files(self):
        project = self.own_project(Path(__file__).parents[1] / "fixtures/lakes/format-1")
        model = next(dataset for dataset in project.get("page/overview")["datasets"] if dataset["kind"] == "model")
        self.open(view="dataset", dataset=model["handle"])
        expect(self.section("Metrics").locator("td")).to_have_text(["rmse", "0.25"])
        expect(self.section("First files").locator("tbody tr")).to_have_count(model["files"])

    def test_the_sql_box_is_exact_and_only_reads(self):
        self.open(view="sql")
        self.run_sql("""SELECT id, "2024", "struct", 'a\\",:]}' AS odd FROM 'p.wide' ORDER BY id DESC LIMIT 1""")
        expect(self.page.locator(".data th")).to_have_text(["id", "2024", "struct", "odd"])
        expect(self.page.locator(".data td")).to_have_text([str(BIG), "0.5", f'{{"n":{BIG - 2}}}', 'a\\",:]}'])
        self.run_sql("DELETE FROM 'p.wide'")
        self.shows("only a single SELECT")
        for limit in ["", "LIMIT 2000"]:
            self.run_sql("SELECT * FROM 'p.wide' WHERE false")
            expect(self.page.locator(".result")).to_have_text(re.compile("^0 rows"))
            self.run_sql(f"SELECT a.id FROM 'app.events' a, 'app.events' b {limit}")
            self.shows("Only the first 1,000 rows")


class Builds(PageTest):
    def runs(self):
        return self.page.locator(".runs tbody tr")

    def test_a_file_that_failed_to_load_is_listed(self):
        self.open(view="builds", outcome="failed")
        expect(self.runs().filter(has_text="load app.users")).to_contain_text("users.parquet")
        self.click("load app.users", "link")
        self.titled("load app.users")
        expect(self.runs()).to_have_count(1)

    def test_a_failed_run_says_what_it_read(self):
        self.open(view="builds", outcome="failed", transform="pipeline::split")
        expect(self.runs()).to_contain_text("the body gave up")
        expect(self.runs().locator("[data-label=Read]")).to_have_text("7")

    def test_a_warning_stands_out_and_the_filters_combine(self):
        self.open(view="builds")
        outcome = self.page.get_by_label("Outcome")
        outcome.focus()
        outcome.select_option("warned")
        expect(self.runs()).to_have_count(1)
        expect(self.runs()).to_contain_text(re.compile("import p.drift.*1 warning.*`name`", re.DOTALL))
        expect(outcome).to_be_focused()
        self.page.get_by_label("Transform").select_option(label="split")
        self.shows("No run matches")
        outcome.select_option("built")
        expect(self.runs()).to_have_count(2)

    def test_an_aborted_run_is_listed(self):
        self.open(view="builds", outcome="aborted")
        expect(self.runs()).to_contain_text(re.compile("limited.*aborted"))

    def test_a_running_build_shows_until_it_ends(self):
        project = self.own_project()
        with project.start("build split", FIXTURE="hold") as build:
            try:
                project.wait_for("holding", build)
                self.open()
                expect(self.card("split")).to_contain_text("building")
                self.tab("Builds")
                self.shows("A build is running", "app.even")
            finally:
                project.write("release", "")
                build.communicate()
        self.click("Refresh")
        expect(self.runs()).to_contain_text("built")
        expect(self.main).not_to_contain_text("A build is running")

    def test_a_transform_has_a_bar_for_each_run(self):
        self.open(view="transform", transform="pipeline::split")
        expect(self.page.locator(".chart .bar")).to_have_class(["bar fresh", "bar fresh", "bar failed"])


class EveryView(PageTest):
    def test_a_view_starts_at_the_top_and_refresh_stays_in_place(self):
        self.page.set_viewport_size({"width": 1300, "height": 300})
        self.open(view="builds")
        self.page.evaluate("scrollTo(0, 200)")
        self.page.locator("#refresh").dispatch_event("click")
        expect(self.main).not_to_have_attribute("aria-busy", "true")
        self.assertEqual(self.page.evaluate("scrollY"), 200)
        self.page.get_by_role("link", name="split").last.click()
        self.titled("split")
        self.assertEqual(self.page.evaluate("scrollY"), 0)

    def test_a_capped_list_says_so(self):
        limits = {"history": 3, "runs": 3, "cell_characters": len(LONG) - 1}
        self.rewrite_overview(lambda overview: overview["limits"].update(limits))
        self.open(view="builds")
        self.shows("Only the last 3 runs")
        self.open(view="transform", transform="pipeline::split")
        self.shows("Time of each run", "Only the last 3 runs")
        self.open(view="dataset", dataset="app.events")
        self.shows("Only the last 3 snapshots")
        self.open(view="dataset", dataset="p.wide")
        self.page.locator(".cell").first.click()
        self.shows("The value is cut")

    def test_each_view_has_a_title_and_fits_a_narrow_screen(self):
        views = {
            "Lineage": {},
            "split": {"view": "transform", "transform": "pipeline::split"},
            "Datasets": {"view": "datasets"},
            "p.wide": {"view": "dataset", "dataset": "p.wide"},
            "app.seen": {"view": "dataset", "dataset": "app.seen"},
            "app.events › id": {"view": "column", "dataset": "app.events", "column": "id"},
            "Builds": {"view": "builds"},
            "SQL": {"view": "sql", "query": "SELECT * FROM 'p.wide'"},
        }
        for at, (title, place) in enumerate(views.items()):
            self.open(**place)
            self.titled(title)
            if title == "SQL":
                self.click("Run")
                self.shows("3 rows")
            if title in ("p.wide", "app.events › id"):
                expect(self.summarise("id")).to_contain_text("Histogram")
            for width in (1300, 360):
                self.page.set_viewport_size({"width": width, "height": 800})
                if self.options.screenshots:
                    self.page.screenshot(path=self.options.screenshots / f"{at}-{width}.png", full_page=True)
                self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), width, title)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda path: Path(path).resolve())
    parser.add_argument("--files", type=Path, help="take the page's files from this folder, and not from the program")
    parser.add_argument("--screenshots", type=Path, help="save a wide and a narrow picture of each view here")
    PageTest.options, rest = parser.parse_known_args()
    expect.set_options(timeout=20_000)
    PageTest.shared = Project(PageTest.options.program)
    try:
        fill_lake(PageTest.shared)
        PageTest.shared.serve()
        with sync_playwright() as playwright, launch(playwright) as PageTest.browser:
            unittest.main(argv=[sys.argv[0], *rest])
    finally:
        PageTest.shared.remove()


if __name__ == "__main__":
    main()
