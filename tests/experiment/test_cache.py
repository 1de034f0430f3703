import pytest

from pivotmt import settings
from pivotmt.experiment import cache as cache_module
from pivotmt.experiment.building import Stages
from pivotmt.experiment.cache import Cache
from pivotmt.settings import beam


def never():
    raise AssertionError("the stage ran again")


def test_a_stage_is_reused_only_for_the_same_inputs_and_code(tmp_path, monkeypatch):
    cache = Cache(tmp_path)
    first = cache.value("count", {"lines": ["a", "b"], "order": 3}, lambda: 1)
    again = cache.value("count", {"order": 3, "lines": ["a", "b"]}, never)
    assert (first.reused, again.reused, again.value, again.seconds) == (False, True, 1, first.seconds)
    assert cache.value("count", {"lines": ["ab"], "order": 3}, lambda: 2).value == 2
    assert cache.value("count", {"lines": ["a", "b"], "order": 4}, lambda: 3).value == 3
    monkeypatch.setattr(cache_module, "versions", lambda: {"code": "other"})
    assert cache.value("count", {"lines": ["a", "b"], "order": 3}, lambda: 4).value == 4


def test_tuning_depends_on_what_every_named_beam_means(tmp_path, monkeypatch, device):
    def key():
        return cache_module.fingerprint(Stages(settings.load_config(), Cache(tmp_path), device).tuning_inputs)

    monkeypatch.setattr(beam, "_preset", beam._preset.__wrapped__)  # a process reads each preset once
    before = key()
    monkeypatch.setitem(settings._read(settings.CONF / "decoder" / "best.yaml"), "edges", 7)
    assert key() != before


def test_a_stopped_stage_starts_again_in_an_empty_folder(tmp_path):
    def stop(folder):
        folder.mkdir()
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Cache(tmp_path).stage("train", 1, stop, lambda value, _: value)
    assert Cache(tmp_path).stage("train", 1, lambda folder: folder.exists(), lambda value, _: value).value is False


def test_a_damaged_record_is_made_again(tmp_path):
    key = Cache(tmp_path).value("count", 1, lambda: "first").key
    (tmp_path / "count" / f"{key}.json").write_text('{"seconds": 1, "val')
    assert Cache(tmp_path).value("count", 1, lambda: "second").value == "second"
