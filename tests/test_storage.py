import json
import math
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, make_dataclass, replace
from functools import partial
from unittest.mock import Mock

import pytest
import torch

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.storage import compression, registry
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.storage.manifest import manifest_text, read_manifest


@storage.stored("test-leaf", part=True)
@dataclass(frozen=True, eq=False)
class Leaf:
    values: torch.Tensor
    words: list


@storage.stored("test-tree")
@dataclass(frozen=True, eq=False)
class Tree:
    leaves: tuple
    notes: dict


@pytest.fixture
def tree(device):
    leaf = Leaf(torch.arange(6, device=device).view(2, 3).T, [f"wörd{n}" for n in range(300)])
    return Tree((leaf, leaf, Leaf(torch.zeros(0, 2, device=device), [])), {"class": "no", "n": [1, None]})


def test_round_trip_shares_parts(tree, device, tmp_path):
    storage.save(tree, tmp_path / "a (1)=é")
    loaded = storage.load(tmp_path / "a (1)=é", Tree, device)
    assert loaded.leaves[0] is loaded.leaves[1]
    assert loaded.leaves[0].values.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert loaded.leaves[0].words == tree.leaves[0].words
    assert loaded.leaves[2].values.shape == (0, 2)
    assert loaded.notes == tree.notes
    assert loaded.leaves[0].values.data_ptr() % 64 == 0


def test_saving_over_a_truncated_copy_mends_it(tree, device, tmp_path):
    storage.save(tree, tmp_path / "first")
    for path in shutil.copytree(tmp_path / "first", tmp_path / "copy").glob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:100])
    storage.save(storage.load(tmp_path / "first", Tree, device), tmp_path / "copy")
    assert storage.load(tmp_path / "copy", Tree, device).leaves[0].values.sum() == 15


def test_a_copy_outlives_its_origin(tree, device, tmp_path):
    storage.save(tree, tmp_path / "first")
    loaded = storage.load(tmp_path / "first", Tree, device)
    storage.save(loaded, tmp_path / "linked")
    shutil.rmtree(tmp_path / "first")
    assert storage.load(tmp_path / "linked", Tree, device).leaves[0].values.sum() == 15
    shutil.rmtree(tmp_path / "linked")
    storage.save(loaded, tmp_path / "rewritten")
    assert storage.load(tmp_path / "rewritten", Tree, device).leaves[0].values.sum() == 15


def test_saving_again_replaces_only_our_files(tree, device, tmp_path):
    storage.save(tree, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    storage.save(Tree((Leaf(torch.ones(1, device=device), []),), {}), tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors", ".txt"]


def test_a_failed_save_leaves_the_earlier_model(tree, device, tmp_path, monkeypatch):
    storage.save(tree, tmp_path)
    before = sorted(tmp_path.iterdir())

    def full_disk(path, *_):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pivotmt.storage.tensor_files.TensorFile.write", full_disk)
    with pytest.raises(InputError, match="No space left"):
        storage.save(Tree((Leaf(torch.ones(1, device=device), []),), {}), tmp_path)
    assert sorted(tmp_path.iterdir()) == before
    assert storage.load(tmp_path, Tree, device).notes == tree.notes


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
def test_a_folder_of_other_files_is_refused(tree, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="something other"):
        storage.save(tree, tmp_path)


def test_each_truncated_file_is_reported(tree, device, tmp_path):
    storage.save(tree, tmp_path)
    for path in list(tmp_path.iterdir()):
        whole = path.read_bytes()
        path.write_bytes(whole[:-5])
        with pytest.raises(InputError, match=f"{path.name} is truncated"):
            storage.load(tmp_path, Tree, device)
        path.write_bytes(whole)


def test_newer_formats_and_other_kinds_are_named(tree, device, tmp_path):
    storage.save(tree, tmp_path)
    with pytest.raises(InputError, match=r"'test-tree'.*'leaf'"):
        storage.load(tmp_path, Leaf, device)
    (tmp_path / "manifest.json").write_text(json.dumps({"pivotmt_format": storage.FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="newer model format"):
        storage.load(tmp_path, Tree, device)


def test_a_damaged_model_can_be_saved_over(tree, device, tmp_path):
    storage.save(tree, tmp_path)
    (tmp_path / "manifest.json").write_bytes(b"")
    storage.save(tree, tmp_path)
    assert storage.load(tmp_path, Tree, device).notes == tree.notes


def test_a_change_deep_in_a_large_tensor_is_found_and_never_gets_new_checksums(tmp_path, monkeypatch):
    cpu = torch.device("cpu")
    storage.save(Leaf(torch.zeros(1 << 18, device=cpu), []), tmp_path / "model")
    (path,) = tmp_path.glob("model/*.safetensors")
    loaded = storage.load(tmp_path / "model", Leaf, cpu, mapped=True)
    with path.open("r+b") as file:
        file.seek(1 << 19)
        file.write(b"\x01")
    monkeypatch.setattr("os.link", Mock(side_effect=OSError("another file system")))
    loads = [partial(storage.load, tmp_path / "model", Leaf, cpu, mapped=mapped) for mapped in (False, True)]
    for check in (*loads, partial(storage.save, loaded, tmp_path / "copy")):
        with pytest.raises(InputError, match=f"{path.name} has changed"):
            check()
    assert not (tmp_path / "copy").exists()


@storage.stored("test-archive", part=True, seldom_used=["values"])
@dataclass(frozen=True, eq=False)
class Archive:
    values: tuple
    words: list


def test_seldom_used_fields_are_small_checked_at_once_and_unpacked_late(device, tmp_path, monkeypatch):
    ramp = torch.arange(300_000, device=device)
    values = (
        ramp << 40,
        (ramp % 50).short().view(-1, 2),
        -ramp.int() % 7 - 3,
        ramp % 3 > 0,
        ramp * 0.0,
        ramp[:0],
        ramp[7],
    )
    storage.save(Archive(values, ["word"] * 300_000), tmp_path)
    (path,) = tmp_path.glob("*.safetensors")
    assert path.stat().st_size < 20_000
    unpack = Mock(wraps=compression.decompressed)
    monkeypatch.setattr("pivotmt.storage.tensor_files.decompressed", unpack)
    loaded = storage.load(tmp_path, Archive, device)
    assert loaded.words == ["word"] * 300_000 and unpack.call_count == 1
    whole = bytearray(path.read_bytes())
    whole[8 + int.from_bytes(whole[:8], "little") + 50] ^= 1
    path.write_bytes(whole)
    with pytest.raises(InputError, match="has changed"):
        storage.load(tmp_path, Archive, device)
    assert loaded.values is loaded.values
    assert all(own.dtype == saved.dtype and own.equal(saved) for own, saved in zip(loaded.values, values, strict=True))


def release(*fields, called="Growing", upgrades=()):
    """One release's form of a stored class."""
    registry.CLASSES.pop("test-growing", None)
    kind = make_dataclass(called, fields, frozen=True, eq=False)
    return storage.stored("test-growing", part=True, upgrades=upgrades)(kind)


def test_a_later_release_may_add_a_field(device, tmp_path):
    first = release("values")
    storage.save(first(torch.ones(2, device=device)), tmp_path / "first")
    second = release(("added", torch.Tensor, field(default=torch.zeros(2, device=device), kw_only=True)), "values")
    storage.save(storage.load(tmp_path / "first", second, device), tmp_path / "second")
    again = storage.load(tmp_path / "second", second, device)
    assert (again.added.tolist(), again.values.tolist()) == ([0, 0], [1, 1])
    with pytest.raises(InputError, match=r"newer release.*'added'"):
        storage.load(tmp_path / "second", release("values"), device)


def test_fields_are_dropped_renamed_and_encoded_anew(device, tmp_path):
    def renamed(fields):
        return {"counts": fields["values"]}

    def doubled(fields):
        return {"counts": 2 * fields["counts"]}

    values = torch.zeros(1 << 18, device=device)
    values[1 << 17] = 1  # where the checksum of the ends does not see it
    first = release("unused", "values")(torch.ones(3, device=device), values)
    storage.save(first, tmp_path / "0")
    storage.save(release("counts", upgrades=[renamed])(values), tmp_path / "1")
    latest = release("counts", called="Renamed", upgrades=[renamed, doubled])
    assert fingerprint(storage.load(tmp_path / "0", latest, device)) == fingerprint(first)
    for version in "01":
        storage.save(storage.load(tmp_path / version, latest, device), tmp_path / "2")
        assert storage.load(tmp_path / "2", latest, device).counts.sum() == 2
    with pytest.raises(InputError, match=r"newer release.*version 2 of 'test-growing'"):
        storage.load(tmp_path / "2", release("counts", upgrades=[renamed]), device)


def test_two_classes_cannot_have_one_name():
    with pytest.raises(TypeError, match=r"Leaf.*Other.*'test-leaf'"):
        storage.stored("test-leaf")(make_dataclass("Other", []))


@pytest.mark.parametrize("name", ["this", "pivotmt.__main__", "__main__", "../this", ".*", ""])
def test_a_name_in_a_folder_is_never_imported(name, device, tmp_path):
    storage.save(Tree((), {}), tmp_path)
    content = read_manifest(tmp_path) | {"model": {"class": name, "fields": {}}}
    (tmp_path / "manifest.json").write_text(manifest_text(content))
    before = set(sys.modules)
    with pytest.raises(InputError, match="newer release"):
        storage.load(tmp_path, Tree, device)
    assert set(sys.modules) == before


def test_a_fingerprint_outlasts_changes_to_the_class():
    first = fingerprint(release("one", "two")(1, "b"))
    later = release("two", "one", ("added", int, 0), ("more", list, field(default_factory=list)), called="Renamed")
    assert fingerprint(later("b", 1)) == first
    assert len({first, *map(fingerprint, [later(1, "b"), later("b", 1, added=1), later("b", 1, more=[0])])}) == 4


def test_a_fingerprint_follows_the_content(device):
    ones, lines = torch.ones(4, device=device), ["a"] * 5000
    values = [ones, 2 * ones, ones.view(2, 2), ones.int(), "1", 1, 1.5, None, True, "\ud800", [], [[]], ["a", "b"]]
    values += [["ab"], [["a"], "b"], {"a": 1}, {"a": 2}, lines, [*lines[1:], "b"], Leaf(ones, []), Leaf(-ones, [])]
    assert len(set(map(fingerprint, values))) == len(values)
    assert fingerprint({"a": (1, "x"), "b": ones}) == fingerprint({"b": ones.clone(), "a": [1, "x"]})


def test_a_saved_model_has_one_fingerprint_wherever_it_is(tree, device, tmp_path):
    storage.save(tree, tmp_path / "first")
    moved = storage.load(shutil.copytree(tmp_path / "first", tmp_path / "moved"), Tree, device)
    assert fingerprint(moved) == fingerprint(tree) != fingerprint(replace(moved, notes={}))
    storage.save(replace(tree, leaves=(replace(tree.leaves[0], values=-tree.leaves[0].values),)), tmp_path / "first")
    assert fingerprint(storage.load(tmp_path / "first", Tree, device)) != fingerprint(moved)


def test_a_model_of_saved_parts_keeps_its_fingerprint_when_it_is_saved(tree, device, tmp_path):
    storage.save(tree, tmp_path / "first")
    changed = replace(tree, notes={"tuned": True})
    before = fingerprint(changed)
    storage.save(changed, tmp_path / "second")
    assert fingerprint(changed) == fingerprint(storage.load(tmp_path / "second", Tree, device)) == before


def test_a_fingerprint_outlasts_an_upgrade_outside_any_tensor_file(device, tmp_path):
    first = release("size")(3)
    storage.save(first, tmp_path)
    later = release("count", upgrades=[lambda fields: {"count": 2 * fields.pop("size")}])
    assert fingerprint(storage.load(tmp_path, later, device)) == fingerprint(first) != fingerprint(later(6))


def test_the_manifest_is_plain_json_whose_layout_may_change(device, tmp_path):
    storage.save(Tree((), {"limit": -math.inf}), tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_bytes(), parse_constant=pytest.fail)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest, indent=4), encoding="utf-8-sig", newline="\r\n")
    assert storage.load(tmp_path, Tree, device).notes == {"limit": -math.inf}


def test_saves_and_loads_at_once_see_whole_models(device, tmp_path):
    def save_and_load(number):
        storage.save(Tree((Leaf(torch.full((9,), number, device=device), []),), {"number": number}), tmp_path)
        loaded = storage.load(tmp_path, Tree, device)
        return loaded.leaves[0].values.tolist() == [loaded.notes["number"]] * 9

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(save_and_load, range(20)))
