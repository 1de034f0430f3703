import pytest

from pivotmt.errors import InputError
from pivotmt.settings import build, load_config, parse_overrides
from pivotmt.settings.beam import Beam
from pivotmt.systems.phrase.settings import TrainingSettings


def test_text_overrides_take_their_fields_types():
    assignments = ["decoder=fast", "decoder.threshold=1e1", "decoder.distortion_limit=null"]
    config = load_config(parse_overrides([*assignments, "model.table_weights=[1,2,3,4]", "aligner.agreement=False"]))
    beam, training = build(Beam, config["decoder"]), build(TrainingSettings, config)
    assert (beam.threshold, beam.distortion_limit, beam.edges) == (10.0, None, Beam.of("fast").edges)
    assert (training.model.table_weights, training.aligner.agreement) == ((1, 2, 3, 4), False)
    assert Beam.of("fast").distortion_limit == 0


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("lm.oder=3", r"no setting 'lm\.oder'; choose from lm\.order"),
        ("lm.order=2.5", r"lm\.order must be a whole number"),
        ("model.lm_weight=nan", r"model\.lm_weight must be a number"),
        ("aligner=../config", "there is no aligner"),
        ("lm.order", "KEY=VALUE"),
    ],
)
def test_mistakes_are_named(assignment, message):
    with pytest.raises(InputError, match=message):
        build(TrainingSettings, load_config(parse_overrides([assignment])))


def test_a_preset_gives_way_to_named_settings():
    config = load_config({"tuner.rounds": 3, "preset": "best"})
    assert (config["tuner"]["rounds"], config["neural"]["models"]) == (3, ["forward", "inverse"])
    assert load_config()["neural"]["models"] == []
