"""The CPU's operations lend memory again, but never while anything can still read it."""

import torch

from fuserec.ops.cpu import Cpu


def test_memory_comes_back_only_when_every_view_of_it_is_gone():
    ops = Cpu(torch.device("cpu"))
    first = ops.empty(8, 32).fill_(1)
    address, row = first.data_ptr(), first.view(2, 4, 32)[1].numpy()[0]
    del first
    second = ops.empty(8, 32).fill_(2)
    assert second.data_ptr() != address and (row == 1).all()
    del row
    assert ops.empty(8, 32).data_ptr() == address
