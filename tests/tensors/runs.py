from pivotmt.tensors import segments


def shorten_runs(monkeypatch, length):
    """Set `run_length` on every device, so that small inputs take several runs."""
    monkeypatch.setattr(segments, "_CPU_RUN_LENGTH", length)
    monkeypatch.setattr(segments, "batch_scale", lambda _: 1)
