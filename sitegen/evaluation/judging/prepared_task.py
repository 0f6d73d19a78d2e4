"""Everything that a judge works out once per task, and uses for each of its kernels."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import torch

from sitegen.evaluation.judging.audit import AuditResult, audit, audit_contract
from sitegen.evaluation.judging.behaviour import Behaviour
from sitegen.evaluation.judging.failure import Failure
from sitegen.evaluation.judging.judge_device import JudgeDevice
from sitegen.evaluation.judging.recipes import AS_DRAWN, ORDINARY, REDRAWN, STANDARD, Recipe
from sitegen.evaluation.judging.reference import Reference
from sitegen.evaluation.judging.seeds import derive_seed
from sitegen.evaluation.judging.shapes import only_sizes_differ, resized_shapes
from sitegen.evaluation.judging.task_blame import blaming_the_task
from sitegen.evaluation.judging.trials import TrialSet
from sitegen.evaluation.tasks.adapter import Contract, Sizes
from sitegen.evaluation.tasks.inputs import Template
from sitegen.model import PROTOCOL, Audit, Cause, Task
from sitegen.model.record import about

LOADING = "loading the task"
ANOTHER_SIZE = "another size"


class PreparedTask:
    def __init__(
        self, device: JudgeDevice, task: Task, seed: int, broken: frozenset[str], *, on_host: bool = False
    ) -> None:
        """`on_host` keeps inputs and expected values off the card: slow, but far larger tasks fit."""
        self.task, self.seed, self.on_host = task, seed, on_host
        self.kernel_buffers = device.host_buffers if on_host else device.kernel_buffers
        self._device, self._broken = device, broken
        self._trials: dict[tuple[str, bool], tuple[TrialSet, AuditResult]] = {}
        self.contract_note = ""  # whose tolerance decides, where the task states one
        self._unsaved_audits: list[Audit] = []
        self._other_shapes: dict[tuple[str, str, bool], TrialSet | None] = {}
        if LOADING in broken:
            raise Failure(Cause.REFERENCE_FAILS, f"The reference of task {task.name} crashes or hangs.")
        with device.running_reference(LOADING), blaming_the_task(task):
            self.reference = Reference(task, device.torch_device, seed, on_host=on_host)
            case = self.reference.cases.draw(REDRAWN, derive_seed(seed, "study"))
            self.behaviour = Behaviour(self.reference, case, device.stopwatch)

    def trials(self, mode: str, *, seeded: bool = False) -> tuple[TrialSet, AuditResult]:
        """The audited trials. `seeded` ones have the weights of models built under a seed."""
        if (mode, seeded) not in self._trials:
            trials, findings = self._audited(mode, seeded)
            self._trials[mode, seeded] = trials, findings
            if not seeded:
                self._unsaved_audits.append(self._audit_record(trials, findings))
        return self._trials[mode, seeded]

    def _audited(self, mode: str, seeded: bool) -> tuple[TrialSet, AuditResult]:
        """Trials that the task's own check decides, if it has one that no shortcut passes; or else ours."""
        if contract := self.reference.program.adapter.contract():
            trials = self._trial_set(self.reference, mode, seeded, contract)
            trials.add(AS_DRAWN)
            findings, distrust = audit_contract(self._device, trials)
            self.contract_note = f"It is judged by {contract.description}."
            if not distrust:
                return trials, findings
            self.contract_note = (
                f"It is judged by sitegen's own tolerance, and not by {contract.description}, "
                f"since {distrust}."
            )
        trials = self._trial_set(self.reference, mode, seeded)
        if self.behaviour.unrepeatable[mode]:
            return trials, AuditResult((), "The reference disagrees with itself, even from the same seed.")
        trials.add(STANDARD)
        return trials, audit(self._device, trials)

    def take_audits(self) -> list[Audit]:
        """The audit for the task's page, if it is new: that of the first mode in which it can be tested."""
        fresh, self._unsaved_audits = self._unsaved_audits, []
        testable = [mode for (mode, _), (_, findings) in self._trials.items() if not findings.untestable]
        return [record for record in fresh if record.mode == (testable or ["train"])[0]]

    def configured_trials(self, mode: str, *, seeded: bool) -> Iterator[TrialSet]:
        recipe = replace(REDRAWN, name="a further size that the task lists", seeded=seeded)
        for shape in self.reference.program.adapter.trial_sizes():
            if trials := self._at_shape(shape, mode, recipe):
                yield trials

    def resized_trial(self, mode: str, *, seeded: bool) -> TrialSet | None:
        recipe = replace(ORDINARY, name=ANOTHER_SIZE, seeded=seeded)
        found = (
            self._at_shape(shape, mode, recipe) for shape in resized_shapes(self.reference.program.adapter)
        )
        return next(filter(None, found), None)

    @cached_property
    def _usual_inputs(self) -> tuple[Template, list[torch.Tensor]]:
        template, blocks = self.reference.program.draw(0)
        return template, [torch.empty_like(block, device="meta") for block in blocks]

    def _at_shape(self, shape: Sizes, mode: str, recipe: Recipe) -> TrialSet | None:
        key = repr(shape), mode, recipe.seeded
        if key not in self._other_shapes:
            self._other_shapes[key] = None
            if recipe.name in self._broken:
                return None
            with self._device.running_reference(recipe.name):
                try:
                    reference = Reference(
                        self.task, self._device.torch_device, self.seed, shape, on_host=self.on_host
                    )
                    reference.fits_in_float64 = self.reference.fits_in_float64
                    case = reference.cases.draw(ORDINARY, 0)
                    if "globals" in shape and not only_sizes_differ(
                        self._usual_inputs, (case.template, case.inputs)
                    ):
                        return None
                    reference.study(case, mode)
                except torch.OutOfMemoryError:
                    raise
                except Exception:
                    return None  # the reference itself doesn't work at this size
            contract = (
                self.trials(mode, seeded=recipe.seeded)[0].contract and reference.program.adapter.contract()
            )
            trials = self._trial_set(reference, mode, recipe.seeded, contract)
            trials.add(
                [
                    recipe
                    if reference.cases.has_weights and not contract
                    else replace(ORDINARY, name=recipe.name, seeded=recipe.seeded)
                ]
            )
            self._other_shapes[key] = trials if trials.trials else None
        return self._other_shapes[key]

    def _trial_set(
        self, reference: Reference, mode: str, seeded: bool, contract: Contract | None = None
    ) -> TrialSet:
        return TrialSet(
            self._device,
            reference,
            mode,
            self.seed,
            random=self.behaviour.random[mode],
            seeded=seeded,
            broken=self._broken,
            contract=contract,
        )

    def _audit_record(self, trials: TrialSet, findings: AuditResult) -> Audit:
        notes = {
            "The reference doesn't run or fit in float64, so its own result without TF32 is expected.": (
                not trials.in_float64
            ),
            "The reference draws random numbers; a kernel gets the same seed.": self.behaviour.random[
                trials.mode
            ],
            "What the reference writes to its arguments is compared too.": bool(
                self.reference.writes.count()
            ),
            "The card is short of memory, so inputs and expected values were kept on the host.": self.on_host,
            "Any choice among equal scores passes.": bool(self.reference.selections[trials.mode]),
            self.contract_note: bool(self.contract_note),
            "Train and eval mode differ; a kernel may match either.": len(self.behaviour.modes) > 1,
        }
        return Audit(
            **about(self.task, self._device.spec.environment.device),
            protocol=PROTOCOL,
            testable=not findings.untestable,
            reason=findings.untestable,
            mode=trials.mode,
            shortcuts=findings.shortcuts,
            trials=tuple(trial.recipe.name for trial in trials),
            dropped=tuple(trials.dropped),
            notes=tuple(note for note, applies in notes.items() if applies),
        )
