"""The estimator of the built-in `logistic` model."""

from numbers import Real
from typing import Any, Self

from sklearn import linear_model


class LogisticRegression(linear_model.LogisticRegression):
    """Accepts `set_params(C=...)`, which scikit-learn deprecates, as the equivalent `alpha = 1 / C`."""

    def set_params(self, **params: Any) -> Self:
        """Set parameters, with `C` converted to `alpha`."""
        if "C" in params:
            inverse_strength = params.pop("C")
            # An invalid value is passed on as `C`, so that the error from `fit` names the user's parameter.
            is_valid = isinstance(inverse_strength, Real) and float(inverse_strength) > 0
            params |= {"alpha": 1 / inverse_strength} if is_valid else {"C": inverse_strength}
        super().set_params(**params)
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        # A fitted model is pickled as scikit-learn's own class, so that it loads without tunebench.
        if not hasattr(self, "coef_"):
            return super().__reduce_ex__(protocol)
        base_model = linear_model.LogisticRegression()
        vars(base_model).update(vars(self))
        return linear_model.LogisticRegression, (), base_model.__getstate__()
