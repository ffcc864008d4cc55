"""The settings of the algorithms on the fast path."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pilotage_envs.settings import Settings

Width = Annotated[int, Field(ge=1, le=16_384)]


class Learning(Settings):
    """What every algorithm has."""

    envs: int = Field(default=32, ge=1, le=1_000_000)
    """Environments that step together, over all workers."""
    horizon: int = Field(default=64, ge=1, le=100_000)
    """Steps of each environment between rounds of learning."""
    lr: float = Field(default=1e-3, gt=0)
    """Adam's learning rate at the start."""
    lr_end: float = Field(default=0.05, ge=0, le=1)
    """The share of `lr` that it falls to, linearly, by the end of the budget."""
    gamma: float = Field(default=0.99, ge=0, le=1)
    """The discount."""
    max_grad_norm: float = Field(default=0.5, gt=0)
    """Longer gradients are scaled down to this."""
    reward_scale: float = Field(default=1.0, gt=0)
    """Rewards are multiplied by this for learning."""
    hidden: tuple[Width, ...] = (64, 64)
    """The widths of the dense layers. Images pass through convolutions first."""
    activation: Literal["tanh", "relu"] = "tanh"
    """The dense layers' nonlinearity."""
    network: str | None = None
    """Your own torch module, as `module:Class`. It is built as `Class(shape, outputs)`."""
    normalise_observations: bool = False
    """Whether to standardise vector observations by their running mean and deviation."""
    normalise_images: bool = True
    """Whether to do so to each pixel of images that may pass ±16, but for those that end at 255."""
    square_images: bool = True
    """Whether observations of shape (n, n, c) have their channels last, however many those are."""
    precision: Literal["float32", "auto"] = "float32"
    """With auto, hidden layers are worked out in bfloat16 where the processor has it."""
    threads: int = Field(default=1, ge=1, le=256)
    """The learner's threads. More help only large networks."""


class OnPolicy(Learning):
    """What PPO, A2C and REINFORCE share."""

    gae_lambda: float = Field(default=0.95, ge=0, le=1)
    """The λ of generalised advantage estimation."""
    entropy: float = Field(default=0.0, ge=0)
    """The weight of the entropy bonus."""
    value_weight: float = Field(default=0.5, ge=0)
    """The weight of the value loss."""
    value_hidden: tuple[Width, ...] | None = None
    """The value network's widths, if not those of `hidden`."""
    value_network: str | None = None
    """Your own module for the value, if not `network`."""
    normalise_advantages: bool = True
    """Whether to standardise each batch's advantages."""
    normalise_rewards: bool = True
    """Whether to divide rewards by the running deviation of the discounted return."""
    action_std: float = Field(default=0.6, gt=0)
    """The first deviation of continuous actions, whose range counts as -1 to 1."""
    action_std_end: float | None = Field(default=None, gt=0)
    """If set, the deviation is not learned but moves to this by the end of the budget."""
    state_std: bool = False
    """Whether the network gives the log deviation too, within -5 to 2. It tends to collapse."""
    mirror: bool = False
    """Whether to tie the weights so that mirror images get mirrored actions. It needs a world that
    has a mirror, continuous actions, the default networks with even widths, and no
    `normalise_observations`, and otherwise does nothing."""
    normalise_observations: bool = True

    @model_validator(mode="after")
    def _one_source_of_deviation(self) -> Self:
        if self.state_std and self.action_std_end is not None:
            raise ValueError("algo.state_std needs algo.action_std_end=null.")
        return self


class PPO(OnPolicy):
    epochs: int = Field(default=8, ge=1, le=1000)
    """Passes over each batch."""
    minibatch: int = Field(default=256, ge=1)
    """Samples in a gradient step."""
    clip: float = Field(default=0.2, gt=0)
    """How far the probability ratio may move from 1 and still be rewarded."""
    keep: float = Field(default=1.0, ge=0.01, le=1)
    """The share of the steps to learn from, mostly those with large advantages. Each minibatch
    shrinks by as much. It suits a fast world in which most steps change little."""
    pairs: bool = False
    """Whether environments explore in pairs, from one state with opposite noise. It needs a world
    with `copy_episodes` and continuous actions, and otherwise does nothing."""


class A2C(OnPolicy):
    """One gradient step on each batch, taken at the weights that sampled it."""

    horizon: int = Field(default=8, ge=1, le=100_000)
    lr: float = Field(default=2e-3, gt=0)


class Reinforce(A2C):
    """A2C with no value network: each action is weighed by the return that followed it.

    Only episodes that end within the `horizon` are learned from, so keep it the longer.
    """

    horizon: int = Field(default=512, ge=1, le=100_000)
    envs: int = Field(default=16, ge=1, le=1_000_000)
    lr: float = Field(default=5e-3, gt=0)


class Epsilon(Settings):
    """The chance of a random action, which falls linearly."""

    start: float = Field(default=1.0, ge=0, le=1)
    """At the first step."""
    end: float = Field(default=0.03, ge=0, le=1)
    """From `steps` on."""
    steps: int = Field(default=50_000, ge=1)
    """The length of the fall."""

    def at(self, step: int) -> float:
        return self.start + (self.end - self.start) * min(step / self.steps, 1)


class DQN(Learning):
    envs: int = Field(default=16, ge=1, le=1_000_000)
    horizon: int = Field(default=32, ge=1, le=100_000)
    hidden: tuple[Width, ...] = (128, 128)
    activation: Literal["tanh", "relu"] = "relu"
    max_grad_norm: float = Field(default=10.0, gt=0)
    reward_scale: float = Field(default=0.1, gt=0)  # or the Huber loss mutes rare, large errors
    epsilon: Epsilon = Epsilon()
    minibatch: int = Field(default=256, ge=1)
    """Transitions in a gradient step."""
    replay_ratio: float = Field(default=8.0, gt=0, le=10_000)
    """Transitions learned from, for each one sampled."""
    replay_size: int = Field(default=200_000, ge=1)
    """Transitions kept, an equal share from each environment."""
    warmup: int = Field(default=2_000, ge=0)
    """Transitions to gather before learning begins."""
    n_step: int = Field(default=5, ge=1, le=1000)
    """Rewards summed before bootstrapping; fewer at the end of a `horizon`."""
    target_every: int = Field(default=100, ge=1)
    """Gradient steps between copies to the target network."""
    double: bool = True
    """Whether the online network picks the action that the target network values."""
    dueling: bool = True
    """Whether the default network splits Q into a value and advantages."""
