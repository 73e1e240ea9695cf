"""`Result.predict` with models that run on this machine."""

import weakref

import pytest

pytest.importorskip("accelerate")

import runner
from runner.backends.local.transformers import loading
from runner.errors import OutOfMemory
from runner.systems.baselines.encoders import model as encoder
from tests.baselines.tiny_encoders import save_tiny
from tests.local.models import child_commands, tiny_model
from tests.local.test_vllm_process import SCRIPTED
from tests.predict.conftest import TEXTS, by_label, counted, in_threads, rows
from tests.random_models import save_model

SAMPLE = {"data": "sample", "limit": 10, "calibrate": 10}


def decoder(folder, backend="transformers", shape=None, **settings):
    model = save_model(folder, tiny_model("llama", **shape or {}))
    return runner.evaluate(backend=backend, model=model, dtype="float32", **SAMPLE, **settings)


def test_a_local_llm_loads_once(tmp_path, monkeypatch):
    result = decoder(tmp_path / "llama")
    loads = counted(monkeypatch, loading, "load_runtime")
    with result:
        alone = [row for frame in in_threads(result.predict, TEXTS) for row in rows(frame)]
        assert len(loads) == 1
    assert alone == by_label(result)
    assert result.predict("жаңа пікір").status.tolist() == ["ok"]
    assert len(loads) == 2


@pytest.mark.parametrize("trained", [False, True])
def test_an_encoder_loads_once_and_is_freed(tmp_path, monkeypatch, trained):
    folder = save_tiny(tmp_path / "tiny", labels=None if trained else ["negative", "positive"])
    result = runner.baseline(
        str(folder), **SAMPLE, option={"epochs": 1, "early_stopping_reviews": 4} if trained else {}
    )
    expected, loaded, load = by_label(result), [], encoder._on_device

    def loading(*given):
        parts = load(*given)
        loaded.append(weakref.ref(parts[0]))
        return parts

    monkeypatch.setattr(encoder, "_on_device", loading)
    with result:
        assert [rows(frame) for frame in in_threads(result.predict, [TEXTS] * 3)] == [expected] * 3
    assert [each() for each in loaded] == [None]


def test_models_that_do_not_fit_together_take_turns(tmp_path, monkeypatch, caplog):
    both = runner.combine(decoder(tmp_path / "a"), decoder(tmp_path / "b", shots=2))
    runtimes, load = [], loading.load_runtime

    def load_alone(*given):
        if any(hasattr(each, "model") for each in runtimes):
            raise OutOfMemory("It does not fit.")
        runtimes.append(load(*given))
        return runtimes[-1]

    monkeypatch.setattr(loading, "load_runtime", load_alone)
    with both:
        frames = [both.predict(TEXTS[:4]), both.predict(TEXTS[4:])]
    assert caplog.text.count("do not fit in memory together") == 1
    assert rows(frames[0]) + rows(frames[1]) == by_label(both)


@pytest.mark.parametrize("vllm", ["scripted", pytest.param("real", marks=pytest.mark.real_vllm)])
def test_vllm_starts_once_for_all_calls_and_ends_when_it_is_closed(tmp_path, caplog, monkeypatch, vllm):
    if vllm == "scripted":
        monkeypatch.syspath_prepend(SCRIPTED)
    shape = {"hidden_size": 128, "intermediate_size": 128, "head_dim": 64, "initializer_range": 0.1}
    result = decoder(tmp_path / "llama", "vllm", shape)
    caplog.set_level("INFO", "runner")
    caplog.clear()
    texts = [*TEXTS, "Ұзын пікір. " * 100]
    with result:
        first = rows(result.predict(texts[0]))
        rest = [row for frame in in_threads(result.predict, texts[1:]) for row in rows(frame)]
        assert "vllm.worker" in child_commands()
    assert "vllm.worker" not in child_commands()
    assert first + rest == by_label(result, texts)
    assert {status for _, _, status in rest} == {"ok", "no_text"}
    assert caplog.text.count("Starting vLLM") == 1
