import pytest
import torch

from pilotage.algorithms.adam import Adam


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])  # the second as on a GPU
def test_adam_steps_as_torchs_does_on_clipped_gradients(dtype):
    random = torch.manual_seed(0)
    ours = torch.randn(1001, generator=random).to(dtype)
    theirs = torch.nn.Parameter(ours.clone())
    adam, reference = Adam(ours, 0.5), torch.optim.Adam([theirs], 1e-2, eps=1e-5)
    for length in (0, 3, 0.1, 1e-4, 40, 0, 0.49) * 5:
        gradient = (length / 1001**0.5 * torch.randn(1001, generator=random)).to(dtype)
        theirs.grad = gradient.clone()
        torch.nn.utils.clip_grad_norm_([theirs], 0.5)
        reference.step()
        adam.descend(gradient, 1e-2)
    torch.testing.assert_close(ours, theirs.data, rtol=1e-5, atol=1e-6)
    torch.testing.assert_close(adam.state, reference.state[theirs], rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("fault", [float("nan"), float("inf")])
def test_a_gradient_that_is_not_finite_shows_in_the_weights(fault):
    Adam(weights := torch.ones(40), 0.5).descend(torch.tensor([fault] + [1.0] * 39), 1e-2)
    assert not weights.isfinite().all()
