import pytest
import torch

from pivotmt.errors import InputError
from pivotmt.experiment.interface import demo_texts, run_experiment


def test_a_run_gives_its_results_and_leaves_the_thread_count(tmp_path):
    for code, line in {"fr": "le chat voit un chien", "en": "the cat sees a dog"}.items():
        (tmp_path / f"train.fr-en.{code}").write_text(f"{line}\n" * 3, encoding="utf-8")
        (tmp_path / f"test.{code}").write_text(f"{line} 7\n", encoding="utf-8")
    overrides = [f"data.root={tmp_path}", "source=fr", "target=en", f"out={tmp_path / 'run'}", "device=cpu"]
    results = run_experiment([*overrides, "threads=2"])
    assert results["systems"]["fr-en"]["bleu"] == pytest.approx(100)
    assert torch.get_num_threads() == 1


@pytest.mark.parametrize("overrides", ["experiment=demo", {"experiment": "demo"}])
def test_overrides_are_a_list(overrides):
    with pytest.raises(InputError, match="a list of overrides"):
        run_experiment(overrides)


def test_the_demos_texts_pair_up_and_share_no_line():
    pytest.importorskip("gramps")
    texts = demo_texts("fr", "en")
    assert all(len(source) == len(target) > 0 for source, target in texts.values())
    english = [line for _, target in texts.values() for line in target]
    assert len(set(english)) == len(english)
