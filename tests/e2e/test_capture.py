"""The Capture button, and the flame graph of what it sampled."""

import subprocess

from playwright.sync_api import expect

from e2e.driver import App

JOB = """
import xplainer

def hot_loop():
    return sum(i * i for i in range(200_000))

print(flush=True)
for number in range(10**6):
    with xplainer.step(number):
        hot_loop()
"""


def test_a_running_job_is_captured_and_its_hot_function_found(page, serve, installed, tmp_path):
    (tmp_path / "train.py").write_text(JOB)
    (tmp_path / "logs").mkdir()
    command = [installed(), tmp_path / "train.py", "--key=hunter2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        try:
            job.stdout.readline()
            page.goto(serve(tmp_path / "logs"))
            app = App(page)
            app.button("Capture").click()
            form = app.root.get_by_role("form", name="Capture")
            form.get_by_label("From").select_option(label=f"python train.py ({job.pid})")
            form.get_by_label("Record").select_option("Also sampled stacks")
            app.button("Start").click()
            expect(app.region("Step time by cause")).to_be_visible()
            assert job.poll() is None
        finally:
            job.kill()
    expect(form).to_be_hidden()
    app.open("Ops")
    app.button("Stacks").click()
    frame = app.region("Stacks").get_by_role("button", name=f"hot_loop ({tmp_path}/train.py:5)", exact=True)
    frame.click()
    assert frame.bounding_box()["width"] > 0.99 * app.button("All samples").bounding_box()["width"]
    assert app.state()["stacks.focus"] == "0.0"


def test_a_failed_capture_says_why(page, serve, tmp_path, console_errors):
    page.goto(serve(tmp_path))
    app = App(page)
    app.button("Capture").click()
    app.root.get_by_label("From").select_option("server")
    app.root.get_by_label("Addresses").fill("no port")
    app.button("Start").click()
    expect(app.root.get_by_role("alert")).to_contain_text("is not an address such as localhost:9012")
    assert "500" in console_errors.pop()
