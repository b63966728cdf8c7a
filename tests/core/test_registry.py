import sys
from types import SimpleNamespace

import pytest

import edacore as eda
from edacore import builtin
from tests.core.toy import Counting, solve


def install(folder, name, source, core="edacore"):
    info = folder / f"{name}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\nRequires-Dist: {core}\n")
    (info / "entry_points.txt").write_text(f"[edacore]\ncore = {name}\n")
    (folder / f"{name}.py").write_text(f"from edacore import hookimpl\n{source}")


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("import no_such_module", "no_such_module"),
        ("@hookimpl\ndef register_modles(): return {}", "register_modles"),
        ("@hookimpl\ndef register_models(): raise KeyError('oops')", "oops"),
        (
            "@hookimpl\ndef register_selections(): return {'truncation': int}",
            "edacore has registered",
        ),
    ],
)
def test_a_faulty_plugin_is_named_and_the_others_work(tmp_path, monkeypatch, source, fault):
    install(tmp_path, "aaa_faulty", source)
    install(
        tmp_path,
        "sound",
        "@hookimpl\ndef register_models(): return {'toy': 'tests.core.toy:Counting'}",
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "aaa_faulty", raising=False)
    with pytest.warns(RuntimeWarning, match=f"plugin aaa_faulty.*{fault}"):
        registry = eda.Registry.discover()
    result = solve(algorithm={"model": "toy"}, registry=registry)
    assert result.config["algorithm"]["model"] == {"name": "toy"}


def test_a_plugin_for_another_core_is_left_out(tmp_path, monkeypatch):
    install(tmp_path, "futuristic", "raise SystemExit", core="edacore>=9")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.warns(RuntimeWarning, match="futuristic is left out: it is written for edacore>=9"):
        eda.Registry.discover()


def core_with(**hooks):
    registry = eda.Registry()
    registry.add(builtin, "edacore")
    marked = {name: staticmethod(eda.hookimpl(hook)) for name, hook in hooks.items()}
    registry.add(type("Plugin", (SimpleNamespace,), marked), "stranger")
    return registry


def test_a_component_that_cannot_be_imported_names_its_distribution():
    registry = core_with(register_models=lambda: {"lost": "nowhere:Model"})
    with pytest.raises(eda.ConfigError, match=r"algorithm\.model: plugin stranger is broken"):
        solve(algorithm={"model": "lost"}, registry=registry)


@pytest.mark.parametrize("preset", ["auto", "hboa"])
def test_a_missing_plugin_is_named(preset):
    with pytest.raises(eda.ConfigError, match=r"pip install \./plugins/edacore-bn"):
        solve(algorithm=preset, registry=core_with())


def test_keys_override_a_preset_and_options_merge():
    table = {"model": Counting(), "selection": {"name": "tournament", "size": 4, "fraction": 0.5}}
    registry = core_with(register_presets=lambda: [eda.Preset("mine", ("binary",), "", table)])

    def selection(override):
        algorithm = {"preset": "mine", "selection": override}
        return solve(algorithm=algorithm, registry=registry).config["algorithm"]["selection"]

    assert selection({"size": 3}) == {"name": "tournament", "size": 3, "fraction": 0.5}
    assert selection({"name": "truncation"}) == {"name": "truncation", "fraction": 0.5}


@pytest.mark.parametrize("table", [{"model": "nothing"}, {"preset": "emna", "sampler": "nothing"}])
def test_a_refusal_suggests_only_parts_that_fit_the_space(table):
    pytest.importorskip("edacore_realvalued")
    with pytest.raises(eda.ConfigError, match=r"gaussian-full|ancestral") as caught:
        eda.compose(table, eda.Problem(eda.Real(0, 1)))
    assert not any(name in str(caught.value) for name in ("mallows", "gibbs", "bayesian-network"))
