"""Seeded choices. All of them come from `random()`, which is quick and the same in every version of Python."""

import random
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


class Dice:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def below(self, limit: int) -> int:
        return int(self.random() * limit)

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.random() * len(choices))]

    def bits(self, count: int) -> int:
        return (self.below(1 << 32) << 32 | self.below(1 << 32)) >> (64 - count)

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self.random())

    def swarm(self, weights: Sequence[tuple[int, T]]) -> list[T]:
        """A list to pick from, with some choices left out and others stressed, so that programs differ in kind."""
        chosen = [choice for weight, choice in weights for _ in range(weight * self.pick((0, 1, 1, 1, 1, 4)))]
        return chosen or [weights[0][1]]
