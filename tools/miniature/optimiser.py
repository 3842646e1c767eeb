"""How the miniature's weights are updated."""

from __future__ import annotations

import statistics
import time
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

REPORT_EVERY = 50


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum. Torch's own takes no convolutions and needs fast bf16."""

    def __init__(self, matrices: list[nn.Parameter], lr: float) -> None:
        super().__init__(matrices, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.08), 0.92).flatten(1)
            tall = update.shape[0] > update.shape[1]
            x = (update.T if tall else update) / (update.norm() + 1e-12)
            for _ in range(5):
                gram = x @ x.T
                x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
            matrix.sub_((x.T if tall else x).reshape(matrix.shape), alpha=group["lr"])


class Optimiser:
    """Muon for the hidden matrices and Adam for the rest, with a warm-up and a linear decay."""

    def __init__(
        self, learnt: list[nn.Parameter], steps: int, plain: Sequence[Tensor] = ()
    ) -> None:
        def is_hidden(p: Tensor) -> bool:
            return p.ndim > 1 and min(p.shape[:2]) > 4 and all(p is not other for other in plain)

        hidden, rest = [p for p in learnt if is_hidden(p)], [p for p in learnt if not is_hidden(p)]
        self._learnt, self._started = learnt, time.monotonic()
        self._losses: list[float] = []
        self._schedules = [
            torch.optim.lr_scheduler.LambdaLR(
                optimiser, lambda step: min((step + 1) / 30, 1, 1.5 * (1 - step / steps))
            )
            for optimiser in (Muon(hidden, 0.012), torch.optim.Adam(rest, 3e-3, (0.9, 0.99)))
        ]

    def step(self, loss: Tensor) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(self._learnt, 1.0)
        for schedule in self._schedules:
            schedule.optimizer.step()
            schedule.optimizer.zero_grad()
            schedule.step()
        self._losses.append(loss.item())
        if len(self._losses) % REPORT_EVERY == 0:
            mean, elapsed = (
                statistics.mean(self._losses[-REPORT_EVERY:]),
                time.monotonic() - self._started,
            )
            print(f"step {len(self._losses)}: loss {mean:.4f}, {elapsed:.0f} s", flush=True)
