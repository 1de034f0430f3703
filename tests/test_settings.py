import pytest

from pivotmt.errors import InputError
from pivotmt.settings import CONF, build, choices, load_config, parse_overrides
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
        ("thread=1", r"no setting 'thread'; choose from preset, device, threads, memory, seed, tokenizer\.\*"),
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


GROUPS = [group for group, own in load_config().items() if isinstance(own, dict)]


def by_hydra(overrides):
    hydra, omegaconf = map(pytest.importorskip, ("hydra", "omegaconf"))
    """An experiment's config, less what only experiments have. They test with another beam than the default."""
    assignments = [f"{key}={value}" for key, value in ({"decoder": "default"} | overrides).items()]
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        shared, config = hydra.compose("config"), hydra.compose("run", assignments)
    return omegaconf.OmegaConf.to_container(omegaconf.OmegaConf.masked_copy(config, list(shared)), resolve=True)


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        *({group: choice} for group in [*GROUPS, "preset"] for choice in choices(group) if len(choices(group)) > 1),
        {"lm.order": 3, "seed": 7, "decoder.threshold": 0.5, "model.class_lms": [10, 20], "aligner.agreement": False},
        {"aligner.agreement": False, "aligner": "ibm4"},
        {"strategy": "consensus", "strategy.systems": ["cascade", "synthetic"]},
        {"tuner.rounds": 3, "preset": "best"},
        {"preset": "best", "tuner": "mert", "decoder": "fast"},
    ],
    ids=str,
)
def test_our_composition_equals_hydras(overrides):
    assert load_config(overrides) == by_hydra(overrides)
