import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys

import pytest

from pivotmt.errors import InputError
from pivotmt.text import files
from pivotmt.text.files import check_output, iter_lines, read_lines, read_parallel, write_lines

LINES = ["Où est-il ?", "", "a\rb\u2028c\x85d\x0ce", "終わり"]
CLEAN = "".join(line + "\n" for line in LINES).encode()


@pytest.fixture(params=[1, 5, 1 << 20])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_BYTES", request.param)


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("clean", CLEAN, "utf-8"),
        ("bom", b"\xef\xbb\xbf" + CLEAN, "utf-8"),
        ("crlf", CLEAN.replace(b"\n", b"\r\n"), "utf-8"),
        ("unfinished", CLEAN[:-1], "utf-8"),
        ("a b=(é)~.gz", gzip.compress(CLEAN), "utf-8"),
        ("a.bz2", bz2.compress(CLEAN), "utf-8"),
        ("a.xz", lzma.compress(CLEAN), "utf-8"),
        ("wide", CLEAN.decode().encode("utf-16"), "utf-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_of_a_file_gives_the_same_lines(tmp_path, any_block_size, name, content, encoding):
    (tmp_path / name).write_bytes(content)
    assert read_lines(tmp_path / name, encoding) == LINES


@pytest.mark.parametrize(("content", "lines"), [(b"", []), (b"\xef\xbb\xbf", []), (b"\n", [""]), (b"a\n\n", ["a", ""])])
def test_empty_files_and_lines(tmp_path, content, lines):
    (tmp_path / "f").write_bytes(content)
    assert read_lines(tmp_path / "f") == lines


@pytest.mark.parametrize(
    ("content", "encoding", "line"),
    [
        (b"a\nb\ncaf\xe9 noir\nd\n", "utf-8", 3),
        (b"a\n\xc3", "utf-8", 2),
        ("a\nb".encode("utf-16"), "utf-8", 1),
        ("\ufeffa\nb\n".encode("utf-16-be") + b"\xdc\x00\x00a", "utf-16", 3),
        (b"ab\ncd\n", "utf-16", 1),
    ],
)
def test_bad_bytes_name_the_line_and_the_remedy(tmp_path, any_block_size, content, encoding, line):
    (tmp_path / "old.txt").write_bytes(content)
    with pytest.raises(InputError, match=rf"old\.txt, line {line}: .*--encoding"):
        read_lines(tmp_path / "old.txt", encoding)


def test_unreadable_things_say_which_they_are(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(CLEAN)[:-9])
    for suffix in ("gz", "bz2", "xz"):
        (tmp_path / f"plain.{suffix}").write_bytes(CLEAN)
    expected = {"absent": "no such file", ".": "folder", "cut.gz": "damaged", "cut.gz/inside": "not a directory"}
    for name, message in (expected | dict.fromkeys(["plain.gz", "plain.bz2", "plain.xz"], "not a .* archive")).items():
        with pytest.raises(InputError, match=message):
            read_lines(tmp_path / name)
    for encoding in ("klingon", "hex"):
        with pytest.raises(InputError, match="no encoding"):
            read_lines(tmp_path / "cut.gz", encoding)


def test_standard_streams_and_home(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN)))
    monkeypatch.setenv("HOME", str(tmp_path))
    write_lines("~/copy", iter_lines("-"))
    assert (tmp_path / "copy").read_bytes() == CLEAN
    write_lines("-", read_lines("~/copy")[:2])
    assert capfd.readouterr().out == "Où est-il ?\n\n"


def test_parallel_files_must_match(tmp_path):
    for name, lines in {"two": "ab", "three": "abc", "none": ""}.items():
        write_lines(tmp_path / name, lines)
    assert read_parallel(tmp_path / "two", tmp_path / "two") == [["a", "b"], ["a", "b"]]
    with pytest.raises(InputError, match=r"two has 2 lines but .*three has 3"):
        read_parallel(tmp_path / "two", tmp_path / "three")
    with pytest.raises(InputError, match="none is empty"):
        read_parallel(tmp_path / "two", tmp_path / "none")
    with pytest.raises(InputError, match="only one file"):
        read_parallel("-", "-")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_output_is_packed_by_suffix(tmp_path, suffix, module):
    write_lines(tmp_path / f"out.{suffix}", LINES)
    assert module.decompress((tmp_path / f"out.{suffix}").read_bytes()) == CLEAN


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    def interrupted():
        yield from ["new"] * 10_000
        raise KeyboardInterrupt

    write_lines(tmp_path / "out", ["old"])
    with pytest.raises(KeyboardInterrupt):
        write_lines(tmp_path / "out", interrupted())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old\n"]


def test_links_modes_and_pipes_survive(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_lines(tmp_path / "link", ["a"])
    assert (tmp_path / "link").is_symlink()
    assert ((tmp_path / "real").read_text(), (tmp_path / "real").stat().st_mode & 0o777) == ("a\n", 0o600)
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_lines(tmp_path / "pipe", ["b"])
        assert reader.read() == b"b\n"


def test_dev_stdout_appends_and_torch_stays_unloaded(tmp_path):
    (tmp_path / "log").write_text("first\n")
    script = "import sys, pivotmt.text.files as f; f.write_lines('/dev/stdout', [str('torch' in sys.modules)])"
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "first\nFalse\n"


def test_impossible_outputs_are_refused(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(InputError, match="there is no folder"):
        check_output(tmp_path / "absent" / "out")


def test_a_writer_leaves_the_draft_of_one_that_is_at_work(tmp_path):
    def lines():
        yield "first"
        write_lines(tmp_path / "out", ["inner"])
        yield "second"

    write_lines(tmp_path / "out", lines())
    assert [read_lines(path) for path in tmp_path.iterdir()] == [["first", "second"]]


def test_a_file_in_a_folder_named_fd_is_replaced_like_any_other(tmp_path):
    (tmp_path / "fd").mkdir()
    for line in ("first", "second"):
        write_lines(tmp_path / "fd" / "1", [line])
    assert (tmp_path / "fd" / "1").read_text() == "second\n"
