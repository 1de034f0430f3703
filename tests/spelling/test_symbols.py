import pivotmt


def test_a_rare_pair_must_keep_its_symbol(device):
    dropped = {".": "jul", "12h30": "3.00", "1997": "then", "7": "8", "%s": "%d"}
    kept = {"!": "?", "١٩٩٨": "1998", "9h": "9.00", "2": "two", "{a}": "{a}", "srp": "july", ",": "and"}
    pairs = [*dropped.items(), *kept.items(), *[(",", "and")] * 2]
    model = pivotmt.train("xx", "yy", [list(zip(*pairs, strict=True))], tune=False, device=str(device))
    table = model.model.table
    found = {word: [entry["target"] for entry in table.entries([word])] for word in dropped | kept}
    assert found == {word: [] for word in dropped} | {word: [[own]] for word, own in kept.items()}
