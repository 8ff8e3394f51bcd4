"""The expected output of softmax.hip."""

import numpy as np
from numpy.typing import NDArray


def softmax(x: NDArray[np.float32]) -> dict[str, NDArray[np.float64]]:
    weights = np.exp(x.astype(np.float64))
    return {"y": weights / weights.sum(axis=1, keepdims=True)}
