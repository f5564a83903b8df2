"""The page in a notebook's cell."""

from __future__ import annotations

import dataclasses
import html
import json
import os
import re
import subprocess
import sys
import threading
import uuid
from pathlib import Path
from urllib.parse import urlencode

from xplainer._program import find_program

# The page follows the frame's colour scheme, which is the system's unless the notebook says otherwise.
_STYLE = """
.xplainer-page > iframe { display: block; box-sizing: border-box; width: 100%; border: 1px solid #8886 }
:is([data-jp-theme-light=true], .vscode-light) .xplainer-page { color-scheme: light }
:is([data-jp-theme-light=false], .vscode-dark) .xplainer-page { color-scheme: dark }
"""

# Only the browser knows where Jupyter is, and by which way it can reach the kernel's machine.
_SCRIPT = """
(async (place) => {
  const { port, token, query, height, proxy } = JSON.parse(place.dataset.page);
  const jupyter = JSON.parse(document.getElementById("jupyter-config-data")?.textContent ?? "{}").baseUrl;
  const ways = [proxy, jupyter && `${jupyter}proxy/${port}`, `http://127.0.0.1:${port}`];
  for (const way of ways.filter(Boolean)) {
    const page = `${way}/${token}/`;
    const reply = await fetch(`${page}api/progress`, { mode: "no-cors" }).catch(() => null);
    if (!reply?.ok && reply?.type !== "opaque") continue;
    const frame = { src: `${page}?${query}`, height, title: "xplainer" };
    return place.replaceChildren(Object.assign(document.createElement("iframe"), frame));
  }
  place.textContent = "xplainer's page cannot be reached. Run this cell again. If Jupyter is on another machine, " +
    `first install jupyter-server-proxy beside it, or forward port ${port}.`;
})"""


@dataclasses.dataclass(frozen=True)
class Site:
    """What one server shows."""

    folder: Path  # in which `path` was given
    path: str
    source_root: Path | None


class _View:
    """One `xplainer view`. It ends with its stdin, and so with this process."""

    def __init__(self, site: Site) -> None:
        options = ["--source-root", str(site.source_root)] if site.source_root else []
        # In a session of its own, so that interrupting the kernel leaves it running.
        self.process = subprocess.Popen(
            [find_program(), "view", "--port=0", *options, "--", site.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=site.folder,
            env=os.environ | {"XPLAINER_EMBEDDED": "1"},
            start_new_session=True,
            text=True,
        )
        assert self.process.stdout
        address = re.search(r"http://127\.0\.0\.1:(\d+)/(\w+)/", self.process.stdout.readline())
        if not address:
            self.process.communicate()
            raise OSError(f"`xplainer view` ended with status {self.process.returncode}; the log may say why")
        self.url, self.port, self.token = address.group(0, 1, 2)


# A cell's output outlives the Run that made it.
_views: dict[Site, _View] = {}
_lock = threading.Lock()


def _view_of(site: Site) -> _View:
    with _lock:
        if site not in _views or _views[site].process.poll() is not None:
            _views[site] = _View(site)
        return _views[site]


def _frame(view: _View, query: str, height: int) -> str:
    # Sites that have a proxy of their own already name it for %tensorboard.
    proxy = os.environ.get("TENSORBOARD_PROXY_URL", "").replace("%PORT%", view.port).rstrip("/")
    page = json.dumps({"port": view.port, "token": view.token, "query": query, "height": height, "proxy": proxy})
    name = f"xplainer-{uuid.uuid4().hex}"
    return (
        f'<div id="{name}" class="xplainer-page" data-page="{html.escape(page)}">'
        "xplainer's page shows here while the notebook is running.</div>"
        f'<style>{_STYLE}</style><script>{_SCRIPT}(document.getElementById("{name}"))</script>'
    )


def show(site: Site, run_name: str, height: int) -> None:
    if site.source_root and not site.source_root.is_dir():
        raise NotADirectoryError(f"the source root {site.source_root} is not a folder")
    view, query = _view_of(site), urlencode({"run": run_name})
    text = f"xplainer is at {view.url}?{query}"
    ipython = sys.modules.get("IPython")
    if ipython and ipython.get_ipython():
        ipython.display.display({"text/html": _frame(view, query, height), "text/plain": text}, raw=True)
    else:
        print(text)
