import json

import pytest
from typer.testing import CliRunner

from tallyhop.interfaces.cli import app


@pytest.mark.parametrize("ingests_first", [True, False])
def test_a_csv_file_gives_fields_to_files(write, tmp_path, ingests_first):
    docs = write({"a.md": "The roof leaks.", "b.md": "The gate is green.", "c.md": "The yard is swept."})
    (tmp_path / "fields.csv").write_text("file,region\na.md,north\nb.md,south\nc.md,north\n")
    given = [str(docs), "--metadata", "fields.csv", "--no-vectors"]
    if ingests_first:
        assert CliRunner().invoke(app, ["ingest", *given]).exit_code == 0
    asking = ["ask", "How many files are there?", "--where", "region=north", "--json"]
    done = CliRunner().invoke(app, asking if ingests_first else [*asking, "--docs", *given])
    assert json.loads(done.stdout)["value"] == 2
