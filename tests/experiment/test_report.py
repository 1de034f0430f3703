"""The report: what it compares, what it links to, its exports, and its look on a phone and on paper."""

import csv
import io
import json
import re
import shlex
import shutil
import subprocess
from urllib.parse import unquote

import pytest
import sacrebleu
from lxml import etree, html
from playwright.sync_api import sync_playwright

from pivotmt.cli.main import run_command
from pivotmt.experiment import run_folder
from pivotmt.experiment.cache import Cache
from pivotmt.experiment.data.texts import Bitext, NamedText
from pivotmt.experiment.outcome import Outcome
from pivotmt.experiment.report import exports, layout
from pivotmt.experiment.report.blocks import Curves, Intervals, Table, number
from tests.experiment import toy

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
REFERENCES = toy.sentences("de", 30, "report")
HEADER = {"command": "pivotmt run", "config": {}, "versions": {}, "data": {}, "notes": [], "fingerprint": ""}
ODD = ["=1+1", " @SUM(A1)", "-x", r"\input{a} 5% $_&#^~", "[a] *b --c", '</text><b>"é"\x0b']


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def page_of(out):
    return html.fromstring((out / "report.html").read_text("utf-8"))


def system(kind, wrong, references=REFERENCES, **more):
    """One that gets the given lines wrong."""
    test = Bitext("test", NamedText("", "fr", toy.sentences("fr", 30, "report")), NamedText("", "de", references))
    lines = [wrong.get(place, line) for place, line in enumerate(references)]
    return Outcome(kind, "fr", "de", test=test, lines=lines, stages={"translating": 1.0}, **more)


def report(out, outcomes):
    with run_folder.claim(out):
        run_folder.add_results(out, outcomes, HEADER, lambda _: {}, Cache(out / "cache"))
    return page_of(out)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A path of three hops, two strategies, and scores with and without case."""
    root = toy.write_data(tmp_path_factory.mktemp("swept") / "data")
    for code in ("es", "en"):
        toy.write(root / f"train.es-en.{code}", toy.sentences(code, 80, 7))
    more = ["-m", "pivots=[en,[es,en]]", "strategy=select,cascade", "lowercase=true,false"]
    toy.run(root, root.parent / "my run", *more)
    return root.parent / "my run"


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    out = tmp_path_factory.mktemp("crowded")
    name = "aligner.symmetrize=grow-diag-final,lm.order={}-phrase-fallback"
    report(out, {name.format(count): system("strategy", dict.fromkeys(range(count), "x" * 90)) for count in range(17)})
    return out


def test_the_largest_wins_and_losses_come_first_with_true_scores_and_labels(tmp_path):
    baseline = system("cascade", {3: REFERENCES[3][:-4], 17: "Xyz.", 29: REFERENCES[29][:9]})
    report(tmp_path, {"cascade-en": baseline, "select": system("strategy", {8: REFERENCES[8][:14]})})
    wins, losses = (rows_of(tmp_path / f"exports/{kind}-1.csv") for kind in ("wins", "losses"))
    assert [[row["Line"] for row in rows if row["From"] == "select"] for rows in (wins, losses)] == [
        ["18", "30", "4"],
        ["9"],
    ]
    for row in filter(lambda row: row["chrF"], wins + losses):
        expected = sacrebleu.CHRF(lowercase=True).sentence_score(row["Text"], [REFERENCES[int(row["Line"]) - 1]])
        assert float(row["chrF"]) == pytest.approx(expected.score)
    twins = [row["Line"] for row in rows_of(tmp_path / "exports/sample.csv") if row["Remark"] == "same as cascade-en"]
    assert twins == [str(line) for line in range(1, 30, 3) if line != 4]
    assert [row["cascade-en"] for row in rows_of(tmp_path / "exports/sentences.csv")] == baseline.lines


def test_systems_on_different_test_sets_share_no_table(tmp_path):
    other = toy.sentences("de", 30, "other")
    page = report(tmp_path, {"a": system("cascade", {}), "b": system("cascade", {}, other), "c": system("direct", {})})
    assert [[row["System"] for row in rows_of(tmp_path / f"exports/scores-{group}.csv")] for group in "12"] == [
        ["a", "c"],
        ["b"],
    ]
    assert [heading.text[:10] for heading in page.xpath("//*[@id='scores']/h3")] == ["Test set 1", "Test set 2"]


def test_each_signature_has_its_own_tables(swept):
    for group, (value, case) in enumerate([("True", "case:lc"), ("False", "case:mixed")], 1):
        scores, means = (rows_of(swept / f"exports/{name}-{group}.csv") for name in ("scores", "sweep"))
        assert {row["System"].split("/")[0] for row in scores} == {f"lowercase={value}"}
        assert {row["lowercase"] for row in means} == {value}
        assert all(case in row["Scored on"] for row in scores + means)
    assert page_of(swept).findtext(".//h1") == "my run: French → German through English, Spanish; a sweep of lowercase"


def test_the_terminal_and_the_results_keep_signatures_apart(swept, monkeypatch, capsys):
    results = toy.results_of(swept)
    assert results["signatures"] == {}
    assert "case:mixed" in toy.results_of(swept / "lowercase=False")["signatures"]["chrf++"]
    monkeypatch.setattr("pivotmt.experiment.hydra.launch.launch", lambda *_: (swept, results))
    assert run_command(["run"]) == 0
    blocks = [[line.split() for line in block.splitlines()] for block in capsys.readouterr().out.split("\n\n")]
    for run in "lowercase=True", "lowercase=False":
        (block,) = (own for own in blocks if any(row[0] == f"{run}/select" for row in own))
        assert {row[0] for row in block} >= {f"{run}/cascade-en", f"{run}/cascade-es-en"}
        for name, *cells in block:
            assert name.startswith(run) and cells[-2] == f"{results['systems'][name]['chrf++']:.2f}"


def test_every_link_leads_somewhere(swept):
    for out in swept, swept / "lowercase=True":
        page = page_of(out)
        anchors, links = page.xpath("//@id"), set(map(unquote, page.xpath("//@href")))
        assert len(set(anchors)) == len(anchors)
        assert [link for link in links if not (link[1:] in anchors or (out / link).exists())] == []
        assert {link for link in links if link.startswith("exports/")} == {
            f"exports/{own.name}" for own in out.glob("exports/*")
        }
    assert {"models/select", "translations/select.de", "exports/scores.tex"} <= links


def test_each_system_shows_its_own_settings_and_a_command_that_repeats_it(swept, tmp_path):
    facts = {(row["System"], row["Item"]): row["Value"] for row in rows_of(swept / "exports/commands.csv")}
    assert "strategy.score=null" in facts["lowercase=False/select", "Its strategy"]
    _, *words = shlex.split(facts["lowercase=False/select", "Command"])
    assert f"out={swept}/lowercase=False" in words
    assert run_command([word if word[:4] != "out=" else f"out={tmp_path}" for word in words]) == 0
    again, first = (toy.results_of(out)["systems"]["select"] for out in (tmp_path, swept / "lowercase=False"))
    assert again["reused"] and all(again[key] == first[key] for key in ("settings", "signatures", "translation_hash"))


def test_every_pivot_text_is_shown_and_every_system_explained(swept):
    out = swept / "lowercase=True"
    texts = {row["From"]: row["Text"] for row in rows_of(out / "exports/sample.csv") if row["Line"] == "1"}
    for code in ("es", "en"):
        assert texts[f"cascade-es-en, pivot {code}"] == toy.sentences(code, 1, "test")[0]
    explained = {row["System"]: row["What it is"] for row in rows_of(out / "exports/systems.csv")}
    assert explained.keys() == toy.results_of(out)["systems"].keys()
    assert len(set(explained.values())) == len(explained)


def test_earlier_results_without_the_newer_keys_are_still_reported(tmp_path):
    report(tmp_path, {"old": system("cascade", {})})
    results = toy.results_of(tmp_path)
    for key in ("chrf++", "length_ratio", "untranslated", "changed", "command"):
        del results["systems"]["old"][key]
    (tmp_path / "results.json").write_text(json.dumps(results))
    (new := system("strategy", {})).add_checks()
    report(tmp_path, {"new": new})
    ratios = {row["System"]: row["Length ratio"] for row in rows_of(tmp_path / "exports/checks.csv")}
    assert ratios == {"old": "", "new": "1.0"}


def test_an_edited_export_stays_and_an_outdated_one_goes(tmp_path):
    report(tmp_path, {"a": system("cascade", {}), "b": system("cascade", {0: "Xyz."})})
    (tmp_path / "exports/scores.tex").write_text("mine")
    (tmp_path / "results.json").unlink()
    assert (tmp_path / "exports/significance.csv").exists()
    assert "exports/scores.new.tex" in report(tmp_path, {"a": system("cascade", {})}).xpath("//@href")
    assert (tmp_path / "exports/scores.tex").read_text() == "mine"
    assert not (tmp_path / "exports/significance.csv").exists()


def test_text_stays_text_in_every_export(tmp_path):
    table = Table("odd", "two\nlines", [{"=Text": text, "Gain": number(-1.5)} for text in ODD])
    plot = Intervals("odd", "odd", "BLEU", dict.fromkeys(ODD, (2, 1, 3)))
    texts, gains = zip(*csv.reader(io.StringIO(exports.as_csv(table).removeprefix("\ufeff"))), strict=True)
    assert (texts, {*gains[1:]}) == (("'=Text", "'=1+1", "' @SUM(A1)", "'-x", *ODD[3:]), {"-1.5"})
    for figure in table, plot:
        labels = etree.fromstring(exports.as_svg(figure)).xpath("//*[local-name()='text']/text()")
        assert {text.strip() for text in ODD} <= {label.strip() for label in labels}
        assert r"\textbackslash{}input\{a\} 5\% \$\_\&\#\textasciicircum{}" in exports.as_latex(figure)
    assert exports.as_latex(table).startswith("% two lines\n") and "\n{[}a] {*}b -{}-c & $-$1.50" in exports.as_latex(
        table
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_the_latex_compiles(tmp_path):
    figures = (
        Table("", "", [{text: text for text in ODD}] * 2),
        Curves("", "", "→", "†", {text: [(1, 2)] for text in ODD}),
    )
    start = r"\documentclass{article}\usepackage{booktabs,graphicx,tikz}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([start, *map(exports.as_latex, figures), r"\end{document}"]), "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_sizes_are_plotted_in_order_and_equal_points_keep_their_numbers_apart():
    plot = Curves("", "", "pairs", "BLEU", {name: [(1000, 14), (200, 10)] for name in "abc"}, log=True)
    shapes = layout.draw(plot).shapes
    (left, low), (right, high) = next(shape.points for shape in shapes if getattr(shape, "thickness", 0) == 2)
    assert left < right and low > high
    assert len({shape[:2] for shape in shapes if getattr(shape, "text", "") in ("1", "2", "3")}) == 3


def test_significance_is_shown_for_any_number_of_systems(crowded):
    cells = page_of(crowded).xpath("//*[@id='significance']//td/small/text()")
    assert len(cells) == 17 * 16 and all(re.fullmatch(r"p = \d\.\d{3}", cell) for cell in cells)


FLAWS = """() => {
  const shown = (query, root) => [...root.querySelectorAll(query)].filter(each => each.checkVisibility());
  const box = each => each.getBoundingClientRect();
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const cut = shown("td, th, dd, text", document).filter(each => box(each).left < 0 || box(each).right > innerWidth);
  const hidden = [...document.querySelectorAll("td:not(:empty), dd")].filter(each => !each.checkVisibility());
  const covered = shown("svg", document).map(svg => shown("text", svg))
    .flatMap(texts => texts.filter(a => texts.some(b => a !== b && meet(box(a), box(b)))));
  return [...cut, ...hidden, ...covered].map(each => each.textContent);
}"""


@pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on PATH")
def test_nothing_is_cut_off_hidden_or_covered_on_a_phone_or_on_a4(swept, crowded):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        for out in swept, swept / "lowercase=True", crowded:
            page.goto((out / "report.html").as_uri())
            for media, width in ("print", 680), ("screen", 390):
                page.emulate_media(media=media)
                page.set_viewport_size({"width": width, "height": 800})
                if media == "screen":  # paper shows them unopened
                    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
                assert page.evaluate(FLAWS) == [], (out, media)
