"""What the portable wheel holds, and what it asks of the machine."""

import io
import json
import re
import zipfile

import pytest
from elftools.elf.elffile import ELFFile

from support.checkout import ROOT

GLIBC = re.compile(r"lib(c|dl|m|pthread|rt)\.so\.\d|ld-linux-.*")


@pytest.fixture(scope="module")
def files(wheel) -> dict[str, bytes]:
    """By path under the prefix, or under site-packages."""
    with zipfile.ZipFile(wheel) as archive:
        return {re.sub(r"^[^/]*\.data/data/", "", name): archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def binaries(files) -> dict[str, ELFFile]:
    return {name: ELFFile(io.BytesIO(data)) for name, data in files.items() if data.startswith(b"\x7fELF")}


def tags(binary: ELFFile, kind: str) -> list:
    return list(binary.get_section_by_name(".dynamic").iter_tags(kind))


def bundled(binaries) -> set[str]:
    return {name.removeprefix("lib/xplainer/") for name in binaries if name.startswith("lib/xplainer/")}


def test_whatever_is_needed_beyond_glibc_is_bundled(binaries):
    assert "libmicrohttpd.so.12" in bundled(binaries)  # shared, so that users can replace it, as the LGPL asks
    needs = {
        "lib/xplainer/libbrotlidec.so.1": {"libbrotlicommon.so.1"},
        "xplainer/_native.abi3.so": {"libxplainer.so.0"},
    }
    needs["bin/xplainer"] = bundled(binaries) - {"libbrotlicommon.so.1"}
    needs["lib/libxplainer_preload.so"] = {"libxplainer.so.0"}
    for name, binary in binaries.items():
        needed = {tag.needed for tag in tags(binary, "DT_NEEDED") if not GLIBC.fullmatch(tag.needed)}
        assert needed == needs.get(name, set()), name


def test_nothing_needs_a_newer_glibc_than_the_tag_says(wheel, binaries):
    assert wheel.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")
    minors = [
        int(version.name.split(".")[1])
        for binary in binaries.values()
        for _, versions in binary.get_section_by_name(".gnu.version_r").iter_versions()
        for version in versions
        if version.name.startswith("GLIBC_")
    ]
    assert max(minors) <= 28


def test_no_library_is_sought_in_a_folder_of_the_build_machine(binaries):
    for name, binary in binaries.items():
        paths = [tag.rpath for tag in tags(binary, "DT_RPATH")] + [tag.runpath for tag in tags(binary, "DT_RUNPATH")]
        assert all(folder.startswith("$ORIGIN") for path in paths for folder in path.split(":")), (name, paths)


def test_the_program_is_hardened(binaries):
    program = binaries["bin/xplainer"]
    imports = {symbol.name for symbol in program.get_section_by_name(".dynsym").iter_symbols()}
    now, pie = 0x1, 0x8000000
    assert tags(program, "DT_FLAGS_1")[0]["d_val"] & (now | pie) == now | pie
    assert list(program.iter_segments("PT_GNU_RELRO"))
    assert {"__stack_chk_fail", "__snprintf_chk"} <= imports


def test_all_bundled_code_has_a_notice(files, binaries):
    licenses = {name.rpartition("/")[2]: data for name, data in files.items() if ".dist-info/licenses/" in name}
    notices = licenses["NOTICES.md"].decode()
    lock = json.loads((ROOT / "plugin/web/package-lock.json").read_text())["packages"]
    in_page = {path.rpartition("node_modules/")[2] for path, package in lock.items() if path and not package.get("dev")}
    assert in_page
    assert [name for name in in_page | bundled(binaries) if f"`{name}`" not in notices] == []
    assert set(re.findall(r"\]\((.*?)\)", notices)) == licenses.keys() - {"NOTICES.md"}
