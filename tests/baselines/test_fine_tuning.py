import json
import logging
import shutil
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("accelerate")

import torch
from safetensors.torch import load_file
from transformers import Trainer

import runner
from runner.data.datasets.sources import stratified_sample, training_reviews, validation_reviews
from runner.errors import InputError
from runner.systems.baselines.catalog import open_baseline
from runner.systems.baselines.encoders import fine_tuning, model
from runner.tasks import Review
from tests.baselines.conftest import SHARES, accuracy, made_up_reviews, noisy_reviews, shares, spec_of
from tests.baselines.tiny_encoders import ARCHITECTURES, save_tiny

QUICK = {"learning_rate": 5e-3, "batch_size": 8, "epochs": 3, "early_stopping_reviews": 16}
REVIEWS = made_up_reviews("pc", 10, seed=1)


class Killed(BaseException):
    pass


@pytest.fixture
def spec(tmp_path, write_reviews):
    return spec_of(save_tiny(tmp_path / "tiny"), pool=write_reviews(made_up_reviews("pc", 32)), option=QUICK)


def weights_of(outcome):
    return load_file(Path(outcome.training.model_folder) / "model.safetensors")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_of_the_papers_architectures_learns(tmp_path, write_reviews, architecture, caplog, capsys):
    folder, pool = save_tiny(tmp_path / "tiny", architecture), write_reviews(made_up_reviews("pc", 80))
    system = open_baseline(spec_of(folder, pool=pool, text="raw", option=QUICK | {"epochs": 4}))
    capsys.readouterr()
    with caplog.at_level(logging.INFO, "runner"):
        outcome = system.predict(REVIEWS)

    assert accuracy(outcome) >= 0.9
    assert outcome.training.details["loss"][-1] < outcome.training.details["loss"][0] / 2
    assert (outcome.training.examples, outcome.training.validation_examples, outcome.labels_used) == (144, 16, 160)
    assert "an epoch" in caplog.text
    assert not capsys.readouterr().out
    assert {file.suffix for file in Path(outcome.training.model_folder).glob("[!.]*")} == {".json", ".safetensors"}

    # mBART refuses a batch whose rows have different numbers of end tokens.
    hostile = [Review("1", "жаман </s> [SEP] <pad> ойын"), Review("2", ""), Review("3", "ойын " * 2000), *REVIEWS]
    assert [each.shortened for each in system.predict(hostile).predictions[:4]] == [False, False, True, False]


def test_training_stops_when_validation_stalls_and_keeps_the_best_epoch(spec, monkeypatch):
    scores, weights = iter([0.3, 0.6, 0.5, 0.6, 0.9]), []
    evaluate = Trainer.evaluate

    def spy(trainer, *arguments, **keywords):
        weights.append(trainer.model.classifier.out_proj.weight.detach().cpu().clone())
        return evaluate(trainer, *arguments, **keywords)

    monkeypatch.setattr(fine_tuning, "macro_f1", lambda counts: next(scores))
    monkeypatch.setattr(Trainer, "evaluate", spy)
    outcome = open_baseline(replace(spec, option=QUICK | {"epochs": 9, "patience": 2})).predict(REVIEWS)

    assert outcome.training.details["validation_macro_f1"] == [0.3, 0.6, 0.5, 0.6]
    assert outcome.training.details["best_epoch"] == 2
    kept = weights_of(outcome)["classifier.out_proj.weight"]
    assert [torch.equal(kept, each) for each in weights] == [False, True, False, False]


@pytest.mark.parametrize("torn", [False, True])
def test_a_killed_run_continues_to_the_same_model(spec, monkeypatch, tmp_path, torn):
    rising = iter(range(100))  # so that the last epoch is the one kept
    monkeypatch.setattr(fine_tuning, "macro_f1", lambda counts: next(rising))
    whole = open_baseline(spec).predict(REVIEWS)
    expected = {name: tensor.clone() for name, tensor in weights_of(whole).items()}
    shutil.rmtree(whole.training.model_folder)

    steps, step = [], Trainer.training_step

    def dying(trainer, *arguments):
        steps.append(trainer.state.global_step)
        if len(steps) == 10:
            raise Killed
        return step(trainer, *arguments)

    monkeypatch.setattr(fine_tuning, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Trainer, "training_step", dying)
    with pytest.raises(Killed):
        open_baseline(spec).predict(REVIEWS)
    if torn:
        next(tmp_path.rglob("checkpoint-9/trainer_state.json")).write_text('{"global_st')
    resumed = open_baseline(spec).predict(REVIEWS)

    assert steps[10:] == list(range(6 if torn else 9, 18))  # an epoch is six steps
    assert all(torch.equal(tensor, expected[name]) for name, tensor in weights_of(resumed).items())
    assert len(resumed.training.details["validation_macro_f1"]) == 3


def test_without_the_trainers_private_names_it_trains_as_usual_or_says_why_not(spec, monkeypatch):
    monkeypatch.delattr(fine_tuning.ResumableTrainer, "_get_train_sampler")
    assert len(open_baseline(spec).predict(REVIEWS).training.details["validation_macro_f1"]) == 3

    monkeypatch.setattr(fine_tuning.TrainingArguments, "n_gpu", 2)
    with pytest.raises(InputError, match="CUDA_VISIBLE_DEVICES"):
        open_baseline(replace(spec, seed=1)).predict(REVIEWS)


def test_frozen_embeddings_stay_as_they_were_in_mixed_precision(spec):
    outcome = open_baseline(replace(spec, dtype="bfloat16", option=QUICK | {"freeze_embeddings": True})).predict(
        REVIEWS
    )
    before, after = load_file(Path(spec.model) / "model.safetensors"), weights_of(outcome)

    unchanged = {name for name in before if torch.equal(before[name], after.get(f"roberta.{name}", torch.empty(0)))}
    assert "embeddings.word_embeddings.weight" in unchanged
    assert "encoder.layer.0.output.dense.weight" not in unchanged
    assert outcome.engine["dtype"] == "bfloat16"


def test_early_stopping_on_the_scored_split_is_reported_and_its_labels_count_once(spec):
    settings = {"model": spec.model, "task": "sc", "data": "sample", "option": QUICK | {"epochs": 1}}
    test = runner.baseline(**settings, calibrate=30).metrics
    valid = runner.baseline(
        **settings | {"model": test["training"]["model_folder"], "option": {}}, split="valid"
    ).metrics

    assert ["Early stopping" in " ".join(each["warnings"]) for each in (test, valid)] == [False, True]
    assert (test["labels_used"], valid["labels_used"]) == (80 + 30, 80 + 16)


def test_one_file_is_cross_validated_and_early_stopping_sees_no_scored_review(spec, monkeypatch):
    learnt, fine_tune = {}, fine_tuning.fine_tune

    def spy(spec, source, recipe, examples, folder, checkpoints):
        learnt[folder] = {each.text for each in (*examples.train, *examples.stopping)}
        return fine_tune(spec, source, recipe, examples, folder, checkpoints)

    def checked(folder, dtype, texts, *more):
        assert not learnt[folder] & set(texts)
        return classify(folder, dtype, texts, *more)

    classify = model.classify
    monkeypatch.setattr(fine_tuning, "fine_tune", spy)
    monkeypatch.setattr(model, "classify", checked)
    metrics = runner.baseline(spec.model, pool=spec.pool, data=spec.pool, option=QUICK | {"epochs": 1}).metrics

    assert (metrics["n"], metrics["labels_used"], len(learnt)) == (64, 64, 6)


def test_early_stopping_leaves_out_twins_of_a_users_scored_file(spec, write_reviews, monkeypatch):
    published = {"train_rus": made_up_reviews("pc", 10, seed=2), "valid": made_up_reviews("pc", 8, seed=3)}
    monkeypatch.setattr("runner.data.datasets.sources.published_reviews", lambda task, part, folder: published[part])
    data = write_reviews([*REVIEWS, *published["valid"][:3]], "mine.csv")
    training = runner.baseline(spec.model, data=data, option=QUICK | {"epochs": 1}).metrics["training"]

    assert (training["examples"], training["validation_examples"]) == (20, 13)


def test_an_encoder_predicts_a_rare_class_about_as_often_as_it_occurs(spec, write_reviews):
    pool = write_reviews(noisy_reviews("pc", 1000), "skewed.csv")
    option = QUICK | {"epochs": 1, "batch_size": 32, "early_stopping_reviews": 300}
    outcome = open_baseline(replace(spec, pool=pool, option=option)).predict(noisy_reviews("pc", 1000, seed=1))

    assert shares("pc", outcome) == pytest.approx(SHARES["pc"], abs=0.05)


@pytest.mark.parametrize("way", ["modules", "kernel", "pickle"])
def test_a_kept_folder_from_someone_else_runs_no_code(spec, tmp_path, monkeypatch, way):
    folder = Path(open_baseline(replace(spec, option=QUICK | {"epochs": 1})).predict(REVIEWS).training.model_folder)
    mark = tmp_path / "ran"

    def edit(name, **keys):
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | keys))

    class Marks:
        def __reduce__(self):
            return Path.touch, (mark,)

    if way == "modules":
        (folder / "theirs.py").write_text(f"open({str(mark)!r}, 'w').close()")
        edit("config.json", auto_map=dict.fromkeys(["AutoConfig", "AutoModelForSequenceClassification"], "theirs.X"))
        edit("tokenizer_config.json", auto_map={"AutoTokenizer": ["theirs.X", "theirs.X"]})
    elif way == "kernel":
        edit("config.json", attn_implementation="someone/kernel")
        monkeypatch.setattr("transformers.modeling_utils.lazy_import_flash_attention", lambda *_, **__: mark.touch())
    else:
        (folder / "model.safetensors").unlink()
        torch.save(Marks(), folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="Cannot load") if way == "pickle" else nullcontext():
        open_baseline(spec_of(folder)).predict(REVIEWS)
    assert not mark.exists()


def test_new_pretrained_weights_at_the_same_path_train_again(spec):
    before = open_baseline(spec).identity
    save_tiny(Path(spec.model), "mbert")
    assert open_baseline(spec).identity != before


@pytest.mark.real_model
@pytest.mark.real_data
def test_a_small_real_encoder_learns_kazakh_polarity(kazsandra_dir, write_reviews):
    spec = spec_of("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    recipe = {"learning_rate": 1e-4, "epochs": 2, "max_length": 24, "freeze_embeddings": True, "batch_size": 16}
    pool = write_reviews(stratified_sample(training_reviews(spec), 800, 0))
    held_out = write_reviews(validation_reviews(spec, 500), "held_out.csv")
    metrics = runner.baseline(model=spec.model, pool=pool, data=held_out, option=recipe).metrics

    loss = metrics["training"]["details"]["loss"]
    assert loss[-1] < loss[0]
    assert metrics["macro_f1_interval"][0] > 0.4511  # the majority class


def test_beside_public_reviews_a_tenth_of_the_users_is_held_out_and_the_rest_count_thrice(spec):
    spec = replace(spec, pool=(spec.pool, "sample"), option=QUICK | {"epochs": 1})
    examples = open_baseline(spec)._examples(())
    own = Counter(each for each in examples.train if each.id.startswith("0-"))
    assert (len(own), set(own.values()), len(examples.stopping)) == (64 - 6, {3}, 16 + 6)
    assert open_baseline(spec).predict(REVIEWS).labels_used == len(training_reviews(spec))
