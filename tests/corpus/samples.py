"""Small files for the readers' tests."""

import io
import zipfile

from pivotmt.corpus.corpus_reader import Reader
from pivotmt.corpus.settings import CorpusSettings
from pivotmt.settings import group_settings

FRENCH = [
    "Le train pour Lyon part à 7 heures.",
    "Marie a acheté 12 pommes, 3 poires et un très grand melon au marché de Nantes.",
    "Il pleut.",
    "En 1998, le musée de Bruxelles a reçu plus de 45000 visiteurs venus de toute l'Europe.",
    "Paul habite à Toronto.",
    "La réunion du 14 mars aura lieu dans la salle 205.",
]
ENGLISH = [
    "The train to Lyon leaves at 7 o'clock.",
    "Marie bought 12 apples, 3 pears and a very large melon at the market in Nantes.",
    "It rains.",
    "In 1998, the museum in Brussels received more than 45000 visitors from all over Europe.",
    "Paul lives in Toronto.",
    "The meeting of 14 March will take place in room 205.",
]


def write(path, contents, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(line + "\n" for line in contents) if isinstance(contents, list) else contents
    path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return str(path)


def read(*paths, languages=("fr", "en"), encoding="utf-8", **settings):
    reader = Reader(languages, group_settings(CorpusSettings, "corpus", **settings), encoding, lines_are_aligned=True)
    return reader.read(list(map(str, paths)))


def pairs(*paths, **options):
    return [pair for part in read(*paths, **options) for pair in zip(part.source, part.target, strict=True)]


def zipped(members):
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return contents.getvalue()


def pdf(*pages):
    """Each page is a list of (height above its foot, line of text)."""
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>", font]
    for page in pages:
        stream = "\n".join(f"BT /F 10 Tf 70 {height} Td ({line}) Tj ET" for height, line in page)
        resources = f"/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{resources}>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    text, places = "%PDF-1.4\n", []
    for number, body in enumerate(objects, 1):
        places.append(f"{len(text):010} 00000 n \n")
        text += f"{number} 0 obj\n{body}\nendobj\n"
    table = f"xref\n0 {len(places) + 1}\n0000000000 65535 f \n{''.join(places)}"
    trailer = f"trailer\n<</Size {len(places) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + table + trailer).encode("cp1252")
