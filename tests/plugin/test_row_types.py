import subprocess
import sys

from support.checkout import ROOT


def test_the_page_has_the_columns_that_the_program_has(program):
    written = subprocess.check_output([sys.executable, ROOT / "tools/row_types.py", program], text=True)
    assert "  problems: { severity: string; " in written
    assert (ROOT / "plugin/web/src/api/tables.ts").read_text() == written, "see 'Changing the page' in docs/page.md"
