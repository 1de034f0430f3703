"""An experiment from documents."""

from tests.corpus.samples import write, zipped
from tests.corpus.test_opus import server  # noqa: F401
from tests.experiment import toy


def test_an_experiment_prepares_its_corpora_once(tmp_path, server):  # noqa: F811
    root, out = tmp_path / "data", tmp_path / "run"
    for code in ("fr", "en"):
        sentences = toy.sentences(code, 80, 0) + toy.sentences(code, 10, "test")
        write(root / "train.fr-en" / f"a.{code}.html", f"<p>{'<p>'.join(sentences)}</p>")
    write(
        root / "train.de-en.csv",
        list(map(",".join, zip(*(toy.sentences(c, 40, 1) for c in ("de", "en")), strict=True))),
    )
    server.archive = zipped({f"Books.de-en.{code}": "\n".join(toy.sentences(code, 40, 2)) for code in ("de", "en")})
    server.archive_url = server.archive_url.replace("en-fr", "de-en")
    for code in ("fr", "en", "de"):
        write(root / f"test.{code}", toy.sentences(code, 10, "test"))
    api = f"corpus.opus_api='{server.options['opus_api']}'"
    more = ["data=documents", "pivots=[en]", "strategy=cascade", "+data.opus={de-en:[Books]}", api]

    results = toy.run(root, out, *more)
    assert (out / "translations" / "cascade-en.de").read_bytes() == (root / "test.de").read_bytes()
    assert results["data"]["fr-en"]["test"]["source_in_training"] == 0
    assert results["data"]["en-de"]["training_pairs"] == 78  # of 80, two of them repeats
    assert (out / "cache" / "opus" / "Books" / "latest" / "de-en.txt.zip").is_file()

    write(root / "train.de-en.more.tsv", "Hund\tDog\n")
    assert toy.run(root, out, *more)["data"]["en-de"]["training_pairs"] == 79
    assert len(list((out / "cache" / "prepare").glob("*.json"))) == 3  # fr-en was not prepared again
