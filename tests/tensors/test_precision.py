import torch

from pivotmt.tensors.precision import full_precision


def test_tf32_is_off_until_the_last_of_overlapping_blocks_ends():
    torch.set_float32_matmul_precision("high")
    try:
        blocks = full_precision(), full_precision()
        for block in blocks:
            block.__enter__()
        for block in blocks:
            assert not torch.backends.cuda.matmul.allow_tf32
            block.__exit__(None, None, None)
        assert torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision("highest")
