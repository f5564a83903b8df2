"""Nothing that was typed or saved is lost in the page: not to a double click, a removal, a refresh or a reload."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import Locator, Page, expect

from e2e.driver import App, fact
from e2e.test_runs import drop, names, plant, row, tabs, visit
from support.web_client import post

TYPED = "select 6 * 7 as answer"


@pytest.fixture
def logs(tmp_path: Path) -> Path:
    for day, name in enumerate(["first", "second", "third"]):
        plant(tmp_path / "logs" / name, 200 + day, day)
    return tmp_path / "logs"


@pytest.fixture
def url(serve, logs: Path) -> str:
    return serve(logs, "--allow-delete")


@pytest.fixture
def saved(home: dict[str, str]):
    return lambda section: json.loads(Path(home["XDG_DATA_HOME"], "xplainer/settings.json").read_text()).get(section)


def save(url: str, section: str, **texts: str) -> None:
    for key, text in texts.items():
        assert post(f"{url}api/save", text.encode(), section=section, key=key).status == 200


def double_click_as_rows_slide(button: Locator, successor: Locator) -> None:
    """The second click comes once `successor` is under the pointer, as it does when the server is quick."""
    mouse, box = button.page.mouse, button.bounding_box()
    point = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    mouse.click(*point)
    expect(button).to_have_count(0)
    assert successor.evaluate("(element, point) => element.contains(document.elementFromPoint(...point))", point)
    posted = []
    button.page.on("request", lambda request: request.method == "POST" and posted.append(request.url))
    mouse.down(click_count=2)
    mouse.up(click_count=2)
    button.page.evaluate("() => fetch('api/progress').then(() => {})")  # after any request that the click made
    assert posted == []


def undo(app: App, action: str) -> None:
    button = app.root.get_by_role("banner").get_by_role("button", name=f"Undo {action}", exact=True)
    button.click()
    expect(button).to_have_count(0)


def editor(app: App) -> Locator:
    return app.root.get_by_role("textbox", name="SQL")


def test_a_double_click_deletes_or_restores_one_run_and_undo_outlasts_a_reload(page: Page, url: str):
    app = visit(page, url + "?list=1")
    expect(row(app, "first")).to_contain_text("200 µs")
    double_click_as_rows_slide(app.button("Move third to the trash"), app.button("Move second to the trash"))
    app.button("Move second to the trash").dblclick()  # both clicks before the reply
    expect(app.button("Restore second")).to_be_visible()
    expect(names(app)).to_have_text(["first"])
    expect(app.root.get_by_role("alert")).to_have_count(0)

    page.reload()
    double_click_as_rows_slide(app.button("Undo deleting second"), app.button("Undo deleting third"))
    expect(names(app)).to_have_text(["second", "first"])
    app.button("Restore third").dblclick()
    expect(names(app)).to_have_text(["third", "second", "first"])
    expect(app.root.get_by_role("button", name="Undo")).to_have_count(0)


@pytest.mark.long
def test_a_new_run_is_not_taken_for_the_deleted_one_at_its_path(page: Page, url: str, logs: Path, console_errors):
    save(url, "labels", third="batch 64")
    app = visit(page, url + "?list=1")
    app.button("Move third to the trash").click()
    expect(names(app)).to_have_text(["second", "first"])
    plant(logs / "third", 999, 5, "other_host")
    page.reload()
    expect(names(app)).to_have_text(["third", "second", "first"])
    undo(app, "deleting third")
    expect(app.region("Cannot undo")).to_contain_text("a newer run has the folder of third")
    assert "api/restore" in console_errors.pop()
    app.button("Move third to the trash").click()
    expect(app.button("Restore third")).to_have_count(2)
    app.button("Restore third").last.click()
    expect(names(app)).to_have_text(["batch 64", "second", "first"])


@pytest.mark.long
def test_a_refused_restore_takes_away_the_last_news(page: Page, url: str, logs: Path, console_errors):
    app = visit(page, url + "?list=1")
    app.button("Move third to the trash").click()
    expect(app.region("Runs")).to_contain_text("Moved third to the trash.")
    plant(logs / "third", 999, 5, "other_host")
    app.button("Restore third").click()
    expect(app.region("Trash")).to_contain_text("a newer run has the folder of third")
    expect(app.region("Runs")).not_to_contain_text("Moved third")
    assert "api/restore" in console_errors.pop()


@pytest.mark.long
def test_one_dropped_run_is_removed_and_comes_back(page: Page, serve, logs: Path, tmp_path: Path):
    plant(tmp_path / "both/a", 10), plant(tmp_path / "both/b", 20)
    app = visit(page, serve(logs) + "?list=1")
    expect(names(app)).to_have_count(3)
    drop(page, tmp_path / "both")
    expect(tabs(app)).to_have_count(2)
    app.root.get_by_role("link", name="All runs").click()
    dropped = names(app).filter(has_text="dropped/")
    app.button("Remove the copy of dropped/both/both/a").click()
    expect(dropped).to_have_text(["dropped/both/both/b"])
    app.button("Remove the copy of dropped/both/both/b").click()
    undo(app, "deleting dropped/both/both/b")
    expect(dropped).to_have_text(["dropped/both/both/b"])
    app.button("Restore dropped/both/both/a").click()
    expect(dropped).to_have_count(2)
    expect(app.region("Trash")).to_have_count(0)


def test_saved_queries_are_removed_one_at_a_time_and_replaced_only_when_asked(page: Page, url: str, saved):
    queries = {"a": "select 1", "b": "select 2"}
    save(url, "queries", **queries)
    app = visit(page, url + "?view=query")
    double_click_as_rows_slide(app.button("Remove a"), app.button("Remove b"))
    undo(app, "removing a")
    assert saved("queries") == queries

    def save_as(name: str, sql: str) -> None:
        editor(app).fill(sql)
        app.root.get_by_label("Name to save it under").fill(name)
        app.button("Save").click()

    save_as("a", "")
    expect(app.root.get_by_role("alert")).to_contain_text("nothing to save")
    save_as("a", TYPED)
    app.button("Keep it").click()
    assert saved("queries") == queries
    app.button("Save").click()
    app.button("Replace it").click()
    expect(app.button("Undo replacing a")).to_be_visible()
    assert saved("queries")["a"] == TYPED

    save(url, "queries", a="select 'from another page'")
    undo(app, "replacing a")
    assert saved("queries") == queries
    undo(app, "replacing a newer change")
    assert saved("queries")["a"] == "select 'from another page'"


@pytest.mark.long
def test_typed_sql_stays_until_it_is_run(page: Page, url: str, logs: Path):
    app = visit(page, url + "?view=query&sql=select count(*) from events")
    expect(app.root.get_by_role("cell")).to_have_text(["6"])
    editor(app).fill(TYPED[:8])
    plant(logs / "third", 200, 3, "another_host")
    expect(app.root.get_by_role("cell")).to_have_text(["12"])
    page.keyboard.type(TYPED[8:])  # where the cursor was before the refresh
    expect(editor(app)).to_have_text(TYPED)

    app.open("Overview")
    app.pick_run("first")
    app.open("Query")
    expect(editor(app)).to_have_text(TYPED)
    page.reload()
    expect(editor(app)).to_have_text(TYPED)
    app.root.get_by_role("complementary").get_by_role("button").first.click()
    expect(editor(app)).not_to_have_text(TYPED)
    undo(app, "replacing the SQL that you typed")
    app.button("Run").click()
    expect(app.root.get_by_role("cell")).to_have_text(["42"])
    page.go_back()
    expect(editor(app)).not_to_have_text(TYPED)


@pytest.mark.long
def test_a_typed_question_stays(page: Page, serve, url: str, logs: Path, monkeypatch):
    monkeypatch.setenv("XPLAINER_ASK_URL", url)  # any address shows the box, and nothing is sent
    app = visit(page, serve(logs))
    question = app.root.get_by_role("textbox", name="Question")
    question.fill("why")
    plant(logs / "third", 700, 3)
    expect(fact(app.root, "Mean step time")).to_have_text("700 µs")
    page.keyboard.type(" so slow")
    app.open("Ops")
    page.reload()
    app.open("Overview")
    expect(question).to_have_value("why so slow")


@pytest.mark.long
def test_colours_are_reset_one_at_a_time_and_a_refresh_keeps_the_dialog(page: Page, url: str, logs: Path, saved):
    colours = {"x1": "#102030", "x2": "#405060"}
    save(url, "name_colours", **colours)
    app = visit(page, url + "?view=timeline")
    app.button("Keys and colours").click()
    first, second = (app.button(f"Reset the colour of {name}") for name in colours)
    double_click_as_rows_slide(first, second)
    app.region("Colours").get_by_label("Name or pattern").fill("*gem")
    plant(logs / "third", 200, 3, "another_host")
    expect(app.root.get_by_text("All 2")).to_be_visible()
    expect(app.region("Colours").get_by_label("Name or pattern")).to_have_value("*gem")
    app.region("Colours").get_by_role("button", name="Undo resetting the colour of x1").click()
    expect(first).to_be_visible()
    assert saved("name_colours") == colours


@pytest.mark.long
def test_a_cleared_note_a_forgotten_baseline_and_a_closed_tab_come_back(page: Page, url: str):
    (
        save(url, "labels", third="tuned"),
        save(url, "notes", third="fused the loss"),
        save(url, "baselines", third="first"),
    )
    app = visit(page, url + '?run=third&view=compare&steps=1&tabs=["third","first"]')
    app.button("Remember").dblclick(delay=100)
    expect(app.button("Remember")).to_have_attribute("aria-pressed", "false")
    app.button("Close tuned").click()
    app.root.get_by_role("link", name="All runs").click()
    app.button("Label, note and baseline of third").click()
    for name in ("Label", "Note"):
        app.root.get_by_role("textbox", name=name).fill("")
    app.button("Save").click()
    expect(names(app).first).to_have_text("third")

    undo(app, "editing third")
    expect(row(app, "third")).to_contain_text("tuned thirdfused the loss")
    undo(app, "closing third")
    assert [app.state()[key] for key in ("run", "view", "steps")] == ["third", "compare", "1"]
    undo(app, "forgetting the baseline of third")
    expect(app.button("Remember")).to_have_attribute("aria-pressed", "true")
