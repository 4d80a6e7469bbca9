import pytest
import torch

from dataset_factory.parallel.streams import side_by_side


@pytest.fixture
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(("batches", "each"), [(1, 4), (2, 2), (9, 1)])
def test_batches_share_the_threads_and_keep_their_order(four_threads, batches, each):
    found = side_by_side(lambda n: (n, torch.get_num_threads()), range(batches))
    assert found == [(n, each) for n in range(batches)]
    assert torch.get_num_threads() == 4


def test_an_error_reaches_the_caller_and_the_threads_come_back(four_threads):
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda n: 1 / n, [1, 0, 2])
    assert torch.get_num_threads() == 4
