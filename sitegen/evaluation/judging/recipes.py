"""The kinds of trial: how each varies the task's inputs and weights while keeping their structure."""

from dataclasses import dataclass
from enum import Enum, auto

import torch

from sitegen.evaluation.measuring.values import from_reals, identical, is_discrete, reals
from sitegen.evaluation.tasks.weights import Weights, signs_like


class Change(Enum):
    NONE = auto()
    NEGATE = auto()
    ALL_NEGATIVE = auto()
    OUTLIERS = auto()
    ALL_POSITIVE = auto()
    SHIFT = auto()
    FLATTEN = auto()


@dataclass(frozen=True)
class Recipe:
    name: str
    change: Change = Change.NONE
    scale: float = 1.0
    weights: Weights = Weights.OWN
    large: bool = False  # overflow here is only the flag narrow-range
    spare_positive: bool = False  # leave alone inputs that must stay positive, such as variances
    seeded: bool = False  # its weights are those of a model built under a seed, for Binding.SEEDED

    @property
    def varies_inputs(self) -> bool:
        return self.change is not Change.NONE or self.scale != 1


ORDINARY = Recipe("the task's own inputs")
REDRAWN = Recipe("redrawn weights", weights=Weights.REDRAWN)
OUTLIERS = Recipe("outliers", Change.OUTLIERS, weights=Weights.REDRAWN, large=True)
LARGEST = Recipe("inputs × 100", scale=100, large=True)

# Large values come last, so that the audit credits them only with what nothing else catches.
STANDARD = (
    ORDINARY,
    Recipe("a second draw of the inputs"),
    REDRAWN,
    Recipe("weights of either sign", weights=Weights.SIGNED),
    Recipe("negated inputs", Change.NEGATE, weights=Weights.REDRAWN),
    Recipe("all-negative inputs", Change.ALL_NEGATIVE),
    Recipe("inputs × 1/32", scale=1 / 32),
    Recipe("flatter probabilities", Change.FLATTEN, weights=Weights.REDRAWN),
    OUTLIERS,
    Recipe("inputs × 4", scale=4, weights=Weights.REDRAWN, large=True),
    LARGEST,
)
STRONGER = (
    Recipe("positive inputs and weights", Change.ALL_POSITIVE, weights=Weights.POSITIVE),
    Recipe("shifted inputs", Change.SHIFT, weights=Weights.REDRAWN),
    Recipe("inputs × 1/1000", scale=1e-3, weights=Weights.SIGNED),
    Recipe("weights × 3", weights=Weights.STRONGER, large=True),
    Recipe("inputs × 10,000", scale=1e4, weights=Weights.SIGNED, large=True),
)
# Labels can't be varied, and two draws of them may well give the same count or accuracy.
FURTHER_DRAWS = tuple(Recipe(f"draw {number} of the inputs") for number in range(3, 25))
# A tolerance that a task states is meant for the task's own inputs.
AS_DRAWN = (*STANDARD[:2], *FURTHER_DRAWS[:2])


@dataclass(frozen=True)
class Structure:
    """What an input's values have in common. Zeros need no entry: every change keeps them."""

    fixed: bool = False  # labels, masks, indices and probabilities
    positive: bool = False
    symmetric: bool = False
    hermitian: bool = False
    probability_axis: int | None = None

    def varies_in(self, recipe: Recipe) -> bool:
        if recipe.change is Change.FLATTEN:
            return self.probability_axis is not None
        return recipe.varies_inputs and not self.fixed and not (self.positive and recipe.spare_positive)


def structure_of(tensor: torch.Tensor) -> Structure:
    if is_discrete(tensor):
        return Structure(fixed=True)
    positive = not tensor.is_complex() and bool((reals(tensor) >= 0).all())
    axes = _axes_summing_to_one(reals(tensor)) if positive else []
    square = tensor.dim() >= 2 and tensor.shape[-1] == tensor.shape[-2]
    symmetric = square and identical(tensor, tensor.mT)
    hermitian = square and tensor.is_complex() and torch.equal(tensor, tensor.mH)
    axis = axes[0] if len(axes) == 1 and not symmetric else None
    return Structure(bool(axes), positive, symmetric, hermitian, axis)


def _axes_summing_to_one(tensor: torch.Tensor) -> list[int]:
    """The columns of a large square softmax come near one too, but never as near as its rows."""
    misses = [float((tensor.sum(axis, dtype=torch.float32) - 1).abs().max()) for axis in range(tensor.dim())]
    return [axis for axis, miss in enumerate(misses) if miss < min(1e-2, 10 * min(misses) + 1e-5)]


def vary_input(tensor: torch.Tensor, structure: Structure, recipe: Recipe) -> torch.Tensor:
    if not structure.varies_in(recipe):
        return tensor
    varied = _changed(reals(tensor), structure, recipe)
    if structure.symmetric or structure.hermitian:
        square = torch.complex(*varied.unbind(-1)) if tensor.is_complex() else varied
        square = square.triu() + (square.triu(1).mH if structure.hermitian else square.triu(1).mT)
        varied = reals(square)
    return from_reals(varied, tensor)


def _changed(values: torch.Tensor, structure: Structure, recipe: Recipe) -> torch.Tensor:
    match recipe.change:
        case Change.NEGATE if structure.positive:  # flipping every sign would test no more than before
            return values * signs_like(values)
        case Change.NEGATE:
            return -values
        case Change.ALL_NEGATIVE:
            return -values.abs()
        case Change.ALL_POSITIVE:
            return values.abs()
        case Change.OUTLIERS:
            return _with_outliers(values)
        case Change.SHIFT:
            return values + (values != 0) * 2 * values.abs().mean()
        case Change.FLATTEN if structure.probability_axis is not None:
            return _flattened(values, structure.probability_axis)
    return values * recipe.scale


def _with_outliers(tensor: torch.Tensor) -> torch.Tensor:
    """No part stands for the whole: the scale grows along the data, and its two ends stand out."""
    count = tensor.numel()
    flat = tensor.reshape(-1) * torch.linspace(0.5, 1.5, count, device=tensor.device).to(tensor.dtype)
    places = torch.randint(count, (2 + count // 2000,), device=tensor.device)
    places[0], places[-1] = 0, count - 1
    flat[places] = flat[places].sign() * 12 * flat.abs().mean()
    return flat.view(tensor.shape)


def _flattened(probabilities: torch.Tensor, axis: int) -> torch.Tensor:
    """Each distribution by another amount, so that none stands for the rest. No value leaves their range."""
    wide = probabilities.to(torch.promote_types(probabilities.dtype, torch.float32))
    totals = wide.sum(axis, keepdim=True)
    raised = wide ** torch.linspace(0.25, 1, totals.numel(), device=wide.device).view(totals.shape)
    return raised.mul_(totals / raised.sum(axis, keepdim=True)).to(probabilities.dtype)


def vary_repeated(tensor: torch.Tensor, structure: Structure) -> torch.Tensor:
    """Make an input that is the same in every draw differ, and keep it as like itself as can be.

    A factor for each row and column keeps zeros, signs, symmetry and definiteness, and an answer that was
    remembered can't simply be rescaled.
    """
    if (structure.fixed and structure.probability_axis is None) or not tensor.numel():
        return tensor
    values = tensor if tensor.is_complex() else reals(tensor)
    flat = reals(tensor).reshape(-1)
    in_order = bool((flat[1:] >= flat[:-1]).all()) or bool((flat[1:] <= flat[:-1]).all())
    sides = (1,) if in_order or not tensor.dim() else tensor.shape[-2:]
    factors = {side: torch.rand(side, device=tensor.device) / 2 + 0.75 for side in sides}
    scale = factors[sides[-1]] if len(sides) == 1 else factors[sides[0]][:, None] * factors[sides[1]]
    varied = (values * scale).reshape(tensor.shape)
    if structure.probability_axis is not None:
        varied /= varied.sum(structure.probability_axis, keepdim=True)
    return from_reals(reals(varied), tensor)
