"""Draw the cases of one reference, varied as each recipe says and as its inputs allow."""

from functools import cached_property, partial

import torch

from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.home import Home
from sitegen.evaluation.judging.recipes import (
    REDRAWN,
    Recipe,
    Structure,
    structure_of,
    vary_input,
    vary_repeated,
)
from sitegen.evaluation.judging.seeds import derive_seed
from sitegen.evaluation.judging.weight_sets import WeightSets
from sitegen.evaluation.judging.writes import Outputs
from sitegen.evaluation.measuring.values import identical, is_discrete, is_float8
from sitegen.evaluation.tasks.binding import Signature
from sitegen.evaluation.tasks.inputs import Template, components_of
from sitegen.evaluation.tasks.program import TaskProgram
from sitegen.evaluation.tasks.state import tensors_of_inputs
from sitegen.evaluation.tasks.weights import Role, Weights, redraw_weight


class CaseMaker:
    def __init__(
        self,
        program: TaskProgram,
        signature: Signature,
        state: list[torch.Tensor],
        weights: WeightSets,
        seed: int,
        home: Home,
    ) -> None:
        self._program, self._weights, self._home = program, weights, home
        template, blocks = self._drawn(derive_seed(seed, "structure"))
        again = self._drawn(derive_seed(seed, "repeats"))[1]
        self._repeats = {
            index for index, pair in enumerate(zip(blocks, again, strict=False)) if identical(*pair)
        }
        self._input_weights = template.parameters
        self.structures = [
            Structure(fixed=True) if index in self._input_weights else structure_of(block)
            for index, block in enumerate(blocks)
        ]
        inputs = tensors_of_inputs(template.fill(blocks, self._program.module))
        self.argument_names = [*_names_of(blocks, inputs), *(f"`{entry.name}`" for entry in signature)]
        self.has_weights = bool(self._input_weights) or any(
            entry.role is Role.WEIGHT and (entry.floating or tensor.is_complex())
            for entry, tensor in zip(signature, state, strict=True)
        )
        floats = [tensor.dtype for tensor in (*blocks, *state) if tensor.is_floating_point()]
        self.dtype = next((dtype for dtype in floats if dtype.itemsize > 1), torch.float32)
        self.takes_float8 = any(map(is_float8, floats))

    def draw(self, recipe: Recipe, seed: int) -> Case:
        state = self._weights.for_recipe(recipe)
        template, blocks = self._drawn(seed)
        for index, structure in enumerate(self.structures):
            if index in self._repeats:
                blocks[index] = vary_repeated(blocks[index], structure)
            if index in self._input_weights and recipe.weights is not Weights.OWN:
                blocks[index] = redraw_weight(self.argument_names[index], blocks[index], recipe.weights)
            if structure.varies_in(recipe):
                vary = partial(vary_input, structure=structure, recipe=recipe)
                blocks[index] = self._home.changed(blocks[index], vary)
        return Case(recipe, seed, template, blocks, state)

    @cached_property
    def continuous(self) -> list[bool]:
        """Which arguments hold measurements, as opposed to labels and masks, and so may be perturbed."""
        inputs = [
            not structure.fixed or structure.positive or index in self._input_weights
            for index, structure in enumerate(self.structures)
        ]
        return inputs + [not is_discrete(tensor) for tensor in self._weights.for_recipe(REDRAWN)]

    def _drawn(self, seed: int) -> tuple[Template, list[torch.Tensor]]:
        template, blocks = self._program.draw(seed)
        return template, [self._home.keep(block) for block in blocks]


def _names_of(blocks: list[torch.Tensor], inputs: Outputs) -> list[str]:
    """For each block, the first input that lies in it."""
    homes = {
        part.untyped_storage().data_ptr(): name
        for name, tensor in reversed(inputs.items())
        for part in components_of(tensor)
    }
    return [homes.get(block.untyped_storage().data_ptr(), "an input") for block in blocks]
