"""The web page in Chromium. Every test also fails on an error in the console, or a request to another server."""

import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browser import Visitor, launch
from support.rest_calls import Rest
from support.server import Server, secret_of, token_of, write_access

pytestmark = pytest.mark.slow

TABS = ["Overview", "Schema", "Snapshots", "Files", "Layout", "Rows", "Streams"]
HUGE = 2**53 + 1


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = launch(playwright)
        yield chromium
        chromium.close()


@pytest.fixture
def visitor(browser, origin):
    tab = Visitor(browser, origin)
    yield tab
    tab.close()


def load(calve, table, rows, *flags):
    calve.run("ingest", calve.write(f"{len(list(calve.folder.iterdir()))}.jsonl", rows), table, *flags)


def markup(place):
    return f"<img src=x onerror=alert(1)><b>{place}&amp;\"'"


def open_all(visitor):
    closed = visitor.main.locator("details:not([open]) > summary")
    while closed.count():
        closed.first.click()
        expect(visitor.main.locator("details[open]:not(:has(> div))")).to_have_count(0)
        visitor.settle()


def test_markup_is_shown_as_text_everywhere(calve, sql, visitor):
    space, name = markup("space"), markup("table #?%+")
    table = f"`{space}`.`{name}`"
    rows = [{"<script>": "</script><script>alert(1)</script>", "part": markup("part")}]
    source = calve.write(f"{markup('file')}.jsonl", rows)
    calve.run("ingest", source, table, "--partition-by", "part", "--stream", markup("stream"))
    quoted = {place: markup(place).replace("'", "''") for place in ("key", "value", "comment")}
    sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('{quoted['key']}' = '{quoted['value']}', 'my.password' = 'hunter2')")
    sql(f"ALTER TABLE {table} ALTER COLUMN part COMMENT '{quoted['comment']}'")
    sql(f"ALTER TABLE {table} CREATE TAG `{markup('tag')}`")

    def check(*texts):
        for text in texts:
            expect(visitor.main).to_contain_text(text)
        expect(visitor.page.locator("body b, body script, main img, #catalog img")).to_have_count(0)
        assert "hunter2" not in visitor.page.content()

    visitor.open()
    visitor.main.get_by_role("link", name=space).click()
    visitor.main.get_by_role("link", name=name).click()
    expect(visitor.page).to_have_title(f"{space}.{name} · Calve")
    expect(visitor.page.locator("#catalog [aria-current]")).to_have_text(name)
    for tab, texts in {
        "Overview": [space, name, markup("key"), markup("value"), markup("tag"), "my.password***"],
        "Schema": ["<script>", markup("comment")],
        "Snapshots": [markup("tag"), markup("stream")],
        "Files": [f"part={markup('part')}", "<script>", "</script><script"],
        "Layout": [f"part={markup('part')}"],
        "Rows": ["<script>", *rows[0].values()],
        "Streams": [markup("stream"), markup("file")],
    }.items():
        visitor.tab(tab)
        open_all(visitor)
        check(*texts)
    visitor.main.get_by_role("link", name=markup("stream")).click()
    expect(visitor.card("Sources of")).to_contain_text(markup("file"))
    check()

    visitor.expected_statuses = {400, 404}
    visitor.open(space, table=name, tab="rows", where="<b>x")
    check("<b>x")
    visitor.open(markup("missing"), table="t")
    check(markup("missing"))


def test_the_timeline_leads_to_a_snapshot_and_every_digit_survives(calve, visitor):
    load(calve, "db.t", [{"id": HUGE, "nested": {"n": -HUGE}, "note": None}])
    load(calve, "db.t", [{"id": 2, "note": "null"}])
    first, second = (str(row["snapshot_id"]) for row in calve.json("history", "db.t"))
    visitor.open("db", table="t", tab="snapshots")
    expect(visitor.main.locator("tbody").get_by_role("link")).to_have_text([second, first])
    expect(visitor.main.locator("circle")).to_have_count(2)
    visitor.page.set_viewport_size({"width": 1000, "height": 700})
    assert visitor.main.locator("td .badge").bounding_box()["height"] == 20  # A ref's name keeps to one line.
    visitor.main.locator("circle").first.click()
    expect(visitor.card("Files of snapshot")).to_contain_text(f"Files of snapshot {first}")

    visitor.tab("Rows")
    visitor.page.reload()
    cells = visitor.main.get_by_role("cell")
    expect(visitor.main.locator("tbody tr")).to_have_count(1)
    expect(cells).to_contain_text([str(HUGE), f'{{"n":{-HUGE}}}'])
    visitor.page.get_by_label("Snapshot").select_option("")
    expect(visitor.main.locator("tbody tr")).to_have_count(2)
    visitor.page.get_by_label("Where").fill("id < 5")
    visitor.page.keyboard.press("Enter")
    expect(visitor.main.locator("tbody tr")).to_have_count(1)
    expect(cells.first).to_have_text("2")
    expect(visitor.page.get_by_label("Where")).to_be_focused()
    visitor.page.go_back()
    expect(visitor.main.locator("tbody tr")).to_have_count(2)


def test_a_big_table_is_fetched_a_page_at_a_time(calve, visitor):
    load(calve, "db.t", [{"id": n} for n in [*range(130), 77]], "--partition-by", "id")
    load(calve, "db.t", [{"id": 77}])
    visitor.open("db", table="t", tab="files")
    assert not any("/entries" in url for url in visitor.requests)
    visitor.main.locator("summary", has_text="130 added").click()
    files = visitor.main.locator("summary", has_text=".parquet")
    expect(files).to_have_count(100)
    load(calve, "db.t", [{"id": 1}])  # It shifts the manifests of the current snapshot, but not of the one shown.
    visitor.main.get_by_role("button", name="Show more (30 left)").click()
    expect(files).to_have_count(130)
    assert len(set(files.all_text_contents())) == 130
    expect(visitor.main.get_by_role("button")).to_have_count(0)

    visitor.tab("Layout")
    expect(visitor.card("Files by size")).to_contain_text("132 data files")
    expect(visitor.card("Files by size").locator("rect").first).to_be_visible()
    expect(visitor.main.locator("tbody tr")).to_have_count(50)
    visitor.page.get_by_label("Order by").select_option("records")
    expect(visitor.main.get_by_role("cell").first).to_have_text("id=77")
    widths = [bar.bounding_box()["width"] for bar in visitor.main.locator(".bar rect").all()[:3]]
    assert [round(3 * width / widths[0]) for width in widths] == [3, 2, 1]
    visitor.tab("Rows")
    expect(visitor.main).to_contain_text("The first 100 rows.")


def test_nested_namespaces_and_long_listings(calve, visitor):
    load(calve, "a.b.c.deep", [{"id": 1}])
    for number in range(205):
        calve.catalog.create_namespace(("a", f"n{number:03}"))
    visitor.open("a", "b", "c", table="deep")
    tree = visitor.page.get_by_role("navigation", name="Catalog")
    expect(tree.get_by_role("link", name="deep")).to_have_attribute("aria-current", "page")
    crumbs = visitor.page.get_by_role("navigation", name="Breadcrumbs")
    crumbs.get_by_role("link", name="c", exact=True).click()
    expect(visitor.main.get_by_role("cell")).to_contain_text(["deep", "1", "1"])
    crumbs.get_by_role("link", name="a", exact=True).click()
    expect(visitor.card("Namespaces").get_by_role("link")).to_have_count(200)
    visitor.main.get_by_role("button", name="Show more").click()
    expect(visitor.card("Namespaces").get_by_role("link")).to_have_count(206)


def test_the_keyboard_is_enough(calve, visitor):
    load(calve, "db.apples", [{"id": 1}])
    load(calve, "db.pears", [{"id": 1}])
    visitor.open()
    keys = visitor.page.keyboard
    keys.press("/")
    keys.type("PEAR")
    expect(visitor.page.locator("#catalog").get_by_role("link")).to_have_text(["pears"])
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    expect(visitor.main.get_by_role("heading", level=1)).to_have_text("pears")
    for key in ["Tab"] * 6 + ["Enter"]:
        keys.press(key)
    expect(visitor.card("Files of snapshot")).to_be_visible()
    expect(visitor.main.get_by_role("link", name="Files")).to_be_focused()
    visitor.settle()
    for key in ["Tab"] * 7 + ["Enter"]:
        keys.press(key)
    expect(visitor.main).to_contain_text("Upper bound")


def test_streams_refresh_by_themselves(calve, visitor):
    load(calve, "db.t", [{"id": 1}])
    visitor.open("db", table="t", tab="streams")
    cells = visitor.card("Streams").get_by_role("cell")
    expect(cells).to_contain_text(["default", re.compile("just now| ago"), "1", "line 1 of"])
    load(calve, "db.t", [{"id": 2}, {"id": 3}])
    expect(cells.nth(2)).to_have_text("3")


def test_empty_and_failed_states(calve, sql, visitor):
    visitor.open()
    expect(visitor.main).to_contain_text("No tables yet")
    sql("CREATE TABLE db.t (id INT)")
    visitor.open("db", table="t")
    texts = ["No snapshot yet", "id", "No snapshot yet", "No snapshot yet", "No files", "No rows", "No stream"]
    for tab, text in zip(TABS, texts, strict=True):
        visitor.tab(tab)
        expect(visitor.main).to_contain_text(text)

    visitor.expected_statuses = {404}
    sql("INSERT INTO db.t VALUES (1)")
    manifests = Path(calve.pyiceberg("db.t").current_snapshot().manifest_list.removeprefix("file://"))
    hidden = manifests.rename(manifests.with_suffix(".hidden"))
    visitor.open("db", table="t")
    expect(visitor.card("Health").get_by_role("alert")).to_contain_text(manifests.name)
    expect(visitor.card("Details")).to_contain_text("UUID")
    hidden.rename(manifests)
    visitor.main.get_by_role("button", name="Try again").click()
    expect(visitor.card("Health")).to_contain_text("Small files")

    visitor.open("db", table="t", tab="files", snapshot=7)
    expect(visitor.main.get_by_role("alert")).to_contain_text("no snapshot 7")
    visitor.open("db", table="gone")
    expect(visitor.main.get_by_role("alert")).to_contain_text("db.gone")


def test_dark_and_narrow_screens(calve, visitor):
    load(calve, "db.t", [{f"column_{n}": "text " * 20 for n in range(20)}])
    visitor.open("db", table="t")
    expect(visitor.page.locator("body")).to_have_css("background-color", "rgb(245, 247, 250)")
    visitor.page.emulate_media(color_scheme="dark")
    expect(visitor.page.locator("body")).to_have_css("background-color", "rgb(15, 20, 27)")
    visitor.page.set_viewport_size({"width": 400, "height": 800})
    for tab in TABS:
        visitor.tab(tab)
        assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 400, tab


def test_signing_in_shows_only_what_is_granted(calve, browser):
    load(calve, "db.t", [{"id": 1}])
    load(calve, "private.t", [{"id": 2}])
    with Server(calve, "--access", write_access(calve, bi={"read": "db"})) as server:
        visitor = Visitor(browser, server.url)
        visitor.expected_statuses = {401, 403}
        page, heading = visitor.page, visitor.main.get_by_role("heading", level=1)
        visitor.open("db", table="t", tab="rows")
        page.get_by_label("Bearer token").fill("not-the-token")
        page.keyboard.press("Enter")
        expect(visitor.main.get_by_role("alert")).to_contain_text("not valid")
        page.get_by_label("Bearer token").fill(token_of("bi"))
        page.keyboard.press("Enter")
        expect(visitor.main.get_by_role("cell")).to_have_text(["1"])
        expect(page.locator("#catalog summary")).to_have_text(["db"])
        visitor.open("private", table="t", tab="rows")
        expect(visitor.main.get_by_role("alert")).to_contain_text("needs the read grant")

        page.get_by_role("button", name="Sign out").click()
        expect(heading).to_have_text("Sign in")
        assert page.evaluate("sessionStorage.length") == 0
        visitor.open("db", table="t")
        page.get_by_label("Client id").fill("bi")
        page.get_by_label("Client secret").fill(secret_of("bi"))
        page.keyboard.press("Enter")
        expect(heading).to_have_text("t")
        shown = page.content() + "".join(visitor.requests)
        assert token_of("bi") not in shown
        assert secret_of("bi") not in shown
        visitor.close()


def test_a_page_of_another_origin_changes_nothing(calve, browser):
    with Server(calve) as server, ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        page = browser.new_page()
        call = """([url, name]) => fetch(url, {method: "POST", mode: "no-cors", body: `{"namespace": ["${name}"]}`})
                    .then(() => {}, () => {})"""
        for name, origin in (("theirs", f"http://127.0.0.1:{other.server_port}"), ("ours", server.url)):
            page.goto(origin)
            page.evaluate(call, [f"{server.url}/v1/namespaces", name])
        page.close()
        other.shutdown()
        assert Rest(server)("GET", "/v1/namespaces").json["namespaces"] == [["ours"]]
