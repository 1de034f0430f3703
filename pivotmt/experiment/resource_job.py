"""One job with `data=resources`: the system and its baselines first, and then the ablation."""

import logging
import random
from pathlib import Path
from typing import Any

from pivotmt.experiment.ablation import recipes as ablation
from pivotmt.experiment.ablation.findings import COPYING
from pivotmt.experiment.ablation.holdings import Holdings, open_resources, survey_resources
from pivotmt.experiment.ablation.workshop import Trial, Workshop
from pivotmt.experiment.building import Stages
from pivotmt.experiment.cache import digest
from pivotmt.experiment.data.arranging import Arrangement
from pivotmt.experiment.plan import Pair, pair_name
from pivotmt.experiment.run_folder import Run, add_results, claim
from pivotmt.settings import build
from pivotmt.settings.beam import Beam
from pivotmt.storage import check_destination

logger = logging.getLogger(__name__)


def _trials(holdings: Holdings, stages: Stages, seed: int | None) -> list[Trial]:
    settings = build(ablation.AblationSettings, stages.config["ablation"], "ablation")
    trials = ablation.combinations(holdings, settings)
    if settings.resources and stages.training.model.unknown_words != "copy":
        trials.append(Trial(COPYING, holdings.resources, holdings.dev, {"kind": "ablation"}))
    return trials + ablation.in_domain(holdings, settings, None if seed is None else random.Random(seed))


def run_resources(pair: Pair, stages: Stages, beam: Beam, lowercase: bool, out: Path, header: dict[str, Any]) -> Run:
    config, name = stages.config, pair_name(pair)
    holdings = open_resources(config, pair)
    seed = stages.tuning.seed if build(Arrangement, config["data"], "data").sample == "random" else None
    trials = _trials(holdings, stages, seed)
    header = survey_resources(holdings) | header
    if not (terms := [resource for resource in holdings.resources if resource.kind == "terms"]):
        header["notes"].append(
            "data.terms names no term list, so the gloss is made from the words that the parallel text links"
        )
    for note in header["notes"]:
        logger.warning("%s", note)
    lock = claim(out)
    folders = [check_destination(out / "models" / system) for system in (name, "gloss")]

    workshop = Workshop(holdings, stages, beam, lowercase)
    main = workshop.main()
    with lock:
        main.model.save(folders[0])
    logger.info("the system is ready: pivotmt serve %s", folders[0])
    gloss = workshop.gloss(terms)
    copied = {"kind": "baseline", "resources": [], "seconds": 0.0, "stages": {}, "reused": False}
    outcomes = {
        name: workshop.measure(main, "main", holdings.resources),
        "gloss": workshop.measure(gloss, "baseline", terms),
        "untranslated": workshop.outcome(copied, holdings.test.source.lines),
    }
    # Jobs that differ only in `ablation` add to each other's results.
    sets = [each and (each.name, each.contents) for each in (holdings.dev, holdings.test, holdings.other_dev)]
    header["fingerprint"] = digest(main.key, gloss.key, sets, vars(beam), lowercase, seed)
    with lock:
        gloss.model.save(folders[1])
        run = add_results(out, outcomes, header, stages.cache)
    if not trials:
        return run

    logger.info("%s has its scores; the ablation will add %d systems", out / "report.html", len(trials))
    for number, trial in enumerate(trials, 1):
        logger.info("ablation %d of %d: %s", number, len(trials), trial.name)
        outcomes[trial.name] = workshop.run(trial)
    with lock:
        return add_results(out, outcomes, header, stages.cache)
