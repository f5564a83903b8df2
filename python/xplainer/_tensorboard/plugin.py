"""What TensorBoard loads, through the `tensorboard_plugins` entry point."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError
from importlib import machinery, metadata, util
from pathlib import Path
from typing import TYPE_CHECKING

from tensorboard.plugins import base_plugin

from xplainer._server import Server
from xplainer._tensorboard.proxy import ENTRY_MODULE, proxy
from xplainer._tensorboard.roots import Root, parse_roots

if TYPE_CHECKING:
    from _typeshed.wsgi import WSGIApplication

_XPROF_LEGACY_MODULE = "tensorboard_plugin_profile"


def _folder(text: str) -> str:
    path = Path(text).expanduser().absolute()
    if not text or not path.is_dir():
        raise ArgumentTypeError(f"{text!r} is not a folder")
    return str(path)


class Loader(base_plugin.TBLoader):
    def __init__(self) -> None:
        # TensorBoard adds a Profile tab of its own, which says to install XProf, unless it can import this module.
        # It makes all loaders before it loads any. A stub made here cannot clash with a file of XProf's.
        if _XPROF_LEGACY_MODULE not in sys.modules and not util.find_spec(_XPROF_LEGACY_MODULE):
            sys.modules[_XPROF_LEGACY_MODULE] = util.module_from_spec(machinery.ModuleSpec(_XPROF_LEGACY_MODULE, None))

    def define_flags(self, parser: ArgumentParser) -> None:
        group = parser.add_argument_group("xplainer")
        group.add_argument(
            "--xplainer_source_root",
            metavar="DIR",
            type=_folder,
            help="the folder of your code, which the Profile tab then shows beside its time",
        )
        group.add_argument(
            "--xplainer_scheduler",
            metavar="ADDRESS",
            help="a Dask cluster on which the Profile tab summarises runs of many hosts",
        )
        group.add_argument(
            "--xplainer_capture_from",
            metavar="A,B",
            default="",
            help="hosts, or host:port, beyond this machine that the Profile tab's Capture may connect to",
        )
        group.add_argument(
            "--xplainer_allow_delete",
            action="store_true",
            help="let the Profile tab move runs to a trash folder in the logdir, and back",
        )
        group.add_argument(
            "--xplainer_allow_proxy",
            action="store_true",
            help="let whoever comes through a proxy that you run, such as Jupyter's, act as you in the Profile tab",
        )
        group.add_argument(
            "--xplainer_allow_anyone",
            action="store_true",
            help="let everyone who can reach TensorBoard do in the Profile tab what you can, such as capture your jobs",
        )

    def load(self, context: base_plugin.TBContext) -> Plugin:
        roots = parse_roots(context.logdir or "", getattr(context.flags, "logdir_spec", None) or "")
        options = ["--capture-from", getattr(context.flags, "xplainer_capture_from", "")]
        if source_root := getattr(context.flags, "xplainer_source_root", None):
            options += ["--source-root", source_root]
        if scheduler := getattr(context.flags, "xplainer_scheduler", None):
            options += ["--scheduler", scheduler]
        for allowed in ("delete", "proxy", "anyone"):
            if getattr(context.flags, f"xplainer_allow_{allowed}", False):
                options += [f"--allow-{allowed}"]
        # Two plugins of one name would stop TensorBoard from starting.
        if metadata.entry_points(group="tensorboard_plugins", name="profile"):
            return Plugin("xplainer", "xplainer", roots, options)
        return Plugin("profile", "Profile", roots, options)


class Plugin(base_plugin.TBPlugin):
    def __init__(self, name: str, tab_name: str, roots: list[Root], options: list[str]) -> None:
        self.plugin_name = name
        self._tab_name = tab_name
        arguments = [argument for root in roots for argument in root.server_arguments()]
        self._application = proxy(Server([*options, "--", *arguments]), f"/data/plugin/{name}")

    def get_plugin_apps(self) -> dict[str, WSGIApplication]:
        return {"/*": self._application}

    def is_active(self) -> bool:
        """Always: before the first run, the page says how to capture one."""
        return True

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(es_module_path=ENTRY_MODULE, tab_name=self._tab_name)
