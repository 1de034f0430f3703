"""One job with `data=resources`: the system and its baselines first, and then the ablation."""

import logging
import random
from pathlib import Path
from typing import Any

from pivotmt.experiment.ablation.findings import COPYING, conclusions
from pivotmt.experiment.ablation.holdings import Holdings, open_resources, survey_resources, without_leaks
from pivotmt.experiment.ablation.recipes import AblationSettings, Recipe, combinations, in_domain
from pivotmt.experiment.ablation.workshop import Workshop
from pivotmt.experiment.building import Stages
from pivotmt.experiment.data.arranging import Arrangement
from pivotmt.experiment.outcome import Outcome
from pivotmt.experiment.plan import Pair, pair_name
from pivotmt.experiment.run_folder import Run, add_results, claim, save_model
from pivotmt.settings import build
from pivotmt.settings.beam import Beam
from pivotmt.storage import check_destination
from pivotmt.storage.fingerprints import fingerprint

logger = logging.getLogger(__name__)


def _recipes(holdings: Holdings, stages: Stages, seed: int | None) -> list[Recipe]:
    settings = build(AblationSettings, stages.config["ablation"], "ablation")
    recipes = combinations(holdings, settings)
    if settings.resources and stages.training.model.unknown_words != "copy":
        recipes.append(Recipe(COPYING, holdings.resources, holdings.dev))
    return recipes + in_domain(holdings, settings, None if seed is None else random.Random(seed))


def run_resources(pair: Pair, stages: Stages, beam: Beam, lowercase: bool, out: Path, header: dict[str, Any]) -> Run:
    config, name = stages.config, pair_name(pair)
    given = open_resources(config, pair)
    (holdings, notes), header = without_leaks(given), survey_resources(given) | header
    header["notes"] += notes
    seed = stages.tuning.seed if build(Arrangement, config["data"], "data").sample == "random" else None
    recipes = _recipes(holdings, stages, seed)
    if not (terms := [resource for resource in holdings.resources if resource.kind == "terms"]):
        header["notes"].append(
            "data.terms names no term list, so the gloss is made from the words that the parallel text links"
        )
    for note in header["notes"]:
        logger.warning("%s", note)
    lock = claim(out)
    for system in name, "gloss":
        check_destination(out / "models" / system)

    workshop = Workshop(holdings, stages, beam, lowercase)
    main = workshop.main()
    with lock:
        folder = save_model(main.model, out, name)
    logger.info("the system is ready: pivotmt serve %s", out / folder)
    gloss = workshop.gloss(terms)
    copied = Outcome(
        "baseline", *pair, test=holdings.test, lines=holdings.test.source.lines, lowercase=lowercase, resources=[]
    )
    copied.add_checks()
    outcomes = {
        name: workshop.measure(main, holdings.resources),
        "gloss": workshop.measure(gloss, terms),
        "untranslated": copied,
    }
    # Jobs that differ only in `ablation` add to each other's results.
    sets = [each and (each.name, each.contents) for each in (holdings.dev, holdings.test, holdings.other_dev)]
    header["fingerprint"] = fingerprint(main.key, gloss.key, sets, beam, lowercase, seed)
    with lock:
        outcomes[name].model, outcomes["gloss"].model = folder, save_model(gloss.model, out, "gloss")
        run = add_results(out, outcomes, header, conclusions, stages.cache)
    if not recipes:
        return run

    logger.info("%s has its scores; the ablation will add %d systems", out / "report.html", len(recipes))
    for number, recipe in enumerate(recipes, 1):
        logger.info("ablation %d of %d: %s", number, len(recipes), recipe.name)
        outcomes[recipe.name] = workshop.run(recipe)
    with lock:
        return add_results(out, outcomes, header, conclusions, stages.cache)
