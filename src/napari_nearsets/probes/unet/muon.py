"""The step of the Muon optimiser (Jordan et al., 2024), for training and for learning on."""

import numpy as np

from ...core.arrays import Singles


def orthogonalised(matrix: Singles) -> Singles:
    """Bring the singular values of a wide matrix near 1, by Newton and Schulz's iteration.

    A step along the result learns in rare directions as quickly as in common ones.
    """
    # The iteration only multiplies from the left, so it can run on the small Gram matrix alone.
    gram = matrix @ matrix.T
    norm = np.sqrt(np.trace(gram)) + np.float32(1e-12)
    gram /= norm**2
    identity = np.eye(len(gram), dtype=np.float32)
    product = identity / norm
    for _ in range(5):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * (gram @ gram)
        gram, product = factor @ gram @ factor, factor @ product
    return np.asarray(product @ matrix)
