"""The packed extension in code-server, which is VS Code with its window in a browser and a proxy between them."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Locator, Page, expect

from e2e.driver import App, fact
from e2e.remote_host import NET, remote_page, servers_of, write_run
from support.checkout import ROOT, env_prefix, env_python
from support.isolated import require_isolation
from support.servers import free_port, wait_for

pytestmark = pytest.mark.long
require_isolation()
expect.set_options(timeout=90_000)

SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Light Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "telemetry.telemetryLevel": "off",
    "git.enabled": False,
    "files.autoSave": "off",
}
# Microsoft's Python extension is only in its marketplace. This has its name, and the two calls of its API that we make.
# It also says when the editor has started, before which a trace would open as text.
PYTHON_EXTENSION = {
    "publisher": "ms-python",
    "name": "python",
    "version": "1.0.0",
    "engines": {"vscode": "^1.90.0"},
    "main": "main.js",
    "activationEvents": ["onStartupFinished"],
}
PYTHON_API = """
const { Uri, window, workspace } = require("vscode");
exports.activate = () => {
  window.setStatusBarMessage("Started");
  const environments = {
    getActiveEnvironmentPath: (folder) => ({ path: workspace.getConfiguration("python", folder).get("selected") }),
    resolveEnvironment: async ({ path }) => path && { executable: { uri: Uri.file(path) } },
  };
  return { environments };
};
"""


@pytest.fixture(scope="module")
def on_path(tmp_path_factory) -> Path:
    """A folder on the editor's PATH."""
    return tmp_path_factory.mktemp("bin")


@pytest.fixture(scope="module")
def window(on_path, tmp_path_factory) -> Iterator[Page]:
    home, port, programs = tmp_path_factory.mktemp("home"), free_port(), env_prefix("code-server") / "bin"
    env = {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin", "EXTENSIONS_GALLERY": "{}"}
    (home / ".profile").write_text(f"PATH={on_path}:$PATH")  # the editor asks a login shell
    (python := home / "extensions/python").mkdir(parents=True)
    (python / "package.json").write_text(json.dumps(PYTHON_EXTENSION))
    (python / "main.js").write_text(PYTHON_API)
    (home / "data/User").mkdir(parents=True)
    (home / "data/User/settings.json").write_text(json.dumps(SETTINGS))
    command = [programs / "code-server", f"--user-data-dir={home}/data", f"--extensions-dir={home}/extensions"]
    subprocess.run([*command, "--install-extension", ROOT / "dist/xplainer.vsix"], env=env, check=True)
    options = [f"--bind-addr=127.0.0.1:{port}", "--auth=none", "--disable-telemetry", "--disable-update-check"]
    with remote_page([*command, *options, "--disable-workspace-trust"], port, env) as page:
        yield page


class Editor:
    def __init__(self, page: Page, folder: Path) -> None:
        self.page, self.folder = page, folder
        self.webview = page.locator("iframe.webview:visible").last.content_frame.frame_locator("#active-frame")
        self.app = App(page, self.webview.frame_locator("iframe"))

    def configure(self, settings: dict[str, object]) -> None:
        (self.folder / ".vscode").mkdir(exist_ok=True)
        (self.folder / ".vscode/settings.json").write_text(json.dumps(settings, default=str))

    def start(self) -> None:
        self.page.goto(f"/?folder={self.folder}")
        expect(self.page.locator(".statusbar")).to_contain_text("Started")

    def file(self, name: str) -> Locator:
        return self.page.locator(".explorer-folders-view").get_by_role("treeitem", name=name, exact=True)

    def run(self, command: str) -> None:
        self.page.locator(".command-center-center").click()
        self.page.locator(".quick-input-box input").fill(f">{command}")
        self.page.locator(".quick-input-list .monaco-list-row", has_text=command).first.click()

    def follow(self, op: str) -> None:
        """Finds an op on the timeline, and clicks its source."""
        self.app.open("Timeline")
        fact(self.app.find(op), "Source").get_by_role("link").click()

    def expect_cursor(self, name: str, line: int) -> None:
        expect(self.page.locator(".editor-group-container.active .tab.active")).to_have_text(name)
        expect(self.page.locator('[id="status.editor.selection"]')).to_contain_text(f"Ln {line},")

    def line_times(self) -> dict[int, str]:
        """What stands above each line of a file that is scrolled to its top."""
        read = """lenses => lenses.filter(lens => lens.checkVisibility({ visibilityProperty: true })).map(lens => {
            const top = (element) => element.getBoundingClientRect().top;
            const lines = [...lens.closest(".monaco-editor").querySelectorAll(".view-line")];
            return [lines.filter(line => top(line) < top(lens)).length + 1, lens.textContent];
        })"""
        return dict(self.page.locator(".codelens-decoration").evaluate_all(read))

    def expect_times(self, times: dict[int, str]) -> None:
        with contextlib.suppress(TimeoutError):
            wait_for(lambda: self.line_times() == times, "the lines' times")
        assert self.line_times() == times


@pytest.fixture
def editor(window, program, tmp_path) -> Editor:
    editor = Editor(window, tmp_path / "my work")
    write_run(editor.folder / "logs/slow", 60)
    (editor.folder / "net.py").write_text(NET)
    editor.configure({"xplainer.path": program})
    return editor


def test_a_jax_op_leads_to_its_line(editor):
    script = Path(shutil.copy(Path(__file__).parent / "workloads/jax_train.py", editor.folder))
    subprocess.run([env_python("jax"), script, editor.folder / "jax"], check=True)
    next(editor.folder.rglob("*.xplane.pb")).rename(editor.folder / "jax.xplane.pb")
    line = next(i for i, text in enumerate(script.read_text().splitlines(), 1) if "batch @ w" in text)
    editor.start()
    editor.file("jax.xplane.pb").click()
    editor.app.open("Ops")
    editor.app.region("Ops").get_by_role("table").get_by_role(
        "button", name=re.compile(r"^(dot|\w+_fusion)")
    ).first.click()
    fact(editor.app.root.get_by_role("complementary", name="Op"), "Source").get_by_role("link").click()
    editor.expect_cursor("jax_train.py", line)
    assert re.fullmatch(r"[\d.]+ [µm]?s", wait_for(lambda: editor.line_times().get(line), "the line's time"))


def test_lines_show_the_chosen_runs_time_and_follow_edits(editor):
    os.utime(write_run(editor.folder / "logs/fast", 20), (1000, 1000))
    editor.start()
    editor.run("xplainer: Open Logdir")
    box = editor.page.locator(".quick-input-box input")
    expect(box).to_have_value(re.compile("my work"))
    box.fill(f"{editor.folder}/logs/")
    expect(editor.page.locator(".quick-input-list")).to_contain_text("slow")
    editor.page.locator(".quick-input-widget").get_by_role("button", name="OK").click()
    editor.follow("aten::relu")
    editor.expect_cursor("net.py", 5)
    editor.expect_times({2: "240 µs", 5: "20.0 µs"})

    editor.page.keyboard.press("Control+Home")
    editor.page.keyboard.type("# new\n")
    editor.expect_times({3: "240 µs", 6: "20.0 µs"})
    editor.follow("aten::mm")
    editor.expect_cursor("net.py", 3)
    editor.page.keyboard.type("async ")
    editor.expect_times({6: "20.0 µs"})
    editor.run("File: Revert File")
    editor.expect_times({2: "240 µs", 5: "20.0 µs"})

    editor.app.pick_run("fast")
    editor.expect_times({2: "80.0 µs", 5: "20.0 µs"})
    steps = editor.app.root.get_by_role("textbox", name="Steps")
    steps.fill("2")
    steps.press("Enter")
    editor.expect_times({2: "20.0 µs", 5: "5.00 µs"})
    with editor.page.expect_event("load"):
        editor.run("Developer: Reload Window")
    expect(editor.page.locator(".statusbar")).to_contain_text("fast, steps 2")
    editor.expect_times({2: "20.0 µs", 5: "5.00 µs"})
    write_run(editor.folder / "logs/fast", 30)
    editor.expect_times({2: "30.0 µs", 5: "5.00 µs"})

    editor.page.get_by_role("tab", name="logs").click(button="middle")
    editor.expect_times({})
    wait_for(lambda: not servers_of(editor.folder), "the servers to end")


def test_the_page_follows_the_theme_and_opens_only_the_workspaces_sources(editor, program):
    for secret in (editor.folder.parent / "outside.py", editor.folder / ".hidden.py", editor.folder / "notes.txt"):
        secret.write_text("secret")
    (editor.folder / "link.py").symlink_to("../outside.py")
    editor.start()
    editor.file("logs").click(button="right")
    editor.page.get_by_role("menuitem", name="Open in xplainer").click(delay=300)
    expect(editor.app.root.locator(".verdict")).to_be_visible()
    html = editor.app.root.locator("xpath=..")
    expect(html).to_have_attribute("data-theme", "light")
    editor.configure({"xplainer.path": program, "workbench.colorTheme": "Default Dark Modern"})
    expect(html).to_have_attribute("data-theme", "dark")

    link = "[x](command:workbench.action.reloadWindow).py"
    for file in ("../outside.py", f"{editor.folder.parent}/outside.py", "link.py", ".hidden.py", "notes.txt", link):
        html.evaluate("(_, at) => parent.postMessage({ type: 'source', at }, '*')", f"{file}:1")
        toast = editor.page.locator(".notification-toast", has_text=f"xplainer: {file.replace('](', '] (')} matches no")
        expect(toast).to_be_visible()
        expect(toast.locator(".notification-list-item-message a")).to_have_count(0)
        editor.page.wait_for_timeout(1000)  # the editor shows at most three in quick succession
    expect(editor.page.locator(".tabs-container .tab")).to_have_text(["logs"])

    editor.app.open("Ops")
    editor.app.button("Source").click()
    assert [row["line"] for row in editor.app.export("Ops")] == ["2", "5"]
    editor.app.region("Code").get_by_role("link", name="Open in the editor").click()
    editor.expect_cursor("net.py", 2)


def test_the_program_is_found_in_order_and_failures_say_why(editor, program, installed, on_path):
    def program_of_another_try() -> str:
        editor.webview.get_by_role("button", name="Try again").click()
        expect(editor.app.root.locator(".verdict")).to_be_visible()
        (server,) = servers_of(editor.folder)
        started = Path(f"/proc/{server}/cmdline").read_text().split("\0")[0]
        os.kill(server, signal.SIGKILL)
        expect(alert).to_contain_text("was ended by SIGKILL")
        return started

    def expect_program(path: Path) -> None:
        """The editor takes a moment to notice new settings."""
        wait_for(lambda: program_of_another_try() == str(path), f"{path} to be chosen", 120)

    editor.configure({"python.selected": env_python("jax")})
    trace = write_run(editor.folder, 60)
    editor.start()
    editor.file(trace.name).click()
    alert = editor.webview.get_by_role("alert")
    expect(alert).to_contain_text(f"neither in the environment of {env_python('jax')} nor on the PATH")

    (on_path / "xplainer").symlink_to(program)
    expect_program(on_path / "xplainer")
    (editor.folder / "ours").symlink_to(program)
    editor.configure({"xplainer.path": "ours"})
    expect_program(editor.folder / "ours")
    editor.configure({"xplainer.path": "ours", "python.selected": installed()})
    expect_program(installed().with_name("xplainer"))


def test_a_server_ends_with_a_killed_extension_host(editor):
    trace = write_run(editor.folder, 60)
    editor.start()
    editor.file(trace.name).click()
    (server,) = wait_for(lambda: servers_of(editor.folder), "the server to start", 90)
    os.kill(int(Path(f"/proc/{server}/stat").read_text().rpartition(") ")[2].split()[1]), signal.SIGKILL)
    wait_for(lambda: server not in servers_of(editor.folder), "the server to end")
