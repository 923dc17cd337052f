"""Newton's method for a batch of penalised log losses. Points are (replicate, parameter)."""

from typing import Protocol, Self

import numpy as np

MAX_STEPS = 100
MAX_HALVINGS = 30
# The loss is self-concordant, so a step that moves no log odds further than this always lowers it
# (the bound is the root of exp(m) = 1 + m + m^2, 1.79). Only longer steps pay for a line search.
SAFE_MOVE = 1.5


class LogLoss(Protocol):
    """Each replicate's summed log loss, without a penalty."""

    def __getitem__(self, which: np.ndarray) -> Self: ...

    def loss(self, point: np.ndarray) -> np.ndarray: ...

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian."""

    def longest_move(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        """A bound on how far the step changes any row's log odds between two classes."""


class Newton:
    """It keeps the last `point` evaluated and its derivatives, so that along a path of penalties
    each first step is free."""

    def __init__(self, problem: LogLoss, start: np.ndarray) -> None:
        self.problem, self.point = problem, start.copy()
        self.gradient, self.hessian = problem.derivatives(start)

    def minimise(self, penalty: np.ndarray, tolerance: float) -> tuple[np.ndarray, int]:
        """The least loss + `penalty` / 2 x squared parameters, and how many did not converge.

        The last step, from `point`, is the first to promise less than `tolerance` nats.
        """
        solution, active = np.empty_like(self.point), np.arange(len(self.point))
        problem, point = self.problem, self.point.copy()
        gradient, hessian = self.gradient, self.hessian
        for _ in range(MAX_STEPS):
            descent = -gradient - penalty * point
            system = hessian + np.diag(np.maximum(penalty, 1e-12))
            step = np.linalg.solve(system, descent[..., None])[..., 0]
            going = np.abs(np.vecdot(step, descent)) >= tolerance
            if not going.all():
                done, ended = ~going, active[~going]
                solution[ended], self.point[ended] = point[done] + step[done], point[done]
                self.gradient[ended], self.hessian[ended] = gradient[done], hessian[done]
                if not going.any():
                    return solution, 0
                active, problem = active[going], problem[going]
                point, step = point[going], step[going]
            _backtrack(problem, penalty, point, step)
            point += step
            gradient, hessian = problem.derivatives(point)
        solution[active] = self.point[active] = point
        self.gradient[active], self.hessian[active] = gradient, hessian
        return solution, len(active)


def _backtrack(problem: LogLoss, penalty: np.ndarray, point: np.ndarray, step: np.ndarray) -> None:
    """Halve, in place, each step that would raise the objective."""

    def objective(problem: LogLoss, point: np.ndarray) -> np.ndarray:
        return np.asarray(problem.loss(point) + np.square(point) @ penalty / 2)

    risky = np.flatnonzero(problem.longest_move(point, step) > SAFE_MOVE)
    if not len(risky):
        return
    problem = problem[risky]
    before = objective(problem, point[risky])
    for _ in range(MAX_HALVINGS):
        worse = objective(problem, point[risky] + step[risky]) > before
        if not worse.any():
            return
        risky, problem, before = risky[worse], problem[worse], before[worse]
        step[risky] /= 2
