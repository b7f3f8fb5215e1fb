import math

import pytest
import torch

from mmflowu.errors import InputError
from mmflowu.models import RelativeAggregator, UncertaintyAggregator

# At one position: the key, a reference at right angles to it, and one with cosine 3/5.
KEY = torch.tensor([2.0, 0]).view(1, 2, 1, 1)
REFS = torch.tensor([[0.0, 5], [3, 4]]).view(1, 2, 2, 1, 1)
STD = torch.tensor([4.0, 12]).view(1, 2, 1, 1)


def normalised(*weights):
    return pytest.approx([weight / sum(weights) for weight in weights])


def test_equations_5_to_8():
    features, weights = UncertaintyAggregator(2, num_convs=0, temperature=4)(KEY, REFS, STD)
    w = [math.e / 2, 1 / (1 + math.e), math.exp(0.6) / (1 + math.exp(3))]
    assert weights.flatten().tolist() == normalised(*w)
    expected = [(2 * w[0] + 3 * w[2]) / sum(w), (5 * w[1] + 4 * w[2]) / sum(w)]
    assert features.flatten().tolist() == pytest.approx(expected)


def test_without_the_gate_it_is_plain_fgfa():
    _, weights = UncertaintyAggregator(2, num_convs=0, gate=False)(KEY, REFS, STD)
    assert weights.flatten().tolist() == normalised(math.e, 1, math.exp(0.6))


def test_the_embedding_sets_the_weights_and_the_features_are_summed():
    aggregator = UncertaintyAggregator(2, kernel_size=1, gate=False)
    aggregator.embed_convs[0].conv.weight.data = torch.tensor([[1.0, -1], [0, 0]]).view(2, 2, 1, 1)
    features, weights = aggregator(KEY, REFS)
    assert weights.flatten().tolist() == normalised(math.e, 1 / math.e, 1 / math.e)
    assert features[0, 1].item() == pytest.approx(9 * weights[0, 1].item())


def test_a_sample_outside_the_frame_has_no_weight():
    inside = torch.tensor([False, True]).view(1, 2, 1, 1)
    _, weights = UncertaintyAggregator(2, num_convs=0, gate=False)(KEY, REFS, inside=inside)
    assert weights.flatten().tolist() == normalised(math.e, 0, math.exp(0.6))


def test_hopeless_flow_leaves_the_key_frame():
    features, _ = UncertaintyAggregator(2)(KEY, REFS, STD * 1e6)
    assert torch.equal(features, KEY)


def test_blank_features_have_finite_gradients():
    refs = torch.zeros(1, 2, 2, 1, 1, requires_grad=True)
    UncertaintyAggregator(2, num_convs=0)(0 * KEY, refs, STD).features.sum().backward()
    assert refs.grad.isfinite().all()


@pytest.mark.parametrize('seed', range(5))
def test_the_result_is_an_average_in_any_order(seed):
    torch.manual_seed(seed)
    aggregator = UncertaintyAggregator(4, num_convs=2)
    key, refs, std = (
        torch.randn(2, 4, 3, 5),
        torch.randn(2, 6, 4, 3, 5),
        30 * torch.rand(2, 6, 3, 5),
    )
    features, weights = aggregator(key, refs, std)
    order = torch.randperm(6)
    torch.testing.assert_close(weights.sum(1), torch.ones(2, 3, 5))
    torch.testing.assert_close(aggregator(key, refs[:, order], std[:, order]).features, features)
    torch.testing.assert_close(aggregator(key, key[:, None].expand_as(refs), std).features, key)


def test_the_gate_needs_an_uncertainty():
    with pytest.raises(InputError, match='gate=False'):
        UncertaintyAggregator(2)(KEY, REFS)


def test_references_may_come_in_pieces_and_carry_their_embedding():
    aggregator = UncertaintyAggregator(4)
    key, refs, std = torch.randn(1, 4, 3, 5), torch.randn(1, 5, 4, 3, 5), torch.rand(1, 5, 3, 5)
    whole = aggregator(key, refs, std)
    torch.testing.assert_close(aggregator(key, iter(refs.split(2, dim=1)), std), whole)
    both = aggregator.with_embedding(key), aggregator.with_embedding(refs[0])[None]
    torch.testing.assert_close(aggregator(*both, std, embedded=True), whole)


def test_the_relative_gate():
    aggregator = RelativeAggregator(num_convs=0, power=2, own_power=1)
    similarity = math.e, 1, math.exp(0.6)
    plain = [s / (1 + std) ** 2 for s, std in zip(similarity, (4, 4, 12), strict=True)]
    assert aggregator(KEY, REFS, STD).weights.flatten().tolist() == normalised(*plain)
    _, weights = aggregator(KEY, REFS, STD, own_std=torch.tensor([[9.0, 0, 1]]))
    assert weights.flatten().tolist() == normalised(plain[0] / 10, plain[1], plain[2] / 2)
    _, weights = aggregator(KEY, REFS, STD, own_std=torch.tensor([[1.0, 1, 3]]))  # A sound key.
    assert weights.flatten().tolist() == normalised(math.e / 2, plain[1] / 2, plain[2] / 4)
