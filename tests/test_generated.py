"""Files that `make generated` writes are what the code would write now."""

import io
import json
from importlib import import_module

import jsonschema
import pandas as pd
import pytest
from ruamel.yaml import YAML

from ras_cli.cli.prepare import SampleName
from ras_cli.spec.schemas import schemas


def test_the_schemas_have_not_drifted(root):
    assert {path.name: path.read_text(encoding="utf-8") for path in (root / "schemas").iterdir()} == schemas()


@pytest.mark.parametrize("name", SampleName)
def test_the_sample_data_has_not_drifted_and_follows_the_schemas(root, name):
    made = import_module(f"ras_cli.samples.{name}").generate().files()
    kept = {path.name: path.read_text(encoding="utf-8") for path in (root / "sample_data" / name).iterdir()}
    tables = (pd.read_csv(io.StringIO(files.pop(f"{name}.csv"))) for files in (made, kept))
    pd.testing.assert_frame_equal(*tables, atol=1e-3)  # the last digit may round either way on another processor
    assert made == kept
    for file, text in kept.items():
        schema = json.loads(schemas()[file.replace(".yaml", ".schema.json")])
        jsonschema.validate(YAML(typ="safe").load(text), schema)
