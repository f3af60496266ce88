"""Search spaces, the strategy contract and the registry. This package does not depend on datasets or storage."""

from tunebench.strategies.contract import BudgetSpent, Objective
from tunebench.strategies.dimensions import Choice, Float, Int
from tunebench.strategies.registry import Strategy, register, strategy
from tunebench.strategies.space import Params, Space

__all__ = ["BudgetSpent", "Choice", "Float", "Int", "Objective", "Params", "Space", "Strategy", "register", "strategy"]
